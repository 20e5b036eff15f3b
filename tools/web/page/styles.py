"""What a page's own CSS does to its text: hide it, strike it out, number it or keep its lines.

Only `style` attributes and `<style>` elements count. Linked style sheets are not fetched.
"""

import re

from turbohtml import Document, Element
from turbohtml.cssom import ComputedStyle, StyleDeclaration, computed_style

_PROPERTIES = ("display", "visibility", "white-space")
_MATTERS = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|white-space\s*:\s*pre", re.I)
# The library's cascade does not know these two, so a rule that matches is simply believed.
_MARKS = re.compile(r"line-through|(?:lower|upper)-(?:alpha|latin|roman)")
_SHOWS = re.compile(r"display\s*:(?!\s*none)|visibility\s*:\s*visible", re.I)
_ON_ACTION = re.compile(r":(hover|focus|checked|target|active)|\[open|\[aria-expanded")
_NOT_A_WIDE_SCREEN = re.compile(r"@media(?!.*screen).*print|@media(?!.*min-width).*max-width")
# The cascade tries every rule on an element, so a page could make that quadratic.
_MAX_TRIES = 30_000_000
_MAX_RULES_A_KEY = 8


class Styles:
    def __init__(self, document: Document) -> None:
        # Both hold the last class, id or tag of a selector, such as `.price`.
        self._affected: set[str] = set()
        self._revealed: set[str] = set()
        self._marked: dict[str, list[tuple[str, str]]] = {}  # selectors, each with its mark
        document.remove("noscript style")
        for sheet in document.select("style[media]"):
            if (media := (sheet.attr("media") or "").strip().lower()) not in ("", "all", "screen"):
                sheet.text = f"@media {media} {{{sheet.text}}}"  # which the cascade then skips
        rules = sum(self._read(sheet.text) for sheet in document.select("style"))
        self._elements_left = _MAX_TRIES // (rules + 1000)

    def of(self, element: Element, attrs: dict[str, str]) -> dict[str, str]:
        """The element's values of the few properties that change how text reads.

        `mark` is `line-through`, or a kind of numbering such as `lower-roman`.
        """
        keys, inline = _keys(element, attrs), attrs.get("style", "")
        found = {}
        if self._elements_left and not self._affected.isdisjoint(keys):
            self._elements_left -= 1
            found = _values(computed_style(element))
        elif inline:
            found = _values(StyleDeclaration.parse(inline))
        rules = (rule for key in keys for rule in self._marked.get(key, ())[:_MAX_RULES_A_KEY])
        marks = _MARKS.findall(inline) or [mark for rule, mark in rules if _matches(element, rule)]
        return {**found, "mark": marks[-1]} if marks else found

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
        if (mark := _MARKS.search(body)) and not condition:
            for each in selectors.split(","):
                self._marked.setdefault(_last_key(each), []).append((each, mark[0]))
        if _SHOWS.search(body) and not _NOT_A_WIDE_SCREEN.match(condition):
            when = [each for each in selectors.split(",") if condition or _ON_ACTION.search(each)]
            self._revealed.update(map(_last_key, when))


def _values(style: ComputedStyle | StyleDeclaration) -> dict[str, str]:
    return {name: value.lower() for name in _PROPERTIES if (value := style.get(name))}


def _matches(element: Element, selector: str) -> bool:
    try:
        return element.matches(selector)
    except ValueError:  # a browser passes over a selector that it cannot read
        return False


def _last_key(selector: str) -> str:
    plain = re.sub(r"\([^()]*\)|\[[^][]*\]|(?<!\\):+[\w-]+", "", selector)
    names = re.findall(r"[.#]?(?:[\w-]|\\.)+", plain)
    return names[-1].replace("\\", "") if names else ""


def _keys(element: Element, attrs: dict[str, str]) -> list[str]:
    classes = (f".{name}" for name in attrs.get("class", "").split())
    return [element.tag, f"#{attrs.get('id')}", *classes]
