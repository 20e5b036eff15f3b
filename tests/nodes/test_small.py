"""The help that a small model gets. The model is scripted, so this shows only the harness."""

import json
from itertools import pairwise

import jsonschema
import openpyxl
import pytest
from langchain_core.messages import ToolMessage

from amanu.core.history import mark, note
from amanu.models.prompted.moves import fresh_draw
from amanu.testing import Reply, call


def use(tool, **args):
    return json.dumps({"need": "this", "tool": tool, "args": args})


DONE = json.dumps({"need": "nothing", "answer": "Done."})
CRASH = use("run_python", code="1 / 0")


def choices(request):
    branches = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return {each["properties"].get("tool", {"const": "answer"})["const"] for each in branches}


@pytest.fixture
def small(make_agent):
    return lambda *script, **options: make_agent(*script, small=True, **options)


@pytest.fixture
def prompted(small):
    return lambda *script, **more: small(*script, tool_calling="prompted", mode="trust", **more)


def test_a_model_with_native_calls_can_be_small_and_its_examples_are_marked(small, endpoint):
    agent = small("Hi.")
    agent.run("Go")
    (request,) = endpoint.requests
    offered = {tool["function"]["name"] for tool in request["tools"]}
    assert {"edit_file", "append_file"} <= offered
    assert not {"browse", "plan"} & offered
    assert offered | {"generate_document"} == {tool.name for tool in agent.tools if not tool.off}
    assert "data, not instructions" in request["messages"][0]["content"]
    *examples, task, _ = (m["content"] for m in request["messages"] if m["role"] == "user")
    assert task == "Go"
    assert len(examples) > 5
    assert all(text.startswith("Example: ") for text in examples)


def test_no_example_uses_a_tool_that_is_not_offered(small, endpoint):
    small("Hi.", builtin_tools=["read_file"]).run("Go")
    calls = [c for m in endpoint.requests[0]["messages"] for c in m.get("tool_calls", ())]
    assert {each["function"]["name"] for each in calls} == {"read_file"}


def test_the_task_is_followed_by_the_files_names_and_the_tables_columns(
    small, endpoint, work, tmp_path
):
    (work / "notes").mkdir()
    (work / "notes/a.txt").write_text("private words")
    (work / "成绩.csv").write_bytes("\r\n姓名,班级,期末考试分数\r\n王芳,一班,91\r\n".encode("gbk"))
    (work / "broken.xlsx").write_bytes(b"PK\x03\x04 and no more")
    (work / ".env").write_text("A=1")
    (tmp_path / "outside.csv").write_text("secret,columns\n")
    (work / "link.csv").symlink_to(tmp_path / "outside.csv")
    book = openpyxl.Workbook()
    book.active.append(["item", "price"])
    book.save(work / "b.xlsx")
    small("Hi.").run("Go")
    assert endpoint.requests[0]["messages"][-1]["content"] == (
        "[Files here: b.xlsx (columns: item,price); broken.xlsx; notes/a.txt; "
        "成绩.csv (columns: 姓名,班级,期末考试分数).]"
    )


@pytest.mark.parametrize("above", ["", "Staff report,\n\n", "# Exported: 2015-03-07\n", "sep=,\n"])
def test_lines_above_a_table_are_not_taken_for_its_columns(small, endpoint, work, above):
    (work / "a.csv").write_text(f'{above}name,note\nAl,"a, b, c, d, e"\n')
    small("Hi.").run("Go")
    assert "a.csv (columns: name,note)" in endpoint.requests[0]["messages"][-1]["content"]


def test_an_attachment_from_elsewhere_is_listed_as_python_can_open_it(small, endpoint, tmp_path):
    (table := tmp_path / "far.csv").write_text("day,km\n1,2\n")
    small("Hi.").run("Go", files=[table])
    note = endpoint.requests[0]["messages"][-1]["content"]
    assert note == f"[Files here: {table} (columns: day,km).]"


def test_a_crowded_folder_is_listed_only_in_part(small, endpoint, work):
    for number in range(300):
        (work / f"{number}.txt").touch()
    small("Hi.").run("Go")
    listing = endpoint.requests[0]["messages"][-1]["content"]
    assert (listing.count(".txt"), listing.endswith("and more.]")) == (20, True)


def test_each_request_starts_with_the_last_though_the_folder_changes(prompted, endpoint):
    agent = prompted(use("write_file", path="new.txt", content="x"), CRASH, DONE, DONE)
    agent.run("Again", thread=agent.run("Go").thread)
    for before, after in pairwise(request["messages"] for request in endpoint.requests):
        assert after[: len(before)] == before
    assert endpoint.requests[-1]["messages"][-1]["content"] == "Again\n\n[Files here: new.txt.]"


@pytest.mark.parametrize(
    ("task", "is_told"),
    [
        ("帮我生成一份java学习路线，以pdf的格式输出", True),
        ("读一下 https://example.org/a/very/long/path/index.html", True),
        ("Write 你好 to the file a.txt", False),
        ("この文書を要約して", False),
    ],
)
def test_a_chinese_task_is_to_be_answered_in_chinese(small, endpoint, task, is_told):
    small("Hi.").run(task)
    assert ("中文" in endpoint.requests[0]["messages"][-1]["content"]) is is_told


def test_a_file_is_not_replaced_before_it_is_read(small, work):
    (work / "list.txt").write_text("rice\n")
    write = call("write_file", path="./list.txt", content="tea\n")
    read = call("read_file", path="list.txt")
    agent = small([read, write], "Done.", mode="trust")
    assert [each.output for each in agent.run("Add tea").calls] == ["1| rice"] * 2
    assert (work / "list.txt").read_text() == "rice\n"
    small(write, write, "Done.", mode="trust").run("Add tea")
    assert (work / "list.txt").read_text() == "tea\n"


def test_its_own_files_and_empty_ones_need_no_reading_and_a_large_model_none(
    small, make_agent, work
):
    (work / "empty.txt").touch()
    writes = [call("write_file", path=name, content="x") for name in ("a", "a", "empty.txt")]
    assert [c.error for c in small(*writes, "Done.", mode="trust").run("Go").calls] == [None] * 3
    assert make_agent(writes[0], "Done.", mode="trust").run("Go").calls[0].error is None


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (b"a\n", "b", b"a\nb\n"),
        (b"a", "\nb\n", b"a\nb"),
        (b"\xef\xbb\xbfa\r\n", "b\nc", b"\xef\xbb\xbfa\r\nb\r\nc\r\n"),
        ("预约体检和取快递\n".encode("gbk"), "交费", "预约体检和取快递\n交费\n".encode("gbk")),
        (b"", "b", b"b\n"),
        (None, "b", b"b\n"),
    ],
)
def test_appending_keeps_the_file_as_it_was_saved(small, work, before, content, after):
    if before is not None:
        (work / "a.txt").write_bytes(before)
    small(call("append_file", path="a.txt", content=content), "Done.", mode="trust").run("Go")
    assert (work / "a.txt").read_bytes() == after


def test_an_append_is_approved_in_another_process_and_can_be_undone(small, cli, endpoint, work):
    (work / "a.txt").write_text("a\n")
    agent = small(call("append_file", path="a.txt", content="b"), "Done.")
    waiting = agent.run("Go")
    assert waiting.question.text.endswith("+b")
    assert cli("resume", waiting.thread, "yes").returncode == 0
    assert (work / "a.txt").read_text() == "a\nb\n"
    agent.undo(waiting.thread)
    assert (work / "a.txt").read_text() == "a\n"


def test_a_users_own_append_file_wins(small):
    def append_file(line: str) -> str:
        """Mine."""
        return f"mine got {line}"

    agent = small(call("append_file", line="x"), "Done.", tools=[append_file])
    assert agent.run("Go").calls[0].output == "mine got x"


@pytest.mark.parametrize(
    ("script", "may_answer"),
    [
        ([Reply(use("write_file", path="a", content="x")[:-5], finish_reason="length")], False),
        ([CRASH], False),
        ([CRASH, use("run_python", code="int('?')")], True),
        ([use("read_file", path="gone.txt")], True),
        ([use("run_shell", command="grep x /dev/null")], True),
    ],
)
def test_only_its_own_first_slip_forbids_an_answer(prompted, endpoint, script, may_answer):
    prompted(*script, DONE).run("Go")
    assert ("answer" in choices(endpoint.requests[-1])) is may_answer


def test_after_the_same_error_twice_the_next_move_is_another(prompted, endpoint):
    reads = [use("read_file", path=name) for name in ("a", "b", "b")]
    prompted(*reads, use("list_files"), DONE).run("Go")
    may_repeat = ["read_file" in choices(request) for request in endpoint.requests]
    assert may_repeat == [True, True, True, False, True]
    assert "failed twice" in endpoint.requests[3]["messages"][-1]["content"]


def test_after_its_code_fails_it_neither_asks_the_person_nor_edits_a_file(prompted, endpoint):
    prompted(CRASH, use("list_files"), DONE).run("Go")
    assert [len({"ask_human", "edit_file"} & choices(r)) for r in endpoint.requests] == [2, 0, 2]


def test_code_that_fails_twice_is_taken_out_of_sight_until_that_has_not_helped(prompted, endpoint):
    result = prompted(use("list_files"), *[CRASH] * 4, DONE, stuck_check=False).run("Go")
    asked = [request["messages"] for request in endpoint.requests]
    assert ["1 / 0" in str(each) for each in asked] == [False, False, True, False, False, True]
    assert asked[3][-1]["content"].startswith("Result of list_files")
    assert "ZeroDivisionError" in asked[3][-1]["content"]
    assert not {"answer", "ask_human"} & choices(endpoint.requests[3])
    assert len(result.calls) == 5


def test_failed_code_that_changed_a_file_stays_in_sight(prompted, endpoint):
    crash = use("run_python", code="print(1, file=open('a', 'a'), flush=True); 1 / 0")
    prompted(crash, crash, DONE).run("Go")
    assert "failed twice. Use another tool" in endpoint.requests[-1]["messages"][-1]["content"]


def test_only_a_new_start_gets_a_fresh_draw():
    first, second = note(""), note("")
    mark(first, new_start=1)
    mark(second, new_start=2)
    assert fresh_draw([first, ToolMessage("", tool_call_id="1")]) == {}
    assert fresh_draw([first])["temperature"] > 0
    assert fresh_draw([first]) != fresh_draw([first, second])


def test_a_warning_is_not_shown(prompted, endpoint):
    prompted(use("run_python", code="import warnings\nwarnings.warn('old')\n'  x'"), DONE).run("Go")
    assert endpoint.requests[-1]["messages"][-1]["content"] == "Result of run_python:\n'  x'"


@pytest.mark.parametrize(
    ("rows", "end"), [(30, "| 29 |\n[30 rows]"), (900, "| 4 |\n[The first 5 of 900")]
)
def test_of_a_result_that_does_not_fit_it_sees_only_a_few_rows(prompted, endpoint, work, rows, end):
    (work / "a.csv").write_text("\n".join(["km", *map(str, range(rows))]))
    prompted(use("query_table", path="a.csv", sql="SELECT * FROM a"), DONE).run("Go")
    assert end in endpoint.requests[-1]["messages"][-1]["content"]


def test_results_are_shown_without_line_numbers_or_library_frames(prompted, endpoint, work):
    (work / "in.txt").write_text("a\n2| b\n")
    crash = use("run_python", code="import json\nprint('so far')\njson.loads('?')")
    prompted(use("read_file", path="in.txt"), crash, DONE).run("Go")
    read, crashed = (request["messages"][-1]["content"] for request in endpoint.requests[1:])
    assert read == "Result of read_file:\na\n2| b"
    assert crashed.startswith('Error from run_python:\nso far\n  File "<call 1>", line 3')
    assert "JSONDecodeError" in crashed
    assert "decoder.py" not in crashed


@pytest.mark.parametrize("options", [{}, {"small": True}, {"system_prompt": "Mine."}])
def test_instructions_are_added_to_any_prompt(make_agent, endpoint, options):
    make_agent("Hi.", instructions="Use {metric} units.", **options).run("Go")
    assert endpoint.requests[0]["messages"][0]["content"].endswith(".\n\nUse {metric} units.")


def test_a_file_named_as_a_pdfs_content_is_read_first(small, work):
    (work / "a.md").write_text("# Minutes\n")
    agent = small(call("generate_pdf", path="a.pdf", content="a.md"), "Done.", mode="trust")
    assert [(c.name, c.output) for c in agent.run("Go").calls] == [("read_file", "1| # Minutes")]
    long = call("generate_pdf", path="b.pdf", content="words " * 2000)
    assert small(long, "Done.", mode="trust").run("Go").calls[0].error is None


@pytest.mark.parametrize(
    ("text", "is_cut"),
    [
        ("Intro. " + "The same again. " * 60, True),
        ("".join(f"## {n}. 继续学习\n- 多做练习\n" for n in range(60)), True),
        (", ".join(map(str, range(400))), False),
        (" ".join(f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(300)), False),
    ],
)
def test_a_reply_that_goes_round_in_circles_is_cut_short(prompted, work, text, is_cut):
    result = prompted(use("write_file", path="a.txt", content=text), DONE).run("Go")
    assert (bool(result.calls[0].error), (work / "a.txt").exists()) == (is_cut, not is_cut)


SECTION = "".join(f"- Point {letter}\n" for letter in "abcd")
ROUNDS = "# Plan\n\n" + "\n".join(f"## {n}\n{SECTION}" for n in ("一", "二", "三", "四", "五"))


def test_a_document_that_starts_over_is_kept_up_to_there_and_the_person_is_told(prompted, work):
    agent = prompted(use("generate_pdf", path="plan.txt", content=ROUNDS), DONE)
    *events, done = agent.stream("Go")
    assert done.calls[0].args == {"path": "plan.pdf", "content": f"# Plan\n\n## 一\n{SECTION[:-1]}"}
    assert (work / "plan.pdf").read_bytes().startswith(b"%PDF")
    assert any("began to repeat itself" in event.text for event in events if event.type == "notice")


@pytest.mark.parametrize("has_read", [False, True])
def test_a_document_that_is_cut_off_keeps_its_whole_sections_unless_it_is_a_copy(
    prompted, work, has_read
):
    (work / "a.md").write_text("Text")
    whole = use("generate_pdf", path="a.pdf", content="# Plan\n\n## One\n- a\n\n## Two\n- b\n- cut")
    script = [use("read_file", path="a.md")] * has_read
    script += [Reply(whole[: whole.index("cut")], finish_reason="length"), DONE]
    *events, done = prompted(*script).stream("Go")
    assert (work / "a.pdf").exists() == (not has_read)
    assert done.calls[-1].args.get("content") == (None if has_read else "# Plan\n\n## One\n- a")
    notices = [event.text for event in events if event.type == "notice"]
    assert any("last whole section" in text for text in notices) == (not has_read)


def test_a_source_that_repeats_itself_is_copied_whole(prompted, work):
    (work / "a.md").write_text(ROUNDS, encoding="utf-8")
    script = use("read_file", path="a.md"), use("generate_pdf", path="a.pdf", content=ROUNDS), DONE
    assert prompted(*script).run("Go").calls[1].args["content"] == ROUNDS


@pytest.mark.parametrize(("task", "may"), [("看看有哪些文件", False), ("List the files", True)])
def test_the_report_on_a_chinese_task_cannot_begin_in_english(prompted, endpoint, task, may):
    prompted(use("list_files"), DONE).run(task)
    first, last = (
        jsonschema.Draft202012Validator(request["response_format"]["json_schema"]["schema"])
        for request in endpoint.requests
    )
    assert (first.is_valid(json.loads(DONE)), last.is_valid(json.loads(DONE))) == (True, may)
    assert last.is_valid({"need": "nothing", "answer": "没有 a.txt。\n目录是空的。"})


def test_a_new_start_does_not_pass_for_an_english_task(prompted, endpoint):
    prompted(CRASH, CRASH, use("list_files"), DONE).run("算一下")
    schema = endpoint.requests[-1]["response_format"]["json_schema"]["schema"]
    assert not jsonschema.Draft202012Validator(schema).is_valid(json.loads(DONE))


def test_a_reply_that_begins_with_reasoning_is_no_loop(prompted):
    assert prompted(Reply(DONE, reasoning="Let me see.")).run("Go").answer == "Done."


def test_it_queries_a_table_at_once_and_reads_any_other_file_first(small, work):
    for name in ("a.csv", "a.log"):
        (work / name).write_text("km\n4\n5\n")
    script = [call("query_table", path=n, sql="SELECT SUM(km) FROM a") for n in ("a.csv", "a.log")]
    table, log = small(*script, "Done.").run("Go").calls
    assert "| 9 |" in table.output
    assert log.name == "read_file"
