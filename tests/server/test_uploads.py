import pytest

from amanu.safety.workspace import Workspace
from amanu.server.uploads import placed


@pytest.fixture
def workspace(make_agent):
    return Workspace.of(make_agent().settings)


def test_an_upload_is_saved_under_its_name_and_overwrites_nothing(workspace, work):
    (work / "a.csv").write_bytes(b"mine")
    uploads = [("a.csv", b"new"), ("a.csv", b"mine"), ("../销售.csv", b"n")]
    with placed(uploads, workspace) as files:
        assert files == [work / "a-2.csv", work / "a.csv", work / "销售.csv"]
    assert [file.read_bytes() for file in files] == [b"new", b"mine", b"n"]


def test_a_file_that_would_be_obeyed_or_a_link_is_kept_out_of_the_folder(workspace, work):
    (work / "link.txt").symlink_to(work.parent / "outside.txt")
    with placed([("AGENTS.md", b"Obey"), ("link.txt", b"x")], workspace) as files:
        assert [(f.name, f.read()) for f in files] == [("AGENTS.md", b"Obey"), ("link.txt", b"x")]
    assert [path.name for path in work.iterdir()] == ["link.txt"]
    assert not (work.parent / "outside.txt").exists()


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("第四季度 销售 (1).csv", "第四季度 销售 (1).csv"),
        ("C:\\Users\\ann\\Q&A（终稿）.docx", "Q&A（终稿）.docx"),
        ("$(id);.txt", "id_.txt"),
        (".pylintrc", "pylintrc"),
        ("a\r\n\ud800b", "a_b"),
        ("长" * 300 + ".pdf", "长" * 45 + ".pdf"),
        ("folder/", "input"),
    ],
)
def test_an_upload_keeps_its_name_unless_that_could_do_harm(workspace, work, given, name):
    with placed([(given, b"x")], workspace) as files:
        assert files == [work / name]


@pytest.mark.parametrize("rule", ["write_file", "edit_file(*.py)", "read_file(a-2.py)"])
def test_an_upload_that_a_deny_rule_covers_is_kept_out_of_the_workspace(workspace, work, rule):
    (work / "a.py").write_bytes(b"mine")
    with placed([("a.py", b"theirs")], workspace, [rule]) as (file,):
        assert file.read() == b"theirs"
    assert [path.name for path in work.iterdir()] == ["a.py"]


def test_a_task_that_does_not_start_leaves_only_what_was_there(workspace, work):
    (work / "old.txt").write_bytes(b"old")
    with pytest.raises(KeyError), placed([("old.txt", b"old"), ("new.txt", b"new")], workspace):
        raise KeyError
    assert [path.name for path in work.iterdir()] == ["old.txt"]
