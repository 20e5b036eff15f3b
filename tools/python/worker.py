"""The program that runs the model's Python. It imports nothing of Amanu, and runs on 3.8.

Requests are JSON lines on its input. A reply goes down the same pipe as the output, after a
marker, so that it arrives after all that the code printed.
"""

from __future__ import annotations

import ast
import importlib.util
import json
import linecache
import os
import signal
import sys
import traceback
import types
from contextlib import suppress
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


class Worker:
    def __init__(self, options: dict[str, Any]) -> None:
        self.marker = b"\0" + options["marker"].encode()
        # Private copies, so that the code can read, close or redirect the standard ones.
        self.requests = os.fdopen(os.dup(0), "rb")
        self.pipe = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self.pid = os.getpid()
        self.running = False
        self.numbers: dict[str, int] = {}
        self.hints = _sibling("hints").hints
        self.plots = _sibling("plots").Plots(options["workspace"])
        self.plots.install(_sibling("fonts").Fallback(options["font"], options["scratch"]))
        # A real `__main__`, where pickle and multiprocessing find what the code defines.
        self.own_module, self.main = sys.modules["__main__"], types.ModuleType("__main__")
        sys.modules["__main__"] = self.main
        signal.signal(signal.SIGINT, self.on_interrupt)

    def on_interrupt(self, *_: Any) -> None:
        if self.running:
            raise KeyboardInterrupt

    def serve(self) -> None:
        self.reply({})
        for line in self.requests:
            code, variables, libraries = json.loads(line)
            os.environ.update(variables)
            _add_libraries(libraries)
            failure = self.run(code)
            if os.getpid() != self.pid:
                os._exit(0)  # a fork that fell off the end of the code
            if failure:
                self.write(_describe(failure))
            kind = type(failure).__name__[:100] if failure else None
            hint = ""
            with suppress(Exception):  # the code's own objects may raise anything
                hint = self.hints(code, vars(self.main), failure)
            del failure  # its frames may hold the memory that ran out
            self.reply({"failure": kind, "hint": hint, **self.plots.collect()})

    def run(self, code: str) -> BaseException | None:
        try:
            self.running = True
            try:
                self.evaluate(code)
                self.plots.show()
            finally:
                self.running = False
                for stream in (sys.stdout, sys.stderr):
                    with suppress(Exception):
                        stream.flush()
        except BaseException as error:  # noqa: BLE001
            return error
        return None

    def evaluate(self, code: str) -> None:
        # The same code keeps its number, or no two failures would look alike to the stuck check.
        number = self.numbers.setdefault(code, len(self.numbers) + 1)
        name, variables = f"<call {number}>", vars(self.main)
        linecache.cache[name] = (len(code), None, [f"{line}\n" for line in code.split("\n")], name)
        importlib.invalidate_caches()  # a module may have been written a moment ago
        # `dont_inherit`, or this file's `annotations` import would apply to the code.
        tree: Any = compile(code, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        try:
            exec(compile(tree, name, "exec", dont_inherit=True), variables)
            if last:
                expression = ast.Expression(last.value)
                value = eval(compile(expression, name, "eval", dont_inherit=True), variables)
                if value is not None:
                    self.write(f"{value!r}\n")
        except SystemExit as error:
            if error.code not in (None, 0):
                raise

    def write(self, text: str) -> None:
        data = text.encode("utf-8", "backslashreplace")
        while data:
            data = data[os.write(self.pipe, data) :]

    def reply(self, fields: dict[str, Any]) -> None:
        os.write(self.pipe, self.marker + json.dumps(fields).encode() + b"\n")


def _add_libraries(folders: list[str]) -> None:
    """Packages may have been installed since this program started."""
    if new := [folder for folder in folders if folder not in sys.path]:
        sys.path[:0] = new
        inherited = filter(None, [os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join([*new, *inherited])


def _describe(error: BaseException) -> str:
    """The traceback, without the frames of this program."""
    described = traceback.TracebackException.from_exception(error)
    pending = [described]
    while pending:
        each = pending.pop()
        each.stack[:] = [frame for frame in each.stack if Path(frame.filename).parent != HERE]
        pending += filter(None, (each.__cause__, each.__context__))
    return "".join(described.format())


def _sibling(name: str) -> Any:
    """A file beside this one, kept out of `sys.modules`, where the workspace may use its name."""
    spec: Any = importlib.util.spec_from_file_location(f"amanu_{name}", HERE / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _cap_memory(megabytes: int) -> None:
    if sys.platform == "linux":
        import resource

        # Not the address space: numeric libraries reserve far more of that than they use.
        limit = megabytes * 2**20
        with suppress(ValueError, OverflowError):  # the system's own limit is lower
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def main() -> None:
    options = json.loads(sys.argv.pop())
    sys.argv[:] = [""]
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != HERE.resolve()]
    worker = Worker(options)
    # Last, so that a `random.py` in the workspace cannot break the libraries.
    sys.path.append(options["workspace"])
    _cap_memory(options["memory_mb"])
    worker.serve()


if __name__ == "__main__":
    main()
