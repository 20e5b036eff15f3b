"""The styles of an xlsx file, as far as they carry meaning."""

import colorsys
import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ..ooxml.package import child, is_on, value
from ..ooxml.symbols import as_drawn
from .formats import BUILT_IN, Reader, reader_for

# The old palette, of which a file gives only the index. It repeats its first eight.
_PALETTE = (
    "000000 FFFFFF FF0000 00FF00 0000FF FFFF00 FF00FF 00FFFF "
    * 2
    + "800000 008000 000080 808000 800080 008080 C0C0C0 808080 9999FF 993366 FFFFCC CCFFFF 660066 "
    "FF8080 0066CC CCCCFF 000080 FF00FF FFFF00 00FFFF 800080 800000 008080 0000FF 00CCFF CCFFFF "
    "CCFFCC FFFF99 99CCFF FF99CC CC99FF FFCC99 3366FF 33CCCC 99CC00 FFCC00 FF9900 FF6600 666699 "
    "969696 003366 339966 003300 333300 993300 993366 333399 333333"
).split()
_THEME = ("lt1", "dk1", "lt2", "dk2", *(f"accent{n}" for n in range(1, 7)), "hlink", "folHlink")
# Each name holds up to this many degrees of the colour wheel.
_HUES = {15: "red", 42: "orange", 70: "yellow", 165: "green", 190: "cyan", 255: "blue"}
_HUES |= {295: "purple", 340: "pink", 361: "red"}


class Style(NamedTuple):
    read: Reader = float
    struck: bool = False
    colours: str = ""  # such as "yellow fill, red text"
    is_filled: bool = False  # then an empty cell shows too
    around_text: str = "@"  # what the format makes of text, for which the @ stands
    symbol_font: str = ""  # one that draws other signs than its letters, such as Wingdings


class Styles:
    def __init__(self, root: Element, theme: Element, is_1904: bool) -> None:
        found = [child(theme, "themeElements", "clrScheme", name, "*") for name in _THEME]
        self._theme = [each.get("lastClr", each.get("val", "")) for each in found]
        own = child(root, "colors", "indexedColors")
        self._palette = [each.get("rgb", "") for each in own] or _PALETTE
        codes = {str(number): code for number, code in BUILT_IN.items()}
        for each in child(root, "numFmts"):
            codes[each.get("numFmtId", "")] = each.get("formatCode", "")
        readers = {number: reader_for(code, is_1904) for number, code in codes.items()}
        fonts, fills = _by_index(root, "fonts", "font"), _by_index(root, "fills", "fill")
        self.of_cells: dict[str, Style] = {}
        for index, each in _by_index(root, "cellXfs", "xf").items():
            number, font = each.get("numFmtId", ""), fonts.get(each.get("fontId", ""), Element(""))
            fill = self._fill(fills.get(each.get("fillId", ""), Element("")), "fgColor")
            self.of_cells[index] = Style(
                readers.get(number, float),
                is_on(font, "strike"),
                ", ".join(filter(None, [fill, self._ink(font)])),
                bool(fill),
                "  " * _indent(child(each, "alignment")) + _around_text(codes.get(number, "")),
                name if as_drawn("a", name := value(font, "name")) != "a" else "",
            )
        self.of_rules = [self._rule_style(each) for each in child(root, "dxfs").iter("dxf")]

    def _rule_style(self, style: Element) -> str:
        font = child(style, "font")
        looks = [self._fill(child(style, "fill"), "bgColor"), self._ink(font)]
        return ", ".join(filter(None, [*looks, "struck out" * is_on(font, "strike")]))

    def _fill(self, fill: Element, which: str) -> str:
        if (pattern := child(fill, "patternFill").get("patternType", "solid")) == "none":
            return ""
        colours = [*fill.iter(which), *fill.iter("color")]
        name = self._colour(colours[-1]) if colours else ""
        if not name and pattern != "solid":
            return "patterned fill"
        return f"{name} fill" if name not in ("", "white") else ""

    def _ink(self, font: Element) -> str:
        """Text that is black, white, dark or underlined is that way for looks, or is a link."""
        name = self._colour(child(font, "color")) if font.find("u") is None else ""
        is_plain = name in ("", "black", "white", "dark grey", "dark blue")
        return "" if is_plain else f"{name} text"

    def _colour(self, colour: Element) -> str:
        code = colour.get("rgb", "")
        for key, codes in (("theme", self._theme), ("indexed", self._palette)):
            if (index := colour.get(key, "")).isdigit() and int(index) < len(codes):
                code = codes[int(index)]
        if not re.fullmatch("[0-9A-Fa-f]{6,8}", code):
            return ""
        hue, light, saturation = colorsys.rgb_to_hls(*(n / 255 for n in bytes.fromhex(code[-6:])))
        tint = float(colour.get("tint", 0))
        light += tint * (light if tint < 0 else 1 - light)
        if not 0.08 < light < 0.985:
            return "black" if light < 0.5 else "white"
        name = "grey" if saturation < 0.15 else next(n for up, n in _HUES.items() if hue * 360 < up)
        return f"light {name}" if light > 0.75 else f"dark {name}" if light < 0.3 else name


def _by_index(root: Element, listing: str, tag: str) -> dict[str, Element]:
    """At any depth, since Hancom Office wraps some entries of a list in `AlternateContent`."""
    return {str(index): each for index, each in enumerate(child(root, listing).iter(tag))}


def _indent(alignment: Element) -> int:
    """An indent says which rows belong to which, as in a balance sheet."""
    is_left = alignment.get("horizontal", "left") == "left"
    return min(int(alignment.get("indent", 0)), 15) if is_left else 0


def _around_text(code: str) -> str:
    section = code.rpartition(";")[2]
    plain = re.sub(r'[_*].|\[[^\]]*\]|["\\]', "", section).strip()
    return plain if plain.count("@") == 1 else "@"
