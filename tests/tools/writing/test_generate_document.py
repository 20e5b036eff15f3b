import json

import psutil
import pytest
from PIL import Image

from amanu.testing import call
from amanu.tools.writing.generate_document import generate_document

TABLE = "# Sales\n\n|a|b|\n|-|-|\n|1|2|"


@pytest.mark.parametrize(
    ("path", "start"),
    [
        ("a.docx", b"PK"),
        ("new/报告 1.DOCX", b"PK"),
        ("a.pptx", b"PK"),
        ("a.xlsx", b"PK"),
        ("a.htm", b"<!DOCTYPE html>"),
        ("a.pdf", b"%PDF"),
    ],
)
def test_the_ending_picks_the_kind_of_file(use_tool, work, path, start):
    assert use_tool("generate_document", path=path, content=TABLE).output.startswith(
        f"Wrote {path}"
    )
    assert (work / path).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("path", "content", "told"),
    [
        ("a.doc", "x", ".docx, .pptx, .xlsx, .html, .pdf"),
        ("a", "x", "must end in one of"),
        ("a.docx", " ", "empty"),
        ("a.docx", "<!-- -->", "nothing to show"),
        ("a.docx", "x" * 300_001, "limit of 300,000"),
        ("../a.docx", "x", "outside the workspace"),
    ],
    ids=range(6),
)
def test_a_refused_call_leaves_the_old_file(use_tool, work, path, content, told):
    (work / "a.docx").write_bytes(b"old")
    assert told in use_tool("generate_document", path=path, content=content).error
    assert [(each.name, each.read_bytes()) for each in work.iterdir()] == [("a.docx", b"old")]


def test_only_overwriting_the_persons_file_asks(make_agent, work):
    (work / "theirs.docx").write_bytes(b"old")
    paths = ["new.docx", "new.docx", "theirs.docx"]
    calls = (call("generate_document", path=p, content=f"# {n}") for n, p in enumerate(paths))
    result = make_agent(*calls).run("Go")
    assert result.question.text == "Overwrite theirs.docx (3 B) with a Word document of this?\n# 2"
    assert list(map(str, result.files)) == [str(work / "new.docx")]
    assert (work / "theirs.docx").read_bytes() == b"old"


def test_a_picture_may_come_from_a_folder_that_was_added(use_tool, work, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (8, 8)).save(photo := tmp_path / "photos/a.png")
    args = {"path": "a.html", "content": f"![]({photo})"}
    assert "outside the workspace" in use_tool("generate_document", **args).output
    done = use_tool("generate_document", settings={"read_dirs": [photo.parent]}, **args)
    assert "left out" not in done.output
    assert "data:image/png" in (work / "a.html").read_text("utf-8")


@pytest.mark.parametrize("tool", ["generate_pdf", "generate_document"])
def test_a_timeout_stops_the_work_and_nothing_is_written(use_tool, work, tool):
    table = "|a|b|c|d|\n|-|-|-|-|\n" + "|one|two|3|4|\n" * 4900
    content = f"{table}\n" * 4
    done = use_tool(tool, settings={"tool_timeout": 0.5}, path="a.pdf", content=content)
    assert "timed out" in done.error.lower()
    workers = [p for p in psutil.Process().children() if "amanu.tools.apart" in p.cmdline()]
    assert [each for each in workers if each.cpu_percent(0.1) > 0] == []
    assert list(work.iterdir()) == []


def test_the_schema_is_small():
    schema = json.dumps(generate_document.schema, separators=(",", ":"), ensure_ascii=False)
    assert len(schema.encode()) <= 440
