"""How calls, plans, questions and results look on a terminal. Pure functions."""

import re
from contextlib import suppress
from pathlib import Path

from rich.text import Text

from ...core import plans
from ...core.results import Call, FinishedCall, PlanStep, Question, Result
from ...core.text import one_line, to_json
from ...display import wording
from ...display.wording import BAR, framed, how_to_answer, marked_options
from . import markdown
from .layout import clipped, fold, hanging, indented, styled, wrap
from .plain_view import FILES_LISTED

# The argument that says most about a call.
_SUBJECTS = ("command", "code", "query", "action", "url", "path", "to", "inquire")
_EXIT_CODE = re.compile(r"\[exit code (-?[1-9]\d*)\]$")
_STEP_LOOKS = {"done": ("✓", "dim"), "in_progress": ("▸", "bold"), "pending": ("○", "")}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_EDITORS = ("write_file", "edit_file")


def call_line(mark: Text, call: Call, remark: str, width: int) -> Text:
    start = Text.assemble(mark, " ", styled(one_line(call.name, 64), "bold"))
    end = styled(f"  {remark}" if remark else "", "dim")
    room = width - start.cell_len - end.cell_len - 2
    if room > 3 and (subject := _subject(call)):
        start.append("  ").append_text(clipped(styled(subject), room))
    return Text.assemble(start, end)


def _subject(call: Call) -> str:
    if call.name == plans.TOOL:
        return ""
    telling = [call.args[key] for key in _SUBJECTS if call.args.get(key)]
    if telling and all(isinstance(value, str) for value in telling):
        return one_line(" ".join(telling))
    return one_line(" ".join(f"{key}={to_json(value)}" for key, value in call.args.items()))


def finished_call(call: FinishedCall, width: int) -> list[Text]:
    took = wording.duration(call.duration_ms)
    if call.error is not None:
        why = hanging(Text("  "), styled(one_line(call.error), "red"), width)
        return [call_line(styled("✗", "red"), call, took, width), *why]
    if failed := _EXIT_CODE.search((call.output or "")[-30:]):
        return [call_line(styled("!", "yellow"), call, f"exit {failed[1]} · {took}", width)]
    return [call_line(styled("✓", "green"), call, took, width)]


def plan(steps: list[PlanStep], before: list[PlanStep], width: int) -> list[Text]:
    """The whole plan if it has new steps, or else only the steps that have moved."""
    done = sum(each.status == "done" for each in steps)
    count = styled(f"  {done} of {len(steps)} done", "dim")
    lines = [Text.assemble(("≡ ", "cyan"), ("Plan", "bold"), count)]
    same = [each.step for each in steps] == [each.step for each in before]
    for each in (step for step in steps if not (same and step in before)):
        mark, style = _STEP_LOOKS[each.status]
        lines += hanging(styled(f"  {mark} ", "cyan"), styled(one_line(each.step), style), width)
    return lines


def note(text: str, width: int, mark: str = "·", style: str = "dim") -> list[Text]:
    return hanging(styled(f"{mark} ", style), styled(text, style), width)


def question(asked: Question, width: int, height: int) -> list[Text]:
    mark = styled("? ", "bold yellow")
    if asked.kind == "ask":
        lines = indented(markdown.render(asked.text, width - 2), mark)
    elif asked.kind == "stuck":
        lines = hanging(mark, styled(asked.text), width)
    else:
        lines = _approval(asked, mark, width)
        if len(lines) > height - 3:
            lines += note(f"That is {len(lines)} lines. Scroll up to read them all.", width, "!")
    for label, option in marked_options(asked):
        lines += hanging(styled(f"  {label} ", "cyan"), styled(option), width)
    return lines + (note(hint, width, " ", "yellow") if (hint := how_to_answer(asked)) else [])


def _approval(asked: Question, mark: Text, width: int) -> list[Text]:
    """Never Markdown and never cut. Every row of the body has the bar, also where it is folded."""
    title, *body = framed(asked.text).split("\n")
    heading = wrap(styled(title, "bold"), width - 2)
    lines = indented((part for line in heading for part in fold(line, width)), mark)
    is_diff = asked.call is not None and asked.call.name in _EDITORS
    for line in (each.removeprefix(BAR) for each in body):
        text = styled(line, _DIFF_STYLES.get(line[:1], "") if is_diff else "")
        lines += indented(fold(text, width - len(BAR)), styled(BAR, "dim"), styled("  ┆ ", "dim"))
    return lines


def summary(result: Result, width: int) -> list[Text]:
    paths = result.files[:FILES_LISTED]
    lines = [Text.assemble(("◆ ", "green"), styled(_nearby(path))) for path in paths]
    if more := wording.more(len(result.files), FILES_LISTED, "file"):
        lines += note(more, width)
    return lines + wrap(styled(wording.totals(result), "dim"), width)


def _nearby(path: str) -> str:
    with suppress(ValueError, OSError):
        path = str(Path(path).relative_to(Path.cwd()))
    return path.replace("\n", "\\n")
