"""Kills runs with SIGKILL at random moments, resumes them, and counts what went wrong.

Usage: python benchmarks/crashes.py [RUNS] [SEED] [WORKERS]. The model is scripted. Each run makes
side effects through the shell and through a Python function, between reads, approvals and a
question. It also delegates to two children, which do the same, and one of which has a call that
times out. An uncertain call is answered `skip`, so its effect must show once or not at all.

Every process that is killed, or that resumes, is forked from a worker. The worker has rehearsed the
task once in another folder, so no time goes into imports, and the kills all land in the work.
Workers run side by side, so give one for each free core.
"""

import faulthandler
import gc
import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from amanu import Agent, tool
from amanu.testing import ScriptedEndpoint, call

# The steps of each task. A step makes two effects, and is known by the number of the first.
STEPS = {"Go": [0, 2, 4], "Left": [6, 8], "Right": [10]}
TIMES_OUT = 12
EFFECTS = 13
MAX_KILLS = 3
NO_KILL = 120  # seconds, after which a run counts as hung
ANSWERS = {"ask": "go on", "approval": "yes", "uncertain": "skip"}


def script(request: dict[str, Any]) -> Any:
    """Depends on the history alone, as a model does, so a repeated request gets the same reply."""
    step = sum(message["role"] == "assistant" for message in request["messages"])
    task = request["messages"][1]["content"]
    if task == "Right" and step in (1, 2):  # the second is the same call, tried again
        return call("slow_effect", n=TIMES_OUT)
    if step >= len(STEPS[task]):
        return "Done."
    n = STEPS[task][step]
    shell = call("run_shell", command=f"echo {n} >> effects; sleep 0.01")
    pause = call("ask_human", inquire="Go on?") if step == 1 else call("list_files")
    if n == 4:
        pause = call("delegate", tasks=[{"task": "Left"}, {"task": "Right"}])
    return [shell, call("run_shell", command="ls"), pause, call("effect", n=n + 1)]


def effect(n: int) -> str:
    """Make side effect number n."""
    time.sleep(0.005)
    with Path("effects").open("a") as file:
        file.write(f"{n}\n")
    time.sleep(0.005)
    return f"made {n}"


@tool(timeout=0.05)
def slow_effect(n: int) -> None:
    """Make side effect number n, and do not return in time."""
    effect(n)
    time.sleep(1)


def drive(url: str, folder: Path, started: Callable[[], object]) -> None:
    """One process's attempt to bring the thread to its end. It logs each event that it sees."""
    os.chdir(folder / "work")
    agent = Agent("scripted", base_url=url, home=folder / "home", tools=[effect, slow_effect])
    with agent, (folder / "events").open("a", buffering=1) as log:
        known = agent.threads()
        started()
        events = agent.stream_resume("t") if known else agent.stream("Go", thread="t")
        while True:
            for event in events:
                log.write(f"\n{event.model_dump_json()}")
                log.flush()
            if not event.question:
                return
            question = event.question
            events = agent.stream_resume("t", ANSWERS[question.kind], question=question.id)


def attempt(url: str, folder: Path, seconds: float) -> tuple[bool, float]:
    """Whether the process had to be killed after `seconds`, and how long it ran."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=drive, args=(url, folder, lambda: theirs.send(True)))
    process.start()
    theirs.close()
    ours.recv()
    begun = time.monotonic()
    process.join(seconds)
    process.kill()
    process.join()
    return process.exitcode == -signal.SIGKILL, time.monotonic() - begun


def effects_in(folder: Path) -> Counter[int]:
    log = folder / "work" / "effects"
    return Counter(map(int, log.read_text().split() if log.exists() else []))


def faults(folder: Path) -> Counter[str]:
    events = []
    for line in (folder / "events").read_text().splitlines():
        if line.endswith("}"):
            events.append(json.loads(line))
    if events[-1]["type"] != "done" or events[-1]["status"] != "finished":
        return Counter({"broken threads": 1})
    # A child's calls are in its last `done` event, unless that very event was lost to a kill.
    own = [each.get("event", each) for each in events]
    ends = {each["thread"]: each for each in own if each["type"] == "done"}
    calls = {each["call_id"]: each for end in ends.values() for each in end["calls"]}
    (delegated,) = (each for each in events[-1]["calls"] if each["name"] == "delegate")
    ended = {thread for thread, end in ends.items() if end["status"] == "finished"}
    made = effects_in(folder)
    failures = [each for each in (*own, *calls.values()) if each.get("error")]
    skipped = {number_of(each) for each in failures if "skipped" in each["error"]} - {None}
    shown = {e["call_id"] for e in own if e["type"] == "tool_result" and e["thread"] in ended}
    return Counter(
        {
            "broken threads": (delegated["output"] or "").count(": finished") != 2,
            "repeated side effects": sum(count - 1 for count in made.values()),
            "lost results": sum(each not in calls or bool(calls[each]["error"]) for each in shown),
            "missing effects": len(set(range(EFFECTS)) - made.keys() - skipped),
            "uncertain calls": len(skipped - {TIMES_OUT}),
        }
    )


def number_of(made: dict[str, Any]) -> int | None:
    words = made["args"].get("command", "").split()
    return int(words[1]) if "effects;" in words else made["args"].get("n")


def rehearse(url: str, folder: Path) -> None:
    """Load all that a run needs into this process, and leave it fit to be forked."""
    faulthandler.dump_traceback_later(NO_KILL, exit=True)  # nobody else would end a hung rehearsal
    drive(url, folder, lambda: None)
    # A fork takes only one thread along, and a lock that another held would stay held.
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()
    faulthandler.cancel_dump_traceback_later()
    gc.collect()
    gc.freeze()  # or each fork's first collection would copy all of the memory


def kill_runs(url: str, scratch: str, runs: int, seed: str) -> tuple[Counter[str], Counter[int]]:
    """One worker's counts, and its kills by how many side effects had been made by then."""
    chance, totals, moments = random.Random(seed), Counter[str](), Counter[int]()

    def new_folder() -> Path:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        (folder / "work").mkdir()
        return folder

    rehearse(url, new_folder())
    # How long the last few runs took. It follows the machine's load, so late steps get kills too.
    lengths = deque([attempt(url, new_folder(), NO_KILL)[1]], maxlen=4)
    while totals["killed runs"] < runs:
        folder, kills, length = new_folder(), 0, 0.0
        for seconds in [*(chance.uniform(0, min(lengths)) for _ in range(MAX_KILLS)), NO_KILL]:
            killed, ran = attempt(url, folder, seconds)
            length += ran
            if not killed:
                break
            kills += 1
            moments[len(effects_in(folder))] += 1
        lengths.append(length)
        totals.update({"killed runs": kills > 0, "kills": kills})
        totals.update(faults(folder))
    return totals, moments


def main(runs: int = 200, seed: int = 0, workers: int = 1) -> bool:
    """Whether anything went wrong."""
    totals, moments = Counter[str](), Counter[int]()
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScriptedEndpoint(script, keep_requests=False) as endpoint,
        ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool,
    ):
        shares = {f"{seed} {n}": len(range(n, runs, workers)) for n in range(workers)}
        jobs = [pool.submit(kill_runs, endpoint.url, scratch, n, own) for own, n in shares.items()]
        for counts, kills in (job.result() for job in jobs):
            totals.update(counts)
            moments.update(kills)
        totals["refused requests"] = len(endpoint.refusals)
    for name, count in totals.items():
        print(f"{name}: {int(count)}")
    print(f"kills after 0 to {EFFECTS} side effects:", *(moments[n] for n in range(EFFECTS + 1)))
    return any(totals[name] for name in totals.keys() - {"killed runs", "kills", "uncertain calls"})


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
