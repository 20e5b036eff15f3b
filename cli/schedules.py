"""`amanu schedule`, `amanu inbox` and `amanu prune`.

What does the work is imported late, so that the other commands do not wait for it.
"""

import shlex
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from ..agent.agent import Agent
from ..core.errors import UsageError
from ..core.text import count, cut, one_line, size, without_gaps
from ..display.wording import BAR, folder, moment
from .inputs import text_of
from .output import remark, report
from .parser import resume_command, settings_of
from .statuses import EXIT_STATUS
from .terminal import has_keyboard, read_line

if TYPE_CHECKING:
    from ..agent.inbox import InboxItem
    from ..agent.prune import Pruning
    from ..agent.schedules import Firing, ScheduleInfo, Schedules

_LISTED = ("model", "mode", "profile", "allow", "deny", "check")
_LIMITS = ("max_steps", "token_budget", "cost_budget")
_ADD = "amanu schedule add '0 9 * * 1-5' 'Summarise new.csv'"


def schedule(agent: Agent, args: Namespace) -> int:
    from ..agent.schedules import Schedules

    action, words = args.action, args.words
    if action != "add" and (args.name or args.timezone or args.replace):
        raise UsageError("--name, --timezone and --replace go only with `amanu schedule add`.")
    with Schedules(agent) as schedules:
        if action == "add":
            _add(schedules, args)
        elif action == "list" and not words:
            _show(schedules.all(), args)
        elif action == "run" and len(words) <= 1:
            return _run(agent, schedules, args)
        elif action == "list" or len(words) != 1:
            takes = "no name" if action == "list" else "one schedule's name"
            raise UsageError(f"`amanu schedule {action}` takes {takes}.")
        elif action == "remove":
            schedules.remove(words[0])
            report(args, [{"removed": words[0]}], [f"Removed schedule {words[0]}."])
        else:
            _show(
                [schedules.pause(*words) if action == "pause" else schedules.resume(*words)], args
            )
    return 0


def _add(schedules: "Schedules", args: Namespace) -> None:
    if len(args.words) != 2:
        raise UsageError(f"Give a cron expression and a task, each in quotes. For example: {_ADD}")
    if args.replace and not args.name:
        raise UsageError("Say with --name which schedule to replace.")
    options = {"name": args.name, "timezone": args.timezone, "replace": args.replace}
    _show(
        [schedules.add(args.words[0], text_of(args.words[1]), **options, **settings_of(args))], args
    )
    if not args.json:
        remark("It runs while `amanu web` does, or when cron calls `amanu schedule run`.")


def _show(found: "list[ScheduleInfo]", args: Namespace) -> None:
    rows = ({**each.model_dump(mode="json"), "in_words": each.in_words()} for each in found)
    lines = [line for each in found for line in ("", *_described(each))][1:]
    report(args, rows, lines, if_empty=f"There are no schedules. To add one: {_ADD}")


def _described(info: "ScheduleInfo") -> list[str]:
    own = [
        f"{name} {one_line(' '.join(value) if isinstance(value, list) else str(value), 80)}"
        for name in (*_LISTED, *_LIMITS)
        if (value := info.settings.get(name))
    ]
    failures = f", {count(info.failures, 'failure')} in a row" if info.failures else ""
    thread = f", thread {info.last_thread}" if info.last_thread else ""
    paused = f"paused; to start it again: amanu schedule resume {shlex.quote(info.name)}"
    rows = {
        "task": one_line(info.task, 200),
        "workspace": folder(info.settings["workspace"]),
        "with": " · ".join(own),
        "next": ", ".join(f"{time:%a %Y-%m-%d %H:%M}" for time in info.next_runs) or paused,
        "late": info.overdue and _overdue(info),
        "last": info.last_status and f"{info.last_status}{thread}{failures}",
    }
    title = f"{info.name}: {info.in_words()} ({info.cron}, {info.timezone})"
    return [title, *(f"  {label:<9}  {text}" for label, text in rows.items() if text)]


def _overdue(info: "ScheduleInfo") -> str:
    cause = "Does `amanu web` run, or does cron call `amanu schedule run`?"
    if info.last_status in ("running", "waiting"):
        cause = f"The last one is still {info.last_status}."
    return f"The run of {info.overdue:%Y-%m-%d %H:%M} has not started. {cause}"


def _run(agent: Agent, schedules: "Schedules", args: Namespace) -> int:
    from ..agent.inbox import Inbox

    own = ("workspace", "mode", "allow", "check", "profile", *_LIMITS)
    if unused := [f"--{name.replace('_', '-')}" for name in own if getattr(args, name)]:
        remark(f"amanu: A schedule runs with its own settings, and not with {', '.join(unused)}.")
    firings = schedules.run(*args.words)
    report(args, firings, map(_ending, firings))
    # Cron mails whatever is printed, so a quiet minute prints nothing there.
    if not firings and not args.json and sys.stderr.isatty():
        remark("Nothing was started. See `amanu schedule list` and `amanu inbox`.")
    if unsent := [item.unsent for item in Inbox(agent).all() if item.unsent]:
        remark(f"amanu: {count(len(unsent), 'notice')} in the inbox could not be sent. {unsent[0]}")
    statuses = {firing.status for firing in firings}
    return next((EXIT_STATUS[s] for s in ("error", "stopped", "waiting") if s in statuses), 0)


def _ending(firing: "Firing") -> str:
    thread = f" (thread {firing.thread})" if firing.thread else ""
    lines = [f"{firing.schedule}: {firing.status}{thread}"]
    lines.append(_quoted(firing.question.text if firing.question else firing.answer))
    if firing.question:
        lines.append(f"  To answer: {resume_command(firing.thread or '')} ANSWER")
    return "\n".join(filter(None, lines))


def inbox(agent: Agent, args: Namespace) -> None:
    from ..agent.inbox import Inbox
    from ..agent.schedules import Schedules

    box = Inbox(agent)
    if args.action == "dismiss":
        if not args.words:
            raise UsageError("Say what to dismiss: an id from `amanu inbox`, or all.")
        items = [item for word in dict.fromkeys(args.words) for item in box.dismiss(word)]
        lines = [f"Dismissed {count(len(items), 'item')}."]
    elif args.words:
        raise UsageError("`amanu inbox list` takes no id. Did you mean `amanu inbox dismiss`?")
    else:
        items = box.all()
        lines = [line for item in items for line in ("", *_item(item))][1:]
    report(args, items, lines, if_empty="The inbox is empty.")
    # With no runner there is nobody to put a missed run in the inbox.
    for info in Schedules(agent).all():
        if info.overdue and info.last_status not in ("running", "waiting"):
            remark(f"amanu: Schedule {info.name}: {_overdue(info)}")


def _item(item: "InboxItem") -> list[str]:
    about = [item.schedule and f"schedule {item.schedule}", item.thread and f"thread {item.thread}"]
    title = f"{item.id}  {item.kind:<8}  {moment(item.time)}"
    lines = [f"{title}  {' · '.join(filter(None, about))}", _quoted(cut(item.text, 2000))]
    if item.unsent:
        lines.append(f"  Not sent yet. {item.unsent}")
    if item.kind == "question":
        lines.append(f"  To answer: {resume_command(item.thread or '')} ANSWER")
    elif item.kind == "paused":
        lines.append(
            f"  To start it again: amanu schedule resume {shlex.quote(item.schedule or '')}"
        )
    return lines


def prune(agent: Agent, args: Namespace) -> None:
    from ..agent.prune import plan_prune, prune

    plan = plan_prune(agent, args.older_than)
    report(args, [plan], _plan(plan, args.older_than))
    if args.dry_run or not (plan.threads or plan.snapshot_bytes):
        return
    if not (args.yes or _agrees()):
        return remark("Nothing was deleted." + " To delete, add --yes." * (not has_keyboard()))
    done = prune(agent, plan)
    freed = size(done.thread_bytes + done.snapshot_bytes)
    lines = [f"Deleted {count(len(done.threads), 'thread')}, and freed about {freed}."]
    if spared := len(done.kept) - len(plan.kept):
        lines.append(f"Left {count(spared, 'thread')} alone that had been used in the meantime.")
    report(args, [done], lines)
    if done.problem:
        remark(f"amanu: {done.problem}")


def _plan(plan: "Pruning", days: float) -> list[str]:
    age = f"not run for {days:g} day{'s' * (days != 1)}"
    kept = f"It leaves alone {count(len(plan.kept), 'thread')} still waiting or running."
    lines = [f"There is nothing to free among the threads that have {age}."]
    if plan.threads or plan.snapshot_bytes:
        listed = ", ".join(plan.threads[:10]) + ", …" * (len(plan.threads) > 10)
        lines = [
            f"This would delete {count(len(plan.threads), 'thread')} {age}: {listed or 'none'}",
            f"That frees about {size(plan.thread_bytes)} of threads and "
            f"{size(plan.snapshot_bytes)} of snapshots. Their tasks can then not be undone.",
        ]
    return [*lines, kept] if plan.kept else lines


def _agrees() -> bool:
    if not has_keyboard():
        return False
    remark("Delete them? Answer yes or no.")
    try:
        return read_line().strip().lower() in ("y", "yes", "是", "确认")
    except EOFError:
        return False


def _quoted(text: str) -> str:
    """Put a bar before each line, so that a model's words cannot pose as another item."""
    return "\n".join(BAR + line for line in without_gaps(text).splitlines())
