"""Reading workbooks, and querying them and CSV files."""

import io
from collections.abc import Callable
from itertools import count
from pathlib import Path

import xlsxwriter

from amanu.tools.files.documents.sheets.text import workbook_text
from amanu.tools.files.tables.answers import answer

Work = Callable[[], object]
_SQL = "SELECT region, sum(amount), median(amount), max(day) FROM t GROUP BY 1"
_HEAD = ["region", "id", "day", "amount"]
_copies = count()  # a new name each time, since the last table that was loaded is kept


def _row(n: int) -> list[str | float]:
    return [f"Region {n % 9}", f"{n:07}", f"{n % 28 + 1}.{n % 12 + 1}.2024", n * 1.25]


def _workbook(rows: int, is_dressed: bool = False) -> bytes:
    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet, money = book.add_worksheet(), book.add_format({"num_format": "$0.00"})
        marked = book.add_format({"bg_color": "yellow", "font_strikeout": True})
        sheet.write_row(0, 0, _HEAD)
        for n in range(1, rows):
            sheet.write_row(n, 0, _row(n), marked if is_dressed and n % 3 else money)
            if is_dressed:
                sheet.merge_range(n, 4, n, 5, "merged")
                sheet.write_comment(n, 0, f"Note {n}")
                sheet.write_url(n, 6, f"https://example.org/{n}")
    return data.getvalue()


def _query(data: bytes) -> Work:
    return lambda: answer(data, f"{next(_copies)}.csv", _SQL, 8000)


def _csv(rows: int, totals: bool = False) -> bytes:
    lines = [";".join(_HEAD)]
    for n in range(1, rows):
        lines.append(";".join(map(str, _row(n)[:3])) + f";{n * 1.25:.2f} €".replace(".", ","))
        if totals and n % 2 == 0:
            lines += [f"Subtotal;;;{(2 * n - 1) * 1.25:.2f} €".replace(".", ","), ""]
    return "\n".join(lines).encode()


def _reading(data: bytes) -> Work:
    return lambda: workbook_text(data, "a.xlsx")


CASES: dict[str, Callable[[int, Path], Work]] = {
    "read xlsx": lambda scale, _: _reading(_workbook(5000 * scale)),
    "read xlsx with notes, links and merges": lambda scale, _: _reading(
        _workbook(1000 * scale, True)
    ),
    "query xlsx": lambda scale, _: _query(_workbook(4000 * scale)),
    "query csv": lambda scale, _: _query(_csv(10_000 * scale)),
    "query csv with subtotals": lambda scale, _: _query(_csv(2000 * scale, True)),
}
