"""What a page's own CSS does to its text: hide it, strike it out, or keep its line breaks.

Only `style` attributes and `<style>` elements count. Linked style sheets are not fetched.
"""

import re

from turbohtml import Document, Element
from turbohtml.cssom import StyleDeclaration, computed_style

_PROPERTIES = ("display", "visibility", "text-decoration", "text-decoration-line", "white-space")
_MATTERS = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|line-through|white-space\s*:\s*pre", re.I
)
_SHOWS = re.compile(r"display\s*:(?!\s*none)|visibility\s*:\s*visible", re.I)
_ON_ACTION = re.compile(r":(hover|focus|checked|target|active)|\[open|\[aria-expanded")
_NOT_A_WIDE_SCREEN = re.compile(r"@media(?!.*screen).*print|@media(?!.*min-width).*max-width")
# The cascade tries every rule on an element, so a page could make that quadratic.
_MAX_TRIES = 30_000_000


class Styles:
    def __init__(self, document: Document) -> None:
        # Both hold the last class, id or tag of a selector, such as `.price`.
        self._affected: set[str] = set()
        self._revealed: set[str] = set()
        document.remove("noscript style, style[media=print]")
        rules = sum(self._read(sheet.text) for sheet in document.select("style"))
        self._elements_left = _MAX_TRIES // (rules + 1000)

    def of(self, element: Element, attrs: dict[str, str]) -> dict[str, str]:
        """The element's values of the few properties that change how text reads."""
        if self._elements_left and not self._affected.isdisjoint(_keys(element, attrs)):
            self._elements_left -= 1
            style = computed_style(element)
        elif "style" in attrs:
            style = StyleDeclaration.parse(attrs["style"])
        else:
            return {}
        return {name: value.lower() for name in _PROPERTIES if (value := style.get(name))}

    def may_reveal(self, element: Element, attrs: dict[str, str]) -> bool:
        """Whether a rule shows it on a wide screen, or when the person points or clicks."""
        return not self._revealed.isdisjoint(_keys(element, attrs))

    def _read(self, css: str) -> int:
        """Index one sheet and count its rules. The library's parser skips `@media`, so scan it."""
        css = re.sub(r"(?s)/\*.*?(\*/|\Z)", "", css)
        heads: list[str] = []
        start = 0
        for brace in re.finditer("[{}]", css):
            text, start = css[start : brace.start()], brace.end()
            if brace[0] == "{":
                heads.append(text.rpartition(";")[2].strip())
            elif heads:
                selectors = heads.pop()
                self._index(selectors, text, heads[-1][:200] if heads else "")
        return css.count("{") + css.count(",")

    def _index(self, selectors: str, body: str, condition: str) -> None:
        if _MATTERS.search(body):
            self._affected.update(map(_last_key, selectors.split(",")))
        if _SHOWS.search(body) and not _NOT_A_WIDE_SCREEN.match(condition):
            when = [each for each in selectors.split(",") if condition or _ON_ACTION.search(each)]
            self._revealed.update(map(_last_key, when))


def _last_key(selector: str) -> str:
    plain = re.sub(r"\([^()]*\)|\[[^][]*\]|(?<!\\):+[\w-]+", "", selector)
    names = re.findall(r"[.#]?(?:[\w-]|\\.)+", plain)
    return names[-1].replace("\\", "") if names else ""


def _keys(element: Element, attrs: dict[str, str]) -> list[str]:
    classes = (f".{name}" for name in attrs.get("class", "").split())
    return [element.tag, f"#{attrs.get('id')}", *classes]
