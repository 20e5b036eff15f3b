"""Workbooks: their cells for query_table, and all that a person would see for read_file."""

from .cells import shown
from .text import workbook_text

__all__ = ["shown", "workbook_text"]
