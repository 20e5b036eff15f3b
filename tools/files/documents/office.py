"""Word documents and slide decks as Markdown."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from ....core.errors import ToolError
from ....core.text import size
from .sheets import shown
from .tables import table

MAX_DOCX_XML_BYTES = 10_000_000
MAX_SLIDES = 1000
# Chinese and Japanese editions keep these English names inside the file.
_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
comment-reference => sup
"""


def docx_text(data: bytes, name: str) -> str:
    import mammoth
    from html_to_markdown import ConversionOptions, convert

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        sizes = {part.filename.lower(): part.file_size for part in archive.infolist()}
        markup = sum(size for part, size in sizes.items() if part.endswith((".xml", ".rels")))
        if markup > MAX_DOCX_XML_BYTES:
            raise ToolError(
                f"{name} holds {size(markup)} of XML, over the limit of "
                f"{size(MAX_DOCX_XML_BYTES)}. Split it, or have it saved as a PDF."
            )
        margins = list(dict.fromkeys(_margins(archive)))
    pictures = mammoth.images.img_element(lambda _: {"src": "image"})
    html = mammoth.convert_to_html(io.BytesIO(data), style_map=_STYLES, convert_image=pictures)
    options = ConversionOptions(
        extract_metadata=False,
        compact_tables=True,
        br_in_tables=True,
        bullets="-",
        sup_symbol="^",
        sub_symbol="~",
    )
    text = (convert(html.value, options).content or "").strip()
    if text and not re.sub(r"!\[\]\(image\)|\s", "", text):
        raise ToolError(f"{name} has no text, only pictures, perhaps scanned. It needs OCR.")
    return "\n\n".join([text, *margins]).strip()


def _margins(archive: zipfile.ZipFile) -> Iterator[str]:
    """Headers and footers, which mammoth leaves out. They hold letterheads and numbers."""
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    for part in archive.namelist():
        if kind := re.fullmatch(r"word/(header|footer)\d*\.xml", part):
            root = etree.fromstring(archive.read(part), etree.XMLParser(resolve_entities=False))
            lines = ("".join(t.text or "" for t in p.iter("{*}t")) for p in root.iter("{*}p"))
            if (text := " ".join(lines).strip()) and not text.isdigit():
                yield f"[Page {kind[1]}: {text}]"


def pptx_text(data: bytes, name: str) -> str:
    from pptx import Presentation

    slides = Presentation(io.BytesIO(data)).slides
    if len(slides) > MAX_SLIDES:
        raise ToolError(f"{name} has over {MAX_SLIDES:,} slides, the limit. Split it.")
    return "\n\n".join(_slide(slide, number) for number, slide in enumerate(slides, 1))


def _slide(slide: Any, number: int) -> str:
    title = slide.shapes.title
    heading = f"## Slide {number}" + " (hidden)" * (slide.element.get("show") == "0")
    if title is not None and title.has_text_frame and title.text.strip():
        heading += ": " + " ".join(title.text.split())
    parts = [heading, *_shapes(each for each in slide.shapes if each != title)]
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    if notes is not None and notes.text.strip():
        parts.append("Speaker notes: " + notes.text.replace("\v", "\n").strip())
    return "\n\n".join(filter(None, parts))


def _shapes(shapes: Any) -> Iterator[str]:
    # In reading order: the file has them in the order in which they were drawn.
    for shape in sorted(shapes, key=lambda each: (each.top or 0, each.left or 0)):
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            lines = (p for p in shape.text_frame.paragraphs if p.text.strip())
            yield "\n".join("  " * p.level + p.text.replace("\v", "\n") for p in lines)
        elif getattr(shape, "has_table", False):
            rows = shape.table.rows
            yield table([[cell.text.replace("\v", "\n") for cell in row.cells] for row in rows])
        elif getattr(shape, "has_chart", False):
            yield _chart(shape.chart)
        else:
            described = shape.element.xpath(".//p:cNvPr/@descr")
            yield f"[{shape.name}: {described[0]}]" if any(described) else f"[{shape.name}]"


def _chart(chart: Any) -> str:

    title = chart.chart_title.text_frame.text if chart.has_title else ""
    parts = [f"[Chart: {title}]" if title else "[Chart]"]
    try:
        for plot in chart.plots:
            rows = [[each.name, *map(shown, each.values)] for each in plot.series]
            parts.append(table([["", *map(str, plot.categories)], *rows]))
    except (ValueError, NotImplementedError):
        pass  # python-pptx does not know 3-D charts
    return "\n".join(parts)
