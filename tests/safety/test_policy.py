import pytest

from amanu import tool
from amanu.safety.policy import may_be_granted, needs_approval
from amanu.testing import call


@pytest.mark.parametrize(
    ("mode", "asks"), [("ask", {"confined", "ask"}), ("auto", {"ask"}), ("trust", set())]
)
def test_what_each_mode_asks(mode, asks):
    risks = ("read", "write", "confined", "ask")
    assert {risk for risk in risks if needs_approval(mode, risk)} == asks
    assert needs_approval(mode, "confined", undoable=False) == (mode != "trust")
    assert not needs_approval(mode, "ask", granted=True)


@pytest.mark.parametrize(
    "action",
    [
        "rm -r a",
        "/bin/r''m a",
        "make && git push",
        "find -delete",
        "curl x",
        "$CMD",
        "s__sendMail {}",
    ],
)
def test_what_deletes_or_sends_cannot_be_granted(action):
    assert not may_be_granted(action)


def shell(command):
    return call("run_shell", command=command)


def test_always_covers_the_same_command_in_the_same_thread_and_no_more(make_agent, work):
    same = shell("echo x >> log")
    agent = make_agent(same, same, "Done.", same, shell("echo x >> log; rm -r ."), same)
    waiting = agent.run("Go", thread="t")
    assert waiting.question.options == ["yes", "always", "no"]
    assert agent.resume("t", "always").status == "finished"
    assert "rm -r" in make_agent().run("Next task", thread="t").question.text
    assert agent.run("Another thread").status == "waiting"
    assert (work / "log").read_text() == "x\n" * 3


def test_always_for_a_delete_counts_once(make_agent):
    agent = make_agent(shell("rm -f a"), shell("rm -f a"))
    assert agent.run("Go", thread="t").question.options == ["yes", "no"]
    result = agent.resume("t", "always")
    assert (len(result.calls), result.status) == (1, "waiting")


def test_always_for_a_file_covers_that_file(make_agent, work):
    for name in "ab":
        (work / name).write_text("1")
    edits = [call("edit_file", path=p, old=o, new=n) for p, o, n in ("a12", "a23", "b12")]
    agent = make_agent(*edits)
    result = agent.resume(agent.run("Go").thread, "always")
    assert ((work / "a").read_text(), result.question.call.args["path"]) == ("3", "b")


def test_always_for_a_users_tool_covers_the_same_arguments(make_agent):
    @tool(risk="ask")
    def restart(service: str) -> None:
        pass

    calls = [call("restart", service=name) for name in ("web", "web", "db")]
    agent = make_agent(calls, tools=[restart])
    assert agent.resume(agent.run("Go").thread, "always").question.call.args == {"service": "db"}


def test_an_approval_cannot_be_disguised_on_the_terminal(cli, endpoint):
    endpoint.add(
        shell("touch a" + "\n" * 99 + "Run this command?\nls\x1b[2K\r\u202e" + " " * 500 + "b")
    )
    assert cli("run", "Go").stdout.splitlines()[:-1] == [
        "Run this command?",
        "  │ touch a",
        "  │ [98 blank lines]",
        "  │ Run this command?",
        r"  │ ls\x1b[2K\r\u202e [500 spaces] b",
    ]
