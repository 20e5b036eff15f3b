import io
import json
import os
import sys
from contextlib import ExitStack, suppress
from subprocess import CompletedProcess

import pexpect
import pyte
import pytest

from amanu.cli.main import main


@pytest.fixture
def amanu(cli, capsys, monkeypatch):
    """Like `cli`, but in this process, which saves loading LangGraph."""

    def run(*args, input=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(input.encode())))
        try:
            status = main(list(map(str, args)))
        except SystemExit as stop:
            status = stop.code
        return CompletedProcess(args, status, *capsys.readouterr())

    run.events = lambda *args, **options: [
        json.loads(line) for line in run(*args, "--json", **options).stdout.splitlines()
    ]
    return run


class Terminal:
    """The command in a pseudo-terminal, and an emulator that shows what a person would see."""

    def __init__(self, process, rows, columns):
        self.process, self.raw = process, ""
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self._stream = pyte.Stream(self.screen)

    @property
    def text(self):
        """The scrollback and the screen."""
        rows = [*self.screen.history.top, *map(self.screen.buffer.get, range(self.screen.lines))]
        lines = ("".join(row[x].data for x in sorted(row or ())).rstrip() for row in rows)
        return "\n".join(lines).rstrip()

    def _read(self):
        data = self.process.read_nonblocking(100_000, timeout=90)
        self.raw += data
        self._stream.feed(data)

    def wait(self, condition):
        try:
            while not condition(self.text):
                self._read()
        except (pexpect.TIMEOUT, pexpect.EOF):
            pytest.fail(f"It never appeared. The terminal shows:\n{self.text}")

    def prompt_after(self, words):
        """Wait for an empty prompt, with `words` somewhere after the prompt before it."""
        self.wait(lambda text: text.endswith("\n>") and words in text.split("\n> ")[-1])

    def enter(self, keys, then):
        prompts = self.text.count("\n>")
        self.process.send(keys + "\r")
        self.wait(lambda text: text.count("\n>") > prompts)
        self.prompt_after(then)

    def resize(self, columns):
        self.screen.resize(columns=columns)
        self.process.setwinsize(self.screen.lines, columns)

    def end(self):
        with suppress(pexpect.EOF):
            while True:
                self._read()
        assert "Traceback" not in self.raw, self.text
        return self.process.wait()


@pytest.fixture
def terminal(cli):
    with ExitStack() as stack:

        def start(*args, rows=16, columns=70, **variables):
            env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
            process = pexpect.spawn(
                cli.path, list(args), env=env, dimensions=(rows, columns), encoding="utf-8"
            )
            return Terminal(stack.enter_context(process), rows, columns)

        yield start
