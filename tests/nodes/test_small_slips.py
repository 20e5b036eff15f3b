"""The slips of a small model that are mended before its call is judged."""

import docx
import openpyxl
import pytest

from amanu.testing import call


@pytest.fixture
def run(make_agent):
    def run_script(*script, task="Go", **options):
        return make_agent(*script, "Done.", **{"small": True, "mode": "trust", **options}).run(task)

    return run_script


@pytest.mark.parametrize("tool", ["write_file", "generate_pdf"])
def test_a_word_file_is_made_as_one(run, work, tool):
    run(call(tool, path="out/a.docx", content="一班\nAl"))
    assert [each.text for each in docx.Document(work / "out/a.docx").paragraphs] == ["一班\nAl"]


@pytest.mark.parametrize(
    "content",
    [
        'name, km\n"Li, Na",4\n',
        "name\tkm\nLi, Na\t4",
        "| name | km |\n|---|---|\n| Li, Na | 4 |",
    ],
)
def test_a_workbook_is_made_from_rows_however_they_are_written(run, work, content):
    run(call("write_file", path="a.xlsx", content=content))
    rows = list(openpyxl.load_workbook(work / "a.xlsx").active.values)
    assert rows == [("name", "km"), ("Li, Na", 4)]


def test_a_pdf_named_after_its_source_does_not_replace_that(run, work):
    docx.Document().save(work / "a.docx")
    before = (work / "a.docx").read_bytes()
    run(call("generate_pdf", path="a.docx", content="Text"))
    assert (work / "a.docx").read_bytes() == before
    assert (work / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("rule", ["write_file", "write_file(*.docx)"])
def test_a_rule_against_writing_holds_for_a_mended_call(run, work, rule):
    result = run(call("write_file", path="a.docx", content="Text"), deny=[rule])
    assert result.calls[0].error
    assert not (work / "a.docx").exists()


@pytest.mark.parametrize(
    ("line", "first"),
    [
        (f"# {'Title ' * 20}\n\n... (content from a.md) ...", "read_file"),
        ("[插入 a.md]", "read_file"),
        ("Text from a.md", "read_file"),
        ("print(open('a.md').read())", "write_file"),
        (f"# {'Title ' * 20}\n\nThe plan is in a.md.", "write_file"),
    ],
)
def test_a_file_that_a_gap_names_is_read_first(run, work, line, first):
    (work / "a.md").write_text("Text")
    assert run(call("write_file", path="b.md", content=line)).calls[0].name == first


@pytest.mark.parametrize("tool", ["download", "scrape"])
def test_a_file_that_is_taken_for_an_address_is_read(run, work, tool):
    (work / "a.txt").write_text("Text")
    assert run(call(tool, url="a.txt")).calls[0].output == "1| Text"


@pytest.mark.parametrize(
    ("page", "path", "tools"),
    [
        ("/about.html", "email.txt", ["scrape", "download"]),
        ("", "notes.md", ["scrape", "download"]),
        ("/about.html", "about.html", ["download", "download"]),
        ("/list.txt", "list.txt", ["download", "download"]),
    ],
)
def test_a_page_is_read_before_it_is_saved_as_text(run, endpoint, page, path, tools):
    save = call("download", url=endpoint.url.removesuffix("/v1") + page, path=path)
    assert [each.name for each in run(save, save).calls] == tools


@pytest.mark.parametrize(
    ("task", "after"),
    [
        ("The room is wrong: it should be 12.", "room 12"),
        ("Change 12 to 7.", "room 7"),
        ("Mend the room.", "room 7"),
    ],
)
def test_old_and_new_are_swapped_only_if_the_task_shows_the_mix_up(run, work, task, after):
    (work / "a.txt").write_text("room 7")
    edit = call("edit_file", path="a.txt", old="12", new="7")
    run(call("read_file", path="a.txt"), edit, task=task, verify=False)
    assert (work / "a.txt").read_text() == after


def test_an_edit_that_is_sent_twice_is_not_taken_back(run, work):
    (work / "a.txt").write_text("room 12")
    edit = call("edit_file", path="a.txt", old="12", new="7")
    run(call("read_file", path="a.txt"), edit, edit, task="It is not 12.", verify=False)
    assert (work / "a.txt").read_text() == "room 7"
