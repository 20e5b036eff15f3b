"""Jupyter notebooks: each cell, with what it put out."""

import base64
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ...shell.screen import ESCAPE
from .html import html_text
from .reading import Members

_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"(cells|metadata|nbformat(_minor)?)"\s*:')
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")
_WRITTEN = ("text/markdown", "text/latex", "text/plain", "text/html")  # the best first
_PLACEHOLDER = re.compile(r"<[^\n]*(object|at 0x\w+)>")


def is_notebook(data: bytes) -> bool:
    """One that is damaged, as by a merge conflict, is not: it is best read and mended as text."""
    if not (_START.match(data) and b'"nbformat"' in data):
        return False
    try:
        cells = json.loads(data).get("cells")
    except (ValueError, RecursionError):
        return False
    return isinstance(cells, list) and all(isinstance(cell, dict) for cell in cells)


def notebook_text(data: bytes, name: str) -> str:
    return _Notebook(data).text


def notebook_outputs(data: bytes) -> Members:
    return _Notebook(data).parts


class _Notebook:
    def __init__(self, data: bytes) -> None:
        self.parts: Members = {}
        notebook = json.loads(data)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language")
        cells = ["\n".join(self._cell(cell, n)) for n, cell in enumerate(notebook["cells"], 1)]
        about = f"[Notebook of {len(cells)} cells" + (f", in {language}]" if language else "]")
        self.text = "\n\n".join([about, *cells])

    def _cell(self, cell: dict[str, Any], number: int) -> Iterator[str]:
        kind, count = cell.get("cell_type"), cell.get("execution_count")
        run = "" if kind != "code" else f", In [{count}]" if count else ", not run"
        yield f"[Cell {number}, {kind}{run}]"
        yield re.sub(r"(;base64,)[\w+/=]{200,}", r"\1…", _joined(cell.get("source", ""))).rstrip()
        for name, bundle in (cell.get("attachments") or {}).items():
            yield from self._bundle(bundle, f"cell {number} {name}")
        for index, output in enumerate(cell.get("outputs") or (), 1):
            yield from self._output(output, f"cell {number} output {index}")

    def _output(self, output: dict[str, Any], part: str) -> Iterator[str]:
        if output.get("output_type") == "error":
            summary = f"{output.get('ename')}: {output.get('evalue')}"
            trace = _as_jupyter_shows("\n".join(output.get("traceback", ())))
            yield from ("[Error]", trace if summary in trace else f"{trace}\n{summary}".strip())
        elif "text" in output:
            yield "[Output on stderr]" if output.get("name") == "stderr" else "[Output]"
            yield _as_jupyter_shows(_joined(output["text"]))
        else:
            yield "[Output]"
            yield from self._bundle(output.get("data", {}), part)

    def _bundle(self, bundle: dict[str, Any], part: str) -> Iterator[str]:
        """One thing in several forms, of which Jupyter shows the richest."""
        written = {kind: _joined(bundle[kind]) for kind in _WRITTEN if kind in bundle}
        if "text/html" in written:
            html = written["text/html"] = html_text(written["text/html"])
            # A table's plain form is cut to the width of a terminal, and a styled one has none.
            plain = written.get("text/plain", "")
            if _PLACEHOLDER.fullmatch(plain) or set(_words(html)) - set(_words(plain)):
                written.pop("text/plain", None)
        if text := next(filter(None, written.values()), None):
            yield _as_jupyter_shows(text)
        if kind := next((kind for kind in _PICTURES if kind in bundle), None):
            self.parts[part] = partial(base64.b64decode, _joined(bundle[kind]))
            yield f'[Picture; part="{part}"]'
        elif kind := next((kind for kind in bundle if kind not in _WRITTEN), None):
            self.parts[part] = _joined(bundle[kind]).encode
            yield f'[Not read: {kind}; part="{part}"]'
        elif not text and "text/html" in bundle:
            self.parts[part] = _joined(bundle["text/html"]).encode
            yield f'[Not read: HTML with no text; part="{part}"]'


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _joined(value: Any) -> str:
    """The format keeps a text as one string or as its lines, and JSON as it is."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)


def _as_jupyter_shows(text: str) -> str:
    """Without colour codes, and with only the last frame of a progress bar.

    Jupyter is no terminal: it never moves the cursor up, and a single CR does start a line anew.
    """
    lines = ESCAPE.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).rstrip()
