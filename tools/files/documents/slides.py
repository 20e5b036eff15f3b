"""Slide decks as Markdown, read straight from their XML."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element

from ....core.errors import ToolError
from ....core.text import one_line
from .ooxml.graphics import SHAPES_ADVICE, description, graphic, outline
from .ooxml.marks import MERGED_LEFT, MERGED_UP, by, marked, note, with_shading
from .ooxml.package import Package, Part, child, first, integer, is_true
from .ooxml.text import body_text, plain_line, target
from .tables import table

MAX_SLIDES = 1000
MAX_XML_BYTES = 50_000_000
_SHORT = 100  # a layout's text up to this length is repeated on each of its slides
_LINED_UP = 108_000  # shapes whose tops are within these 3 mm were meant to be in one row
_SHAPES = {"sp", "pic", "graphicFrame", "grpSp", "cxnSp", "contentPart"}
_TITLES = {"title", "ctrTitle"}
_MARGINS = {"dt", "ftr", "sldNum", "hdr"}


def pptx_text(data: bytes, name: str) -> str:
    main = Package(data, name, MAX_XML_BYTES).main("ppt/presentation.xml")
    entries = child(main.root, "sldIdLst").findall("sldId")
    if len(entries) > MAX_SLIDES:
        raise ToolError(f"{name} has over {MAX_SLIDES:,} slides, the limit. Split it.")
    for number, entry in enumerate(entries, 1):
        if slide := main.part(entry.get("r:id")):
            main.package.anchors[slide.path] = f"#slide-{number}"
    sections = {first(s, "sldId").get("id"): s.get("name", "") for s in main.root.iter("section")}
    deck, blocks = _Deck(main), []
    for number, entry in enumerate(entries, 1):
        if len(sections) > 1 and (section := sections.get(entry.get("id"))):
            blocks.append(f"# Section: {section}")
        slide = main.part(entry.get("r:id"))
        blocks += (
            deck.slide(slide, number) if slide else [f"## Slide {number} (missing from this file)"]
        )
    return "\n\n".join(filter(None, [*blocks, SHAPES_ADVICE * deck.has_drawings]))


class _Template:
    """A layout or a master, from which slides take places, bullets and shapes."""

    def __init__(self, part: Part) -> None:
        self.part = part
        holders = [(_placeholder(each), each) for each in _shapes(_tree(part))]
        self.by_index = {ph.get("idx", "0"): each for ph, each in holders if ph.tag}
        self.by_role = {_role(each): each for ph, each in reversed(holders) if ph.tag}
        fixed = Element("spTree")
        fixed.extend(each for ph, each in holders if not ph.tag)
        self.text = "\n".join(_Shapes(part, []).read(fixed))
        self.background = _background(part)


class _Deck:
    def __init__(self, main: Part) -> None:
        self._size = [integer(child(main.root, "sldSz").get(side)) for side in ("cx", "cy")]
        people = (*main.related_root("commentAuthors"), *main.related_root("authors"))
        self._authors = {each.get("id"): each.get("name") for each in people}
        self._templates: dict[str, list[_Template]] = {}
        self._first_shown: dict[str, int] = {}
        self.has_drawings = False

    def slide(self, part: Part, number: int) -> Iterator[str]:
        templates = self._behind(part, "slideLayout", "slideMaster")
        shapes = _Shapes(part, templates, self._size)
        titles = (each for each in _shapes(_tree(part)) if _role(each) == "title")
        title = next((each for each in titles if not _is_hidden(each)), Element(""))
        heading = " ".join(body_text(child(title, "txBody"), part).split())
        is_hidden = not is_true(part.root.get("show", "1"))
        yield f"## Slide {number}" + " (hidden)" * is_hidden + f": {heading}" * bool(heading)
        yield from shapes.read(_tree(part), but=title)
        if shapes.wordless:
            self.has_drawings = True
            yield note("Shapes", ", ".join(f"{n} {form}" for form, n in shapes.wordless.items()))
        yield _background(part)
        yield from self._inherited(part, templates, number)
        for page in part.related("notesSlide"):
            tree = Element("spTree")
            tree.extend(s for s in _shapes(_tree(page)) if _role(s) not in ("sldImg", *_MARGINS))
            if text := "\n".join(_Shapes(page, []).read(tree)):
                yield f"Speaker notes: {text}"
        for comments in part.related("comments"):
            yield from self._comments(comments.root)

    def _behind(self, part: Part, *kinds: str) -> list[_Template]:
        """A slide's layout and that layout's master, each of which is read only once."""
        for found in part.related(kinds[0])[:1] if kinds else []:
            if found.path not in self._templates:
                self._templates[found.path] = [_Template(found), *self._behind(found, *kinds[1:])]
            return self._templates[found.path]
        return []

    def _inherited(self, slide: Part, templates: Sequence[_Template], number: int) -> Iterator[str]:
        upper, texts = slide.root, []
        shows_shapes = shows_background = True
        for template in templates:
            shows_shapes &= is_true(upper.get("showMasterSp", "1"))
            shows_background &= not child(upper, "cSld", "bg").tag
            texts += [template.text * shows_shapes, template.background * shows_background]
            upper = template.part.root
        for text in filter(None, texts):
            earlier = self._first_shown.setdefault(text, number)
            if earlier == number or (len(text) <= _SHORT and 'part="' not in text):
                yield note("From the layout", text.replace("‹#›", str(number)))
            else:
                yield note("From the layout", f"as on slide {earlier}")

    def _comments(self, root: Element) -> Iterator[str]:
        for comment in root.findall("cm"):
            kind = "Resolved comment" if comment.get("status") == "resolved" else "Comment"
            for each in (comment, *comment.iter("reply")):
                is_reply = each is not comment or bool(first(each, "parentCm").tag)
                author = by(self._authors.get(each.get("authorId")))
                text = each.findtext("text") or body_text(child(each, "txBody"))
                yield note(("Reply" if is_reply else kind) + author, text)


class _Shapes:
    """Reads the shapes of one slide."""

    def __init__(
        self, part: Part, templates: Sequence[_Template], size: Sequence[int] = ()
    ) -> None:
        self._part, self._templates, self._size = part, templates, size
        self._by_id = {_about(s).get("id"): s for s in part.root.iter() if s.tag in _SHAPES}
        self._names: dict[str | None, str] = {}
        self.wordless: Counter[str] = Counter()

    def read(self, tree: Element, but: Element | None = None) -> Iterator[str]:
        for shape in self._in_reading_order(_shapes(tree)):
            texts = [] if shape is but else list(filter(None, self._shape(shape)))
            if texts and _is_hidden(shape):
                yield note("Hidden", "\n".join(texts))
            elif texts and tree.tag == "spTree" and self._is_outside(shape):
                yield note("Beside the slide", "\n".join(texts))
            else:
                yield from texts

    def _ancestors(self, shape: Element) -> list[Element]:
        """The placeholders of the layout and the master that this one fills."""
        found: list[Element] = []
        holder = _placeholder(shape)
        for template in self._templates if holder.tag else []:
            is_layout = template.part.root.tag == "sldLayout"
            match = template.by_index.get(holder.get("idx", "0")) if is_layout else None
            match = template.by_role.get(_role(shape)) if match is None else match
            found += [] if match is None else [match]
        return found

    def _box(self, shape: Element) -> list[int]:
        """Left, top, width and height."""
        for each in (shape, *self._ancestors(shape)):
            for path in (["xfrm"], ["spPr", "xfrm"], ["grpSpPr", "xfrm"]):
                if len(frame := child(each, *path)):
                    sides = child(frame, "off").attrib | child(frame, "ext").attrib
                    return [integer(sides.get(key)) for key in ("x", "y", "cx", "cy")]
        return [0, 0, 0, 0]

    def _in_reading_order(self, shapes: Iterable[Element]) -> list[Element]:
        """Row by row. The file has shapes in the order in which they were drawn."""
        # A comparison has two columns, each of a heading and the text that belongs under it.
        in_columns = any(each.part.root.get("type") == "twoTxTwoObj" for each in self._templates)
        boxes = {shape: self._box(shape) for shape in shapes}
        places: dict[Element, tuple[int, ...]] = {}
        row = None
        for shape, (left, top, *_) in sorted(boxes.items(), key=lambda each: each[1][1]):
            row = top if row is None or top - row > _LINED_UP else row
            is_second = in_columns and left > self._size[0] * 0.45
            places[shape] = (_role(shape) in _MARGINS, is_second, row, left)
        return sorted(places, key=places.__getitem__)

    def _is_outside(self, shape: Element) -> bool:
        left, top, width, height = self._box(shape)
        if not (self._size and all(self._size)):
            return False
        return left >= self._size[0] or top >= self._size[1] or min(left + width, top + height) < 0

    def _shape(self, shape: Element) -> Iterator[str]:
        about = description(_about(shape))
        if shape.tag == "grpSp":
            yield note("Group", about) if about else ""
            yield from self.read(shape)
            return
        if (
            _role(shape) == "sldNum"
            and plain_line(child(shape, "txBody")).strip("‹#›0123456789") == ""
        ):
            return  # the heading has the slide's number
        bullets = {each for picture in shape.iter("buBlip") for each in picture}
        found = (graphic(each, self._part, about) for each in shape.iter() if each not in bullets)
        things = list(filter(None, found))
        texts = [self._table(each) for each in shape.iter("tbl")]
        texts += [self._text(shape), self._connection(shape)]
        if about and not things:
            things = [note("Table" if shape.tag == "graphicFrame" else "Shape", about)]
        text = "\n".join(filter(None, [*things, *texts]))
        click = target(child(_about(shape), "hlinkClick"), self._part)
        if text or click:
            yield marked([(click, text or "Button")])
        elif shape.tag == "graphicFrame":
            yield note("Object that cannot be read", _about(shape).get("name", ""))
        elif not _placeholder(shape).tag:
            self.wordless[outline(shape) or "freehand"] += 1

    def _text(self, shape: Element) -> str:
        styles = [child(each, "txBody", "lstStyle") for each in self._ancestors(shape)]
        if _role(shape) == "body":
            styles += [child(each.part.root, "txStyles", "bodyStyle") for each in self._templates]
        return body_text(child(shape, "txBody"), self._part, styles)

    def _table(self, element: Element) -> str:
        def cell(each: Element) -> str:
            merges = {MERGED_UP: each.get("vMerge"), MERGED_LEFT: each.get("hMerge")}
            sign = next((sign for sign, is_set in merges.items() if is_true(is_set)), "")
            return f"{sign} {body_text(child(each, 'txBody'), self._part)}".strip()

        def fill(each: Element) -> str:
            colours = (colour.get("val", "") for colour in child(each, "tcPr", "solidFill"))
            return next((colour for colour in colours if colour not in ("FFFFFF", "bg1")), "")

        rows = (row.findall("tc") for row in element.findall("tr"))
        return table([with_shading([*map(cell, row)], [*map(fill, row)]) for row in rows])

    def _connection(self, line: Element) -> str:
        """A line that is tied to two shapes, as in a flow chart."""
        if line.tag != "cxnSp":
            return ""
        start, end = (self._name(first(line, tag).get("id")) for tag in ("stCxn", "endCxn"))
        back, forth = (
            first(line, tag).get("type", "none") != "none" for tag in ("headEnd", "tailEnd")
        )
        if back and not forth:
            start, end = end, start
        sign = "↔" if back and forth else "→" if back or forth else "—"
        return note("Line", f"{start} {sign} {end}") if start and end else ""

    def _name(self, key: str | None) -> str:
        if key not in self._names:
            shape = self._by_id.get(key or "", Element(""))
            text = plain_line(child(shape, "txBody")) or _about(shape).get("name", "")
            self._names[key] = one_line(text, 60)
        return self._names[key]


def _tree(part: Part) -> Element:
    return child(part.root, "cSld", "spTree")


def _shapes(tree: Element) -> Iterator[Element]:
    for each in tree:
        if each.tag in _SHAPES:
            yield each
        elif each.tag == "AlternateContent":
            yield from _shapes(each)


def _about(shape: Element) -> Element:
    """A shape's id, name and alternative text. They come first, whatever kind of shape it is."""
    return child(shape[0], "cNvPr") if len(shape) else Element("")


def _is_hidden(shape: Element) -> bool:
    return is_true(_about(shape).get("hidden"))


def _placeholder(shape: Element) -> Element:
    return child(shape[0], "nvPr", "ph") if len(shape) else Element("")


def _role(shape: Element) -> str:
    holder = _placeholder(shape)
    kind = holder.get("type", "body") if holder.tag else ""
    return "title" if kind in _TITLES else "body" if kind in ("obj", "subTitle") else kind


def _background(part: Part) -> str:
    return graphic(first(child(part.root, "cSld", "bg"), "blip"), part, "the background") or ""
