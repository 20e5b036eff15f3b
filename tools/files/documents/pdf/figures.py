"""What a page shows besides text: pictures, drawings, and lines through words."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from ctypes import c_float, c_int, c_uint
from itertools import islice
from typing import Any

from pypdfium2 import PdfMatrix, PdfPage, raw

from ..layout import Run
from .letters import Box, placed

_MOST_OBJECTS = 20_000  # a map has a million, and these are enough to tell that it is one
_MOST_SHAPES_LOOKED_AT = 300
_THIN = 3  # points; anything thinner is a rule


class Figures:
    def __init__(self, page: PdfPage) -> None:
        self.pictures: list[Box] = []
        self._shapes: list[tuple[Any, Box]] = []
        self._rules: list[Box] = []
        walls: set[tuple[float, float, float]] = set()
        found = _objects(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, [])
        for each, kind, box in islice(found, _MOST_OBJECTS):
            width, height = box[2] - box[0], box[3] - box[1]
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(box)
            elif min(width, height) > _THIN:
                self._shapes.append((each, box))
            elif width > height:
                self._rules.append(box)
            elif height > _THIN:
                walls.add(((box[0] + box[2]) / 2, -box[3], -box[1]))
        self._walls = sorted(walls)  # upright rules: the x, and the y of the top and of the bottom

    def is_walled(self, left: float, right: float, y: float) -> bool:
        """Whether a table's upright rule stands in this gap, however narrow that is."""
        if not self._walls:
            return False
        start, end = (bisect_left(self._walls, (x,)) for x in (left, right))
        return any(
            top < y - 1 < bottom for _, top, bottom in self._walls[start : min(end, start + 200)]
        )

    def covered(self) -> float:
        """The area of the pictures. A scanner may cut a page into many strips."""
        return sum((right - left) * (top - bottom) for left, bottom, right, top in self.pictures)

    def has_drawing(self, runs: list[Run], turn: int) -> bool:
        """Whether some shape is more than a frame or a shade behind text."""
        runs = sorted(runs, key=lambda run: run.y)
        for shape, box in self._shapes[:_MOST_SHAPES_LOOKED_AT]:
            left, right, top, bottom = placed(box, turn)
            beside = _between(runs, top, bottom)
            holds_text = any(run.left < right and run.right > left for run in beside)
            is_plain = raw.FPDFPath_CountSegments(shape) <= 5
            if not (holds_text and is_plain) and _shows(shape):
                return True
        return len(self._shapes) > _MOST_SHAPES_LOOKED_AT

    def struck_out(self, runs: list[Run]) -> Iterator[Box]:
        """Where a line goes through level text, as it does through a deletion or an old price."""
        runs = sorted(runs, key=lambda run: run.y) if self._rules else []
        for left, bottom, right, top in self._rules:
            y = -(bottom + top) / 2
            crossed = [
                run
                for run in _between(runs, y, y + 20)
                if 0.18 < (run.y - y) / run.size < 0.42 and run.left < right and run.right > left
            ]
            # A chart's grid line goes on past the label that it crosses.
            covered = sum(min(run.right, right) - max(run.left, left) for run in crossed)
            if covered > 0.65 * (right - left):
                yield left + 1, bottom - 2, right - 1, top + 2


def _between(runs: list[Run], top: float, bottom: float) -> list[Run]:
    start = bisect_left(runs, top, key=lambda run: run.y)
    return runs[start : bisect_right(runs, bottom, key=lambda run: run.y)]


def _objects(
    parent: Any, count: Any, get: Any, matrices: list[PdfMatrix]
) -> Iterator[tuple[Any, int, Box]]:
    """All but the text, with the boxes on the page. A form is a group that has its own scale."""
    edges = [c_float() for _ in range(4)]
    for index in range(count(parent)):
        kind = raw.FPDFPageObj_GetType(each := get(parent, index))
        if kind == raw.FPDF_PAGEOBJ_FORM:
            raw.FPDFPageObj_GetMatrix(each, matrix := raw.FS_MATRIX())
            inner = [PdfMatrix.from_raw(matrix), *matrices]
            yield from _objects(
                each, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, inner
            )
        elif kind != raw.FPDF_PAGEOBJ_TEXT and raw.FPDFPageObj_GetBounds(each, *edges):
            box = (edges[0].value, edges[1].value, edges[2].value, edges[3].value)
            for outer in matrices:
                box = outer.on_rect(*box)
            yield each, kind, box


def _shows(shape: Any) -> bool:
    """False for the white boxes that many programs paint as a background."""
    fill, stroke, colour = c_int(), c_int(), [c_uint() for _ in range(4)]
    if not raw.FPDFPath_GetDrawMode(shape, fill, stroke) or stroke.value:
        return True
    raw.FPDFPageObj_GetFillColor(shape, *colour)
    return bool(fill.value and colour[3].value) and min(each.value for each in colour[:3]) < 250
