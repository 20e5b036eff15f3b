"""How calls, plans, questions and results look on a terminal. Pure functions."""

import re
from contextlib import suppress
from pathlib import Path

from rich.text import Text

from ...core import plans
from ...core.results import Call, FinishedCall, PlanStep, Question, Result
from ...core.text import count, one_line, to_json
from ...display import wording
from ...display.children import Child, tasks_of
from ...display.wording import BAR, framed, how_to_answer, marked_options
from . import markdown
from .layout import clipped, fold, hanging, indented, styled, wrap
from .plain_view import FILES_LISTED

# The argument that says most about a call.
_SUBJECTS = ("command", "code", "query", "action", "url", "path", "to", "inquire")
_EXIT_CODE = re.compile(r"\[exit code (-?[1-9]\d*)\]$")
_STEP_LOOKS = {"done": ("✓", "dim"), "in_progress": ("▸", "bold"), "pending": ("○", "")}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_CHILD_STYLES = {"✓": "green", "✗": "red", "!": "yellow", "?": "yellow"}
_CHILDREN_LISTED = 5
_TYPED_ROWS = 4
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
    if tasks := tasks_of(call):
        return count(len(tasks), "task")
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


def child_line(child: Child, spinner: Text, width: int) -> Text:
    """A sub-agent's task, and its latest call or how it ended. The task is cut to make room."""
    mark = styled(child.mark, _CHILD_STYLES[child.mark]) if child.result else spinner
    latest = child.latest
    news = child.ending or (f"{latest.name} {_subject(latest)}".strip() if latest else "")
    title = styled(child.title)
    end = clipped(styled(f"  {news}", "dim"), max(width // 2, width - 4 - title.cell_len))
    return Text.assemble("  ", mark, " ", clipped(title, width - 4 - end.cell_len), end)


def children_at_work(family: list[Child], spinner: Text, width: int) -> list[Text]:
    """A line for each sub-agent. Of many, only those at work are listed, and the rest counted."""
    is_large = len(family) > _CHILDREN_LISTED
    shown = [each for each in family if not is_large or (each.has_begun and not each.result)]
    waiting = styled("○", "dim")
    lines = [child_line(each, spinner if each.has_begun else waiting, width) for each in shown]
    if is_large:
        ended = sum(each.result is not None for each in family)
        lines.append(styled(f"    {ended} of {len(family)} have ended", "dim"))
    return lines


def children(family: list[Child], width: int) -> list[Text]:
    """The lines that stay on the screen once sub-agents have ended, with what went wrong."""
    lines = []
    for child in (each for each in family if each.has_begun):
        lines.append(child_line(child, styled("✗", "yellow"), width))
        for trouble in child.troubles:
            lines += hanging(Text("    "), styled(trouble, "yellow"), width)
    return lines


def said(text: str, width: int) -> list[Text]:
    """The person's own words."""
    return hanging(styled("> ", "bold cyan"), styled(text, "bold"), width)


def typed(before: str, after: str, width: int) -> list[Text]:
    """The rows of a draft that are nearest to the cursor, which stands between its two parts."""
    reach = _TYPED_ROWS * width
    start, after = styled(before[-reach:]), after[:reach]
    after = " " + after if after[:1] in ("", "\n") else after
    text = Text.assemble(start, styled(after[0], "reverse"), styled(after[1:]))
    rows = [row for line in text.split("\n", allow_blank=True) for row in fold(line, width - 2)]
    at = next(n for n, row in enumerate(rows) if any(s.style == "reverse" for s in row.spans))
    first = max(at + 1 - _TYPED_ROWS, 0)
    mark = styled("… " if first else "> ", "bold cyan")
    return indented(rows[first : first + _TYPED_ROWS], mark)


def plan(steps: list[PlanStep], before: list[PlanStep], width: int) -> list[Text]:
    """The whole plan if it has new steps, or else only the steps that have moved."""
    done = sum(each.status == "done" for each in steps)
    tally = styled(f"  {done} of {len(steps)} done", "dim")
    lines = [Text.assemble(("≡ ", "cyan"), ("Plan", "bold"), tally)]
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
        if len(lines) > height - 3 - (len(asked.wider) + 1 if asked.wider else 0):
            lines += note(f"That is {len(lines)} lines. Scroll up to read them all.", width, "!")
    for label, option in marked_options(asked):
        lines += hanging(styled(f"  {label} ", "cyan"), styled(option), width)
    for hint in filter(None, [how_to_answer(asked), wording.WIDER if asked.wider else ""]):
        lines += note(hint, width, " ", "yellow")
    for number, word, text in wording.wider_rows(asked):
        lines += hanging(styled(f"  {number} {word}  ", "cyan"), styled(text), width)
    return lines


def _approval(asked: Question, mark: Text, width: int) -> list[Text]:
    """Draw an approval uncut and not as Markdown, with a bar before every row of its body."""
    title, *body = framed(asked.text).split("\n")
    heading = wrap(styled(title, "bold"), width - 2)
    lines = indented((part for line in heading for part in fold(line, width)), mark)
    is_diff = asked.call is not None and asked.call.name in _EDITORS
    for line in (each.removeprefix(BAR) for each in body):
        text = styled(line, _DIFF_STYLES.get(line[:1], "") if is_diff else "")
        lines += indented(fold(text, width - len(BAR)), styled(BAR, "dim"), styled("  ┆ ", "dim"))
    return lines


def checks(result: Result, width: int) -> list[Text]:
    lines = []
    for failed in wording.failed_checks(result):
        title, *output = failed.split("\n")
        lines += note(title, width, "✗", "red")
        lines += [clipped(styled(line, "dim"), width) for line in output]
    if passed := wording.passed_checks(result):
        lines.append(clipped(styled(f"✓ {passed}", "dim"), width))
    return lines


def summary(result: Result, width: int) -> list[Text]:
    paths, lines = result.files[:FILES_LISTED], checks(result, width)
    lines += [Text.assemble(("◆ ", "green"), styled(_nearby(path))) for path in paths]
    if more := wording.more(len(result.files), FILES_LISTED, "file"):
        lines += note(more, width)
    return lines + wrap(styled(wording.totals(result), "dim"), width)


def _nearby(path: str) -> str:
    with suppress(ValueError, OSError):
        path = str(Path(path).relative_to(Path.cwd()))
    return path.replace("\n", "\\n")
