"""The message that stands for old history.

Only its last part is the model's work. The user's words, the plan and the finished actions are
copied by code, so they survive a summary that is junk or that never comes.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest

from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage

from ...core import plans
from ...core.history import facts, finished_calls, kind, mark, note, position
from ...core.results import FinishedCall
from ...core.text import call_line, one_line
from ...storage.outputs import SCHEME, Outputs
from .. import prompts
from .tokens import shortened, tokens_in, within
from .view import TRIM_CHARS, is_kept_whole

_ACTIONS, _WORDS = "actions", "words"
# In tokens, however little room there is: without these the model would do the wrong thing.
_LEAST_WORDS, _LEAST_PLAN, _LEAST_ACTIONS = 150, 75, 75
_HEAD = "[Earlier steps are left out to save room. This stands for them; carry on from it.]"


def notes_request(
    task: str, earlier: str, messages: Sequence[AnyMessage], room: int, size: int
) -> list[AnyMessage]:
    """Asks for notes on `messages` in a request of about `room` tokens."""
    parts = [f"The task: {shortened(task, room // 8)}"]
    if earlier:
        parts.append(f"Earlier notes: {shortened(earlier, room // 4)}")
    turns = []
    for message in messages:
        calls = [call_line(c["name"], c["args"], 300) for c in getattr(message, "tool_calls", ())]
        speaker = {"human": "User", "ai": "Agent"}.get(message.type, "Result")
        turns.append(" ".join(filter(None, [f"{speaker}:", message.text, *calls])))
    turns = within(turns, room - tokens_in("".join(parts)))
    text = "\n\n".join([*parts, "Transcript:\n" + "\n".join(turns), "Now write the notes."])
    words = min(max(size // 4, 30), 800)
    return [SystemMessage(prompts.SUMMARISE.format(words=words)), HumanMessage(text)]


def write_summary(
    covered: Sequence[AnyMessage],
    newly: Sequence[AnyMessage],
    task: str,
    notes: str,
    size: int,
    outputs: Outputs,
) -> AnyMessage:
    """A message that stands for `covered` in about `size` tokens.

    `newly` are those of them that no earlier summary covered. What does not fit is written to
    files, so call it from a thread.
    """
    said = [text for m in covered if m.id != task and (text := _users_words(m))]
    _save(outputs, "\n\n".join(said), list(finished_calls(newly)))
    # In order of need. What one part does not use goes to the next.
    left = size - tokens_in(_HEAD)
    words = _words(said, max(left * 2 // 3, _LEAST_WORDS))
    plan = shortened(_plan(covered, task), max((left - tokens_in(words)) // 2, _LEAST_PLAN))
    left -= tokens_in(words + plan)
    notes = shortened(notes, left // 2)
    actions = _actions(covered, max(left - tokens_in(notes), _LEAST_ACTIONS))
    parts = [_HEAD, words, plan, actions, notes and f"Your notes:\n{notes}"]
    summary = note("\n\n".join(filter(None, parts)), "summary")
    mark(summary, notes=notes)
    return summary


def _users_words(message: AnyMessage) -> str:
    if message.type == "human":
        return message.text if kind(message) in (None, "guidance") else ""
    if message.type == "tool" and (heard := facts(message).get("heard")):
        question = f" to {heard!r}" if isinstance(heard, str) else ""
        return f"(In answer{question}) {message.text}"
    return ""


def _words(said: list[str], size: int) -> str:
    if not said:
        return ""
    lines = within([f"- {text}" for text in said], size)
    whole = all(line == f"- {text}" for line, text in zip(lines, said, strict=False))
    rest = "" if whole else f' (read_file "{SCHEME}{_WORDS}" has all of it)'
    return "\n".join([f"The user also said, oldest first{rest}:", *lines])


def _plan(covered: Sequence[AnyMessage], task: str) -> str:
    """The latest. An earlier task's counts until it is done: the new one may just say "go on"."""
    start = position(covered, task) or len(covered)
    if own := plans.latest_plan(finished_calls(covered[start:])):
        return f"The plan:\n{plans.checklist(own)}"
    earlier = plans.latest_plan(finished_calls(covered))
    is_open = any(step.status != "done" for step in earlier)
    return f"The plan of an earlier task:\n{plans.checklist(earlier)}" if is_open else ""


def _actions(covered: Sequence[AnyMessage], size: int) -> str:
    counts = Counter(message.name for message in covered if message.type == "tool")
    if not counts:
        return ""
    tally = one_line(", ".join(f"{count} {name}" for name, count in counts.most_common()))
    head = f'Finished calls: {tally}. read_file "{SCHEME}{_ACTIONS}" lists them all. The latest:'
    size -= tokens_in(head)
    lines: dict[int, str] = {}
    for index, call in _latest_of_each_tool(covered):
        line = f"- {_action(call, 40)}"
        if (size := size - tokens_in(line) - 1) < 0:
            break
        lines[index] = line
    return "\n".join([head, *(lines[index] for index in sorted(lines))])


def _latest_of_each_tool(covered: Sequence[AnyMessage]) -> Iterator[tuple[int, FinishedCall]]:
    """Calls and their places. Tools take turns, so a hundred reads do not push out one email."""
    by_tool: dict[str | None, list[tuple[int, int]]] = {}
    reply = 0
    for index, message in enumerate(covered):
        if message.type == "ai":
            reply = index
        elif message.type == "tool" and not is_kept_whole(message):  # those have their own parts
            by_tool.setdefault(message.name, []).append((index, reply))
    for turn in zip_longest(*map(reversed, by_tool.values())):
        for index, reply in sorted(filter(None, turn), reverse=True):
            for call in finished_calls([covered[reply], covered[index]]):
                yield index, call


def _action(call: FinishedCall, chars: int) -> str:
    failure = f" failed: {one_line(call.error, chars * 2)}" if call.error is not None else ""
    return one_line(call_line(call.name, call.args, chars), chars * 4) + failure


def _save(outputs: Outputs, words: str, calls: list[FinishedCall]) -> None:
    def line(call: FinishedCall) -> str:
        output = "" if call.output is None else f" gave {one_line(call.output, TRIM_CHARS)}"
        saved = f" [{SCHEME}{call.call_id}]" if outputs.path(call.call_id).exists() else ""
        return f"{call.call_id} {_action(call, 200)}{output}{saved}\n"

    with suppress(OSError):  # a full disk must not end the task
        if words:
            outputs.save(_WORDS, words)
        file = outputs.path(_ACTIONS)
        listed = file.read_bytes().decode(errors="replace") if file.exists() else ""
        # A run that was cut off, or a fork, may have listed some of them before.
        known = {each.partition(" ")[0] for each in listed.splitlines()}
        outputs.save(_ACTIONS, listed + "".join(line(c) for c in calls if c.call_id not in known))
