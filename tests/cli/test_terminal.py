"""The real command in a real pseudo-terminal. Each process costs seconds, so each does much."""

import signal
import stat
import threading

from amanu.testing import Failure, Reply, call

ASK = call("ask_human", inquire="哪种颜色?", options=["红色", "蓝色"])
HANG = call("run_shell", command="echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600")
KEY = "sk-0123456789abcdef"
CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


def paste(text):
    return f"\x1b[200~{text}\x1b[201~".replace("\n", "\r")


def last_message(endpoint):
    return endpoint.requests[-1]["messages"][-1]["content"]


def test_the_gauge_and_a_continued_thread(terminal, endpoint):
    chat = terminal(AMANU_CONTEXT_WINDOW="9000")
    chat.prompt_after("scripted · mode ask")
    endpoint.add("word " * 1600, "The notes.")
    chat.enter("Go", then="window ████")
    chat.enter("/compact", then="window ██░")
    chat.enter("/mode trust", then="it never asks")
    chat.process.send(CTRL_D)
    assert chat.end() == 0
    chat = terminal("--continue")
    chat.prompt_after("of 9,000 tokens\nscripted · mode trust")


def test_a_chat(terminal, endpoint, work, home, wait_for, is_gone):
    chat = terminal("--max-steps", "9", AMANU_API_KEY=KEY)
    chat.prompt_after("scripted · mode ask")
    chat.process.send("\r")

    # A plan, calls side by side, Markdown, and what was made.
    endpoint.add(
        [
            call("plan", steps=[{"step": "写文件", "status": "in_progress"}, "Check"]),
            call("list_files"),
            call("read_file", path="nope"),
            call("write_file", path="笔记.txt", content="old\n"),
        ],
        "# 好了\nUse **List<String>** [red]now[/red] &#27;[2J\x1b]8;;x\x07 [here](http://a.test)",
    )
    chat.enter("/etc/hosts 是什么?", then="tokens in")
    assert endpoint.requests[0]["messages"][-1]["content"] == "/etc/hosts 是什么?"
    for part in ("  ▸ 写文件\n  ○ Check", "✓ list_files", "✗ read_file  nope", "◆ 笔记.txt"):
        assert chat.text.count(part) == 1
    assert "\n好了\n\nUse List<String> [red]now[/red]" in chat.text
    assert "(http://a.test)" in chat.text
    assert "\x1b[2J" not in chat.raw
    assert "\x1b]" not in chat.raw

    # An approval has its diff. A `yes` that came before it does not answer it.
    (work / "mine").write_text("old\n")
    endpoint.add(call("write_file", path="mine", content="new\n"), ASK, "Changed.")
    chat.enter("Change it\ryes", then="Answer yes / always / no")
    assert "  │ -old\n  │ +new\n" in chat.text
    assert (work / "mine").read_text() == "old\n"
    chat.enter("是", then="  2. 蓝色")
    chat.enter("2", then="Changed.")
    assert (last_message(endpoint), (work / "mine").read_text()) == ("蓝色", "new\n")
    assert "是什么" in endpoint.requests[-1]["messages"][1]["content"]
    chat.enter("/undo", then="Restored")
    assert (work / "mine").read_text() == "old\n"

    # Ctrl-C stops the command, and the next message steers.
    endpoint.add(HANG, "Steered.")
    chat.enter("Wait", then="Answer yes")
    chat.process.send("y\r")
    wait_for((work / "pid").exists)
    chat.wait(lambda text: "run_shell" in text.splitlines()[-1])
    chat.process.send(CTRL_C)
    chat.prompt_after("Interrupted")
    assert is_gone((work / "pid").read_text())
    assert "cut off" in chat.text
    chat.enter("Do less", then="Steered.")
    assert "unknown" in endpoint.requests[-1]["messages"][-2]["content"]

    # After an error, and after a mistake, it goes on.
    endpoint.add(Failure(401, "Wrong key."), "Back.")
    chat.enter("/new", then="new thread")
    chat.enter(f"My key is {KEY}", then="/resume")
    chat.enter("/resum", then="Did you mean '/resume'?")
    chat.enter("/resume", then="Back.")
    assert len(endpoint.requests[-1]["messages"]) == 2

    # A paste is one message, and a long one does not flood the screen.
    long = "".join(f"第 {number} 行\n" for number in range(3000))
    endpoint.add("Short read.", "Long read.")
    chat.enter(paste("one\ntwo") + "\x1b\rthree", then="Short read.")
    assert last_message(endpoint) == "one\ntwo\nthree"
    chat.enter(paste(long) + "Sum it", then="Long read.")
    assert last_message(endpoint) == long + "Sum it"
    assert "> [paste 1: 3,000 lines]Sum it" in chat.text

    endpoint.add(call("ask_human", inquire="Password?", secret=True), "Kept.")
    chat.enter("Log in", then="kept private")
    chat.process.send("hunter2\r")
    chat.prompt_after("Kept.")
    assert "hunter2" not in chat.raw
    endpoint.add("Seen.")
    chat.enter("It was hunter2", then="Seen.")

    chat.process.send("/show\r")
    chat.wait(lambda text: text.endswith("> It was [hidden]\n\nSeen.\n\n>"))
    assert "✓ ask_human  Password?" in chat.text
    chat.process.send("exit\r")
    assert chat.end() == 0
    assert "amanu chat --thread" in chat.text
    assert not chat.screen.cursor.hidden
    history = (home / "history").read_text()
    assert ("+My key is [hidden]" in history, "+It was [hidden]" in history) == (True, True)
    assert (KEY in history, "hunter2" in history) == (False, False)
    assert stat.S_IMODE((home / "history").stat().st_mode) == 0o600


def test_a_run_streams_an_answer_longer_than_the_screen_once(terminal, endpoint, work, monkeypatch):
    go_on, path = threading.Semaphore(0), "/v1/chat/completions"
    chat = endpoint._apis[path]

    def pausing(*args):
        for chunk in chat.events(*args):
            yield chunk
            if "¶" in str(chunk):
                go_on.acquire(timeout=90)

    monkeypatch.setitem(endpoint._apis, path, chat._replace(events=pausing))
    items = [f"- 第{number}项。" for number in range(60)]
    answer = "\n".join(["Intro.\n", *items[:40], "- ¶", *items[40:], "\n" + "很长的句子，" * 20])
    endpoint.add(
        Reply("Void one.\n\nVoid two.\n\nVoid tail ¶", cut=True),
        call("run_shell", command="touch a #\x1b[2K\rls " + "x" * 200 + " end"),
        answer,
    )
    run = terminal("run", "Go", AMANU_RETRY_SECONDS="60")
    run.wait(lambda text: "Void tail" in text)
    go_on.release()
    run.prompt_after("Answer yes")
    assert "Void tail" not in run.text
    assert "Void one.\n\n! Disregard the unfinished reply above." in run.text
    body = run.text.partition("  │ ")[2].partition("\n  Answer")[0]
    assert body.replace("\n  ┆ ", "") == r"touch a #\x1b[2K\rls " + "x" * 200 + " end"

    run.process.send("yes\r")
    run.wait(lambda text: "• 第39项。\n• ¶" in text and "Writing" in text)
    run.resize(columns=40)
    go_on.release()
    assert (run.end(), (work / "a").exists()) == (0, True)
    assert all(run.text.count(part) == 1 for part in ["Intro.", *(item[2:] for item in items)])
    assert "Writing" not in run.text
    assert run.text.replace("\n", "").count("很长的句子，") == 20
    assert "\n，" not in run.text


def test_a_thread_is_continued_at_its_question_without_colour(terminal, amanu, endpoint, home):
    endpoint.add(ASK, "Red it is.", "Recalled.")
    amanu("run", "Paint", "--thread", "t")
    (home / "history").write_text("\n# earlier\n+From yesterday\n")
    chat = terminal("chat", "--thread", "t", NO_COLOR="1")
    chat.prompt_after("2. 蓝色")
    chat.process.send(CTRL_C)
    chat.prompt_after("A question waits")
    chat.enter("/resume", then="2. 蓝色")
    chat.enter("1", then="Finished in")
    assert last_message(endpoint) == "红色"
    chat.process.send(UP)
    chat.wait(lambda text: text.endswith("> /resume"))
    chat.enter(UP, then="Recalled.")
    assert last_message(endpoint) == "From yesterday"
    cells = [cell for row in chat.screen.buffer.values() for cell in row.values()]
    assert {cell.fg for cell in cells} == {"default"}
    chat.process.kill(signal.SIGTERM)
    assert chat.end() == 143


def test_on_a_dumb_terminal_ctrl_d_leaves_the_question_for_later(terminal, endpoint):
    endpoint.add(ASK)
    run = terminal("run", "Go", TERM="dumb")
    run.prompt_after("2. 蓝色")
    run.process.send(CTRL_D)
    assert (run.end(), "amanu resume" in run.text, "\x1b" in run.raw) == (3, True, False)


def test_tab_completes_a_path_to_attach(terminal, endpoint, work):
    (work / "资料").mkdir()
    (work / "资料/my notes.txt").write_text("Tea at five.")
    chat = terminal()
    chat.prompt_after("scripted · mode ask")
    chat.process.send("Read @资\t")
    chat.wait(lambda text: "@资料/" in text)
    chat.process.send("m\t")
    chat.wait(lambda text: "my notes.txt" in text)
    endpoint.add("Five.")
    chat.enter("", then="Five.")
    assert "Attached: my notes.txt" in chat.text
    assert "[Attached file: 资料/my notes.txt (12 B)]" in last_message(endpoint)


def test_a_vague_yes_is_asked_again_and_refuses_nothing(terminal, amanu, endpoint, work):
    endpoint.add(call("run_shell", command="touch a"), "Done.")
    amanu("run", "Go", "--thread", "t")
    run = terminal("resume", "t", "ok", rows=30, columns=90)
    run.prompt_after("touch a")
    run.enter("好的", then="To approve, answer yes")
    assert (run.text.count("To approve"), len(endpoint.requests)) == (2, 1)
    run.process.send("是\r")
    assert (run.end(), (work / "a").exists()) == (0, True)
