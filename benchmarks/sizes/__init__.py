"""How the cost of each reader and writer grows with the size of its input.

Each module here has `CASES`, a table of functions. One is given a scale and an empty folder, makes
an input of that scale, and returns the work to be measured.
"""

import importlib
import tempfile
import threading
import time
from collections.abc import Callable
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
