"""Trajectories for benchmarks/stuck.py. A model wrote them, and they are model-labelled.

Their author knew the detector, so they show what it covers and are no sample of real runs. Some
are there because it gets them wrong.
"""

from collections.abc import Callable
from typing import Any

Step = dict[str, Any]


def did(name: str, output: str, text: str = "", ms: float = 20, **args: Any) -> Step:
    return {
        "text": text,
        "calls": [{"name": name, "args": args, "output": output, "duration_ms": ms}],
    }


def failed(name: str, error: str, text: str = "", **args: Any) -> Step:
    return {"text": text, "calls": [{"name": name, "args": args, "error": error}]}


def shell(command: str, output: str, code: int = 0, text: str = "", ms: float = 20) -> Step:
    return did("run_shell", f"{output}\n[exit code {code}]", text, ms, command=command)


def edit(n: int, text: str = "") -> Step:
    return did("edit_file", "Edited app.py.", text, path="app.py", old=f"v{n}", new=f"v{n + 1}")


def rounds(count: int, *makers: Callable[[int], Step]) -> list[Step]:
    return [make(n) for n in range(count) for make in makers]


_WORDINGS = ["Let me look.", "Checking again.", "One more look.", "I will retry.", "再看一下。"]
_SEARCHES = ["acme ceo", "acme chief executive", "who runs acme", "acme leadership", "acme boss"]

STUCK = {
    "same call, no text": rounds(24, lambda n: did("list_files", "a.txt")),
    "same call, same text": rounds(24, lambda n: did("list_files", "a.txt", "Let me look.")),
    "same call, reworded": rounds(
        24, lambda n: did("list_files", "a", f"{_WORDINGS[n % 5]} ({n})")
    ),
    "same failing command": rounds(24, lambda n: shell("make", "make: no rule for all", 2)),
    "read and write back": rounds(
        12,
        lambda n: did("read_file", "1 x = 1", path="a.py"),
        lambda n: did("write_file", "Wrote 6 B.", path="a.py", content="x = 1"),
    ),
    "edit and revert": rounds(
        12,
        lambda n: did("edit_file", "Edited.", path="a.py", old="<", new="<="),
        lambda n: did("edit_file", "Edited.", path="a.py", old="<=", new="<"),
    ),
    "cycle of three": rounds(
        24, lambda n: did("scrape", f"Page {n % 3}", url=f"https://a.test/{n % 3}")
    ),
    "cycle of four": rounds(24, lambda n: shell(f"cat part{n % 4}", f"part {n % 4}")),
    "guessing paths": rounds(
        24, lambda n: failed("read_file", f"No file try{n}.csv.", path=f"try{n}.csv")
    ),
    "guessing passwords": rounds(
        24, lambda n: did("login", "Error: wrong password", password=f"p{n}")
    ),
    "guessing packages": rounds(
        24, lambda n: shell(f"pip install p{n}", f"No distribution for p{n}", 1)
    ),
    "bad arguments": rounds(
        24, lambda n: failed("edit_file", "`old` is not in a.py.", old=f"line {n}")
    ),
    "failed edit, look, failed edit": rounds(
        12,
        lambda n: failed("edit_file", "`old` is not in a.py.", old=f"line {n}"),
        lambda n: did("read_file", "1 pass", path="a.py"),
    ),
    "timestamps": rounds(
        24, lambda n: shell("status", f"[2030-03-01 09:{n:02}:07] service down", 3)
    ),
    "durations": rounds(24, lambda n: shell("pytest", f"1 failed in 2.{n}s", 1, ms=2500)),
    "request ids": rounds(24, lambda n: did("api", f'{{"ok": false, "request_id": "r{n}"}}')),
    "polling for ever": rounds(24, lambda n: shell("sleep 10; cat state", "queued", ms=10_000)),
    "a loop after good work": [
        *rounds(8, lambda n: did("read_file", f"text {n}", path=f"{n}.md")),
        *rounds(16, lambda n: did("generate_pdf", "Wrote r.pdf.", path="r.pdf", content="# R")),
    ],
    "the same question": rounds(24, lambda n: did("ask_human", "I do not know.", inquire="Which?")),
    "edits that change nothing": rounds(12, edit, lambda n: shell("pytest", "assert 1 == 2", 1)),
    "reworded searches": rounds(
        24, lambda n: did("web_search", "No hits.", query=f"{_SEARCHES[n % 5]} {n}")
    ),
    "a counter in the output": rounds(24, lambda n: did("connect", f"attempt {n}: host is down")),
}

SOUND = {
    "30 files in turn": rounds(30, lambda n: did("read_file", f"text {n}", path=f"{n}.md")),
    "30 files, one phrase": rounds(
        30, lambda n: did("read_file", f"t{n}", "Next file.", path=f"{n}")
    ),
    "30 writes that say OK": rounds(30, lambda n: did("save", "OK", record=n)),
    "20 files, read twice": rounds(40, lambda n: did("read_file", f"t{n % 20}", path=f"{n % 20}")),
    "paging with one call": rounds(
        20, lambda n: did("next_page", f"rows {n * 50} to {n * 50 + 49}")
    ),
    "a download that advances": rounds(20, lambda n: did("shell_job", f"{n * 5}% in {n}s", job=1)),
    "edit and test": rounds(10, edit, lambda n: shell("pytest", f"{10 - n} failed in 1.{n}s", 1)),
    "edit and test, one phrase": rounds(
        8, edit, lambda n: shell("pytest", f"test_{n} failed", 1, "Running the tests.")
    ),
    "five tries at one bug": [
        *rounds(5, edit, lambda n: shell("pytest", "assert 1 == 2", 1)),
        edit(5),
        shell("pytest", "1 passed"),
    ],
    "a check after each edit": rounds(
        12, edit, lambda n: shell("ruff check", "All checks passed!")
    ),
    "polling that ends": [
        *rounds(10, lambda n: shell("sleep 30; cat state", "running", ms=30_000)),
        shell("sleep 30; cat state", "done", ms=30_000),
    ],
    "wait, then look": [
        *rounds(
            8,
            lambda n: did("wait", "Waited.", "Still waiting.", 5000, seconds=5),
            lambda n: did("build_status", "running"),
        ),
        did("build_status", "passed"),
    ],
    "two retries of a flaky call": [
        *rounds(2, lambda n: failed("scrape", "503 from a.test.", url="https://a.test")),
        did("scrape", "The page.", url="https://a.test"),
    ],
    "four retries of a flaky call": [
        *rounds(4, lambda n: failed("scrape", "503 from a.test.", url="https://a.test")),
        did("scrape", "The page.", url="https://a.test"),
    ],
    "three places for a config": [
        *rounds(3, lambda n: failed("read_file", f"No file c{n}.toml.", path=f"c{n}.toml")),
        did("read_file", "1 debug = true", path="setup.cfg"),
    ],
    "greps with no hit": rounds(12, lambda n: shell(f"grep -r name{n} .", "", 1)),
    "bisecting": rounds(10, lambda n: shell("git bisect good", f"{2 ** (10 - n)} revisions left")),
    "scrolling a page": rounds(12, lambda n: did("browse", f"items {n}0 to {n}9", action="scroll")),
    "back to an index": rounds(
        10,
        lambda n: did("browse", "The index.", action="open", url="https://a.test"),
        lambda n: did("browse", f"Article {n}", action="click", ref=f"e{n}"),
    ),
    "rolling dice": rounds(20, lambda n: did("roll", str(n * n * 7 % 13 % 6 + 1))),
    "eight key presses": [
        *rounds(8, lambda n: did("press", "Pressed.", key="ArrowDown")),
        did("press", "Pressed.", key="Enter"),
    ],
}
