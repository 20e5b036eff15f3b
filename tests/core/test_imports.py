import subprocess
import sys

import pytest

from amanu.core.imports import deferred


@pytest.fixture(autouse=True)
def heavy_module(tmp_path, monkeypatch):
    (tmp_path / "heavy.py").write_text("answer = 42")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("heavy", None)


def test_a_deferred_module_is_imported_on_first_use():
    with deferred("heavy"):
        import heavy
    assert "heavy" not in sys.modules
    assert heavy.answer == 42
    assert sys.modules["heavy"].answer == 42


def test_one_that_is_used_at_once_or_was_there_before_stays_imported():
    with deferred("heavy"):
        from heavy import answer
    real = sys.modules["heavy"]
    with deferred("heavy"):
        import heavy
    assert answer == 42
    assert heavy is real is sys.modules["heavy"]


def test_what_the_chat_needs_for_its_first_prompt_loads_no_langchain():
    modules = ("main", "chat.loop", "chat.editor", "steering.steering", "render.styled_view")
    code = f"import sys, {', '.join(f'amanu.cli.{each}' for each in modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "prompt_toolkit" in loaded
    assert [name for name in loaded if name.startswith(("langchain", "langgraph"))] == []
