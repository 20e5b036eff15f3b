"""Words for what a page shows that is not plain text: pictures, frames, media and form fields."""

import re
from urllib.parse import urljoin

from turbohtml import Element

_MEDIA = {"video": "Video", "audio": "Audio", "object": "Embedded", "embed": "Embedded"}
_SCHEMES = ("http://", "https://", "mailto:", "tel:", "ftp://")
_PAIRED = re.compile(r"[^()]*+(\([^()]*+\)[^()]*+)*+")
_ICON_PIXELS = 48
_LAZY_SOURCES = "data-src", "data-lazy-src", "data-original", "src"


def absolute(link: str, base: str) -> str:
    """The link in a form that Markdown can hold, or "" if it leads nowhere, as `data:` does.

    With no `base`, as in an email, a link to an attachment or to another program is kept too.
    """
    try:
        link = urljoin(base, link.strip())
    except ValueError:
        return ""
    start = link[:20].lower()
    if start.startswith(("data:", "javascript:")) or (base and not start.startswith(_SCHEMES)):
        return ""
    # Markdown ends a link at the first bracket that closes none.
    unsafe = r"[\x00-\x20]" if _PAIRED.fullmatch(link) else r"[\x00-\x20()]"
    return re.sub(unsafe, lambda found: f"%{ord(found[0]):02X}", link)


def label_of(attrs: dict[str, str]) -> str:
    return " ".join((attrs.get("aria-label") or attrs.get("title") or "").split())


def widget_text(element: Element, attrs: dict[str, str], base: str) -> str | None:
    """What stands for the element and all in it, or None if it is an ordinary one."""
    match element.tag:
        case "img":
            return _picture(attrs, base)
        case "svg":
            return _drawing(element, attrs)
        case "canvas":
            said = _joined(label_of(attrs), element.text)
            return _mark("Drawn by JavaScript", said, "browse shows it")
        case "iframe" | "frame" if not attrs.get("srcdoc") or element.tag == "frame":
            return _frame(attrs, base)
        case "video" | "audio" | "object" | "embed":
            inner = element.select_one("source[src]")
            source = attrs.get("src") or attrs.get("data") or (inner.attr("src") if inner else "")
            if element.tag == "object" and not source:
                return None  # then a browser shows what is inside
            source = absolute(source, base) if source else ""
            return _mark(_MEDIA[element.tag], label_of(attrs), source)
        case "input":
            return _input(attrs)
        case "textarea":
            return _field(element.text, attrs)
        case "select":
            return _choice(element)
        case "progress" | "meter" if "value" in attrs:
            return f" [{attrs['value']} of {attrs.get('max', '1')}] "
        case _ if attrs.get("role") == "img" and not len(element) and label_of(attrs):
            return _mark("Picture", label_of(attrs))  # an icon or a row of stars, drawn by CSS
    return None


def _joined(*texts: str) -> str:
    return " ".join(" ".join(texts).split())


def _mark(kind: str, *details: str) -> str:
    said = "; ".join(filter(None, details))
    return f" [{kind}: {said}] " if said else f" [{kind}] "


def _is_within(attrs: dict[str, str], pixels: int) -> bool:
    sides = (attrs.get(side, "").removesuffix("px") for side in ("width", "height"))
    return any(side.isdecimal() and len(side) < 5 and int(side) <= pixels for side in sides)


def _picture(attrs: dict[str, str], base: str) -> str:
    alt = _joined(attrs.get("alt", "")) or label_of(attrs)
    sources = [attrs.get(name) for name in _LAZY_SOURCES] + attrs.get("srcset", "").split()[:1]
    source = next(filter(None, (absolute(each, base) for each in sources if each)), "")
    if source and not _is_within(attrs, _ICON_PIXELS):
        return f"![{alt}]({source})"
    return alt and f"[Picture: {alt}]"


def _drawing(element: Element, attrs: dict[str, str]) -> str:
    shown = [each.text for each in element.select("text, foreignObject:not(foreignObject *)")]
    if not shown and attrs.get("aria-hidden") == "true":
        return ""
    title = element.select_one("title")
    said = _joined(label_of(attrs) or (title.text if title else ""), *shown)
    return said and _mark("Picture", said)


def _frame(attrs: dict[str, str], base: str) -> str:
    if _is_within(attrs, 1):
        return ""
    source = attrs.get("data-src") or attrs.get("src")
    source = absolute(source, base) if source else ""
    way = f"scrape {source} to read it" if source else "filled by JavaScript, so browse shows it"
    return _mark("Frame", label_of(attrs), way)


def _input(attrs: dict[str, str]) -> str:
    value = attrs.get("value", "")
    match attrs.get("type", "").lower():
        case "hidden":
            return ""
        case "checkbox" | "radio":
            return " ☒ " if "checked" in attrs else " ☐ "
        case "password":
            return _mark("Password field")
        case "submit" | "button" | "reset" | "image":
            return _mark("Button", value or attrs.get("alt", ""))
    return _field(value, attrs)


def _field(value: str, attrs: dict[str, str]) -> str:
    if value.strip():
        return _mark("Field", value.strip())
    return _mark("Empty field", attrs.get("placeholder", ""))


def _choice(element: Element) -> str:
    options = element.select("option:not([hidden]), option[selected]")
    chosen = [each for each in options if "selected" in each.attrs]
    if "multiple" not in element.attrs:
        chosen = chosen[-1:] or options[:1]

    def names(some: list[Element]) -> str:
        return ", ".join(_joined(each.attr("label") or each.text) for each in some)

    picked = set(chosen)
    others = names([each for each in options if each not in picked])
    return _mark("Chosen", names(chosen) or "nothing", others and f"other options: {others}")
