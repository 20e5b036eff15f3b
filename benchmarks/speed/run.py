"""Amanu beside three peers, against one scripted endpoint, with a tool that returns 2 KB.

The endpoint lives in this process and each contestant in another. They take turns, so that a
change in the machine's load falls on all of them.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from amanu.testing import Reply, ScriptedCall, ScriptedEndpoint

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PEERS = ("deepagents", "create_agent", "openai-agents")
AGENTS = ("amanu", *PEERS)
Figures = dict[str, float]


def environment(name: str, *requirements: str | Path) -> Path:
    """The `bin` folder of an environment that holds only that. Extras would slow the start."""
    folder = Path(sys.prefix, name)
    pins = (HERE / "peers.txt", ROOT / "constraints.txt", ROOT / "pyproject.toml")
    stamp, wanted = folder / "installed.txt", "".join(file.read_text() for file in pins)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {folder}...", file=sys.stderr)
        uv, python = shutil.which("uv"), folder / "bin" / "python"
        venv.create(folder, clear=True, with_pip=not uv, symlinks=True)
        pip = [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install"]
        subprocess.run([*pip, "-q", *requirements], check=True)
        stamp.write_text(wanted)
    return folder / "bin"


class Track:
    def __init__(self) -> None:
        self._peers = environment("peers", "-r", HERE / "peers.txt")
        self.own = environment("base", "-c", ROOT / "constraints.txt", "-e", ROOT)
        self._first_request = 0.0
        self.endpoint = ScriptedEndpoint(self._reply, keep_requests=False)

    def _reply(self, request: dict[str, Any]) -> Reply:
        self._first_request = self._first_request or time.perf_counter()
        steps, delay_ms = map(int, request["model"].split("-")[1:])
        last = str(request["messages"][-1]["content"])
        number = int(found[1]) + 1 if (found := re.search(r"Page (\d+)", last)) else 0
        if "tools" not in request or "Warm up." in last or number == steps:
            return Reply("Done.", delay=delay_ms / 1000)
        return Reply(
            calls=[ScriptedCall("page", json.dumps({"number": number}), f"call_{number}")],
            delay=delay_ms / 1000,
        )

    def race(self, agent: str, steps: int, threads: int = 1, delay_ms: int = 0) -> Figures:
        python = (self._peers if agent in PEERS else self.own) / "python"
        work = [agent, self.endpoint.url, f"scripted-{steps}-{delay_ms}", str(threads)]
        with tempfile.TemporaryDirectory() as folder:
            self._first_request, started = 0.0, time.perf_counter()
            command = [python, HERE / "contestant.py", *work, folder]
            output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
        return {**json.loads(output), "start": self._first_request - started}


def timed(*command: str | Path) -> Figures:
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return {"wall": time.perf_counter() - started}


def medians(rounds: int, entries: dict[str, Callable[[], Figures]]) -> dict[str, Figures]:
    seen: dict[str, list[Figures]] = defaultdict(list)
    for _ in range(rounds):
        for name, measure in entries.items():
            seen[name].append(measure())
    return {
        name: {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        for name, runs in seen.items()
    }


def show(title: str, figures: dict[str, Figures], key: str) -> None:
    """The first entry's figure, and each other's with the first one's ratio to it."""
    (name, ours), *others = ((name, each[key]) for name, each in figures.items())
    rest = "".join(
        f"; {other} {theirs:.2f} (ratio {ours / theirs:.2f})" for other, theirs in others
    )
    print(f"{title}: {name} {ours:.2f}{rest}", flush=True)


def long_task(track: Track, rounds: int) -> None:
    figures = medians(rounds, {name: partial(track.race, name, 200) for name in AGENTS})
    show("200 steps, CPU (s)", figures, "cpu")
    show("200 steps, store (MB)", figures, "store")


def threads(track: Track, rounds: int) -> None:
    figures = medians(rounds, {name: partial(track.race, name, 10, 100, 50) for name in AGENTS})
    show("100 threads, wall (s)", figures, "wall")
    show("100 threads, peak memory (MB)", figures, "memory")


def growth(track: Track, rounds: int) -> None:
    lengths = {f"{n} steps": partial(track.race, "amanu-32k", n) for n in (2000, 200)}
    figures = medians(rounds, lengths)
    show("with compaction, wall (s)", figures, "wall")
    show("with compaction, store (MB)", figures, "store")


def start(track: Track, rounds: int) -> None:
    rounds *= 5  # these are short, so one hiccup of the machine is a large part of them
    figures = medians(rounds, {name: partial(track.race, name, 0, 0) for name in AGENTS})
    show("start to first request (s)", figures, "start")
    commands = {
        "amanu --help": partial(timed, track.own / "amanu", "--help"),
        "langgraph.graph": partial(timed, track.own / "python", "-c", "import langgraph.graph"),
    }
    show("help beside an import (s)", medians(rounds, commands), "wall")


def main() -> None:
    works = {work.__name__: work for work in (long_task, threads, growth, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=works, default=list(works))
    args, track = parser.parse_args(), Track()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with track.endpoint:
        for name in AGENTS:
            track.race(name, 1)  # compiles its modules
        for name in args.only:
            works[name](track, args.rounds)
    assert not track.endpoint.refusals, track.endpoint.refusals[:3]


if __name__ == "__main__":
    main()
