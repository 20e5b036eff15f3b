import pytest

from amanu.testing import call

READ = call("read_file", path="rent.txt")
UNOPENED, UNMADE = (
    "The task names {}, and no call opened it.",
    "The task asks for {}, and no call made it.",
)


@pytest.fixture(autouse=True)
def files(work):
    for name in ("rent.txt", "old rent.txt", "房租.txt"):
        (work / name).write_text("9")


@pytest.mark.parametrize(
    ("task", "calls", "detail"),
    [
        ("What is in rent.txt?", [], UNOPENED.format("rent.txt")),
        ("看看房租.txt里是多少", [], UNOPENED.format("房租.txt")),
        ("Compare rent.txt with old rent.txt.", [READ], UNOPENED.format("old rent.txt")),
        ("Read rent.txt, and save it in sum.txt.", [READ], UNMADE.format("sum.txt")),
        (
            "算一下 3 乘 3，保存到 结果.txt",
            [call("run_python", code="3 * 3")],
            UNMADE.format("结果.txt"),
        ),
    ],
)
def test_it_is_flagged_and_not_sent_back(run, failed, task, calls, detail):
    assert failed(run(*calls, "9", task=task, small=True)) == {"untouched": detail}


@pytest.mark.parametrize(
    ("task", "script"),
    [
        ("What is in rent.txt?", [READ, "9"]),
        ("What is in rent.txt?", ["I cannot tell."]),
        ("Save my rent in sum.txt.", ["How much is it?"]),
        ("What is a package.json for?", ["It lists packages."]),
        ("Save 3 times 3 in sum.txt.", [call("write_file", path="sum.txt", content="9"), "9"]),
        ("List all but rent.txt.", ["房租.txt"]),
        ("Say hello. Do not touch rent.txt.", ["Hello."]),
        ("How long are rent.txt and 房租.txt?", [call("run_shell", command="cat * | wc -c"), "3"]),
    ],
)
def test_nothing_was_left_out_in_silence(run, failed, task, script):
    assert failed(run(*script, task=task, small=True)) == {}


def test_a_file_of_an_earlier_task_or_a_quoted_attachment_has_been_seen(
    make_agent, failed, tmp_path
):
    (note := tmp_path / "note.txt").write_text("8")
    agent = make_agent(READ, "9", "9", "8", small=True)
    thread = agent.run("Read rent.txt").thread
    assert failed(agent.run("What was in rent.txt?", thread=thread)) == {}
    assert failed(agent.run("What is in note.txt?", files=[note])) == {}


def test_a_refusal_is_flagged_only_once(run, failed):
    script = call("run_shell", command="date"), "Done."
    result = run(*script, task="Save the date in day.txt.", small=True, deny=["run_shell(date)"])
    assert list(failed(result)) == ["refused"]


def test_a_large_model_is_not_held_to_it(run, failed):
    assert failed(run("9", task="What is in rent.txt?")) == {}
