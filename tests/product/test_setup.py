"""scripts/setup, with a stand-in for uv that only leaves the mark of an editable install."""

import os
import shutil
import subprocess

UV = """#!/bin/sh
cd .venv/lib/*/site-packages && touch __editable__.amanu-1.pth
"""


def test_it_installs_once_and_again_when_pip_has_put_a_copy_there(checkout, tmp_path):
    (tmp_path / "scripts").mkdir()
    for name in ("scripts/setup", "pyproject.toml", "constraints.txt"):
        shutil.copy(checkout / name, tmp_path / name)
    (uv := tmp_path / "scripts" / "uv").write_text(UV)
    uv.chmod(0o755)
    env = os.environ | {"PATH": f"{uv.parent}{os.pathsep}{os.environ['PATH']}"}

    def installs():
        command = [tmp_path / "scripts" / "setup", "local"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        return "Installing" in done.stderr

    assert [installs(), installs()] == [True, False]
    (link,) = tmp_path.glob(".venv/lib/*/site-packages/*.pth")
    link.unlink()
    assert [installs(), installs()] == [True, False]
