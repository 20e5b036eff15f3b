"""Amanu's own work on a page's snapshot. Chromium's share is not in it."""

from collections.abc import Callable
from pathlib import Path

from amanu.tools.browser import outline, tree
from amanu.tools.browser.probe import Extra


def _changes(scale: int, _: Path) -> Callable[[], object]:
    def table(edited: int) -> list[outline.Line]:
        texts = (f"Item {n}{' edited' * (n % edited == 0)}" for n in range(30_000 * scale))
        rows = [
            outline.Line(f"  - row [ref=e{n}]: {t}", 0, f"e{n}", t) for n, t in enumerate(texts)
        ]
        return [outline.Line("- table:"), *rows]

    before, after = table(7), table(11)
    return lambda: outline.parts(outline.changes(before, after) or [], 20_000)


def _extras(scale: int, _: Path) -> Callable[[], object]:
    """A long table, with a word to click in each row."""
    tops = range(0, 200_000 * scale, 20)
    boxes = [{"x": 0, "y": y, "width": 900, "height": 20} for y in tops]
    rows = [{"role": "row", "box": box, "children": []} for box in boxes]
    words = [Extra(id=f"a-{y}", box=(9, y, 30, 18), hidden=False, role="generic") for y in tops]
    return lambda: tree.add_extras({"children": rows}, rows, words, None)


CASES = {"browser changes": _changes, "browser extras": _extras}
