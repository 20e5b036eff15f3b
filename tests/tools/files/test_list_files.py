import json
import os
import shutil

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from amanu.tools.files import search
from amanu.tools.files.list_files import list_files

TREE = ["a.py", "B.MD", "src/c.py", "src/deep/d.py", "src/[id].tsx", "node_modules/x/e.py"]


@pytest.fixture
def tree(work):
    for name in TREE:
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text("one\nTODO (two)\n")


def test_patterns_match_as_in_gitignore(use_tool, tree):
    for args, expected in [
        ({"pattern": "*.py"}, ["a.py", "src/c.py", "src/deep/d.py"]),
        ({"pattern": "./*.{py,md}"}, ["B.MD", "a.py"]),
        ({"pattern": "src/*.py"}, ["src/c.py"]),
        ({"pattern": "src/**/?.py"}, ["src/c.py", "src/deep/d.py"]),
        ({"pattern": "deep"}, ["src/deep/"]),
        ({"pattern": "[id].tsx"}, ["src/[id].tsx"]),
        ({"pattern": "node_modules/**/*.py"}, ["node_modules/x/e.py"]),
        ({"pattern": "*.py", "path": "node_modules"}, ["node_modules/x/e.py"]),
        ({"path": "src/*.py"}, ["src/c.py"]),
    ]:
        lines = use_tool("list_files", **args).output.splitlines()
        assert [line.split(" ")[0] for line in lines] == expected, args


def test_contents_are_searched_as_plain_text_in_any_case(use_tool, tree):
    assert use_tool("list_files", path="src", pattern="*.py", contains="todo (").output == (
        "src/c.py:2: TODO (two)\nsrc/deep/d.py:2: TODO (two)"
    )
    assert use_tool("list_files", path="a.py", contains="one").output == "a.py:1: one"
    assert use_tool("list_files", contains="o.e").output == "(nothing matches)"


def test_text_is_found_however_it_was_saved(use_tool, work):
    encodings = ["big5", "gbk", "shift_jis", "utf-16", "utf-16-le", "utf-8-sig"]
    for encoding in encodings:
        (work / encoding).write_bytes("城市名\r北京\r\n".encode(encoding))
    found = use_tool("list_files", contains="北京").output
    assert found.splitlines() == [f"{encoding}:2: 北京" for encoding in encodings]


@settings(max_examples=8)
@given(st.integers(0, 600), st.integers(0, 600))
def test_a_long_line_is_cut_around_the_match(use_tool, work, before, after):
    (work / "a").write_text("x" * before + "needle" + "y" * after)
    found = use_tool("list_files", contains="needle").output
    assert "needle" in found
    assert len(found) < 210


def test_what_was_not_searched_is_named(use_tool, work):
    (work / "a.bin").write_bytes(bytes(range(256)))
    (work / "b.pdf").write_bytes(b"%PDF-1.7 abc")
    with (work / "c.log").open("wb") as file:
        file.truncate(10**10)
    os.mkfifo(work / "pipe")
    Image.effect_noise((600, 800), 90).save(work / "d.pdf")
    shutil.make_archive(work / "e", "zip", work, "a.bin")
    found = use_tool("list_files", contains="abc").output
    assert found.startswith("(nothing matches)\n[Not searched")
    assert found.endswith(": a.bin, b.pdf, c.log, d.pdf, e.zip.]")


def test_a_search_stays_in_the_workspace_and_out_of_home(use_tool, work):
    for folder in (work.parent / "outside", work / "sub/home"):
        folder.mkdir(parents=True)
        (folder / "secret.txt").write_text("needle")
        (work / f"to-{folder.name}").symlink_to(folder)
        (work / f"file-in-{folder.name}").symlink_to(folder / "secret.txt")
    (work / "loop").symlink_to(work)
    options = {"home": work / "sub/home"}
    for args in [{"contains": "needle"}, {"pattern": "*.txt"}, {"pattern": "to-*/*"}]:
        assert use_tool("list_files", options, **args).output == "(nothing matches)"
    for args in [{"pattern": "../*"}, {"path": "../*"}, {"path": "sub/home", "contains": "n"}]:
        assert use_tool("list_files", options, **args).error


def test_a_search_cannot_spell_out_a_key(use_tool, work):
    (work / "a").write_text("key=sk-0123456789")
    options = {"api_key": "sk-0123456789"}
    assert use_tool("list_files", options, contains="sk-012").output == "(nothing matches)"
    assert use_tool("list_files", options, contains="key").output == "a:1: key=[hidden]"


def test_output_and_time_are_bounded(use_tool, work, monkeypatch):
    for number in range(12):
        (work / f"{number:02}").write_text("x\n" * 50)
    lines = use_tool("list_files", contains="x").output.splitlines()
    assert lines[20] == "[00 has more. Give it as `path` to see them.]"
    assert lines[200:] == ["[Stopped at 200 matches. Narrow the search.]"]
    assert len(use_tool("list_files", path="00", contains="x").output.splitlines()) == 50
    assert "alternatives" in use_tool("list_files", pattern="{a,b}" * 40).error
    monkeypatch.setattr(search, "MAX_SECONDS", -1)
    assert "with files left" in use_tool("list_files", contains="x").output


def test_a_regular_expression_is_shown_with_the_lines_around_it(use_tool, work):
    (work / "a").write_text("\n".join(["x", "y", "id 12", "ID 345", "z", "w", "v", "id 6"]))
    found = use_tool("list_files", contains=r"^id \d{2,}$", regex=True, context=1).output
    assert found.splitlines() == ["a-2- y", "a:3: id 12", "a:4: ID 345", "a-5- z"]
    assert "not a regular expression" in use_tool("list_files", contains="(", regex=True).error
    assert "repeats" in use_tool("list_files", contains="(a{9999}){9999}", regex=True).error


def test_a_pattern_that_would_take_for_ever_is_stopped(use_tool, work, monkeypatch):
    (work / "a").write_text("a" * 200 + "!")
    monkeypatch.setattr(search, "MAX_SECONDS", 0.3)
    assert "Stopped after" in use_tool("list_files", contains="^(a|aa)+$", regex=True).output


def test_documents_are_searched_by_the_lines_that_read_file_gives(use_tool, work):
    document = docx.Document()
    for text in ("First", "The 违约金 is 5%."):
        document.add_paragraph(text)
    document.save(work / "a.docx")
    use_tool("generate_pdf", path="b.pdf", content="# Terms\n\n违约金另计")
    found = [
        line.split(":") for line in use_tool("list_files", contains="违约金").output.split("\n")
    ]
    assert [name for name, *_ in found] == ["a.docx", "b.pdf"]
    for name, number, _ in found:
        assert "违约金" in use_tool("read_file", path=name, offset=int(number), limit=1).output


def test_text_is_found_as_a_person_sees_it(use_tool, work):
    use_tool("generate_document", path="a.docx", content="Pay within **30 days**, it’s *due*")
    (work / "Cafe\u0301 9\u202fAM.txt").write_text("cafe\u0301")
    assert use_tool("list_files", contains="within 30 days, it's due").output.startswith("a.docx:1")
    assert use_tool("list_files", pattern="café 9 AM.*", contains="café").output.startswith("Cafe")


def test_folders_that_git_ignores_come_last(use_tool, work):
    names = ["src/deep/er/a.js", "build/a.js", "src/out/a.js"]
    for name in names:
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text("needle")
    (work / ".gitignore").write_text("/build\n")
    (work / "src/.gitignore").write_text("out/\n")
    found = use_tool("list_files", contains="needle").output
    assert found.splitlines() == [f"{name}:1: needle" for name in names]


def test_the_schema_is_small():
    assert len(json.dumps(list_files.schema, separators=(",", ":"))) <= 480
