"""What documents and slides alike can hold besides text: pictures, charts, diagrams, objects."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ..charts import chart_text
from .marks import note
from .package import Part, child, first, integer
from .text import body_text, plain_line

_FILES = {"blip": "Picture", "imagedata": "Picture", "contentPart": "Handwriting"}
_FILES |= {"videoFile": "Video", "audioFile": "Sound", "wavAudioFile": "Sound"}
SHAPES_ADVICE = (
    "[Where shapes stand and point is left out. To see it, convert the file with LibreOffice "
    '(soffice --headless --convert-to pdf FILE) and read part="page N".]'
)


def outline(shape: Element) -> str:
    """The form of a shape, such as "rect" or "rightArrow"."""
    return first(shape, "prstGeom").get("prst", "")


def description(element: Element) -> str:
    """The alternative text that the author gave to a picture or a shape."""
    texts = (element.get(key, "") for key in ("title", "descr", "alt"))
    return " ".join(": ".join(dict.fromkeys(filter(None, texts))).split())


def whereabouts(element: Element, part: Part) -> str:
    """How to get the file that `element` refers to."""
    sources = (element, first(element, "svgBlip"))
    keys = [each.get(key) for each in sources for key in ("r:embed", "r:id", "r:link", "relid")]
    if inside := next(filter(None, map(part.part, keys)), None):
        return f'part="{inside.path}"'
    outside = next(filter(None, map(part.address, keys)), "")
    return f"not in this file, but at {outside}" if outside else "missing from this file"


def graphic(element: Element, part: Part, about: str) -> str | None:
    """The reading of `element` if it is one of these things, and otherwise None."""
    # Old shapes carry an empty `imagedata` even when they show no picture.
    if element.tag == "imagedata" and not (element.get("r:id") or element.get("relid")):
        return None
    if element.tag in _FILES:
        part.package.spend(len(about))
        return note(_FILES[element.tag], about, [whereabouts(element, part)])
    if element.tag in ("OLEObject", "oleObj", "objectEmbed", "objectLink"):
        program = element.get("ProgID") or element.get("progId")
        kind = f"Embedded object ({program})" if program else "Embedded object"
        return note(kind, about, [whereabouts(element, part)])
    if element.tag == "chart":
        return _chart(part.part(element.get("r:id")), about)
    if element.tag == "relIds":
        return _diagram(part.part(element.get("r:dm")), about)
    return None


def _chart(part: Part | None, about: str) -> str:
    if part is None:
        return note("Chart", about, ["missing from this file"])
    lines = [chart_text(part.package.read(part.path), about)]
    for drawn in part.related("chartUserShapes"):
        lines += [note("On the chart", t) for b in drawn.root.iter("txBody") if (t := body_text(b))]
    lines += [note("Its workbook", "", [f'part="{each.path}"']) for each in part.related("package")]
    return "\n".join(lines)


def _diagram(part: Part | None, about: str) -> str:
    if part is None:
        return note("Diagram", about, ["missing from this file"])
    # The layout's name, such as "orgChart1" or "cycle2", says how the boxes are related.
    layouts = (each.get("loTypeId", "") for each in part.root.iter("prSet"))
    layout = next(filter(None, layouts), "").rpartition("/")[2].partition("#")[0]
    return "\n".join([note(f"Diagram ({layout})" if layout else "Diagram", about), *_boxes(part)])


def _boxes(part: Part) -> Iterator[str]:
    """SmartArt as the outline that its author typed."""
    points = {each.get("modelId"): each for each in child(part.root, "ptLst")}
    below: dict[str | None, list[str | None]] = {}
    for tie in sorted(child(part.root, "cxnLst"), key=lambda each: integer(each.get("srcOrd"))):
        if tie.get("type", "parOf") == "parOf":
            # The arrows that lead to a box and on from it can have text of their own.
            ends = [tie.get(key) for key in ("parTransId", "destId", "sibTransId")]
            below.setdefault(tie.get("srcId"), []).extend(ends)
    nested = {key for keys in below.values() for key in keys}
    waiting = [(key, 0) for key in sorted(points, key=nested.__contains__)][::-1]
    while waiting:
        key, depth = waiting.pop()
        if (point := points.pop(key, None)) is None:
            continue
        picture = graphic(first(point, "blip"), part, "")
        if text := " ".join(filter(None, [plain_line(child(point, "t")), picture])):
            yield "  " * min(depth, 20) + f"- {text}"
        deeper = depth + (point.get("type") != "doc")
        waiting += [(each, deeper) for each in reversed(below.get(key, []))]
