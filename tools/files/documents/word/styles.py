"""What a paragraph or a run looks like, from its own properties and the styles behind them."""

import re
from xml.etree.ElementTree import Element

from ..ooxml.marks import (
    BOLD,
    HIDDEN,
    HIGHLIGHTED,
    ITALIC,
    LOWERED,
    RAISED,
    STRUCK,
    UNDERLINED,
    Marks,
)
from ..ooxml.package import child, integer, is_true, value

_MAX_ANCESTORS = 20
_USED = {"b", "i", "u", "strike", "dstrike", "vanish", "highlight", "vertAlign", "position"}
_USED |= {"outlineLvl", "numId", "ilvl"}
_FROM_PARAGRAPH = ("font", "strike", "dstrike", "vanish", "vertAlign")
_IMPLIED = {
    "title": {"outlineLvl": "0"},
    "quote": {"quote": "1"},
    "intensequote": {"quote": "1"},
    "listbullet": {"bullet": "1"},
    "hyperlink": {"link": "1"},
}

Properties = dict[str, str]


def properties(element: Element) -> Properties:
    """The settings in a `pPr` or an `rPr` that bear on what is read."""
    found: Properties = {}
    for each in element:
        if each.tag in _USED:
            found[each.tag] = each.get("val", "1")
        elif each.tag == "numPr":
            found |= properties(each)
        elif each.tag == "rFonts" and (font := each.get("ascii") or each.get("hAnsi")):
            found["font"] = font
        elif each.tag == "rFonts" and each.get("asciiTheme"):
            found["font"] = ""
    return found


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {each.get("styleId", ""): each for each in root.findall("style")}
        defaults = (
            key
            for key, each in self._styles.items()
            if each.get("type") == "paragraph" and is_true(each.get("default"))
        )
        self._default = next(defaults, "")
        self._resolved: dict[str, Properties] = {}

    def of(self, key: str) -> Properties:
        """A style's settings, with those that it inherits."""
        if key not in self._resolved:
            found: Properties = {}
            ancestor = key
            for _ in range(_MAX_ANCESTORS):
                # A script may name a built-in style, such as "Heading1", and not define it.
                style = self._styles.get(ancestor, Element(""))
                own = properties(child(style, "pPr")) | properties(child(style, "rPr"))
                if "numId" in own:
                    own["numbered by"] = ancestor
                found = _implied(value(style, "name") or ancestor) | own | found
                if not (ancestor := value(style, "basedOn")):
                    break
            if "link" in found:  # its underline is not the author's emphasis
                found.pop("u", None)
            self._resolved[key] = found
        return self._resolved[key]

    def of_paragraph(self, options: Element) -> Properties:
        return self.of(value(options, "pStyle") or self._default) | properties(options)

    def of_run(self, options: Element, paragraph: Properties) -> Properties:
        # A heading that is bold as a whole has no emphasis within it to mark.
        shared = {key: paragraph[key] for key in _FROM_PARAGRAPH if key in paragraph}
        style = value(options, "rStyle")
        return shared | (self.of(style) if style else {}) | properties(options)


def _implied(name: str) -> Properties:
    """Editions of Word in every language keep these English names inside the file."""
    name = name.lower().replace(" ", "")
    if heading := re.fullmatch(r"heading([1-9])", name):
        return {"outlineLvl": str(int(heading[1]) - 1)}
    return _IMPLIED.get(name, {})


def run_marks(look: Properties) -> Marks:
    if not look:
        return ()
    # Authors also make a power by raising text, by at least three points (six half points).
    shift = integer(look.get("position"))
    marks = {
        HIDDEN: is_true(look.get("vanish")),
        STRUCK: is_true(look.get("strike")) or is_true(look.get("dstrike")),
        HIGHLIGHTED: look.get("highlight", "none") != "none",
        UNDERLINED: look.get("u", "none") != "none",
        BOLD: is_true(look.get("b")),
        ITALIC: is_true(look.get("i")),
        RAISED: look.get("vertAlign") == "superscript" or shift >= 6,
        LOWERED: look.get("vertAlign") == "subscript",
    }
    return tuple(mark for mark, is_set in marks.items() if is_set)
