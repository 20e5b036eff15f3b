"""What an xlsx sheet shows besides its cells' values: notes, links, rules and page headers."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from ..ooxml.marks import by
from ..ooxml.package import Package, child, first
from .cells import Sheet, range_of
from .drawings import add_controls, add_drawing, picture_mark
from .streaming import attribute, tag
from .strings import string

# The elements of a sheet's own part that `add_setting` takes.
SETTINGS = ("hyperlink", "headerFooter", "conditionalFormatting", "dataValidation", "sparklines")
_PAGE_FIELDS = {"P": "(page)", "N": "(pages)", "D": "(date)", "T": "(time)", "A": "(sheet)"}
_PAGE_FIELDS |= {"F": "(file)", "Z": "(folder)", "G": "(picture)", "&": "&"}
_PAGE_FIELDS |= dict.fromkeys("LCR", "\n")  # the left, centre and right parts
_PAGE_CODE = re.compile(r'&("[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|.)')
_SCALES = {"colorScale": "a colour scale", "dataBar": "bars", "iconSet": "icons"}


class SheetObjects:
    def __init__(self, package: Package, part: str, sheet: Sheet, rule_styles: list[str]) -> None:
        self._package, self._sheet, self._rule_styles = package, sheet, rule_styles
        self._targets = package.targets(part)

    def add_setting(self, element: Any) -> None:
        name, objects = tag(element), self._sheet.objects
        cells = element.get("sqref") or element.findtext("{*}sqref") or ""
        if name == "hyperlink":
            target, inner = self._targets.get(attribute(element, "id")), element.get("location")
            place = range_of(element.get("ref", ""))[0]
            self._sheet.links[place] = (target.name if target else "") + f"#{inner}" * bool(inner)
            if tip := element.get("tooltip"):
                self._sheet.notes.setdefault(place, []).append(f"Tip: {tip}")
        elif name == "headerFooter":
            objects += filter(None, map(_page_text, element))
        elif name == "conditionalFormatting":
            rules = "; ".join(self._rule(each) for each in element.iterfind("{*}cfRule"))
            objects.append(f"[Conditional format of {cells}: {rules}]")
        elif name == "dataValidation":
            if element.get("type") == "list":
                choices = "".join(element.xpath("*[local-name()='formula1']//text()")).strip('"')
                objects.append(f"[Drop-down list in {cells}: {choices}]")
            if hint := ": ".join(filter(None, map(element.get, ("promptTitle", "prompt")))):
                objects.append(f"[Hint on {cells}: {hint}]")
        else:
            lines = (f"{e.findtext('{*}sqref')} of {e.findtext('{*}f')}" for e in element)
            objects.append(f"[Sparklines: {', '.join(lines)}]")

    def _rule(self, rule: Any) -> str:
        kind, index = rule.get("type", ""), int(rule.get("dxfId", -1))
        if kind in _SCALES:
            return f"{_SCALES[kind]} by value"
        formulas = " and ".join(e.text or "" for e in rule if tag(e) in ("formula", "f"))
        if kind == "top10":
            kind = f"{'bottom' if rule.get('bottom') else 'top'} {rule.get('rank')}"
            kind += "%" * bool(rule.get("percent"))
        test = {"cellIs": rule.get("operator", ""), "expression": ""}.get(kind, kind)
        look = self._rule_styles[index] if 0 <= index < len(self._rule_styles) else ""
        return " ".join(filter(None, [look or "marked", "if", test, rule.get("text") or formulas]))

    def add_parts(self, people: str) -> None:
        """Add what the sheet keeps in other parts. `people` is the part that names the authors."""
        package, sheet = self._package, self._sheet
        for kind, part, _ in self._targets.values():
            if kind == "drawing":
                add_drawing(package, part, sheet)
            elif kind == "vmlDrawing":
                add_controls(package, part, sheet)
            elif kind in ("oleObject", "package"):
                sheet.objects.append(f'[Embedded file; part="{part}"]')
            elif kind == "control":
                sheet.objects.append(f'[ActiveX control, not read; part="{part}"]')
        threads = list(self._threads(people))
        # For the sake of old programs, a thread is also saved as a note.
        in_threads = {cell for cell, _ in threads}
        for cell, text in threads + [each for each in self._notes() if each[0] not in in_threads]:
            sheet.notes.setdefault(range_of(cell)[0], []).append(text)

    def _roots(self, kind: str) -> Iterator[Element]:
        return (self._package.root(e.name) for e in self._targets.values() if e.kind == kind)

    def _threads(self, people: str) -> Iterator[tuple[str, str]]:
        for root in self._roots("threadedComment"):
            names = {each.get("id"): each.get("displayName") for each in self._package.root(people)}
            for each in root.findall("threadedComment"):
                label = "Reply" if each.get("parentId") else "Comment"
                label += by(names.get(each.get("personId")))
                label += " (resolved)" * (each.get("done") == "1")
                yield each.get("ref", ""), f"{label}: {each.findtext('text') or ''}"

    def _notes(self) -> Iterator[tuple[str, str]]:
        for root in self._roots("comments"):
            authors = {str(n): e.text for n, e in enumerate(child(root, "authors"))}
            for each in root.iterfind("commentList/comment"):
                text = string(child(each, "text"), marked=True)
                author = authors.get(each.get("authorId", ""))
                text = text.removeprefix(f"{author}:").strip()
                yield each.get("ref", ""), f"Note{by(author)}: {text}"


def _page_text(element: Any) -> str:
    text = _PAGE_CODE.sub(lambda code: _PAGE_FIELDS.get(code[1], ""), element.text or "")
    parts = " / ".join(filter(None, map(str.strip, text.splitlines())))
    which, _, kind = re.sub("(?=[HF])", " ", tag(element)).lower().partition(" ")
    page = "Page" if which == "odd" else f"{which.title()} page"
    # LibreOffice gives every sheet these two, unasked.
    return "" if parts in ("", "(sheet)", "Page (page)") else f"[{page} {kind}: {parts}]"


def pictures_in_cells(package: Package) -> dict[str, str]:
    """A mark for each picture that is a cell's value, by what the cell holds in its place."""
    marks = {}
    # Excel's cell has an index into the metadata, which leads through three more lists.
    listing = "xl/richData/richValueRel.xml"
    targets = package.targets(listing)
    files = [targets.get(each.get("r:id", "")) for each in package.root(listing)]
    shapes = list(package.root("xl/richData/rdrichvaluestructure.xml"))
    values = list(package.root("xl/richData/rdrichvalue.xml"))
    metadata = package.root("xl/metadata.xml")
    blocks = metadata.findall("futureMetadata[@name='XLRICHVALUE']//rvb")
    for number, each in enumerate(metadata.iterfind("valueMetadata/bk/rc"), 1):
        block = int(each.get("v", 0))
        if block < len(blocks) and (index := int(blocks[block].get("i", 0))) < len(values):
            keys = [key.get("n") for key in shapes[int(values[index].get("s", 0))]]
            fields = dict(zip(keys, (field.text for field in values[index]), strict=False))
            file = fields.get("_rvRel:LocalImageIdentifier")
            if file and (target := files[int(file)]):
                marks[str(number)] = picture_mark("", fields.get("Text") or "", target.name)
            elif label := fields.get("_DisplayString"):  # a stock or a place, linked to its data
                marks[str(number)] = label
    # WPS Office saves a formula that names the picture.
    targets = package.targets("xl/cellimages.xml")
    for each in package.root("xl/cellimages.xml").iter("pic"):
        about = first(each, "cNvPr")
        if target := targets.get(first(each, "blip").get("r:embed", "")):
            mark = picture_mark("", about.get("descr", ""), target.name)
            marks[f'=DISPIMG("{about.get("name")}",1)'] = mark
    return marks
