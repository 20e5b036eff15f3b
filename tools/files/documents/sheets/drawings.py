"""What lies over an xlsx sheet: text boxes, pictures, charts and form controls."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from ..charts import chart_text
from ..ooxml.package import parse
from ..ooxml.text import plain_line
from .cells import Sheet, address
from .package import Package, Target, attribute, tag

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
            about = shape.find(".//{*}cNvPr")
            description = "" if about is None else about.get("descr") or about.get("title", "")
            if about is not None and about.get("hidden") == "1":
                if shape.find(".//{*}compatExt") is not None:  # a form control's stand-in
                    continue
                description += " (hidden)"
            used = [targets[value] for value in _references(shape) if value in targets]
            _add_shape(package, sheet, shape, at, description, used)


def _corner(anchor: Any) -> tuple[int, int] | None:
    if (start := anchor.find(".//{*}from")) is None:
        return None
    return int(start.findtext("{*}row") or 0), int(start.findtext("{*}col") or 0)


def _shapes(element: Any) -> Iterator[Any]:
    """The shapes in an anchor or a group. Of two versions of one, the newer is taken."""
    for child in element[:1] if tag(element) == "AlternateContent" else element:
        if tag(child) in ("sp", "cxnSp", "pic", "graphicFrame"):
            yield child
        else:
            yield from _shapes(child)


def _references(shape: Any) -> Iterator[str]:
    for element in shape.iter("{*}*"):
        yield from filter(None, (attribute(element, key) for key in ("embed", "link", "id", "dm")))


def _add_shape(
    package: Package, sheet: Sheet, shape: Any, at: str, description: str, used: list[Target]
) -> None:
    first = dict(reversed(used))  # the first target of each kind
    link = f" ({first['hyperlink']})" if "hyperlink" in first else ""
    if part := first.get("chart") or first.get("chartEx"):
        ranges = [each.text for each in package.root(part).iter("{*}f") if each.text]
        source = f", from {', '.join(dict.fromkeys(ranges))}" if ranges else ""
        chart = chart_text(package.read(part), " ".join(description.split()))
        sheet.charts.append(f"[Drawn{at or ' here'}{source}:]\n{chart}")
        for kind, drawn in package.targets(part).values():
            if kind == "chartUserShapes" and (text := _paragraphs(package.root(drawn))):
                sheet.charts[-1] += f"\n[Text on the chart: {text}]"
    elif part := first.get("diagramData"):
        sheet.objects.append(f"[Diagram{at}: {_paragraphs(package.root(part))}]")
    elif text := _paragraphs(shape):
        sheet.objects.append(f"[Text box{at}: {text}{link}]")
    elif part := first.get("image"):
        mark = picture_mark(at, description + link, part)
        sheet.objects.append(mark if part in package else f"[Picture{at}, linked from {part}]")
    elif tag(shape) == "graphicFrame":
        content = shape.find(".//{*}graphicData/*")
        kind = "Object" if content is None else f"{tag(content).title()} {content.get('name', '')}"
        sheet.objects.append(f"[{kind.strip()}{at}]")
    else:
        form = shape.find(".//{*}prstGeom")
        kind = "" if form is None else f" ({form.get('prst')})"
        sheet.objects.append(f"[Shape{kind}{at}{': ' * bool(description)}{description}{link}]")


def _paragraphs(element: Any) -> str:
    """Drawn text is as on a slide, with its equations and symbols, so that reader is used."""
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    tree = parse(etree.tostring(element, with_tail=False))
    lines = []
    for paragraph in tree.iter("p"):
        (body := Element("body")).append(paragraph)
        lines.append(plain_line(body))
    return " / ".join(filter(None, lines))


def add_controls(package: Package, part: str, sheet: Sheet) -> None:
    """Form controls and the pictures of page headers, which are kept in the older VML."""
    targets = package.targets(part)
    for shape in package.root(part).iter("{*}shape"):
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
