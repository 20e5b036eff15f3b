"""A chart as its titles and a table of its numbers, from the copy of them that it keeps."""

import math
import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from ....core.errors import ToolError
from .ooxml.marks import note
from .ooxml.package import child, first, integer, is_on, parse, value
from .ooxml.text import plain_line
from .sheets.cells import Amount, shown
from .sheets.formats import reader_for
from .tables import table

MAX_CELLS = 500_000
_WIDEST = 12  # with more categories than this, each gets a row in place of a column
_AXES = {"catAx": "Category axis", "dateAx": "Date axis", "valAx": "Value axis"}
_AXES |= {"serAx": "Series axis", "axis": "Axis"}
_COORDINATES = {"xVal": "x", "yVal": "y", "bubbleSize": "size"}

Points = dict[int, str]  # by their place in the series, since an empty cell has no point


def chart_text(xml: bytes, description: str = "") -> str:
    space = parse(xml)
    chart = child(space, "chart")
    area = child(chart, "plotArea")
    reader = _Numbers(is_on(space, "date1904"))
    plots = [each for each in area if each.tag.endswith("Chart")]
    newer = list(child(area, "plotAreaRegion").findall("series"))  # waterfalls, treemaps and so on
    kinds = [*map(_kind, plots), *(each.get("layoutId", "") for each in newer)]
    kind = f"Chart ({', '.join(dict.fromkeys(kinds))})" if kinds else "Chart"
    title = _label(child(chart, "title"))
    lines = [note(kind, "; ".join(dict.fromkeys(filter(None, [title, description]))))]
    lines += _axes(area)
    for plot in plots:
        lines += [f"As {_kind(plot)}:"] * (len(plots) > 1)
        lines += reader.plot(plot)
    lines += reader.newer_plot(newer, child(space, "chartData"))
    return "\n".join(lines)


def _kind(plot: Element) -> str:
    name = plot.tag.removesuffix("Chart").replace("ofPie", "pie")
    name = name.replace("bar", "column") if value(plot, "barDir") == "col" else name
    stacking = {"stacked": "stacked ", "percentStacked": "100% stacked "}
    flat = name.removesuffix("3D")
    return "3-D " * (flat != name) + stacking.get(value(plot, "grouping"), "") + flat


def _label(owner: Element) -> str:
    """The text of a title, or a series' name: typed in, or taken from a cell."""
    source = child(owner, "tx")
    cells = " ".join(each.text or "" for each in source.iter("v"))
    typed = plain_line(child(source, "rich"))
    return typed or cells or first(source, "f").text or ""


def _axes(area: Element) -> Iterator[str]:
    is_scatter = area.find("scatterChart") is not None or area.find("bubbleChart") is not None
    axes = [each for each in area if each.tag in _AXES]
    # The two axes of a scatter chart are of one kind, and are listed with x first.
    plotted = [each.get("val") for each in area.iterfind("*/axId") if is_scatter][:2]
    for axis in axes:
        name = dict(zip(plotted, ("X axis", "Y axis"), strict=False)).get(value(axis, "axId"))
        unit = value(axis, "dispUnits", "builtInUnit")
        facts = [
            _label(child(axis, "title")),
            f"drawn in {unit}" * bool(unit),
            "logarithmic" * bool(value(axis, "scaling", "logBase")),
        ]
        if any(facts):
            yield f"{name or _AXES[axis.tag]}: " + "; ".join(filter(None, facts))


class _Numbers:
    def __init__(self, counts_from_1904: bool) -> None:
        self._is_1904 = counts_from_1904
        self._cells = 0

    def plot(self, plot: Element) -> Iterator[str]:
        by_categories: dict[tuple[tuple[int, str], ...], list[tuple[str, Points]]] = {}
        remarks: list[str] = []
        for number, series in enumerate(plot.findall("ser"), 1):
            name = _label(series) or f"Series {number}"
            remarks += _remarks(series, name)
            if series.find("yVal") is not None:
                columns = [
                    (axis, self._points(child(series, tag))) for tag, axis in _COORDINATES.items()
                ]
                yield f"Series: {name}"
                yield self._table([each for each in columns if each[1]], down=True)
            else:
                categories = tuple(self._points(child(series, "cat")).items())
                points = self._points(child(series, "val"))
                by_categories.setdefault(categories, []).append((name, points))
        for categories, rows in by_categories.items():
            places = dict(categories) or {i: str(i + 1) for _, points in rows for i in points}
            yield self._table([("", places), *rows], down=len(places) > _WIDEST)
        yield from remarks

    def newer_plot(self, series: Sequence[Element], data: Element) -> Iterator[str]:
        names = {value(each, "dataId"): _label(each) for each in series}
        for source in data.findall("data"):
            name = names.get(source.get("id", ""), "")
            columns = [
                (name if kind == "val" else "" if kind == "cat" else kind, self._points(each))
                for each in source
                if (kind := each.get("type", ""))
            ]
            if name and name not in dict(columns):
                yield f"Series: {name}"
            yield self._table(columns, down=True)

    def _table(self, lines: Sequence[tuple[str, Points]], down: bool) -> str:
        places = sorted({place for _, points in lines for place in points})
        self._count(len(places) * len(lines))
        rows = [[name, *(points.get(place, "") for place in places)] for name, points in lines]
        return table(list(zip(*rows, strict=True)) if down else rows)

    def _count(self, cells: int) -> None:
        self._cells += cells
        if self._cells > MAX_CELLS:
            raise ToolError(f"A chart has over {MAX_CELLS:,} values, the limit.")

    def _points(self, source: Element) -> Points:
        levels = [self._level(each) for each in list(source.iter("lvl")) or [source]]
        if not any(levels):
            # A chart made by a script may name its cells and keep no copy of them.
            cells = first(source, "f").text
            return {0: f"the cells {cells}"} if cells else {}
        # An outer category, such as a year over its quarters, is saved only where it starts.
        places = sorted({place for level in levels for place in level})
        self._count(len(places) * (len(levels) - 1))
        points: Points = {}
        outer = [""] * (len(levels) - 1)
        for place in places:
            outer = [
                lvl.get(place, last)[:255] for lvl, last in zip(levels[1:], outer, strict=True)
            ]
            points[place] = " / ".join(filter(None, [*outer[::-1], levels[0].get(place, "")]))
        return points

    def _level(self, level: Element) -> Points:
        is_text = any(each.tag in ("strRef", "strLit") for each in level) or (
            level.tag == "lvl" and "formatCode" not in level.attrib
        )
        code = level.get("formatCode") or first(level, "formatCode").text or ""
        points: Points = {}
        for point in level.iter("pt"):
            text = point.findtext("v") or (point.text or "").strip()
            text = text if is_text else self._shown(text, point.get("formatCode", code)[:255])
            points[integer(point.get("idx"))] = text
        return points

    def _shown(self, text: str, code: str) -> str:
        """A number as a cell with that format is shown, but never scaled or put into words."""
        try:
            if not math.isfinite(number := float(text)):
                return text
        except ValueError:
            return text  # such as #N/A
        cell = reader_for(code, self._is_1904)(number)
        is_recast = isinstance(cell, Amount) and (cell.unit.scale != 1 or cell.unit.alone)
        return shown(number if is_recast else cell)


def _remarks(series: Element, name: str) -> Iterator[str]:
    """What is written on a series beside its numbers."""
    name = name[:100]
    labels = {
        integer(point.get("idx")): point.findtext("v") or ""
        for point in first(series, "datalabelsRange").iter("pt")
    }
    for label in child(series, "dLbls").findall("dLbl"):
        # A label that takes its text from a cell holds only a stand-in such as [CELLRANGE].
        if text := re.sub(r"\[[A-Z ]+]", "", _label(label)).strip(" ,;"):
            place = integer(value(label, "idx"))
            labels[place] = f"{labels.get(place, '')} {text}".strip()
    if labels:
        yield f"Labels on {name}: " + "; ".join(f"point {i + 1}: {t}" for i, t in labels.items())
    for line in series.findall("trendline"):
        facts = [value(line, "trendlineType"), line.findtext("name")]
        facts.append(_label(child(line, "trendlineLbl")))
        yield f"Trend line on {name}: " + "; ".join(filter(None, facts))
    if series.find("errBars") is not None:
        yield f"{name} has error bars."
