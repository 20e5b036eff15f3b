import subprocess
import tempfile
from pathlib import Path

import pypdfium2
import pytest

from amanu.safety.workspace import Workspace
from amanu.tools.writing.make import make


@pytest.fixture
def write_here(work, home):
    """What the tools' worker does, in this process: quick enough for tests of many examples."""

    def write(content, ending):
        with tempfile.TemporaryDirectory() as folder:
            return make(content, ending, work / f"out{ending}", Workspace(work, home), Path(folder))

    return write


@pytest.fixture
def pages_in_libreoffice(program, tmp_path):
    def pages(path):
        profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
        command = [program("soffice"), profile, "--headless", "--convert-to", "pdf", path]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        with pypdfium2.PdfDocument(tmp_path / f"{path.stem}.pdf") as document:
            return [page.get_textpage().get_text_range() for page in document]

    return pages
