"""Inline nodes as the runs of a paragraph."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from urllib.parse import quote

from ..markdown.nodes import Branch, Document, Node
from .equations import equation
from .package import Package
from .xml import NAMESPACES, Element, give, qualified, tag

_EMUS_A_POINT = 12_700
_RIGHT_TO_LEFT = re.compile("([\u0590-\u08ff](?:[^A-Za-z]*[\u0590-\u08ff])?)")
_SHARED_MARKS = re.compile("[“”‘’—…·]")  # which Chinese and Japanese draw wider
# Each is the names of a run's properties, with their values.
_LOOKS = {
    "strong": {"b": "1", "bCs": "1"},
    "emphasis": {"i": "1", "iCs": "1"},
    "strike": {"strike": "1"},
    "underline": {"u": "single"},
    "mark": {"highlight": "yellow"},
    "sub": {"vertAlign": "subscript"},
    "sup": {"vertAlign": "superscript"},
    "code": {"rStyle": "InlineCode"},
    "absent": {"color": "616E7C"},
    "link": {"rStyle": "Hyperlink"},
    "jump": {"rStyle": "Hyperlink"},
}
_MARK = {"rStyle": "FootnoteReference"}


@dataclass(frozen=True)
class Place:
    """Where a block stands, which decides how it looks. Lengths are in points."""

    width: float
    height: float  # that a picture may have
    style: str = ""  # of its paragraphs
    part: str = "document"  # or "footnotes"
    indent: float = 0
    level: int = 0  # how many lists are around it
    align: str = ""
    size: float = 0  # of its type, if not the style's

    def indented(self, points: float, style: str) -> "Place":
        width = max(self.width - points, points)
        return replace(self, width=width, indent=self.indent + points, style=style)


class Runs:
    def __init__(
        self, document: Document, package: Package, add_note: Callable[[Branch], None]
    ) -> None:
        self._document = document
        self._package = package
        self._add_note = add_note
        self._ids = count(1)
        self._bookmarks: set[str] = set()

    def of(
        self, nodes: list[Node], place: Place, look: dict[str, str] | None = None
    ) -> list[Element]:
        size = dict.fromkeys(("sz", "szCs"), str(round(place.size * 2))) if place.size else {}
        return [run for each in nodes for run in self._inline(each, place, size | (look or {}))]

    def bookmarked(self, name: str, runs: list[Element]) -> list[Element]:
        if name in self._bookmarks:  # as in the first column of a divided table
            return runs
        self._bookmarks.add(name)
        number = next(self._ids)
        return [tag("bookmarkStart", id=number, name=name), *runs, tag("bookmarkEnd", id=number)]

    def _inline(self, each: Node, place: Place, look: dict[str, str]) -> list[Element]:
        if isinstance(each, str):
            return self._text(each, look)
        kind = each["kind"]
        if kind == "break":
            return [tag("r", tag("br"))]
        if kind == "image":
            return [tag("r", self._picture(each, place))]
        if kind == "formula":
            return [equation(each["mathml"])]
        if kind == "footnote":
            return self._text(",", look | _MARK) * each["follows"] + self._mark(each, look | _MARK)
        runs = self.of(each["body"], place, look | _LOOKS[kind])
        if kind == "jump":
            return [tag("hyperlink", *runs, anchor=f"_{each['label']}")]
        if kind == "link":
            # Word refuses a file with a link that is not a well-formed address.
            url = quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", each["url"]), "%/:=&?~#+!$,;'@()*[]")
            runs = [tag("hyperlink", *runs)]
            runs[0].set(qualified("r:id"), self._package.link(place.part, "hyperlink", url))
        return runs

    def _text(self, text: str, look: dict[str, str]) -> list[Element]:
        runs = []
        for index, piece in enumerate(_RIGHT_TO_LEFT.split(text)):
            if piece:
                breaks = {"\t": "tab", "\n": "br"}
                parts = filter(None, re.split("([\t\n])", piece))
                run = tag("r", *(tag(breaks[p]) if p in breaks else tag("t", p) for p in parts))
                if self._document.language in ("zh", "ja") and _SHARED_MARKS.search(piece):
                    give(run, tag("rFonts", hint="eastAsia"))
                runs.append(_looking(run, look | ({"rtl": "1"} if index % 2 else {})))
        return runs

    def _mark(self, mark: Branch, look: dict[str, str]) -> list[Element]:
        name = f"_RefNote{mark['number']}"
        if not mark["first"]:
            # A field, so that it follows when the notes are numbered anew.
            return field(rf"NOTEREF {name} \f \h", str(mark["number"]), look)
        self._add_note(mark)
        run = _looking(tag("r", tag("footnoteReference", id=mark["number"])), look)
        return self.bookmarked(name, [run])

    def _picture(self, image: Branch, place: Place) -> Element:
        points = min(image["points"], place.width * image["share"], place.height / image["ratio"])
        wide = points * _EMUS_A_POINT
        size = {"cx": max(round(wide), 1), "cy": max(round(wide * image["ratio"]), 1)}
        file, number = image["file"], next(self._ids)
        data = (self._document.folder / file).read_bytes()
        source = tag("a:blip")
        source.set(qualified("r:embed"), self._package.add_picture(place.part, file, data))
        names = {"id": number, "name": f"Picture {number}", "descr": image["alt"]}
        picture = tag(
            "pic:pic",
            tag("pic:nvPicPr", tag("pic:cNvPr", **names), tag("pic:cNvPicPr")),
            tag("pic:blipFill", source, tag("a:stretch", tag("a:fillRect"))),
            tag(
                "pic:spPr",
                tag("a:xfrm", tag("a:off", x=0, y=0), tag("a:ext", **size)),
                tag("a:prstGeom", tag("a:avLst"), prst="rect"),
            ),
        )
        frame = tag(
            "wp:inline",
            tag("wp:extent", **size),
            tag("wp:docPr", **names),
            tag("wp:cNvGraphicFramePr", tag("a:graphicFrameLocks", noChangeAspect=1)),
            tag("a:graphic", tag("a:graphicData", picture, uri=NAMESPACES["pic"])),
            **dict.fromkeys(("distT", "distB", "distL", "distR"), 0),
        )
        return tag("drawing", frame)


def field(code: str, shown: str, look: dict[str, str]) -> list[Element]:
    """Something that Word works out, such as a page's number. Until it does, `shown` stands in."""
    begin, separate, end = (tag("fldChar", fldCharType=at) for at in ("begin", "separate", "end"))
    steps = (begin, tag("instrText", f" {code} "), separate, tag("t", shown), end)
    return [_looking(tag("r", step), look) for step in steps]


def _looking(run: Element, look: dict[str, str]) -> Element:
    return give(run, *(tag(name, val=value) for name, value in look.items()))
