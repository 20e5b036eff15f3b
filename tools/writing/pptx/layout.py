"""Fitting a topic on slides: smaller type first, and then more slides."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from ..markdown.nodes import Branch, Node, find
from ..paragraphs import Paragraph, Run, as_lines, flatten, runs_of
from .drawingml import Box
from .measure import Line, wrap
from .outline import Topic
from .tables import Grid, Table
from .text import Strip, Text, code, fitting_size
from .theme import BODY, BODY_SIZE, LAYOUTS, LEFT, RIGHT, TITLE_SIZE, TITLE_SIZES

_SIZES = (BODY_SIZE, 22, 20, 18, 16)
_SPLIT_SIZE = 18  # once a topic takes several slides, there is no call for the smallest type
_TITLE_SIZES = {
    "cover": (TITLE_SIZES["cover"], 36, 28),
    "section": (TITLE_SIZES["section"], 28, 24),
    "content": (TITLE_SIZE, 26, 22, 20),
}
_GAP = 16
_LEAST_PICTURE = 220  # a chart that is any lower cannot be read
_SHORT_TEXT = 70  # leaves a picture more room below it than beside it
_CONTINUED = {"zh": "（续）", "ja": "（続き）", "ko": " (계속)", "ar": " (تابع)", "he": " (המשך)"}


@dataclass(frozen=True)
class Pictures:
    """Up to three, side by side."""

    images: list[Branch]
    overhead = 0

    def sizes(self, width: float, room: float) -> list[tuple[float, float]]:
        each = (width - _GAP * (len(self.images) - 1)) / len(self.images)
        widths = [
            min(image["points"], width * image["share"], each, room / image["ratio"])
            for image in self.images
        ]
        return [(w, w * image["ratio"]) for w, image in zip(widths, self.images, strict=True)]

    def boxes(self, within: Box) -> Iterator[tuple[Branch, Box]]:
        sizes = self.sizes(within.width, within.height)
        x = within.x + (within.width + _GAP - sum(width + _GAP for width, _ in sizes)) / 2
        for image, (width, height) in zip(self.images, sizes, strict=True):
            yield image, Box(x, within.y, width, height)
            x += width + _GAP

    def strips(self, width: float) -> Iterator[Strip]:
        yield Strip(None, max(height for _, height in self.sizes(width, _LEAST_PICTURE)))

    def part(self, strips: list[Strip]) -> "Pictures":
        return self


Block = Text | Table | Pictures
_Source = Text | Grid | Pictures  # a block before its type size is chosen
_Page = list[tuple[Block, Strip]]


@dataclass
class Slide:
    layout: str  # a key of theme.LAYOUTS
    title: Line
    title_size: int
    blocks: list[tuple[Block, Box]] = field(default_factory=list)


def lay_out(topic: Topic, language: str) -> list[Slide]:
    title = tuple(runs_of(topic.heading["body"])) if topic.heading else ()
    sources = _sources(topic)
    if topic.layout != "content" and (slide := _front(topic.layout, title, sources)):
        return [slide]
    more = (Run(_CONTINUED.get(language, " (continued)")),) if title else ()
    box = LAYOUTS["content"].title
    size = fitting_size(title + more, _TITLE_SIZES["content"], box.width, box.height)
    if not size:  # the title is a paragraph: its first line stands for it, and all of it follows
        sources.insert(0, Text("body", [Paragraph(title)]))
        size = _TITLE_SIZES["content"][-1]
        first = wrap(title, size, box.width * 0.8, bold=True)[0]
        title = (*(run for run in first if run.text != "\n"), Run("…"))
    if beside := _beside(sources):
        return [Slide("beside", title, size, beside)]
    slides: list[Slide] = []
    for page in _pages(sources):
        blocks = _placed(page, BODY)
        has_body = any(isinstance(block, Text) and block.style == "body" for block, _ in blocks)
        layout = "content" if has_body else "title only"
        slides.append(Slide(layout, title + more * bool(slides), size, blocks))
    return slides


def _sources(topic: Topic) -> list[_Source]:
    heading: list[Node] = [topic.heading] if topic.heading else []
    marks = {each["number"]: each for each in find([*heading, *topic.blocks], "footnote")}
    parts: list[Paragraph | Branch] = list(find(heading, "image"))
    for part in flatten(topic.blocks):
        parts.append(part)
        if isinstance(part, dict) and part["kind"] == "table":  # a cell can hold no picture
            parts += find([part], "image")
    sources: list[_Source] = []
    for kind, group in groupby(parts, _kind):
        members = list(group)
        if kind in ("body", "quote"):
            sources.append(Text(kind, [each for each in members if isinstance(each, Paragraph)]))
            continue
        nodes = [each for each in members if isinstance(each, dict)]
        if kind == "image":
            step = 2 if len(nodes) == 4 else 3
            sources += [Pictures(nodes[at : at + step]) for at in range(0, len(nodes), step)]
        else:
            sources += map(code if kind == "listing" else Grid, nodes)
    notes = [
        Paragraph((Run(f"[{number}] "), *as_lines(mark["note"])), role="footnote")
        for number, mark in marks.items()
    ]
    return sources + [Text("footnote", notes)] * bool(notes)


def _kind(part: Paragraph | Branch) -> str:
    return part["kind"] if isinstance(part, dict) else "quote" if part.quoted else "body"


def _front(layout: str, title: Line, sources: list[_Source]) -> Slide | None:
    """The title slide or a section's, if no more than a few plain lines stand under its title."""
    boxes = LAYOUTS[layout]
    size = fitting_size(title, _TITLE_SIZES[layout], boxes.title.width, boxes.title.height)
    texts = [each for each in sources if isinstance(each, Text) and each.style != "code"]
    paragraphs = [paragraph for text in texts for paragraph in text.paragraphs]
    if not size or len(texts) < len(sources) or any(each.depth for each in paragraphs):
        return None
    if not paragraphs:
        return Slide(layout, title, size)
    assert boxes.body
    for text_size in _SIZES:
        page = _strips([Text("body", paragraphs)], text_size, boxes.body)
        if _height(page) <= boxes.body.height:
            return Slide(layout, title, size, _placed(page, boxes.body))
    return None


def _beside(sources: list[_Source]) -> list[tuple[Block, Box]] | None:
    """Text on the left and its one picture on the right, if both are the better for it."""
    places = [at for at, each in enumerate(sources) if isinstance(each, Pictures)]
    pictures = sources[places[0]] if len(places) == 1 else None
    if not isinstance(pictures, Pictures) or pictures.images[1:]:
        return None
    left, right = list(sources), list[_Source]([pictures])
    del left[places[0]]
    after = left[places[0]] if places[0] < len(left) else None
    if isinstance(after, Text) and after.paragraphs[0].role == "caption":
        right.append(replace(after, paragraphs=after.paragraphs[:1]))
        rest = after.paragraphs[1:]
        left[places[0] : places[0] + 1] = [replace(after, paragraphs=rest)] * bool(rest)
    stacked = _height(_strips(left, BODY_SIZE, BODY))
    below = pictures.sizes(BODY.width, max(BODY.height - stacked - _GAP, 0))[0]
    if stacked <= _SHORT_TEXT or below >= pictures.sizes(RIGHT.width, RIGHT.height)[0]:
        return None
    for size in _SIZES:
        text, picture = _strips(left, size, LEFT), _strips(right, size, RIGHT)
        is_whole = len({id(block) for block, _ in text}) == len(left)  # no table was cut in two
        if is_whole and max(_height(text), _height(picture)) <= BODY.height:
            return _placed(text, LEFT) + _placed(picture, RIGHT)
    return None


def _pages(sources: list[_Source]) -> list[_Page]:
    strips = _strips(sources, _SPLIT_SIZE, BODY)
    if _height(strips) < 1.5 * BODY.height:
        for size in _SIZES:
            if _height(page := _strips(sources, size, BODY)) <= BODY.height:
                return [page]
    pages = _dealt(strips, BODY.height)
    # The same number of slides, less full, so that the last is not left with one line.
    for share in (0.6, 0.7, 0.8, 0.9) if len(pages) < 6 else ():
        if len(even := _dealt(strips, share * BODY.height)) == len(pages):
            return even
    return pages


def _strips(sources: list[_Source], size: float, box: Box) -> _Page:
    blocks: list[Block] = []
    for source in sources:
        if isinstance(source, Grid):
            blocks += source.fitted(size, box.width, box.height)
        else:
            blocks.append(replace(source, size=size) if isinstance(source, Text) else source)
    return [(block, strip) for block in blocks for strip in block.strips(box.width)]


def _height(strips: _Page, before: Block | None = None) -> float:
    """The room that they take below a strip of the block `before`, or at the top of a slide."""
    total = 0.0
    for block, strip in strips:
        total += strip.height
        total += strip.space if block is before else block.overhead + _GAP * (before is not None)
        before = block
    return total


def _dealt(strips: _Page, room: float) -> list[_Page]:
    """Fills each slide in turn, and keeps glued strips together where a slide can hold them."""
    bunches: list[_Page] = []
    for block, strip in strips:
        if bunches and (strip.is_glued or _introduces(bunches[-1][-1], block)):
            bunches[-1].append((block, strip))
        else:
            bunches.append([(block, strip)])
    pages: list[_Page] = [[]]
    used = 0.0
    for bunch in bunches:
        for piece in [bunch] if _height(bunch) <= BODY.height else [[each] for each in bunch]:
            more = _height(piece, pages[-1][-1][0] if pages[-1] else None)
            if pages[-1] and used + more > room:
                pages.append([])
                used, more = 0, _height(piece)
            pages[-1] += piece
            used += more
    return pages


def _introduces(last: tuple[Block, Strip], following: Block) -> bool:
    """Whether a strip is a sub-heading, or a line that ends in a colon, above another block."""
    block, strip = last
    if block is following or not isinstance(block, Text) or block.style != "body":
        return False
    line = strip.content[2]
    return block.paragraphs[-1].role == "lead" or bool(line and line[-1].text.endswith((":", "：")))


def _placed(page: _Page, box: Box) -> list[tuple[Block, Box]]:
    groups = [list(group) for _, group in groupby(page, lambda each: id(each[0]))]
    spare = box.height - _height(page)
    pictures = sum(isinstance(group[0][0], Pictures) for group in groups)
    placed: list[tuple[Block, Box]] = []
    y, bottom = box.y, box.y + box.height
    for group in groups:
        block, height = group[0][0].part([strip for _, strip in group]), _height(group)
        is_last = group is groups[-1]
        if isinstance(block, Pictures):
            height = max(each for _, each in block.sizes(box.width, height + spare / pictures))
        elif isinstance(block, Text) and block.style == "footnote" and placed:
            y = bottom - height
        if is_last and isinstance(block, Text) and block.style == "body":
            height = bottom - y  # as the layout has it, with room for what someone adds
        elif isinstance(block, Pictures) and len(groups) == 1 and box == BODY:
            y += (box.height - height) / 2
        width = sum(block.widths) if isinstance(block, Table) else box.width
        placed.append((block, Box(box.x, y, width, height)))
        y += height + _GAP
    return placed
