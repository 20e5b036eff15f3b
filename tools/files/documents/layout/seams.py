"""Parting cells that stand as close together as two words do."""

from bisect import bisect_right
from itertools import pairwise, takewhile

from .phrases import BULLETS, Phrase, Row, Run

_ROWS_AROUND = 4
_NEAR = 0.6  # ems


def parted(block: list[Row], has_cells: list[bool]) -> list[Row]:
    """Cuts a phrase at a seam that the rows of a table around it leave clear."""
    is_tabular = [has or _has_amounts(row) for row, has in zip(block, has_cells, strict=True)]
    result = []
    for index, row in enumerate(block):
        if not any(run.after_seam for phrase in row for run in phrase.runs[1:]):
            result.append(row)
            continue
        above = range(index - 1, max(index - _ROWS_AROUND, 0) - 1, -1)
        below = range(index + 1, min(index + _ROWS_AROUND + 1, len(block)))
        near = (each for side in (above, below) for each in takewhile(is_tabular.__getitem__, side))
        around = [_runs(block[each]) for each in near]
        cells = [cell for phrase in row for cell in _cells(phrase, around)]
        # A sentence beside a table has many seams, and one of them may be clear by chance.
        is_prose = not is_tabular[index] and any(len(cell.runs) > 3 for cell in cells)
        result.append(row if is_prose else cells)
    return result


def _has_amounts(row: Row) -> bool:
    runs = row[0].runs
    return 3 * sum(run.after_seam and run.text[-1:].isdigit() for run in runs[1:]) >= len(runs)


def _runs(row: Row) -> list[Run]:
    return sorted((run for phrase in row for run in phrase.runs), key=lambda run: run.left)


def _cells(phrase: Phrase, around: list[list[Run]]) -> list[Phrase]:
    cells = [Phrase(phrase.runs[0], phrase.order)]
    for before, run in pairwise(phrase.runs):
        may_part = run.after_seam and before.text.strip() not in BULLETS
        places = (before.right + 0.5, (before.right + run.left) / 2, run.left - 0.5)
        if may_part and any(_is_border(x, run.size, around) for x in places):
            cells.append(Phrase(run, phrase.order))
        else:
            cells[-1].add(run)
    return cells


def _is_border(x: float, em: float, around: list[list[Run]]) -> bool:
    """Whether no text in those rows crosses `x`, and some ends or starts there."""
    distances = []
    for runs in around:
        at = bisect_right(runs, x, key=lambda run: run.left)
        distances += [max(run.left - x, x - run.right) for run in runs[max(at - 1, 0) : at + 1]]
    return bool(distances) and 0 < min(distances) < _NEAR * em
