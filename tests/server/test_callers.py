from amanu.core import events
from amanu.server.callers import progress_line

AT = {"thread": "t", "step": 1}


def test_progress_tells_of_calls_and_failures_on_one_line_and_not_of_the_models_words():
    call = {"call_id": "c", "name": "read_file", "args": {"path": "a"}, **AT}
    failure = events.ToolFailure(**call, error="No such\nfile.", duration_ms=1)
    words = events.Message(text="Perhaps", **AT)
    of_a_child = [events.Subtask(call_id="d", index=1, event=e, **AT) for e in (failure, words)]
    assert [*map(progress_line, [events.ToolCall(**call), words, *of_a_child])] == [
        'read_file(path="a")',
        "",
        "Sub-agent 2: read_file failed: No such file.",
        "",
    ]
