"""A fitted table as one of Word's."""

from collections.abc import Callable
from dataclasses import replace

from ..layout.columns import LARGEST_TYPE, room_in
from ..markdown.nodes import Branch, Node
from .runs import Place
from .xml import Element, give, is_a, tag, twips

Blocks = Callable[[list[Node], Place], list[Element]]
_KEPT_TOGETHER = 8  # a table of no more rows is not divided between pages


def table(grid: Branch, place: Place, blocks: Blocks, *, right_to_left: bool) -> Element:
    widths = [twips(each * grid["size"]) for each in grid["widths"]]
    covering = {
        (cell["x"], y): cell
        for cell in grid["body"]
        for y in range(cell["y"], cell["y"] + cell["rows"])
    }
    header = {cell["y"] for cell in grid["body"][: grid["header"]]}
    splitting = {y for (_, y), cell in covering.items() if cell["splits"]}
    is_short = grid["rows"] <= _KEPT_TOGETHER and not splitting
    rows = []
    for y in range(grid["rows"]):
        options = [tag("cantSplit")] * (y not in splitting) + [tag("tblHeader")] * (y in header)
        rows.append(row := tag("tr", tag("trPr", *options)))
        x = 0
        while x < grid["columns"]:
            cell = covering.get((x, y))
            span = cell["columns"] if cell else 1
            inside = blocks(cell["body"], _in(cell, grid, place)) if cell and cell["y"] == y else []
            if not inside or not is_a(inside[-1], "p"):  # Word requires a last paragraph
                inside.append(give(tag("p"), tag("pStyle", val="TableText")))
            if y in header or (is_short and y < grid["rows"] - 1):
                for paragraph in (each for each in inside if is_a(each, "p")):
                    give(paragraph, tag("keepNext"))
            row.append(tag("tc", _cell_options(cell, y, sum(widths[x : x + span])), *inside))
            x += span
    margin = twips(grid["size"] * (grid["padding"] / 2 - 0.05))
    options = tag(
        "tblPr",
        tag("tblStyle", val="TableGrid"),
        *[tag("bidiVisual")] * right_to_left,
        tag("tblW", w=sum(widths), type="dxa"),
        tag("tblInd", w=twips(place.indent), type="dxa"),
        tag("tblLayout", type="fixed"),
        tag("tblCellMar", tag("left", w=margin, type="dxa"), tag("right", w=margin, type="dxa")),
        tag("tblLook", firstRow=int(bool(header)), noHBand=1, noVBand=1),
    )
    return tag("tbl", options, tag("tblGrid", *(tag("gridCol", w=each) for each in widths)), *rows)


def _in(cell: Branch, grid: Branch, place: Place) -> Place:
    return replace(
        place,
        width=room_in(grid, cell) * grid["size"],
        style="TableHeading" if cell["head"] else "TableText",
        indent=0,
        level=0,
        align=cell["align"] if cell["align"] in ("center", "right") else "",
        size=grid["size"] if grid["size"] < LARGEST_TYPE else 0,
    )


def _cell_options(cell: Branch | None, y: int, width: int) -> Element:
    options = tag("tcPr", tag("tcW", w=width, type="dxa"))
    if cell and cell["columns"] > 1:
        options.append(tag("gridSpan", val=cell["columns"]))
    if cell and cell["rows"] > 1:
        options.append(tag("vMerge", val="restart" if cell["y"] == y else "continue"))
    if cell and cell["head"]:
        options.append(tag("shd", val="clear", color="auto", fill="E8EEF6"))
    if cell and cell["whole"]:
        options.append(tag("noWrap"))
    if cell and not cell["splits"]:
        options.append(tag("vAlign", val="center"))
    return options
