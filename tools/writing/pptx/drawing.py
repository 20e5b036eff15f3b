"""Drawing one slide: text in its placeholders, then boxes, tables and pictures."""

from html import escape
from itertools import count
from urllib.parse import quote

from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.slide import Slide as Page
from pptx.spec import GRAPHIC_DATA_URI_TABLE
from pptx.util import Emu

from ..markdown.languages import RIGHT_TO_LEFT
from ..markdown.nodes import Document, Node
from ..paragraphs import Paragraph, Run, as_lines, text_of, with_addresses
from . import theme
from .drawingml import (
    NAMESPACES,
    Box,
    bullet,
    emu,
    fill,
    frame,
    line_of,
    position,
    rectangle,
    shape,
    slide_number,
    spacing,
)
from .layout import Pictures, Slide
from .measure import Line
from .tables import CELL_PADDING, Cell, Table
from .text import PADDING, Text, margin, size_of, space_above

_ATTRIBUTES = {
    "strong": 'b="1"',
    "emphasis": 'i="1"',
    "underline": 'u="sng"',
    "strike": 'strike="sngStrike"',
}
_COLOURS = {
    "Comment": "accent6",
    "String": "accent3",
    "Keyword": "accent5",
    "Number": "accent4",
    "absent": "accent6",
}
_ROLE_COLOURS = {"lead": "accent1", "caption": "accent6", "footnote": "accent6"}
_SIDES = {"left": "l", "center": "ctr", "right": "r"}
_CHECK_BOXES = {"done": "þ", "todo": "¨"}  # as Wingdings has them, which PowerPoint itself uses
_LAST_NUMBER = 32_767  # the highest from which PowerPoint can count
# Without this, a link has the theme's blue, which cannot be read on a dark ground.
_KEEP_COLOUR = (
    '<a:extLst><a:ext uri="{A12FA001-AC4F-418D-AE19-62706E023703}"><c:hlinkClr val="tx" xmlns:c='
    '"http://schemas.microsoft.com/office/drawing/2018/hyperlinkcolor"/></a:ext></a:extLst>'
)
_INHERITED = "<a:bodyPr/><a:lstStyle/>"


class Painter:
    def __init__(self, page: Page, document: Document, tag: str, targets: dict[str, Page]) -> None:
        """`tag` names the language. `targets` has each heading's slide, by the link to it."""
        self._page = page
        self._document = document
        self._tag = tag
        self._targets = targets
        self._ids = count(2)
        self._is_dark = False

    def slide(self, slide: Slide, number: int, footer: str) -> None:
        tree = self._page.shapes.element
        for placeholder in list(tree)[2:]:  # an empty one would show its prompt to the editor
            tree.remove(placeholder)
        self._is_dark = slide.layout == "cover"
        if slide.title:
            is_usual = slide.title_size == theme.TITLE_SIZES.get(slide.layout, theme.TITLE_SIZE)
            runs = self._runs(slide.title, None if is_usual else slide.title_size)
            text = f"{_INHERITED}<a:p><a:pPr {self._direction('')}/>{runs}</a:p>"
            self._add("Title", theme.title_holder(slide.layout), "", text)
        is_free = True
        for block, box in slide.blocks:
            if isinstance(block, Pictures):
                self._pictures(block, box)
            elif isinstance(block, Table):
                self._table(block, box)
            elif block.style == "body" and is_free:
                is_moved = box != theme.LAYOUTS[slide.layout].body
                text = _INHERITED + self._paragraphs(block, slide.layout)
                self._add(
                    "Content", theme.body_holder(slide.layout), position(box) * is_moved, text
                )
                is_free = False
            else:
                self._box(block, box)
        if slide.layout not in theme.TITLE_SIZES:
            self._add("Footer", theme.FOOTER_HOLDER, "", _INHERITED + line_of(footer))
        if slide.layout != "cover":
            self._add("Number", theme.NUMBER_HOLDER, "", _INHERITED + slide_number(str(number)))

    def notes(self, blocks: list[Node]) -> None:
        """A presenter's screen shows plain text, so a link's address is written out."""
        text = text_of(with_addresses(as_lines(blocks)))
        if text.strip() and (notes := self._page.notes_slide.notes_text_frame):
            notes.text = text.strip()

    def _add(self, name: str, holds: str, geometry: str, text: str) -> None:
        xml = shape(next(self._ids), name, holds, geometry, text)
        self._page.shapes.element.append(parse_xml(xml))

    def _box(self, block: Text, box: Box) -> None:
        across, down = PADDING.get(block.style, (0, 0))
        text = f"{frame(across, down)}<a:lstStyle/>{self._paragraphs(block, '')}"
        self._add(block.style.title(), "", rectangle(box, "bg2" if across else ""), text)
        if block.style == "quote":
            self._add("Bar", "", rectangle(box._replace(width=4), "accent2"), "")

    def _paragraphs(self, block: Text, layout: str) -> str:
        """In a `layout`'s placeholder, a plain bullet says nothing that the master says already."""
        drawn: list[str] = []
        counts: dict[int, tuple[int, int]] = {}
        for paragraph in block.paragraphs:
            size, (left, hang) = size_of(paragraph, block.size), margin(paragraph, block.size)
            mark, typed = _marker(paragraph, counts)
            is_usual = bool(layout) and block.size == theme.BODY_SIZE and paragraph.role == "text"
            settings = f'lvl="{min(max(paragraph.depth, 1), 9) - 1}" '
            settings += self._direction(paragraph.align, block.style == "code")
            # Some programs keep the space above a box's first paragraph, and others drop it.
            inner = spacing(space_above(paragraph, block.size) if drawn else 0)
            if not (is_usual and paragraph.marker in ("•", "◦")):
                settings += f' marL="{emu(left)}" indent="{-emu(hang) * bool(paragraph.marker)}"'
                inner += mark
            elif drawn:
                inner = ""
            runs = self._runs(
                (*typed, *paragraph.runs),
                None if is_usual else size,
                is_bold=paragraph.role == "lead",
                colour="" if self._is_dark else _ROLE_COLOURS.get(paragraph.role, ""),
            )
            drawn.append(f"<a:p><a:pPr {settings}>{inner}</a:pPr>{runs}</a:p>")
        return "".join(drawn)

    def _direction(self, align: str, is_code: bool = False) -> str:
        is_reversed = self._document.language in RIGHT_TO_LEFT and not is_code
        side = _SIDES.get(align, "r" * is_reversed)
        return f'algn="{side}"' * bool(side) + ' rtl="1"' * is_reversed

    def _runs(self, runs: Line, size: float | None, is_bold: bool = False, colour: str = "") -> str:
        common = f'lang="{self._tag}"'
        common += f' sz="{round(size * 100)}"' if size else ""
        drawn: list[str] = []
        for run in runs:
            if run.text == "\n":
                drawn.append(f"<a:br><a:rPr {common}/></a:br>")
                continue
            styles = run.styles | {"strong"} if is_bold else run.styles
            settings = [common, *(each for style, each in _ATTRIBUTES.items() if style in styles)]
            if styles & {"sup", "sub"}:
                settings.append(f'baseline="{30_000 if "sup" in styles else -25_000}"')
            ink = next((each for style, each in _COLOURS.items() if style in styles), colour)
            is_light = self._is_dark or colour == "bg1"
            inner = fill("bg1") if is_light and (ink or run.link) else fill(ink) * bool(ink)
            if "mark" in styles and not is_light:
                inner += '<a:highlight><a:srgbClr val="FFF1A8"/></a:highlight>'
            if styles & {"code", "formula"}:
                inner += '<a:latin typeface="Consolas" pitchFamily="49"/>'
                settings.append('noProof="1"')
            inner += self._link(run.link, _KEEP_COLOUR * is_light)
            look = f"<a:rPr {' '.join(settings)}>{inner}</a:rPr>"
            drawn.append(f"<a:r>{look}<a:t>{escape(run.text)}</a:t></a:r>")
        # An empty line takes its height from the last element.
        return "".join(drawn) + f"<a:endParaRPr {common}/>"

    def _link(self, link: str, extra: str) -> str:
        if target := self._targets.get(link):
            key = self._page.part.relate_to(target.part, RELATIONSHIP_TYPE.SLIDE)
            jump = 'action="ppaction://hlinksldjump"'
            return f'<a:hlinkClick r:id="{key}" {jump}>{extra}</a:hlinkClick>'
        if not link or link.startswith("#"):
            return ""
        url = quote(link, safe="%/:?#[]@!$&'()*+,;=")
        key = self._page.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        return f'<a:hlinkClick r:id="{key}">{extra}</a:hlinkClick>'

    def _pictures(self, pictures: Pictures, within: Box) -> None:
        for image, box in pictures.boxes(within):
            x, y, width, height = (Emu(max(emu(each), 1)) for each in box)
            file = str(self._document.folder / image["file"])
            picture = self._page.shapes.add_picture(file, x, y, width, height)
            described = picture.element.find(".//{*}cNvPr")
            described.set("id", str(next(self._ids)))
            described.set("descr", image["alt"])

    def _table(self, table: Table, box: Box) -> None:
        grid = "".join(f'<a:gridCol w="{emu(width)}"/>' for width in table.widths)
        places = [[c for c in row.cells for _ in range(c.columns)] for row in table.rows]
        rows: list[str] = []
        for y, row in enumerate(table.rows):
            cells: list[str] = []
            for cell in row.cells:
                x, below = len(cells), y + 1
                while below < len(places) and places[below][x].is_continued:
                    below += 1
                cells += self._cells(cell, below - y, table.size, y < table.header)
            rows.append(f'<a:tr h="{emu(row.height)}">{"".join(cells)}</a:tr>')
        xml = (
            f'<p:graphicFrame {NAMESPACES}><p:nvGraphicFramePr><p:cNvPr id="{next(self._ids)}" '
            'name="Table"/><p:cNvGraphicFramePr/><p:nvPr/></p:nvGraphicFramePr>'
            f'{position(box, "p")}<a:graphic><a:graphicData uri="{GRAPHIC_DATA_URI_TABLE}">'
            f'<a:tbl><a:tblPr firstRow="{int(table.header > 0)}" bandRow="1"><a:tableStyleId>'
            f"{theme.TABLE_STYLE}</a:tableStyleId></a:tblPr><a:tblGrid>{grid}</a:tblGrid>"
            f"{''.join(rows)}</a:tbl></a:graphicData></a:graphic></p:graphicFrame>"
        )
        self._page.shapes.element.append(parse_xml(xml))

    def _cells(self, cell: Cell, rows: int, size: float, is_header: bool) -> list[str]:
        """The file has a cell for every place in the grid, also for those that a span covers."""
        across, down = map(emu, CELL_PADDING)
        look = (
            f'<a:tcPr marL="{across}" marR="{across}" marT="{down}" marB="{down}" anchor="ctr">'
            f"{fill('accent1') * is_header}</a:tcPr>"
        )
        drawn: list[str] = []
        for x in range(cell.columns):
            spans = f' gridSpan="{cell.columns}"' * (cell.columns > 1) if x == 0 else ' hMerge="1"'
            spans += ' vMerge="1"' if cell.is_continued else f' rowSpan="{rows}"' * (rows > 1)
            shown = () if x or cell.is_continued else cell.runs
            runs = self._runs(shown, size, cell.head, "bg1" if is_header else "")
            text = f"{_INHERITED}<a:p><a:pPr {self._direction(cell.align)}/>{runs}</a:p>"
            drawn.append(f"<a:tc{spans}><a:txBody>{text}</a:txBody>{look}</a:tc>")
        return drawn


def _marker(paragraph: Paragraph, counts: dict[int, tuple[int, int]]) -> tuple[str, Line]:
    """The paragraph's bullet, and its number as text where PowerPoint cannot count so.

    PowerPoint counts on while neighbours at one depth name the same first number. `counts` holds
    that number and the next one, for each depth.
    """
    depth, marker = min(paragraph.depth, 9), paragraph.marker
    first, expected = counts.get(depth, (0, 0))
    for deeper in [each for each in counts if each >= depth]:
        del counts[deeper]
    if marker in _CHECK_BOXES:
        font = '<a:buFont typeface="Wingdings" pitchFamily="2" charset="2"/>'
        return f'{font}<a:buChar char="{_CHECK_BOXES[marker]}"/>', ()
    if not marker[:1].isdigit():
        return bullet(depth) if marker else "<a:buNone/>", ()
    if not 1 <= (number := int(marker[:-1])) <= _LAST_NUMBER:
        return "<a:buNone/>", (Run(f"{marker} "),)
    first = first if number == expected else number
    counts[depth] = first, number + 1
    return f'<a:buFont typeface="+mj-lt"/><a:buAutoNum type="arabicPeriod" startAt="{first}"/>', ()
