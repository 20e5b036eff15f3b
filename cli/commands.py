"""What each command but `chat` does. All of them go through `Agent`."""

import sys
from argparse import Namespace
from collections.abc import Callable

from ..agent.agent import Agent
from ..agent.ids import new_thread_id
from ..agent.mcp_prompts import expanded
from ..core.errors import UsageError
from ..core.results import Result
from ..display.wording import (
    ALREADY_FINISHED,
    NO_THREADS,
    NOT_A_YES,
    chosen_option,
    describe,
    is_vague_yes,
)
from .inputs import read_schema, stdin, text_of
from .knowledge import memory, profiles, skills
from .mcp import mcp
from .output import remark, report
from .parser import resume_command
from .questions import ask
from .render import listings
from .render.plain_view import PlainView
from .render.views import Events, View, view_for, watch
from .rules import rules
from .schedules import inbox, prune, schedule
from .serve import serve, web
from .statuses import EXIT_STATUS
from .steering.draft import Draft
from .terminal import can_steer, has_keyboard, has_piped_input


def run(agent: Agent, args: Namespace) -> int:
    if args.last:
        args.thread = agent.last_thread()
    if args.last and args.thread is None:
        raise UsageError(
            f"No thread has run in {agent.settings.workspace}, so there is none to continue. "
            "Leave out --continue to start one."
        )
    readers = [args.task, *args.file].count("-")
    if readers > 1:
        raise UsageError("Standard input can be read only once. Give - as the task or as one file.")
    files = [stdin() if each == "-" else each for each in args.file]
    schema = None if args.output_schema is None else read_schema(args.output_schema)
    thread = new_thread_id() if args.thread is None else args.thread
    task = expanded(agent, text_of(args.task), thread)
    events = agent.stream(task.text, thread=thread, files=[*files, *task.files], output=schema)
    # Reading it unasked would swallow the rest of a `while read` loop's input.
    is_told = bool(readers) or _tell_of_unread_input()
    status = _follow(agent, thread, events, args)
    if not is_told:  # the program before the pipe may have been slow
        _tell_of_unread_input()
    return status


def _tell_of_unread_input() -> bool:
    if waits := has_piped_input():
        remark("amanu: Standard input was not read. To attach it, add --file -")
    return waits


def _named_or_last(agent: Agent, args: Namespace) -> str:
    """The thread that the command names, or else the last one that ran in the workspace."""
    if args.thread is not None:
        return args.thread
    if (last := agent.last_thread()) is None:
        raise UsageError(
            f"No thread has run in {agent.settings.workspace}. Name one from `amanu threads`."
        )
    if not args.json:
        remark(f"This workspace's last thread is {last}.")
    return last


def resume(agent: Agent, args: Namespace) -> int:
    if args.thread is None and (args.edit is not None or args.reply):
        raise UsageError("Name the thread that you answer. `amanu inbox` lists the questions.")
    args.thread = _named_or_last(agent, args)
    answer = text_of(args.answer).rstrip("\r\n") if args.answer == "-" else args.answer
    if answer and (asked := agent.transcript(args.thread).result.question):
        if asked.open_call and args.reply and answer == "retry":
            # The server's question has lost its call, and gives way to the one that `retry` is for.
            asked = agent.resume(args.thread, "", question=args.question).question
            args.question = None
        if asked and is_vague_yes(asked, answer) and has_keyboard() and not args.json:
            remark(NOT_A_YES)
            asked = None  # with no answer, the question is asked again
        answer = chosen_option(asked, answer) if asked else None
    is_bare = (answer, args.question, args.edit) == (None, None, None)
    if is_bare and not args.json and agent.transcript(args.thread).info.status == "finished":
        remark(ALREADY_FINISHED)
    events = agent.stream_resume(args.thread, answer, question=args.question, edit=args.edit)
    return _follow(agent, args.thread, events, args)


def _follow(agent: Agent, thread: str, events: Events, args: Namespace) -> int:
    """Show a run. On a terminal, ask its questions in place until it ends."""
    view, steering, replies = view_for(args), None, iter(getattr(args, "reply", None) or ())
    in_place, editing = has_keyboard() and not args.json, not isinstance(view, PlainView)
    if in_place and can_steer():
        from .steering.steering import Steering

        steering = Steering(view, Draft())

    def to_result(events: Events) -> Result:
        return steering.watch(events, agent, thread) if steering else watch(events, view)

    try:
        result = to_result(events)
        while asked := result.question:
            answer = next(replies, None) if asked.open_call else None
            if answer is None and in_place:
                answer = ask(asked, view.question, editing=editing, steering=steering)
            if answer is None:
                break
            answer = chosen_option(asked, answer)
            result = to_result(agent.stream_resume(thread, answer, question=asked.id))
        return _conclude(result, view, args, was_asked=in_place)
    except KeyboardInterrupt:
        is_stored = view.thread or args.thread
        onward = f"To go on: {resume_command(thread)}" if is_stored else "See `amanu threads`."
        view.before_prompt()
        view.problem(f"Interrupted. {onward}")
        raise
    finally:
        if steering:
            steering.tell_of_unsent(thread)


def _conclude(result: Result, view: View, args: Namespace, *, was_asked: bool) -> int:
    onward = resume_command(result.thread)
    if not result.question:
        view.conclude(result, onward)
    elif not args.json:
        if not was_asked:
            is_for_json = getattr(args, "output_schema", None)
            print(describe(result.question), file=sys.stderr if is_for_json else None, flush=True)
        if result.question.open_call:
            view.note(
                "The server's call ends with this process. To send it again and answer: "
                f"{onward} retry --reply ANSWER"
            )
        else:
            view.note(f"Waiting for your answer: {onward} ANSWER")
    return EXIT_STATUS[result.status]


def threads(agent: Agent, args: Namespace) -> None:
    found = agent.threads()
    report(args, found, listings.threads(found), if_empty=NO_THREADS, fitted=True)


def show(agent: Agent, args: Namespace) -> None:
    found, view = agent.transcript(_named_or_last(agent, args)), view_for(args)
    if isinstance(view, PlainView):
        return report(args, map(listings.as_data, [found]), listings.transcript(found))
    view.transcript(listings.title(found.info), found.messages, found.result)
    if question := found.result.question:
        view.note(listings.how_to_resume(found.info.thread, question))


def undo(agent: Agent, args: Namespace) -> None:
    thread = _named_or_last(agent, args)
    undone = agent.undo(thread, step=args.step, earlier=args.earlier, redo=args.redo)
    report(args, [undone], listings.undone(undone, earlier=args.earlier, redo=args.redo))


def delete(agent: Agent, args: Namespace) -> None:
    agent.delete(args.thread)
    report(args, [{"deleted": args.thread}], [f"Deleted thread {args.thread}."])


def tools(agent: Agent, args: Namespace) -> None:
    found, servers = agent.all_tools(getattr(args, "thread", None)), agent.mcp_servers()
    report(args, found, listings.tools(found, servers), fitted=True)
    for server in (each for each in servers if each.reason and args.json):
        remark(f"MCP server {server.name!r} is down: {server.reason}")


def doctor(agent: Agent, args: Namespace) -> int:
    report(args, checks := agent.doctor(), listings.checks(checks))
    return int(any(check.state == "failed" for check in checks))


# Each returns its exit status, or None for 0.
COMMANDS: dict[str, Callable[[Agent, Namespace], int | None]] = {
    each.__name__: each
    for each in (
        *(run, resume, threads, show, undo, delete),
        *(tools, rules, memory, skills, profiles, doctor),
        *(web, schedule, inbox, prune, mcp, serve),
    )
}
