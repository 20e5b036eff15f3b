"""Reading Word documents and slide decks."""

import copy
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import docx
import pptx
from pptx.chart.data import XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from amanu.tools.files.documents.slides import pptx_text
from amanu.tools.files.documents.word import docx_text

Work = Callable[[], object]


def _reading(reader: Callable[[bytes, str], str], document: Any) -> Work:
    document.save(data := io.BytesIO())
    return partial(reader, data.getvalue(), "file")


def _repeat(element: Any, times: int) -> None:
    for _ in range(times):
        element.addnext(copy.deepcopy(element))


def clauses(scale: int, _: Path) -> Work:
    document = docx.Document()
    paragraph = document.add_paragraph("The supplier shall deliver ", "List Number")
    paragraph.add_run("on time").bold = True
    _repeat(paragraph._p, 4000 * scale)
    return _reading(docx_text, document)


def one_paragraph(scale: int, _: Path) -> Work:
    document = docx.Document()
    run = document.add_paragraph().add_run("word ")
    run.italic = True
    _repeat(run._r, 12_000 * scale)
    return _reading(docx_text, document)


def rows(scale: int, _: Path) -> Work:
    document = docx.Document()
    row = document.add_table(1, 6).rows[0]
    for cell in row.cells:
        cell.text = "1,234.50"
    _repeat(row._tr, 1200 * scale)
    return _reading(docx_text, document)


def slides(scale: int, _: Path) -> Work:
    deck = pptx.Presentation()
    for _number in range(100 * scale):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.placeholders[1].text = "A point to make\n" * 10
        _repeat(slide.placeholders[1].element, 5)
    return _reading(pptx_text, deck)


def scatter(scale: int, _: Path) -> Work:
    deck, data = pptx.Presentation(), XyChartData()
    data.add_series("Trial").add_data_point(1.5, 2.5)
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    chart = shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 9, 9, data).chart
    for point in chart._chartSpace.xpath(".//c:numCache/c:pt"):
        for index in range(1, 8000 * scale):
            point.addnext(copy.deepcopy(point))
            point.set("idx", str(index))
    return _reading(pptx_text, deck)


CASES: dict[str, Callable[[int, Path], Work]] = {
    "read docx, numbered clauses": clauses,
    "read docx, one paragraph": one_paragraph,
    "read docx, one table": rows,
    "read pptx, slides": slides,
    "read pptx, one chart": scatter,
}
