"""A command in mode `auto` among 47,000 files, beside a plain walk that stats each of them.

Usage: python benchmarks/snapshots.py [FILES] [ROUNDS]. The model is scripted. A command is timed
from one request to the model to the next, so it includes all of the Agent's step: judging the call,
both snapshots, the sandbox, the process and the checkpoints. Walks and commands take turns. The
figures are medians of CPU time, that of child processes included, and of the wall clock.
"""

import os
import resource
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from amanu import Agent
from amanu.safety.sandbox import why_no_sandbox
from amanu.safety.workspace import Workspace
from amanu.testing import ScriptedEndpoint, call

# Each round's commands. None of them only reads, or it would run with no snapshot.
COMMANDS = {
    "a command that changes nothing": "touch /tmp/{n}",
    "a command that writes a file": "echo {n} > package0/module0/new{n}.txt",
}
WALK = "a plain walk"


def fill(root: Path, files: int) -> None:
    for n in range(files):
        path = root / f"package{n // 1000}" / f"module{n // 20}" / f"file{n}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{n}\n" * 40)


def plain_walk(root: Path) -> None:
    for folder, _, files in os.walk(root):
        for name in files:
            os.stat(os.path.join(folder, name))  # noqa: PTH116, PTH118


def clocks() -> tuple[float, float]:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime, time.perf_counter()


def measure(root: Path, home: Path, rounds: int) -> dict[str, list[list[float]]]:
    """The CPU time and the wall time of each piece of work, by its name."""
    steps = [("the first command", "touch /tmp/first")]
    steps += [(name, each.format(n=n)) for n in range(rounds) for name, each in COMMANDS.items()]
    times, running = defaultdict(list), []

    def note(name: str, started: tuple[float, float]) -> None:
        times[name].append([now - then for now, then in zip(clocks(), started, strict=True)])

    def script(_: dict[str, Any]) -> Any:
        if running:
            note(*running.pop())
        started = clocks()
        plain_walk(root)
        note(WALK, started)
        if not steps:
            return "Done."
        name, command = steps.pop(0)
        running.append((name, clocks()))
        return call("run_shell", command=f"{command}; echo {len(steps)}")

    options: Any = {"workspace": root, "home": home, "mode": "auto", "max_steps": len(steps) + 1}
    with (
        ScriptedEndpoint(script) as endpoint,
        Agent("scripted", base_url=endpoint.url, **options) as agent,
    ):
        result = agent.run("Go")
        assert (result.status, steps) == ("finished", []), result
        assert all(each.output.endswith("[exit code 0]") for each in result.calls), result.calls
        assert len(result.files) == len(agent.undo(result.thread).removed) == rounds
    return times


def main(scratch: Path, files: int = 47_000, rounds: int = 10) -> None:
    root, home = scratch / "work", scratch / "home"
    if reason := why_no_sandbox(Workspace(root, home)):
        sys.exit(f"This needs the sandbox, and there is none: {reason}.")
    fill(root, files)
    report(measure(root, home, rounds))


def report(times: dict[str, list[list[float]]]) -> None:
    medians = {
        name: [statistics.median(column) for column in zip(*rows, strict=True)]
        for name, rows in times.items()
    }
    for name, pair in medians.items():
        figures = zip(("CPU", "wall"), pair, medians[WALK], strict=True)
        shown = (f"{kind} {1000 * own:,.0f} ms ({own / walk:.2f})" for kind, own, walk in figures)
        print(f"{name}: {', '.join(shown)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve(), *map(int, sys.argv[1:]))
