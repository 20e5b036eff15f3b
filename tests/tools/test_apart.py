import asyncio
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from amanu import ToolError
from amanu.tools.apart import close_idle_workers, run_apart


@pytest.fixture(autouse=True)
def no_workers_left():
    close_idle_workers()
    yield
    close_idle_workers()


def apart(function, *args):
    return asyncio.run(run_apart(function, *args))


def test_a_worker_is_used_again_and_passes_errors_on():
    pid = apart(os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        apart(int, "x")
    assert apart(print, "noise") is None
    assert apart(os.getpid) == pid != os.getpid()


def test_a_call_that_times_out_takes_its_worker_with_it(is_gone):
    pid = apart(os.getpid)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(run_apart(time.sleep, 600), 0.2))
    assert is_gone(pid)
    assert apart(abs, -1) == 1


def test_a_crash_is_an_error_and_the_next_call_works(wait_for, is_gone):
    with pytest.raises(ToolError, match="crashed"):
        apart(os._exit, 3)
    os.kill(pid := apart(os.getpid), signal.SIGKILL)
    wait_for(
        lambda: (
            is_gone(pid) and (not psutil.pid_exists(pid) or psutil.Process(pid).num_threads() == 1)
        )
    )
    assert apart(abs, -1) == 1


def test_a_busy_worker_ends_when_amanu_is_killed(wait_for, is_gone, work):
    (work / "pickle.py").write_text("raise SystemExit('a file of the workspace was imported')")
    program = (
        "import asyncio, os, time; from amanu.tools.apart import run_apart;"
        "print(asyncio.run(run_apart(os.getpid)), flush=True);"
        "asyncio.run(run_apart(time.sleep, 600))"
    )
    with subprocess.Popen([sys.executable, "-P", "-c", program], stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        time.sleep(0.2)
        parent.kill()
    assert wait_for(lambda: is_gone(worker))
