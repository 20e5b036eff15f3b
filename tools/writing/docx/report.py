"""The Word writer: it puts the body, the notes, the styles and the pages together."""

from pathlib import Path
from string import Template

from ..layout.pages import PAGE, SIDE_MARGIN, TOP_MARGIN, Section, sections
from ..markdown.languages import EAST_ASIAN_FONTS, LANGUAGE_TAGS, RIGHT_TO_LEFT, language_tag
from ..markdown.nodes import Document, Written
from ..remarks import summary
from .blocks import Blocks
from .package import Package
from .runs import Place, field
from .xml import Element, give, is_a, qualified, serialised, tag, twips

_ROOM_FOR_A_CAPTION = 120  # points of a page that a picture leaves free
_SEPARATORS = {-1: "separator", 0: "continuationSeparator"}


def write(document: Document) -> Written:
    package = Package()
    blocks, body = Blocks(document, package), tag("body")
    footer = package.add_part("footer", serialised(_footer()))
    parts, remarks = sections(document.body)
    for part in parts:
        height = PAGE[not part.landscape] - 2 * TOP_MARGIN - _ROOM_FOR_A_CAPTION
        made = blocks.of(part.body, Place(part.width, height))
        if not made or not is_a(made[-1], "p"):
            made.append(give(tag("p"), tag("pStyle", val="TableText")))
        # A section is described in its last paragraph, but the last one after the body.
        if part is parts[-1]:
            made.append(_section(part, footer))
        else:
            give(made[-1], _section(part, footer))
        body.extend(made)
    language = language_tag(document)
    package.add_part("styles", _styles(document.language, language))
    package.add_part("numbering", serialised(blocks.numbering.part()))
    package.add_part("footnotes", serialised(_footnotes(blocks.notes)))
    package.add_part("settings", serialised(_settings()))
    data = package.zipped(serialised(tag("document", body)), document.title, language)
    return Written(data, summary(document), remarks)


def _styles(script: str, language: str) -> bytes:
    # Word takes Han characters from a font and a language of their own, even in an English text.
    east_asian = script if script in EAST_ASIAN_FONTS else "zh"
    is_right_to_left = script in RIGHT_TO_LEFT
    styles = Template(Path(__file__).with_name("styles.xml").read_text("utf-8"))
    return styles.substitute(
        east_asian_font=EAST_ASIAN_FONTS[east_asian],
        east_asian=LANGUAGE_TAGS[east_asian],
        latin=language if script == "en" else "en-US",
        complex=language if is_right_to_left else "ar-SA",
        right_to_left=int(is_right_to_left),
    ).encode()


def _section(part: Section, footer: str) -> Element:
    reference = tag("footerReference", type="default")
    reference.set(qualified("r:id"), footer)
    wide, tall = twips(PAGE[part.landscape]), twips(PAGE[not part.landscape])
    size = tag("pgSz", w=wide, h=tall, orient="landscape" if part.landscape else "portrait")
    side, top, edge = twips(SIDE_MARGIN), twips(TOP_MARGIN), twips(TOP_MARGIN / 2)
    margins = {"top": top, "bottom": top, "left": side, "right": side}
    return tag(
        "sectPr", reference, size, tag("pgMar", **margins, header=edge, footer=edge, gutter=0)
    )


def _footer() -> Element:
    runs = [*field("PAGE", "1", {}), tag("r", tag("t", " / ")), *field("NUMPAGES", "1", {})]
    return tag("ftr", give(tag("p", *runs), tag("pStyle", val="Footer")))


def _footnotes(notes: list[Element]) -> Element:
    lines = (
        tag(
            "footnote",
            give(tag("p", tag("r", tag(kind))), tag("spacing", after=0)),
            type=kind,
            id=n,
        )
        for n, kind in _SEPARATORS.items()
    )
    return tag("footnotes", *lines, *notes)


def _settings() -> Element:
    # Without a mode, Word opens the file in "Compatibility Mode", with equations turned off.
    word = "http://schemas.microsoft.com/office/word"
    mode = tag("compatSetting", name="compatibilityMode", uri=word, val=15)
    separators = tag("footnotePr", *(tag("footnote", id=number) for number in _SEPARATORS))
    font = tag("m:mathPr", tag("m:mathFont", val="Cambria Math"))
    return tag("settings", separators, tag("compat", mode), font)
