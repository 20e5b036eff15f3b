"""When a notebook's output goes stale: `jupyter execute --inplace notebooks/NAME.ipynb`."""

import re
import sys
import tempfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
# Ids, times, and token counts, which move with every word of the prompt.
VARYING = re.compile(r"\b[0-9a-f]{10,}\b|\d{4}-\d\d-\d\d \d\d:\d\d|[\d,]+ tokens in, [\d,]+ out")


def shown(notebook):
    def text(output):
        data = output.get("data", {})
        images = "[image]" * data.get("text/html", "").count("<img ")
        return (output.get("text") or data.get("text/markdown") or data["text/plain"]) + images

    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [VARYING.sub("*", "".join(map(text, cell.outputs))) for cell in cells]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_in_a_real_kernel_as_stored_and_leaves_nothing_behind(
    path, tmp_path, work, home, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    local = (str(ROOT), sys.prefix, f"{tempfile.gettempdir()}/", f"{Path.home()}/")
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(path, as_version=4)
    stored = shown(notebook)
    assert any(stored)
    assert "The model here is scripted" in notebook.cells[0].source
    assert [place for place in local if place in nbformat.writes(notebook)] == []

    # Killed at the end, so that it is the notebook that has cleaned up, and not Python's exit.
    NotebookClient(notebook, timeout=120, shutdown_kernel="immediate").execute()
    assert shown(notebook) == stored
    assert [*work.iterdir(), *temporary.iterdir(), *tmp_path.glob(home.name)] == []
