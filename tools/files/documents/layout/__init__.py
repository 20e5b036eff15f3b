"""Putting text that is scattered over a page into the order in which a person reads it.

A PDF and OCR both give only bits of text with their places. The steps here move those bits and
never drop one, so a wrong guess about the layout can misplace text but cannot lose it.
"""

from collections.abc import Iterable

from .columns import in_reading_order
from .grid import Column, as_lines
from .phrases import Run, phrases

__all__ = ["Column", "Run", "lay_out"]


def lay_out(runs: Iterable[Run], earlier: list[Column]) -> list[str]:
    """The lines of a page whose `runs` come in the order in which they were drawn.

    Give each page of a document the same list `earlier`, and a table keeps its columns across them.
    """
    return [line for block in in_reading_order(phrases(runs)) for line in as_lines(block, earlier)]
