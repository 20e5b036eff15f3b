"""Pieces of PowerPoint's XML that the master and the slides share. Lengths are given in points."""

from html import escape
from typing import NamedTuple

from pptx.oxml.ns import nsdecls

NAMESPACES = nsdecls("a", "p", "r")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def emu(points: float) -> int:
    return round(points * 12_700)


def fill(colour: str) -> str:
    return f'<a:solidFill><a:schemeClr val="{colour}"/></a:solidFill>'


def position(box: Box, prefix: str = "a") -> str:
    x, y, width, height = map(emu, box)
    place = f'<a:off x="{x}" y="{y}"/><a:ext cx="{width}" cy="{height}"/>'
    return f"<{prefix}:xfrm>{place}</{prefix}:xfrm>"


def rectangle(box: Box, colour: str = "") -> str:
    paint = fill(colour) if colour else "<a:noFill/>"
    return f'{position(box)}<a:prstGeom prst="rect"><a:avLst/></a:prstGeom>{paint}'


def frame(across: float = 0, down: float = 0, anchor: str = "t") -> str:
    """A text box's margins. Shrinking on overflow is for what someone adds later."""
    x, y = emu(across), emu(down)
    margins = f'lIns="{x}" tIns="{y}" rIns="{x}" bIns="{y}"'
    return f'<a:bodyPr wrap="square" {margins} anchor="{anchor}"><a:normAutofit/></a:bodyPr>'


def shape(number: int, name: str, holds: str, geometry: str, text: str) -> str:
    """`holds` is the attributes of the placeholder that it is, or nothing for a plain shape."""
    kind = (
        f'<p:cNvSpPr><a:spLocks noGrp="1"/></p:cNvSpPr><p:nvPr><p:ph {holds}/></p:nvPr>'
        if holds
        else f'<p:cNvSpPr txBox="{int(bool(text))}"/><p:nvPr/>'
    )
    body = f"<p:txBody>{text}</p:txBody>" if text else ""
    return (
        f'<p:sp {NAMESPACES}><p:nvSpPr><p:cNvPr id="{number}" name="{name}"/>{kind}</p:nvSpPr>'
        f"<p:spPr>{geometry}</p:spPr>{body}</p:sp>"
    )


def bullet(depth: int) -> str:
    mark = "•" if depth % 2 else "–"
    return (
        '<a:buClr><a:schemeClr val="accent1"/></a:buClr><a:buFont typeface="Arial"/>'
        f'<a:buChar char="{mark}"/>'
    )


def slide_number(shown: str) -> str:
    return (
        '<a:p><a:fld id="{C1FF6DA9-008F-8B48-92A6-B652298478BF}" type="slidenum">'
        f"<a:t>{shown}</a:t></a:fld></a:p>"
    )


def line_of(text: str) -> str:
    return f"<a:p><a:r><a:t>{escape(text)}</a:t></a:r></a:p>"


def spacing(points: float) -> str:
    return f'<a:spcBef><a:spcPts val="{round(points * 100)}"/></a:spcBef>'
