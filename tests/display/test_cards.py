import base64
import io
import random
import re
from datetime import UTC, datetime

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from amanu import Question, Result, ThreadInfo, UsageError
from amanu.core.events import Message, Notice, Reasoning, Stuck, ToolCall, ToolResult
from amanu.core.results import Threads
from amanu.display.progress import Progress
from amanu.testing import Failure, call

HOSTILE = [
    "<script>alert(1)</script>",
    "</pre></div><img src=x onerror=alert(1)>",
    '" onmouseover="alert(1)',
    "[a](javascript:alert(1))",
    "[a](JaVa&#x53;cript:alert(1))",
    "[a](data:image/png;base64,AAAA)",
    "[a](/api/shutdown)",
    "[a](//example.com)",
    '[a](https://example.com/"onclick="x "t")',
    "![<b>](https://example.com/leak.png)",
    "![a][r]\n\n[r]: https://example.com/leak.png",
    "<vbscript:x>",
    '\n```"><i onclick=x>\n',
    "\x1b[8m\u202e\ud800",
    "\n",
]


def page(shown):
    bundle = shown if isinstance(shown, dict) else shown._repr_mimebundle_()
    root = lxml.html.fragment_fromstring(bundle["text/html"], create_parent="main")
    for style in root.findall("style"):
        style.drop_tree()
    return root


def words(shown):
    return page(shown).text_content()


def finished(**fields):
    return Result(thread="t", status="finished", **fields)


def info(thread="t", status="finished", task="Go", **fields):
    now = datetime.now(UTC)
    return ThreadInfo(thread=thread, status=status, task=task, workspace="w", updated=now, **fields)


def everything_saying(text, work):
    made = {"call_id": "c", "name": text, "args": {text: text, "more": [text]}}
    common = {"thread": text, "calls": [{**made, "error": text}], "plan": [{"step": text}]}
    files = [str(work / f"x{text}.png")]
    yield Result(status="stopped", reason=text, answer=text, files=files, **common)
    for kind in ("ask", "approval"):
        question = Question(id=text, kind=kind, text=f"{text}\n{text}", options=[text])
        yield Result(status="waiting", question=question, **common)
        yield info(text, "waiting", text, question=question)
    progress, where = Progress(), {"thread": text, "step": 1}
    progress.add(ToolCall(**made, **where))
    progress.add(Stuck(pattern=text, **where))
    for kind in (Notice, Message, Reasoning):
        progress.add(kind(text=text, **where))
    yield progress.running()
    yield progress.interrupted()


@given(parts=st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=3))
def test_no_text_in_any_field_becomes_markup_a_request_or_a_control(parts, work):
    for shown in everything_saying("".join(parts), work):
        bundle = shown if isinstance(shown, dict) else shown._repr_mimebundle_()
        assert not re.search("[\x1b\u202e\ud800]", "".join(bundle.values()))
        root = page(bundle)
        assert not root.xpath("//script | //img | //i | //style")
        assert all("mathjax_ignore" in box.classes for box in root)
        for element in root.iter():
            assert set(element.attrib) <= {"class", "href", "title", "target", "rel"}
            assert element.get("href", "./x").startswith(("https://", "./x"))


def test_an_answer_is_markdown_and_what_is_no_markdown_is_kept():
    answer = "**注意：**不要 List<String> $5 and $6\n\n|a|\n|-|\n|[b](https://example.com/b)|"
    root = page(finished(answer=answer))
    assert root.findtext(".//strong") == "注意："
    assert "不要 List<String> $5 and $6" in root.text_content()
    assert root.xpath("//td/a/@href") == ["https://example.com/b"]


def test_a_card_shows_the_plan_calls_answer_files_and_tokens(make_agent, work):
    agent = make_agent(
        call("plan", steps=[{"step": "Write it", "status": "done"}]),
        [call("write_file", path="a b.txt", content="one\ntwo"), call("read_file", path="none")],
        "Wrote *it*.",
    )
    result = agent.run("Go")
    root, text = page(result), result._repr_mimebundle_()["text/plain"]
    assert [line.text[:12] for line in root.iterfind(".//summary/code")][1:] == [
        "✓ write_file",
        "✗ read_file(",
    ]
    assert "content:\none\ntwo" in root.xpath("//details/pre/text()")[2]
    assert (root.findtext(".//em"), root.xpath("//a/@href")) == ("it", ["./a%20b.txt"])
    assert "● Write it" in words(result)
    assert f"{result.usage.input_tokens:,} tokens in" in words(result)
    assert "[x] Write it\n" in text
    assert text.endswith("Wrote *it*.\nFile: a b.txt")
    assert result == agent.transcript(result.thread).result
    assert "<em>it</em>" in result._repr_html_()


def test_files_outside_the_current_folder_show_no_absolute_path(tmp_path):
    result = finished(files=[str(tmp_path / "out" / name) for name in ("a/x.txt", "b/x.txt")])
    assert "a/x.txt, b/x.txt" in words(result)
    assert str(tmp_path) not in str(result._repr_mimebundle_())


def test_the_line_on_a_card_carries_on_and_cannot_answer_twice(make_agent, work):
    touch = [call("run_shell", command=f"touch {name}") for name in "ab"]
    agent = make_agent(Failure(400, "out of order"), *touch)

    def line(result):
        return page(result).findall(".//pre")[-1].text

    failed = agent.run("Go", thread='say "hi"')
    assert "out of order" in words(failed)
    approve = line(eval(line(failed)))
    assert eval(approve).status == "waiting"
    with pytest.raises(UsageError, match="is not pending"):
        eval(approve)
    assert list(work.iterdir()) == [work / "a"]


def test_an_approval_is_shown_as_it_is_and_a_secret_is_never_typed_into_a_cell():
    def waiting(**fields):
        return Result(thread="t", status="waiting", question=Question(**fields))

    text = "Run this?\nrm *a* `b`" + "\n" * 90 + "rm c"
    body = page(waiting(kind="approval", text=text)).findtext(".//pre")
    assert body == "rm *a* `b`\n[89 blank lines]\nrm c"
    assert words(waiting(kind="ask", text="Key?", secret=True)).endswith('agent.interact("t")')


def test_a_huge_result_makes_a_bounded_card_that_says_what_it_left_out(work):
    made = {"call_id": "c", "name": "n", "args": {"a": "x" * 9000}, "output": "y" * 9000}
    result = finished(
        answer="z" * 60_000,
        calls=[made] * 700,
        files=[str(work / f"{n}.txt") for n in range(60)],
        plan=[{"step": "s"}] * 51,
    )
    assert len(str(result._repr_mimebundle_())) < 400_000
    for note in ("700 calls", "650 earlier", "10000 more char", "10 more files", "1 more step"):
        assert note in words(result)


def test_images_are_embedded_shrunk_or_counted(work, tmp_path):
    Image.new("RGB", (30, 20)).save(work / "plot.png")
    noise = random.Random(0).randbytes(1500 * 500)
    Image.frombytes("L", (1500, 500), noise).save(work / "large.png")
    (work / "drawn.svg").write_text("<svg xmlns='http://www.w3.org/2000/svg'/>")
    (work / "false.png").write_text("no image")
    Image.new("RGB", (1, 1)).save(tmp_path / "private.png")
    (work / "link.png").symlink_to(tmp_path / "private.png")
    names = ["plot.png", "large.png", "drawn.svg", "false.png", "link.png", "gone.png"]
    result = finished(files=[str(work / name) for name in [*names, "plot.png"]])
    small, large, _ = (base64.b64decode(s.split(",")[1]) for s in page(result).xpath("//img/@src"))
    assert small == (work / "plot.png").read_bytes()
    assert len(large) <= 300_000
    assert Image.open(io.BytesIO(large)).width <= 1200
    assert "4 images not shown" in words(result)


def test_the_table_of_threads_never_cuts_off_one_that_waits():
    question = Question(id="q", kind="ask", text="Which city?")
    threads = Threads([*map(info, map(str, range(60))), info("old", "waiting", question=question)])
    first = page(threads).findall(".//tr")[1].text_content()
    assert "Which city?" in first
    assert 'agent.resume("old", "your answer", question="q")' in first
    assert "11 more threads" in words(threads)
    assert words(Threads()) == "There are no threads yet."


def test_a_run_in_progress_drops_a_void_reply_and_follows_the_plan():
    progress, where = Progress(), {"thread": "t", "step": 1}
    plan = {"call_id": "c", "name": "plan", "args": {"steps": ["Look"]}, **where}
    progress.add(Message(text="Void", **where))
    assert "Void" in words(progress.running())
    progress.add(Notice(text="Trying again.", discarded=True, **where))
    progress.add(Message(text="Kept", **where))
    progress.add(ToolResult(**plan, output="ok", duration_ms=1))
    shown = words(progress.running())
    assert "Void" not in shown
    assert all(part in shown for part in ("Trying again.", "Kept", "○ Look", "✓ plan"))


def test_interact_asks_again_after_a_stray_enter_and_leaves_a_question_at_eof(
    make_agent, monkeypatch, capsys, work
):
    agent = make_agent(call("run_shell", command="touch a"), call("ask_human", inquire="More?"))
    monkeypatch.setattr("sys.stdin", io.StringIO("\nyes\n"))
    result = agent.interact(agent.run("Go"))
    assert (result.question.text, (work / "a").exists()) == ("More?", True)
    assert capsys.readouterr().out.count("│ touch a") == 2


def test_interact_numbers_the_options_as_the_terminal_does(make_agent, monkeypatch, capsys):
    agent = make_agent(call("ask_human", inquire="Tea?", options=["green", "black"]), "Done.")
    monkeypatch.setattr("sys.stdin", io.StringIO("2\n"))
    assert agent.interact(agent.run("Go")).calls[0].output == "black"
    assert "Tea?\n  1. green\n  2. black\n" in capsys.readouterr().out
