"""Usage: python -m benchmarks.sizes [WORD...]. Runs the cases whose names hold a word, or all."""

import importlib
import pkgutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil


def measure(module: str, name: str, scale: int) -> tuple[float, float]:
    """The seconds of CPU, and the bytes by which the process grew at its peak."""
    case = importlib.import_module(module).CASES[name]
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as folder:
        case(1, Path(small))()  # so that imports are not counted
        return _watch(case(scale, Path(folder)))


def _watch(work: Callable[[], object]) -> tuple[float, float]:
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def sample() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    started = time.process_time()
    work()
    seconds = time.process_time() - started
    done.set()
    return seconds, max(*sizes, process.memory_info().rss) - sizes[0]


def main(words: list[str]) -> None:
    print("| case | CPU at 1x | at 10x | ratio | memory added at 1x | at 10x |")
    print("| --- | --- | --- | --- | --- | --- |")
    for found in pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}."):
        if found.name.endswith("__main__"):
            continue
        for name in importlib.import_module(found.name).CASES:
            if words and not any(word in name for word in words):
                continue
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
                (a, x), (b, y) = (
                    pool.submit(measure, found.name, name, n).result() for n in (1, 10)
                )
            memory = f"{x / 1e6:.0f} MB | {y / 1e6:.0f} MB"
            print(f"| {name} | {a:.2f} s | {b:.2f} s | {b / a:.1f} | {memory} |")


if __name__ == "__main__":
    main(sys.argv[1:])
