"""The stuck check beside the text-only rule, on recorded trajectories.

Each is replayed step by step, so a nudge has no effect on it. Give JSON-lines files to try your
own, in the form that benchmarks/tasks saves.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, AnyMessage
from trajectories.written import SOUND, STUCK, Step

from amanu.core.history import tool_message
from amanu.core.results import Call
from amanu.core.settings import Settings
from amanu.nodes.stuck.repetition import find_stuck

REAL = Path(__file__).with_name("trajectories") / "smollm3.jsonl"


class Verdict(NamedTuple):
    text_rule: bool
    nudged: bool
    paused: bool


def messages_of(number: int, step: Step) -> Iterator[AnyMessage]:
    ids = [f"call-{number}-{index}" for index in range(len(step["calls"]))]
    calls = [Call(call_id=id_, **call) for id_, call in zip(ids, step["calls"], strict=True)]
    asked = [{"id": call.call_id, "name": call.name, "args": call.args} for call in calls]
    yield AIMessage(step.get("text") or "", tool_calls=asked)
    for call, seen in zip(calls, step["calls"], strict=True):
        text, failed = seen.get("error") or seen.get("output") or "", bool(seen.get("error"))
        # A trajectory has only the text of a failed command, which run_shell notes as a fact.
        exited, took = (
            bool(re.search(r"\S\s*\[exit code -?[1-9]", text)),
            seen.get("duration_ms", 0),
        )
        yield tool_message(call, text, error=failed, duration_ms=took, fixable=exited)


def judge(steps: list[Step]) -> Verdict:
    settings, history, findings = Settings(), [], []
    for number, step in enumerate(steps):
        history += messages_of(number, step)
        findings += filter(None, [find_stuck(history, settings)])
    # OpenManus's rule: a reply's text is not empty, and has been seen twice before.
    texts = [step["text"] for step in steps if step.get("text")]
    text_rule = any(texts.count(text) > 2 for text in texts)
    return Verdict(text_rule, bool(findings), any(finding.ask for finding in findings))


def report(title: str, runs: dict[str, list[Step]], *, stuck: bool) -> None:
    verdicts = {name: judge(steps) for name, steps in runs.items()}
    text_rule, nudged, paused = (sum(v[n] for v in verdicts.values()) for n in range(3))
    print(f"{title}, {len(runs)}: text-only rule {text_rule}; nudged {nudged}; paused {paused}")
    if wrong := [name for name, verdict in verdicts.items() if verdict.paused != stuck]:
        print(f"  {'not paused' if stuck else 'paused'}: {'; '.join(wrong)}")


def report_file(file: Path) -> None:
    runs: list[dict[str, Any]] = [json.loads(line) for line in file.read_text().splitlines()]
    named = {f"{run['task']} (line {n})": run for n, run in enumerate(runs, 1)}
    spent = {n: r["steps"] for n, r in named.items() if r.get("reason") == "max_steps"}
    passed = {n: r["steps"] for n, r in named.items() if r["passed"] and n not in spent}
    report(f"{file.name}, ran out of steps", spent, stuck=True)
    report(f"{file.name}, finished and passed", passed, stuck=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[REAL])
    files = parser.parse_args().files
    report("written, stuck", STUCK, stuck=True)
    report("written, sound", SOUND, stuck=False)
    for each in files:
        report_file(each)
