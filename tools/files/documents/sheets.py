"""Spreadsheets as Markdown tables, with each value as it was typed."""

import datetime
import io
import zipfile
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from .cells import Place, Survey, check_size, column_name, survey_ods, survey_xlsx
from .tables import table


def workbook_text(data: bytes, name: str, sheet: Any = None) -> str:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    surveys: Mapping[str, Survey] = {}
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "content.xml" in archive.namelist():
                survey_ods(archive, name)
            else:
                surveys = survey_xlsx(archive, name)
    parts: list[str] = []
    cells = 0
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = workbook.get_sheet_by_name(about.name)
            check_size(cells := cells + sheet.height * sheet.width, name)
            survey = surveys.get(about.name, Survey())
            top, left = sheet.start or (0, 0)
            texts = {
                (y, x): shown(value, survey.formats.get((y, x), ""))
                for y, row in enumerate(sheet.to_python(), top)
                for x, value in enumerate(row, left)
                if value != ""
            }
            hidden = " (hidden)" * (about.visible != SheetVisibleEnum.Visible)
            parts.append(f"## Sheet: {about.name}{hidden}, {_grid(texts | survey.texts)}")
    return "\n\n".join(parts)


def _grid(texts: Mapping[Place, str]) -> str:
    if not texts:
        return "empty"
    ys, xs = (range(min(each), max(each) + 1) for each in zip(*texts, strict=True))
    extent = f"{column_name(xs[0])}{ys[0] + 1}:{column_name(xs[-1])}{ys[-1] + 1}"
    return f"{extent}\n" + table([[texts.get((y, x), "") for x in xs] for y in ys])


def shown(value: Any, number_format: str = "") -> str:
    """A cell's value. Its format counts where it changes the meaning, and never rounds."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return "-" * (value.days < 0) + f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime.datetime | datetime.time) and value.microsecond:
        return str(value).rstrip("0")
    return "" if value is None else str(value)


def _number(value: float, number_format: str) -> str:
    is_whole = isinstance(value, int) or value.is_integer()
    # Spreadsheets keep 15 digits; further ones of a fraction are noise, as in 0.1 + 0.2.
    exact = Decimal(repr(value) if is_whole else f"{value:.15g}")
    if number_format == "%":
        return f"{(exact * 100).normalize():f}%"
    if not 1e-12 < abs(value) < 1e21 and value:
        return f"{value:.15g}"
    text = f"{exact.normalize():f}"
    return text.zfill(len(number_format)) if is_whole else text
