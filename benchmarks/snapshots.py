"""A snapshot of 5,000 unchanged files, beside a plain walk that stats them."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from amanu.core.scope import Scope
from amanu.safety.undo.journal import Journal
from amanu.safety.workspace import Workspace


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def main(scratch: Path) -> None:
    root = scratch / "work"
    for n in range(5000):
        path = root / f"folder{n % 100}" / f"file{n}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{n}\n" * 400)
    time.sleep(0.1)  # files that are newer than a tick of the clock are always read again
    journal = Journal(Workspace(root, scratch / "home"), "thread", copy=True)
    call = Scope("thread", "task", 1, path=("call",))

    def walk() -> None:
        for folder, _, files in os.walk(root):
            for name in files:
                os.stat(os.path.join(folder, name))  # noqa: PTH116, PTH118

    def snapshot() -> float:
        taken = milliseconds(lambda: journal.begin(call))
        assert journal.end(call) == ([], "")
        return taken

    print(f"first snapshot: {snapshot():.0f} ms")
    pairs = [(milliseconds(walk), snapshot()) for _ in range(21)]
    plain, ours = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(
        f"plain walk: {plain:.1f} ms\nunchanged snapshot: {ours:.1f} ms\nratio: {ours / plain:.2f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
