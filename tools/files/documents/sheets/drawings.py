"""What lies over an xlsx sheet: text boxes, pictures, charts and form controls."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from ..charts import chart_text
from ..ooxml.graphics import outline
from ..ooxml.package import Package, Target, first
from ..ooxml.text import plain_line
from .cells import Sheet, address
from .streaming import attribute

_REFERENCES = ("r:embed", "r:link", "r:id", "r:dm")
_CONTROLS = {"Checkbox": "Check box", "Radio": "Option", "Drop": "Drop-down list", "GBox": "Group"}
_CONTROLS |= {"List": "List", "Spin": "Spinner", "Scroll": "Slider", "Edit": "Text field"}


def picture_mark(at: str, description: str, part: str) -> str:
    described = f": {' '.join(description.split())}" if description.strip() else ""
    return f'[Picture{at}{described}; part="{part}"]'


def add_drawing(package: Package, part: str, sheet: Sheet) -> None:
    targets = package.targets(part)
    anchors = [(_corner(anchor), anchor) for anchor in package.root(part)]
    for corner, anchor in sorted(anchors, key=lambda each: each[0] or (0, 0)):
        at = f" at {address(corner)}" if corner else ""
        for shape in _shapes(anchor):
            about = first(shape, "cNvPr")
            description = about.get("descr") or about.get("title", "")
            if about.get("hidden") == "1":
                if first(shape, "compatExt").tag:  # it stands in for a form control
                    continue
                description += " (hidden)"
            keys = (each.get(name, "") for each in shape.iter() for name in _REFERENCES)
            used = [targets[key] for key in keys if key and key in targets]
            _add_shape(package, sheet, shape, at, description, used)


def _corner(anchor: Element) -> tuple[int, int] | None:
    if not (start := first(anchor, "from")).tag:
        return None
    return int(start.findtext("row") or 0), int(start.findtext("col") or 0)


def _shapes(element: Element) -> Iterator[Element]:
    """The shapes in an anchor or a group."""
    for each in element:
        yield from [each] if each.tag in ("sp", "cxnSp", "pic", "graphicFrame") else _shapes(each)


def _add_shape(
    package: Package, sheet: Sheet, shape: Element, at: str, description: str, used: list[Target]
) -> None:
    parts = {each.kind: each.name for each in reversed(used)}  # the first of each kind
    link = f" ({parts['hyperlink']})" if "hyperlink" in parts else ""
    if part := parts.get("chart") or parts.get("chartEx"):
        ranges = [each.text for each in package.root(part).iter("f") if each.text]
        source = f", from {', '.join(dict.fromkeys(ranges))}" if ranges else ""
        chart = chart_text(package.read(part), " ".join(description.split()))
        sheet.charts.append(f"[Drawn{at or ' here'}{source}:]\n{chart}")
        for kind, drawn, _ in package.targets(part).values():
            if kind == "chartUserShapes" and (text := _paragraphs(package.root(drawn))):
                sheet.charts[-1] += f"\n[Text on the chart: {text}]"
    elif part := parts.get("diagramData"):
        sheet.objects.append(f"[Diagram{at}: {_paragraphs(package.root(part))}]")
    elif text := _paragraphs(shape):
        sheet.objects.append(f"[Text box{at}: {text}{link}]")
    elif part := parts.get("image"):
        mark = picture_mark(at, description + link, part)
        sheet.objects.append(mark if package.member(part) else f"[Picture{at}, linked from {part}]")
    elif shape.tag == "graphicFrame":
        content = shape.find(".//graphicData/*")
        kind = "Object" if content is None else f"{content.tag.title()} {content.get('name', '')}"
        sheet.objects.append(f"[{kind.strip()}{at}]")
    else:
        kind = f" ({form})" if (form := outline(shape)) else ""
        sheet.objects.append(f"[Shape{kind}{at}{': ' * bool(description)}{description}{link}]")


def _paragraphs(element: Element) -> str:
    """Drawn text is as on a slide, with its equations and symbols, so that reader is used."""
    lines = []
    for paragraph in element.iter("p"):
        (body := Element("body")).append(paragraph)
        lines.append(plain_line(body))
    return " / ".join(filter(None, lines))


def add_controls(package: Package, part: str, sheet: Sheet) -> None:
    """Form controls and the pictures of page headers, which are kept in the older VML."""
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    # Excel's own VML is often not well-formed XML, so it takes a parser that forgives.
    vml = package.read(part).replace(b"<br>", b"\n").strip() if package.member(part) else b""
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    root, targets = etree.fromstring(vml or b"<xml/>", parser), package.targets(part)
    for shape in () if root is None else root.iter("{*}shape"):
        data = shape.find("{*}ClientData")
        corner = "" if data is None else data.findtext("{*}Anchor") or ""
        numbers = [int(each) for each in corner.split(",") if each.strip().isdigit()]
        at = f" at {address((numbers[2], numbers[0]))}" if len(numbers) > 2 else ""
        for image in shape.iterfind("{*}imagedata"):
            if target := targets.get(attribute(image, "relid")):
                where = at or " in the page header or footer"
                sheet.objects.append(picture_mark(where, "", target.name))
        if data is None or (kind := data.get("ObjectType", "Note")) in ("Note", "Pict"):
            continue
        label = "".join(text for box in shape.iterfind("{*}textbox") for text in box.itertext())
        said = " ".join(f"{_state(kind, data)} {label}".split())
        sheet.objects.append(f"[{_CONTROLS.get(kind, kind)}{at}: {said}]")


def _state(kind: str, data: Any) -> str:
    if kind in ("Checkbox", "Radio"):
        checked = data.findtext("{*}Checked")
        return "☐" if checked is None or checked.strip() == "0" else "☒"
    if kind in ("Drop", "List"):
        items = data.findtext("{*}FmlaRange") or ", ".join(
            each.text or "" for each in data.iterfind("{*}ListItem")
        )
        chosen = (data.findtext("{*}Sel") or "0").strip()
        return f"{'nothing' if chosen == '0' else f'item {chosen}'} chosen of {items}"
    return data.findtext("{*}Val") or ""
