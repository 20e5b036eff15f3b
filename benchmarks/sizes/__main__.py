"""Usage: python -m benchmarks.sizes [WORD...]. Runs the cases whose names hold a word, or all."""

import importlib
import pkgutil
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from . import measure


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
