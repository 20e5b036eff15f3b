"""A document as a PowerPoint deck, in which no text leaves its slide."""

import itertools
from datetime import UTC, datetime
from io import BytesIO

from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml
from pptx.presentation import Presentation

from ....core.errors import FixableError
from ....core.text import count, one_line
from ..markdown.languages import language_tag
from ..markdown.nodes import Document, Node, Written, find, node, plain
from ..one_line_maths import left_as_source
from ..remarks import at_most_ten
from .drawing import Painter
from .drawingml import NAMESPACES
from .layout import Slide, lay_out
from .outline import Topic, outline
from .theme import LAYOUTS, new_deck

MAX_SLIDES = 500
_FOOTER_CHARACTERS = 50


def write(document: Document) -> Written:
    topics = outline(document.body)
    laid: list[list[Slide]] = []
    total = 0
    for topic in topics:
        laid.append(lay_out(topic, document.language))
        if (total := total + len(laid[-1])) > MAX_SLIDES:
            raise FixableError(
                f"The deck would have over {MAX_SLIDES} slides, the limit. Split it, or put long "
                "tables in a workbook."
            )
    file = BytesIO()
    _drawn(document, topics, laid).save(file)
    noted = sum(bool(topic.notes) for topic in topics)
    summary = count(total, "slide") + f" ({noted} with speaker notes)" * bool(noted)
    return Written(file.getvalue(), summary, _remarks(document, topics, laid))


def _drawn(document: Document, topics: list[Topic], laid: list[list[Slide]]) -> Presentation:
    # Without a title slide, the document's title is only that of its first slide.
    footer = one_line(document.title, _FOOTER_CHARACTERS) * (laid[0][0].layout == "cover")
    deck = new_deck(document.language, footer)
    # To name each new page of notes, python-pptx would walk through the whole file.
    numbers = itertools.count(2)  # the notes' theme is named so too, and theme1 is taken
    deck.part.package.next_partname = lambda tmpl: PackURI(tmpl % next(numbers))
    layouts = {layout.name: layout for layout in deck.slide_layouts}
    # Every slide must exist before any is drawn, since a link may lead to a later one.
    pages = [
        [deck.slides.add_slide(layouts[LAYOUTS[s.layout].name]) for s in each] for each in laid
    ]
    targets = {
        f"#{heading['label']}": own[0]
        for topic, own in zip(topics, pages, strict=True)
        for heading in find([*filter(None, [topic.heading]), *topic.blocks], "heading")
    }
    number, tag = 0, language_tag(document)
    for topic, slides, own in zip(topics, laid, pages, strict=True):
        for slide, page in zip(slides, own, strict=True):
            Painter(page, document, tag, targets).slide(slide, number := number + 1, footer)
        Painter(own[0], document, tag, targets).notes(_with_footnotes(topic.notes))
    _finish(deck, document.title)
    return deck


def _with_footnotes(notes: list[Node]) -> list[Node]:
    marks = {each["number"]: each["note"] for each in find(notes, "footnote")}
    return notes + [
        node("list", [node("item", note, marker=f"[{number}]")]) for number, note in marks.items()
    ]


def _finish(deck: Presentation, title: str) -> None:
    about = deck.core_properties
    about.title = one_line(title, 250)
    about.author = about.last_modified_by = about.comments = ""  # the template's own
    about.created = about.modified = datetime.now(UTC).replace(tzinfo=None)
    for key, link in deck.part.rels.items():
        # python-pptx makes a master for the notes but does not list it, which Keynote refuses.
        if link.reltype == RELATIONSHIP_TYPE.NOTES_MASTER:
            entry = f'<p:notesMasterId r:id="{key}"/>'
            listed = f"<p:notesMasterIdLst {NAMESPACES}>{entry}</p:notesMasterIdLst>"
            deck.element.insert(1, parse_xml(listed))


def _remarks(document: Document, topics: list[Topic], laid: list[list[Slide]]) -> list[str]:
    split: list[str] = []
    first = 1
    for topic, slides in zip(topics, laid, strict=True):
        if slides[1:]:
            title = one_line(plain(topic.heading["body"]), 50) if topic.heading else "Untitled text"
            split.append(
                f"{title!r} did not fit one slide, and takes {first} to {first + len(slides) - 1}."
            )
        first += len(slides)
    remarks = at_most_ten(split, "that were split") + left_as_source(document.body)
    if any(any(find([table], "image")) for table in find(document.body, "table")):
        remarks.append("A slide's table cannot hold pictures, so they stand after it.")
    unseen = [block for topic in topics for block in topic.notes]
    unseen += [block for mark in find(document.body, "footnote") for block in mark["note"]]
    if any(find(unseen, "image")):
        remarks.append("Pictures in speaker notes and in footnotes were left out.")
    return remarks
