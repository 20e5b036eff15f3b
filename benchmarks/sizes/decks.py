"""Writing decks and workbooks, from the Markdown to the bytes.

The formula engine has a process of its own, which the harness cannot see, so it has a case here.
"""

from collections.abc import Callable
from pathlib import Path

from amanu.safety.workspace import Workspace
from amanu.tools.writing.make import make
from amanu.tools.writing.xlsx import engine

_SENTENCE = "Revenue grew **faster** than costs in every region, 华东地区增长最快。"


def _case(
    ending: str, content: Callable[[int], str]
) -> Callable[[int, Path], Callable[[], object]]:
    def prepare(scale: int, folder: Path) -> Callable[[], object]:
        text, workspace = content(scale), Workspace(folder, folder / "home")
        return lambda: make(text, ending, folder / f"out{ending}", workspace, folder)

    return prepare


def _slides(scale: int) -> str:
    slide = "## Results\n" + f"- {_SENTENCE}\n" * 5 + "\nNotes: Say why.\n\n"
    return slide * 45 * scale


def _table(rows: int, last: str) -> str:
    lines = (
        f"| Item {n} | 2025-01-05 | ${n:,}.50 | {last.format(n)} |" for n in range(2, rows + 2)
    )
    return "## Sales\n| Item | Day | Price | Sum |\n|-|-|-|-|\n" + "\n".join(lines) + "\n\n"


def _engine(scale: int, folder: Path) -> Callable[[], object]:
    rows = range(3000 * scale)
    values = {("Sales", row, 0): float(row) for row in rows}
    formulas = {("Sales", row + 1, 1): f"=B{row + 1}+A{row + 1}*2" for row in rows}
    limits = engine.MAX_SECONDS, engine.MAX_MEMORY
    return lambda: engine.evaluate(["Sales"], values, formulas, set(), *limits)


CASES: dict[str, Callable[[int, Path], Callable[[], object]]] = {
    "write pptx: slides with notes": _case(".pptx", _slides),
    "write pptx: one paragraph": _case(".pptx", lambda n: "## Text\n" + _SENTENCE * 400 * n),
    "write pptx: one table": _case(".pptx", lambda n: _table(400 * n, "7%")),
    "write xlsx: rows": _case(".xlsx", lambda n: _table(500 * n, "7%")),
    "write xlsx: sheets": _case(".xlsx", lambda n: _table(20, "7%") * 20 * n),
    "write xlsx: formulas": _case(".xlsx", lambda n: _table(500 * n, "=SUM(C$2:C{})")),
    "write xlsx: formula engine": _engine,
}
