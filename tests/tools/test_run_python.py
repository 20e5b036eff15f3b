import asyncio
import io
import json
import sys
import venv

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from amanu.testing import call
from amanu.tools.python import session


@pytest.fixture
def python(make_agent, endpoint):
    """Makes an agent, and returns a function that runs code on one of its threads."""

    def start(**settings):
        agent = make_agent(mode="trust", **settings)

        def run(code, thread="t", **args):
            endpoint.add(call("run_python", code=code, **args), "done")
            run.result = agent.run("Go", thread=thread)
            return run.result.calls[0]

        run.agent = agent
        return run

    return start


def test_it_asks_first_and_shows_the_code(make_agent, work):
    code = "open('made', 'w').close()"
    agent = make_agent(call("run_python", code=" "), call("run_python", code=code), "Done.")
    asked = agent.run("Go")
    assert "blank" in asked.calls[0].error
    assert (asked.question.text, list(work.iterdir())) == (f"Run this Python code?\n{code}", [])
    assert agent.resume(asked.thread, "yes").files == [str(work / "made")]


def test_variables_belong_to_the_thread_and_survive_errors(python):
    run = python()
    assert run("x = 20\ndef half(n: int): return x / n").output == "(no output)"
    assert run("print('中文'); x + 22, half.__annotations__").output == (
        "中文\n(42, {'n': <class 'int'>})"
    )
    error = run("print('before')\nhalf(0)").error
    assert error.startswith('before\nTraceback (most recent call last):\n  File "<call 3>", line 2')
    assert "return x / n" in error
    assert error.endswith("ZeroDivisionError: division by zero")
    assert "worker" not in error
    assert run("x = (").error.startswith('  File "<call 4>", line 1')
    assert run("exit(3)").error.endswith("SystemExit: 3")
    assert run("print(x); exit()").output == "20"
    assert "NameError" in run("x", thread="another").error


def test_output_of_children_and_c_code_is_in_order_and_input_is_closed(python, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-children")
    monkeypatch.setenv("AMANU_EMAIL__PASSWORD", "123456")
    run = python()
    code = (
        "import ctypes, os, sys\nprint('a'); os.system('cat; echo b >&2')\n"
        "ctypes.CDLL(None).puts(b'c'); print('d', file=sys.stderr)\n"
        "'OPENAI_API_KEY' in os.environ or 'AMANU_EMAIL__PASSWORD' in os.environ"
    )
    assert run(code).output == "a\nb\nc\nd\nFalse"
    assert "EOFError" in run("input()").error
    pool = "from multiprocessing import get_context\ndef f(n): return -n\n"
    assert (
        run(pool + "with get_context('fork').Pool(1) as p: print(p.map(f, [1]))").output == "[-1]"
    )
    assert run("sys.stdout.close(); os.close(1); 7").output == "7"


def test_workspace_modules_import_and_cannot_replace_the_standard_ones(python, work):
    for name in ("json", "random", "signal"):
        (work / f"{name}.py").write_text("raise SystemExit('hijacked')")
    run = python()
    assert run("import random; random.randint(1, 1)").output == "1"
    (work / "plots.py").write_text("NAME = 'mine'")
    assert run("import plots; plots.NAME").output == "'mine'"


def test_a_timeout_interrupts_then_kills_and_says_which(python, monkeypatch, is_gone):
    run = python()
    pid = run("import os, signal; x = 1; os.getpid()").output
    error = run("print('so far')\nwhile True: print('x' * 100_000)", timeout=0.5).error
    assert error.startswith("so far")
    assert error.endswith("Timed out after 0.5 s and was interrupted. The variables are kept.")
    assert run("signal.signal(signal.SIGINT, signal.SIG_IGN); x").output == "1"
    monkeypatch.setattr(session, "GRACE_SECONDS", 0.2)
    error = run("while True: pass", timeout=0.1).error
    assert error.endswith("had to be killed. All variables and imports are lost.")
    assert is_gone(pid)
    assert run("'x' in dir()").output == "False"


def test_a_crash_and_a_restart_both_say_that_variables_are_lost(python, is_gone):
    run = python()
    error = run("import os; print('bye'); os._exit(9)").error
    assert error == "bye\nPython ended with exit code 9. All variables and imports are lost."
    pid = run("import os; os.getpid()").output
    run.agent.close()
    assert is_gone(pid)
    run = python()
    assert run("1").output.startswith("[Python was restarted")
    assert run("1").output == "1"


@pytest.mark.parametrize("stubborn", [False, True])
def test_cancelling_stops_the_code(python, endpoint, work, wait_for, monkeypatch, stubborn):
    run = python()
    run("import signal, time; x = 1")
    if stubborn:
        monkeypatch.setattr(session, "GRACE_SECONDS", 0.2)
        run("signal.signal(signal.SIGINT, signal.SIG_IGN)")
    endpoint.add(call("run_python", code="open('on', 'w').close(); time.sleep(600)", timeout=600))

    async def cancel():
        task = asyncio.create_task(run.agent.arun("Go", thread="t"))
        await asyncio.to_thread(wait_for, (work / "on").exists)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    asyncio.run(cancel())
    output = run("'x' in dir()").output
    assert (output.endswith("False"), "restarted" in output) == (stubborn, stubborn)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_memory_is_capped_and_the_worker_lives_on(python):
    run = python(python={"memory_mb": 128})
    error = run("x = 1; big = bytearray(300_000_000)").error
    assert "MemoryError" in error
    assert "128 MB (the setting python.memory_mb)" in error
    assert run("x").output == "1"


def test_the_interpreter_may_lack_amanu(python, make_agent, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    run = python(python={"interpreter": str(tmp_path / "bare/bin/python")})
    assert run("import sys; print(sys.prefix)").output == str(tmp_path / "bare")
    assert "No module named 'amanu'" in run("import amanu").error
    assert "python.interpreter" in python(python={"interpreter": "false"})("1", thread="u").error
    tools = make_agent(python={"interpreter": "no-such-python"}).all_tools()
    assert "no-such-python" in next(tool.off for tool in tools if tool.name == "run_python")


def test_a_job_and_a_worker_stuck_in_c_end_when_amanu_is_killed(
    cli, endpoint, work, wait_for, is_gone
):
    endpoint.add(call("run_shell", command="sleep 600 & echo $! > job; wait", background=True))
    code = "import os; print(os.getpid(), file=open('pid', 'w'), flush=True); sum(range(10**14))"
    endpoint.add(call("run_python", code=code, timeout=600))
    amanu = cli.start("run", "Go", "--mode", "trust")
    pid = wait_for(lambda: (work / "pid").exists() and (work / "pid").read_text())
    job = wait_for(lambda: (work / "job").exists() and (work / "job").read_text())
    amanu.kill()
    wait_for(lambda: is_gone(pid) and is_gone(job))


CHART = """
import pandas as pd, matplotlib.pyplot as plt
plt.rcParams["font.sans-serif"] = ["SimHei"]
sales = pd.read_csv("销售.csv", encoding="gbk")
sales.plot.bar(x="城市", y="销售额", rot=0).set_title("2025 年各城市销售额", weight="bold")
plt.ylabel("万元")
plt.show()
"""
GLYPHS = """
plt.style.use("default")
for glyph in "国图":
    plt.figure(figsize=(1, 1)).text(0.1, 0.2, glyph, size=55)
    plt.savefig(f"{glyph}.png"); plt.savefig(f"{glyph}.pdf")
"""


def ink(path):
    with Image.open(io.BytesIO(path.read_bytes())) as image:
        return sum(image.convert("L").histogram()[:128]) / (image.width * image.height)


def test_a_gbk_csv_becomes_a_chart_with_chinese_labels(python, endpoint, work):
    (work / "销售.csv").write_bytes("城市,销售额\n北京,120\n上海,150\n深圳,-30\n".encode("gbk"))
    (work / "plot-1.png").write_text("the user's")
    run = python(vision=True)
    # matplotlib warns of every glyph that it lacks, so a bare result shows that none is missing.
    assert run(CHART).output.endswith("[Plot saved as plot-2.png]")
    assert "Glyph" not in run.result.calls[0].output
    assert run.result.files == [str(work / "plot-2.png")]
    assert (work / "plot-1.png").read_text() == "the user's"
    assert "data:image/png" in json.dumps(endpoint.requests[-1])

    assert "Glyph" not in run(GLYPHS).output
    assert len(run.result.files) == 4  # no second copy of what the code saved itself
    # Not the same box twice, and not the font's hairline default.
    assert 0.12 < ink(work / "国.png") != ink(work / "图.png") > 0.12

    assert run("plt.plot([1, 2]); 1 / 0").error
    assert run("_ = plt.plot([2, 1])").output == "[Plot saved as plot-3.png]"


@given(st.lists(st.binary(max_size=20), max_size=4), st.integers(1, 50))
def test_replies_are_found_however_the_pipe_cuts_them(printed, step):
    channel, outputs = session.Channel(), []
    channel.output.add = outputs.append
    stream = b"".join(each + f"\0{channel.token}{{}}\n".encode() for each in printed)
    for start in range(0, len(stream), step):
        channel.add(stream[start : start + step])
    assert (b"".join(outputs), channel.replies.qsize()) == (b"".join(printed), len(printed))


def test_code_that_keeps_failing_is_seen_as_stuck(make_agent):
    script = [call("run_python", code="x = (")] * 3
    events = make_agent(*script, "No luck.", mode="trust").stream("Go")
    assert [event.step for event in events if event.type == "stuck"] == [3]
