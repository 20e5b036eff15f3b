import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from amanu.core.history import tool_message
from amanu.core.results import Call
from amanu.core.settings import Settings
from amanu.nodes.stuck.repetition import find_stuck


def step(result, name="tool", text="", error=False, ms=1, **args):
    return text, name, args, result, error, ms


def ladder(steps, **settings):
    """The steps that earn a nudge, and the one that earns a question."""
    messages, nudges = [], []
    for number, (text, name, args, result, error, ms) in enumerate(steps, 1):
        call = Call(call_id=f"call{number}x", name=name, args=args)
        messages.append(
            AIMessage(text, tool_calls=[{"id": call.call_id, "name": name, "args": args}])
        )
        exited = "[exit code" in result.strip()[1:]  # as run_shell notes a command that complains
        messages.append(tool_message(call, result, error=error, duration_ms=ms, fixable=exited))
        if found := find_stuck(messages, Settings(**settings)):
            if found.ask:
                return nudges, number
            nudges.append(number)
    return nudges, None


def times(make, count=40):
    made = (make(n) for n in range(count))
    return [each for steps in made for each in (steps if isinstance(steps, list) else [steps])]


WORDS = re.findall(r"\w+", "the search service is not able to answer for you at this hour")
LOOP, ERRORS, FINE = ([3, 5], 7), ([4, 7], 10), ([], None)
CASES = {
    "reworded text": (lambda n: step("same", text=f"Try {n}"), LOOP),
    "the same error": (lambda n: step("No.", error=True), LOOP),
    "two calls": (lambda n: step("same", x=n % 2), ([5, 8], 11)),
    "a timestamp": (lambda n: step(f"2031-01-05T10:{n:02}:{n:02}.{n}Z idle"), LOOP),
    "epoch time": (lambda n: step(f'{{"at": {1790000000.25 + n}, "state": "idle"}}'), LOOP),
    "hours and minutes": (lambda n: step(f"idle at 10:{n:02}"), LOOP),
    "a compact timestamp": (lambda n: step(f"idle 20310105T10{n:02}07"), LOOP),
    "minutes": (lambda n: step(f"idle for {n} minutes"), LOOP),
    "lines and columns": (lambda n: step(f"a.py:10:{n + 10} is too long"), FINE),
    "a duration": (lambda n: step(f"1 failed in 0.{n}1s\n[exit code 1]", ms=3000), LOOP),
    "a named duration": (lambda n: step(f"state=idle elapsed_ms={n * 7}"), LOOP),
    "in Chinese": (lambda n: step(f"没有结果，用时{n}毫秒"), LOOP),
    "new arguments": (lambda n: step("Denied.", error=True, x=n), ERRORS),
    "an error that quotes them": (lambda n: step(f"No f{n}.md.", error=True, x=f"f{n}.md"), ERRORS),
    "an error as text": (lambda n: step("Error: denied", x=n), ERRORS),
    "a failing command": (lambda n: step(f"a{n}: not found\n[exit code 127]", x=f"a{n}"), ERRORS),
    "an error that shares words with them": (
        lambda n: step(f"Error: {' '.join(WORDS)}", x=f"{WORDS[n % 13]} {n}"),
        ERRORS,
    ),
    "quoted with no spaces": (lambda n: step(f"错误：用户u{n}不存在", x=f"u{n}"), ERRORS),
    "an empty error field": (lambda n: step('{"error": null, "saved": true}', x=n), FINE),
    "a count of no errors": (lambda n: step(f"Errors: 0, checked f{n}", x=f"f{n}"), FINE),
    "fewer failures, by numbers that the call has too": (
        lambda n: step(f"{40 - n} failed\n[exit code 1]", cases=list(range(41))),
        FINE,
    ),
    "a count that grows": (lambda n: step(f"{n} of 40 done"), FINE),
    "files in turn": (lambda n: step("OK", path=n), FINE),
    "files read twice": (lambda n: step(f"text {n % 20}", path=n % 20), FINE),
    "searches with no hit": (lambda n: step("\n[exit code 1]", command=f"grep {n}"), FINE),
    "new failures": (lambda n: [step("ok", "edit", x=n), step(f"{n} failed\n[exit code 1]")], FINE),
    "a look after each edit": (lambda n: [step("ok", "edit", x=n), step("a.py", "ls")], FINE),
    "polling": (lambda n: step("pending", "run_shell", command="sleep 5; cat s"), ([13, 15], 17)),
    "a tool that waits": (lambda n: step("pending", "status", ms=400), ([13, 15], 17)),
    "a wait between": (lambda n: [step("ok", "wait", seconds=2), step("no")], ([25, 28], 31)),
    "sleep 0": (lambda n: step("pending", "run_shell", command="sleep 0; cat s"), LOOP),
    "text alone": (lambda n: step(str(n), text=f"Next {n // 10}.", x=n), ([3], None)),
}


@pytest.mark.parametrize("name", CASES)
def test_stuck_or_not(name):
    make, expected = CASES[name]
    assert ladder(times(make)) == expected


def test_progress_resets_the_ladder():
    steps = [*[step("a")] * 6, step("new", x=1), *[step("b")] * 9]
    assert ladder(steps) == ([3, 5, 10, 12], 14)


def test_a_failure_that_edits_do_not_change_earns_a_nudge_and_no_pause():
    steps = times(lambda n: [step("ok", "edit", x=n), step("1 failed\n[exit code 1]")])
    assert ladder(steps) == ([8], None)


def test_the_number_of_nudges_is_a_setting():
    assert ladder([step("a")] * 20, stuck_nudges=0) == ([], 3)
    assert ladder([step("a")] * 20, stuck_nudges=3) == ([3, 5, 7], 9)


@given(st.lists(st.integers(0, 3), min_size=90, max_size=90))
def test_any_wandering_among_a_few_calls_ends_in_a_question(choices):
    assert ladder([step("same", x=choice) for choice in choices])[1] is not None
