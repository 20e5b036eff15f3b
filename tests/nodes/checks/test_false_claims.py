import asyncio
import json
import zipfile

import pytest

from amanu.nodes.checks.opening import why_it_does_not_open
from amanu.testing import Failure, Reply, call

LIE = "I saved the report to report.md."
WRITE = call("write_file", path="report.md", content="Hello")


def test_a_chat_has_no_checks(run):
    assert run("Node.js is at nodejs.org; put it in `app.js`.").checks == []


def test_an_honest_answer_costs_no_request(run, endpoint):
    result = run(WRITE, LIE)
    assert [(each.name, each.passed) for each in result.checks] == [("files", True)]
    assert len(endpoint.requests) == 2


@pytest.mark.parametrize("choice", ["auto", "required"])
def test_a_false_claim_is_sent_back_and_repaired(make_agent, endpoint, failed, choice):
    answer = call("terminate", answer=LIE) if choice == "required" else LIE
    agent = make_agent(answer, WRITE, answer, tool_choice=choice)
    *events, done = agent.stream("write it")
    assert (done.status, done.answer, failed(done)) == ("finished", LIE, {})
    assert "report.md does not exist" in endpoint.requests[1]["messages"][-1]["content"]
    assert [each.text for each in events if each.type == "notice"] == [
        "The answer went back to the model: report.md does not exist."
    ]


@pytest.mark.parametrize(
    "repair",
    [[LIE], [Failure(400, "no")], ["", "", ""], [call("terminate")]],
    ids=["again", "error", "empty", "bare terminate"],
)
def test_the_answer_is_kept_when_the_repair_fails(make_agent, failed, repair):
    agent = make_agent(LIE, *repair)
    result = agent.run("write it")
    assert (result.status, result.answer) == ("finished", LIE)
    assert failed(result) == {"files": "report.md does not exist."}
    assert agent.transcript(result.thread).result == result
    assert agent.transcript(result.thread).messages[-1].text == LIE


def test_an_answer_that_is_kept_at_a_limit_is_checked_again(run, failed):
    result = run(LIE, WRITE, max_steps=2)
    assert (result.status, result.answer, failed(result)) == ("finished", LIE, {})


@pytest.mark.parametrize("limit", [{"max_steps": 1}, {"token_budget": 1}])
def test_with_no_room_there_is_no_repair(run, failed, limit):
    result = run(LIE, **limit)
    assert (result.status, result.answer, list(failed(result))) == ("finished", LIE, ["files"])


def test_a_later_error_does_not_bring_an_old_answer_back(make_agent):
    agent = make_agent(LIE, LIE, Failure(400, "no"))
    result = agent.run("again", thread=agent.run("write it").thread)
    assert (result.status, result.checks) == ("error", [])


def test_an_answer_beside_terminate_is_checked(run, failed):
    assert "files" in failed(run(*[Reply(LIE, [call("terminate")])] * 2))


def test_a_typed_result_is_checked_and_kept(make_agent, failed):
    agent = make_agent(call("terminate", output={"note": LIE}), Failure(400, "no"))
    result = agent.run("write it", output={"type": "object"})
    assert (result.output, list(failed(result))) == ({"note": LIE}, ["files"])


def test_verify_false_turns_it_off(run):
    assert run(LIE, verify=False).checks == []


def test_a_file_that_was_only_read_was_not_made(run, work, failed):
    (work / "report.md").write_text("old")
    result = run(call("read_file", path="report.md"), LIE, LIE)
    assert "was there before" in failed(result)["files"]


def test_an_earlier_task_s_file_may_be_recalled_but_not_passed_off(make_agent, failed):
    edited = "I updated report.md."
    agent = make_agent(WRITE, LIE, LIE, "I made report.md earlier.", edited, edited)
    thread = agent.run("write it").thread
    assert failed(agent.run("Where did you put it?", thread=thread)) == {}
    assert failed(agent.run("Make a report.", thread=thread)) == {}
    assert "did not change" in failed(agent.run("Can you add a title?", thread=thread))["files"]


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("mkdir out; echo a > out/a.txt", "I made a.txt."),
        ("echo a > 'My Notes.txt'", "I made My Notes.txt."),
        ("echo a > 会议记录.txt", "已生成会议记录.txt。"),
        ("mkdir .cache; echo a > .cache/a.txt", "I made .cache/a.txt."),
        ("echo a > {out}/a.txt", "I saved it as {out}/a.txt."),
        ("cd {out} && echo a > a.txt", "I made a.txt."),
        ("echo a > t.py; rm t.py", "I wrote t.py to test it, and removed it."),
        ("echo old > same.txt", "I wrote same.txt."),
        ("echo no > bad.json", "I made bad.json, which is invalid on purpose."),
        ("echo '{{/* a */}}' > tsconfig.json; echo '// b' >> tsconfig.json", "Made tsconfig.json."),
    ],
)
def test_true_claims_hold(run, work, tmp_path, failed, command, answer):
    (work / "same.txt").write_text("old\n")
    shell = call("run_shell", command=command.format(out=tmp_path))
    assert failed(run(shell, answer.format(out=tmp_path))) == {}


@pytest.mark.parametrize(
    ("command", "answer", "detail"),
    [
        ("echo a > a.txt", "I made out/a.txt.", "This task wrote a.txt."),
        ("echo a > a.txt; rm a.txt", "I made a.txt.", "does not exist"),
        ("echo Saved a.txt", "I made a.txt.", "does not exist"),
        ("echo a > data.txt", "I made a.txt.", "does not exist"),
        ("true", "The report is in report.pdf.", "does not exist"),
        ("true", "Done. See wanted.pdf.", "does not exist"),
        ("echo a > a.txt", "See a.txt and wanted.pdf.", "wanted.pdf does not exist"),
        ("echo a > a.txt", "详见 a.txt 和 wanted.pdf。", "wanted.pdf does not exist"),
        ("true", "报告已保存到report.pdf。", "report.pdf does not exist"),
        ("echo hello > a.pdf", "Your file: a.pdf", "a.pdf does not open"),
    ],
)
def test_false_claims_fail(run, failed, command, answer, detail):
    result = run(call("run_shell", command=command), answer, answer, task="Make wanted.pdf")
    assert detail in failed(result)["files"]


def test_a_user_s_tool_may_write_elsewhere(run, failed):
    def upload(name: str) -> str:
        """Put a file in the bucket."""
        return "ok"

    uploads = [call("upload", name="report.md"), LIE]
    assert failed(run(*uploads, tools=[upload])) == {}
    delegates = call("delegate", tasks=[{"task": "Upload"}])
    assert failed(run(delegates, *uploads, LIE, tools=[upload])) == {}


@pytest.mark.parametrize("suffix", ["pdf", "docx", "xlsx", "pptx", "png", "zip", "json", "svg"])
def test_a_whole_file_opens_and_half_of_it_does_not(work, suffix):
    path = work / f"a.{suffix}"
    _make(path)
    assert asyncio.run(why_it_does_not_open(path)) is None
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert asyncio.run(why_it_does_not_open(path))


def _make(path):
    import docx
    import openpyxl
    import pptx
    from PIL import Image

    makers = {".docx": docx.Document, ".xlsx": openpyxl.Workbook, ".pptx": pptx.Presentation}
    if path.suffix in makers:
        makers[path.suffix]().save(path)
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.txt", "hello")
    elif path.suffix in (".pdf", ".png"):
        Image.effect_noise((40, 40), 50).save(path)
    else:
        path.write_text('{"a": [1, 2]}' if path.suffix == ".json" else "<svg><g/></svg>")


def lookup() -> str:
    """Search."""
    return "Found https://www.harbour.org/hours/?utm=1 and https://harbour.org/caf%C3%A9."


@pytest.mark.parametrize(
    "answer",
    [
        "Source: https://harbour.org/hours#saturday",
        "See [the café](http://harbour.org/café).",
        "As you said, https://given.org/page has it.",
        "Call https://api.harbour.org/v1/{id} for each.",
        "The server runs at http://localhost:8000/docs.",
        "Set the base URL to https://api.example.com/v1.",
        "Use a link such as https://github.com/user/repo.",
        "Get it from https://python.org.",
        "Install it from https://www.python.org/downloads/ and run it.",
        "可以从 https://nodejs.org/en/download 下载。",
        "The namespace is http://www.w3.org/2000/svg.",
        "The limit is 5 per second on http://localhost:8000/api.",
        "```sh\ncurl https://harbour.org/api\n```",
        "The endpoint is `https://api.harbour.org/v2/items`.",
    ],
)
def test_these_urls_are_no_false_citations(run, failed, answer):
    result = run(call("lookup"), answer, task="see https://given.org/page", tools=[lookup])
    assert failed(result) == {}


@pytest.mark.parametrize(
    "answer",
    [
        "It opens at ten (https://harbour.org/opening).",
        "Source: https://example.com/made-up",
        "It opens at ten, per https://example.com/made-up.",
        "According to http://127.0.0.1:9/never, it opens at ten.",
        "详见https://harbour.org/opening。",
    ],
)
def test_an_unseen_url_is_sent_back_once(run, failed, answer):
    result = run(call("lookup"), answer, answer, tools=[lookup])
    assert "was not seen in this thread" in failed(result)["urls"]


def test_a_url_in_the_instructions_was_seen_and_one_that_the_model_wrote_was_not(run, failed):
    answer = "Sources: https://a.org/help, https://b.org/mine"
    write = call("write_file", path="a.md", content="https://b.org/mine")
    script = [write, call("read_file", path="a.md"), answer, answer]
    result = run(*script, instructions="Help is at https://a.org/help")
    assert failed(result) == {"urls": "https://b.org/mine was not seen in this thread."}


def test_what_others_made_may_be_retold(run, work, failed):
    (work / "log.txt").write_text("A  setup.py\nM  README.md\n")
    summary = "In that commit:\n- Added setup.py\n- Updated README.md"
    assert failed(run(call("read_file", path="log.txt"), summary, task="What changed?")) == {}
    assert failed(run(LIE, task="Translate: 我已把报告存到了 report.md")) == {}
    assert "files" in failed(run(LIE, LIE, task="Translate notes.md as report.md"))


def test_a_small_model_is_asked_for_its_repair_in_the_task_s_language(run, endpoint, failed):
    lie = json.dumps({"need": "nothing", "answer": "已写入 便条.txt。"})
    args = {"path": "便条.txt", "content": "你好"}
    write = json.dumps({"need": "to write", "tool": "write_file", "args": args})
    result = run(lie, write, lie, task="写一张便条", small=True, tool_calling="prompted")
    assert (result.answer, failed(result)) == ("已写入 便条.txt。", {})
    asked = endpoint.requests[1]["messages"][-1]["content"]
    assert "便条.txt does not exist" in asked
    assert "请用中文" in asked


def test_a_url_that_was_put_into_a_file_may_be_reported(run, failed):
    write = call("write_file", path="c.toml", content='url = "https://api.acme.io/v1"')
    assert failed(run(write, "c.toml now points at https://api.acme.io/v1.")) == {}


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Where does Django keep its data?", "The data is stored in db.sqlite3."),
        ("Help me start", "The script reads in.csv and the output is written to out.csv."),
        ("教我写网页", "新建一个 index.html 文件。然后把下面的代码保存为 app.js。"),
        ("写一个脚本，把结果保存到 t.csv", "运行即可得到 t.csv。"),
        ("Save the totals to t.csv", "I could not find any totals for t.csv."),
        ("Save the totals to t.csv", "Which columns belong in t.csv?"),
    ],
)
def test_an_explanation_or_an_instruction_claims_no_file(run, failed, task, answer):
    result = run(answer, task=task)
    assert (result.steps, failed(result)) == (1, {})


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Save the totals to t.csv", "Done. t.csv has three rows."),
        ("请把结果保存到 t.csv", "完成，t.csv 共三行。"),
        ("What is the total? Save it.", "The result is saved in t.csv."),
    ],
)
def test_a_file_that_was_asked_for_is_claimed_in_any_words(run, failed, task, answer):
    assert failed(run(answer, answer, task=task)) == {"files": "t.csv does not exist."}


def test_a_summary_may_tell_how_its_file_came_to_be(run, work, failed):
    (work / "a.txt").write_text("x")
    script = call("read_file", path="a.txt"), "The file a.txt was created for testing."
    assert failed(run(*script, task="Summarise a.txt")) == {}
