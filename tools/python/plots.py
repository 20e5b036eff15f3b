"""Part of the worker: matplotlib's figures become files, since there is no screen."""

from __future__ import annotations

import functools
import importlib.util
import io
import itertools
import os
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

MAX_PLOTS = 20


class AfterImport:
    """Calls `patch` once the code has imported a module. To import it here would take a second."""

    def __init__(self, name: str, patch: Callable[[Any], None]) -> None:
        self.name, self.patch, self.searching = name, patch, False

    def find_spec(self, name: str, *_: Any) -> Any:
        if name != self.name or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                self.patch(module)

            spec.loader.exec_module = exec_module
        return spec


class Plots:
    def __init__(self, workspace: str) -> None:
        self.workspace = Path(workspace)
        self.files: list[str] = []
        self.unsaved = 0
        self.saved: weakref.WeakSet[Any] = weakref.WeakSet()

    def install(self, fallback: Any) -> None:
        sys.meta_path[:0] = [
            AfterImport("matplotlib.text", fallback.install),
            AfterImport("matplotlib.figure", self.watch_saves),
            AfterImport("matplotlib.pyplot", self.replace_show),
        ]

    def watch_saves(self, module: Any) -> None:
        original = module.Figure.savefig

        @functools.wraps(original)
        def savefig(figure: Any, fname: Any, *args: Any, **kwargs: Any) -> None:
            original(figure, fname, *args, **kwargs)
            self.saved.add(figure)
            figure.stale = False  # any later change sets it again
            if isinstance(fname, (str, os.PathLike)):
                self.files.append(str(Path(fname).resolve()))

        module.Figure.savefig = savefig
        module.Figure.show = lambda *_, **__: None  # it is saved when the call ends

    def replace_show(self, pyplot: Any) -> None:
        # A function, because pyplot sets attributes on it.
        pyplot.show = functools.wraps(pyplot.show)(lambda *_, **__: self.show())

    def show(self) -> None:
        """Save the open figures that the code has not saved itself, and close them."""
        pyplot = sys.modules.get("matplotlib.pyplot")
        for number in pyplot.get_fignums() if pyplot else ():
            assert pyplot
            figure = pyplot.figure(number)
            is_blank = len(figure.get_children()) == 1  # only its background
            if not is_blank and (figure.stale or figure not in self.saved):
                self.save(figure)
            pyplot.close(figure)

    def save(self, figure: Any) -> None:
        if len(self.files) >= MAX_PLOTS:
            self.unsaved += 1
            return
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=150, bbox_inches="tight")
        for number in itertools.count(1):
            path = self.workspace / f"plot-{number}.png"
            if not os.path.lexists(path):
                with path.open("xb") as file:
                    file.write(image.getvalue())
                self.files.append(str(path))
                return

    def collect(self) -> dict[str, Any]:
        """What this call saved. What a failed call left half drawn is dropped."""
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        found = {"plots": list(dict.fromkeys(self.files))[:MAX_PLOTS], "unsaved": self.unsaved}
        self.files, self.unsaved = [], 0
        return found
