"""The deck's look, set where PowerPoint keeps one: in the theme, the master and its layouts.

Slides name the theme's colours and fonts, so choosing another theme restyles all of them.
Lengths are in points, on a slide of 960 by 540.
"""

from typing import Any, NamedTuple

from pptx import Presentation as open_template
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.presentation import Presentation
from pptx.util import Pt

from ..markdown.languages import EAST_ASIAN_FONTS
from ..paragraphs import Paragraph
from .drawingml import (
    NAMESPACES,
    Box,
    bullet,
    emu,
    fill,
    frame,
    line_of,
    rectangle,
    shape,
    slide_number,
    spacing,
)
from .text import INDENT, margin, size_of, space_above


class Layout(NamedTuple):
    name: str  # one of python-pptx's template, which we draw anew
    title: Box
    body: Box | None = None


FOOTER_HOLDER, NUMBER_HOLDER = 'type="ftr" idx="11"', 'type="sldNum" idx="12"'
BODY_SIZE = 24
TABLE_STYLE = "{7B1D4E89-5A3C-4F60-9C21-0D5DBE3F5F7A}"
BODY = Box(60, 116, 840, 376)
LEFT, RIGHT = BODY._replace(width=380), BODY._replace(x=464, width=436)
_TITLE, _FOOTER, _NUMBER = Box(60, 26, 840, 76), Box(60, 506, 720, 18), Box(820, 506, 80, 18)
LAYOUTS = {
    "cover": Layout("Title Slide", Box(84, 96, 792, 190), Box(84, 326, 792, 160)),
    "content": Layout("Title and Content", _TITLE, BODY),
    "section": Layout("Section Header", Box(132, 140, 768, 150), Box(132, 306, 768, 150)),
    "beside": Layout("Two Content", _TITLE, LEFT),
    "title only": Layout("Title Only", _TITLE),
}
# The layouts that have a look of their own, with the size of their titles.
TITLE_SIZES = {"cover": 44, "section": 36}
TITLE_SIZE = 30

_COLOURS = {
    **{"dk1": "1F2933", "lt1": "FFFFFF", "dk2": "14365F", "lt2": "F1F5F9"},
    **{"accent1": "1D4E89", "accent2": "E8A33D", "accent3": "1A7F64", "accent4": "B5483A"},
    **{"accent5": "6F4FB0", "accent6": "616E7C", "hlink": "1A73C9", "folHlink": "6F4FB0"},
}


def new_deck(language: str, footer: str) -> Presentation:
    deck = open_template()
    deck.slide_width, deck.slide_height = Pt(960), Pt(540)
    deck.element.find(qn("p:sldSz")).attrib.pop("type", None)  # the template says 4:3 there
    for owner in (deck.part, deck.part.package):
        for key, link in list(owner._rels.items()):
            if link.reltype.endswith(("/printerSettings", "/thumbnail")):
                owner._rels.pop(key)
    names = {layout.name: key for key, layout in LAYOUTS.items()}
    for layout in list(deck.slide_layouts):
        if layout.name in names:
            _draw_layout(layout.element, names[layout.name], footer)
        else:
            deck.slide_layouts.remove(layout)
    _draw_master(deck.slide_master.element, footer)
    theme = deck.slide_master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    theme.blob = _theme(language).encode()
    deck.part.part_related_by(RELATIONSHIP_TYPE.TABLE_STYLES).blob = _table_style().encode()
    return deck


def _theme(language: str) -> str:
    colours = "".join(f'<a:{k}><a:srgbClr val="{v}"/></a:{k}>' for k, v in _COLOURS.items())
    asian = EAST_ASIAN_FONTS.get(language, EAST_ASIAN_FONTS["zh"])
    fonts = f'<a:latin typeface="Arial"/><a:ea typeface="{asian}"/><a:cs typeface="Arial"/>'
    plain, effect = fill("phClr"), "<a:effectStyle><a:effectLst/></a:effectStyle>"
    line = f'<a:ln w="12700">{plain}</a:ln>'
    return (
        f'<a:theme {nsdecls("a")} name="Amanu"><a:themeElements>'
        f'<a:clrScheme name="Amanu">{colours}</a:clrScheme><a:fontScheme name="Amanu">'
        f"<a:majorFont>{fonts}</a:majorFont><a:minorFont>{fonts}</a:minorFont></a:fontScheme>"
        f'<a:fmtScheme name="Amanu"><a:fillStyleLst>{plain * 3}</a:fillStyleLst>'
        f"<a:lnStyleLst>{line * 3}</a:lnStyleLst>"
        f"<a:effectStyleLst>{effect * 3}</a:effectStyleLst>"
        f"<a:bgFillStyleLst>{plain * 3}</a:bgFillStyleLst></a:fmtScheme>"
        "</a:themeElements></a:theme>"
    )


def _table_style() -> str:
    hairline = '<a:ln w="9525"><a:solidFill><a:srgbClr val="D5DBE3"/></a:solidFill></a:ln>'
    none = "<a:ln><a:noFill/></a:ln>"
    sides = {"left": none, "right": none, "top": none, "bottom": hairline}
    sides |= {"insideH": hairline, "insideV": none}
    borders = "".join(f"<a:{side}>{line}</a:{side}>" for side, line in sides.items())

    def part(name: str, ink: str, paper: str, bold: str = "def", borders: str = "") -> str:
        return (
            f'<a:{name}><a:tcTxStyle b="{bold}"><a:fontRef idx="minor"/><a:schemeClr val="{ink}"/>'
            f"</a:tcTxStyle><a:tcStyle><a:tcBdr>{borders}</a:tcBdr><a:fill>{fill(paper)}</a:fill>"
            f"</a:tcStyle></a:{name}>"
        )

    return (
        f'<a:tblStyleLst {nsdecls("a")} def="{TABLE_STYLE}">'
        f'<a:tblStyle styleId="{TABLE_STYLE}" styleName="Amanu">'
        f"{part('wholeTbl', 'dk1', 'lt1', borders=borders)}{part('band2H', 'dk1', 'lt2')}"
        f"{part('firstRow', 'lt1', 'accent1', 'on')}</a:tblStyle></a:tblStyleLst>"
    )


def _level(
    depth: int, size: float, colour: str, attributes: str = "", inner: str = "", font: str = "mn"
) -> str:
    """The default look of the paragraphs at one level. `font` is "mj" for titles."""
    faces = "".join(
        f'<a:{tag} typeface="+{font}-{script}"/>'
        for tag, script in (("latin", "lt"), ("ea", "ea"), ("cs", "cs"))
    )
    return (
        f"<a:lvl{depth}pPr {attributes}>{inner or '<a:buNone/>'}"
        f'<a:defRPr sz="{round(size * 100)}" b="{int(font == "mj")}">{fill(colour)}{faces}'
        f"</a:defRPr></a:lvl{depth}pPr>"
    )


def _body_level(depth: int) -> str:
    item = Paragraph(depth=depth, marker="•")
    indents = f'marL="{emu(margin(item, BODY_SIZE)[0])}" indent="{-emu(INDENT)}" algn="l"'
    inner = spacing(space_above(item, BODY_SIZE)) + bullet(depth)
    return _level(depth, size_of(item, BODY_SIZE), "tx1", indents, inner)


def _placeholder(
    name: str, holds: str, box: Box | None, text: str, anchor: str = "t", look: str = ""
) -> tuple[str, str, str, str]:
    """With no box, it takes its place and its margins from the master."""
    margins = frame(anchor=anchor) if box else "<a:bodyPr/>"
    return (
        name,
        holds,
        rectangle(box) if box else "",
        f"{margins}<a:lstStyle>{look}</a:lstStyle>{text}",
    )


def _band(box: Box, colour: str) -> tuple[str, str, str, str]:
    return "Band", "", rectangle(box, colour), ""


def _fill_with(element: Any, shapes: list[tuple[str, str, str, str]]) -> None:
    tree = element.cSld.spTree
    for old in list(tree)[2:]:  # the first two describe the tree itself
        tree.remove(old)
    tree.extend(parse_xml(shape(number, *each)) for number, each in enumerate(shapes, 2))


def _draw_master(master: Any, footer: str) -> None:
    small, on_right = _level(1, 10, "accent6"), _level(1, 10, "accent6", 'algn="r"')
    _fill_with(
        master,
        [
            _band(Box(0, 0, 960, 8), "accent1"),
            _band(Box(0, 0, 60, 8), "accent2"),
            _placeholder("Title", 'type="title"', _TITLE, line_of("Title"), "ctr"),
            _placeholder("Text", 'type="body" idx="1"', BODY, line_of("Text")),
            _placeholder("Footer", 'type="ftr" idx="3"', _FOOTER, line_of(footer), "ctr", small),
            _placeholder(
                "Number", 'type="sldNum" idx="4"', _NUMBER, slide_number("‹#›"), "ctr", on_right
            ),
        ],
    )
    styles = {
        "titleStyle": _level(1, TITLE_SIZE, "tx2", 'algn="l"', font="mj"),
        "bodyStyle": "".join(map(_body_level, range(1, 10))),
    }
    for name, levels in styles.items():
        old = master.find(f"{qn('p:txStyles')}/{qn(f'p:{name}')}")
        old.getparent().replace(old, parse_xml(f"<p:{name} {NAMESPACES}>{levels}</p:{name}>"))


def _draw_layout(element: Any, key: str, footer: str) -> None:
    layout, title, text = LAYOUTS[key], line_of("Title"), line_of("Text")
    if key in TITLE_SIZES:
        is_cover = key == "cover"
        big = _level(1, TITLE_SIZES[key], "bg1" if is_cover else "tx2", font="mj")
        under = _level(1, BODY_SIZE, "bg2" if is_cover else "accent6", 'marL="0" indent="0"')
        shapes = [
            _band(Box(84, 302, 72, 5), "accent2") if is_cover else _band(Box(0, 0, 72, 540), "tx2"),
            _placeholder("Title", title_holder(key), layout.title, title, "b", big),
            _placeholder("Text", body_holder(key), layout.body, text, "t", under),
        ]
        element.set("showMasterSp", "0")
        paper = fill("tx2" if is_cover else "bg2")
        element.cSld.insert(
            0, parse_xml(f"<p:bg {NAMESPACES}><p:bgPr>{paper}<a:effectLst/></p:bgPr></p:bg>")
        )
    else:
        shapes = [_placeholder("Title", title_holder(key), None, title)]
        shapes += [_placeholder("Content", body_holder(key), layout.body, text)] * bool(layout.body)
        shapes += [_placeholder("Picture", 'idx="2"', RIGHT, text)] * (key == "beside")
        shapes.append(_placeholder("Footer", FOOTER_HOLDER, None, line_of(footer)))
    if key != "cover":
        shapes.append(_placeholder("Number", NUMBER_HOLDER, None, slide_number("‹#›")))
    _fill_with(element, shapes)


def title_holder(layout: str) -> str:
    return 'type="ctrTitle"' if layout == "cover" else 'type="title"'


def body_holder(layout: str) -> str:
    return {"cover": 'type="subTitle" ', "section": 'type="body" '}.get(layout, "") + 'idx="1"'
