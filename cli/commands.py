"""What each command but `chat` does. All of them go through `Agent`."""

import sys
from argparse import Namespace
from collections.abc import Callable

from ..agent.agent import Agent
from ..agent.inputs import MAX_MESSAGE_CHARS
from ..core.encoding import NotTextError, decode
from ..core.errors import UsageError
from ..core.text import printable, to_json
from ..display.wording import chosen_option, describe
from ..safety.undo.undoing import Undone
from .parser import resume_command, settings_of
from .questions import ask
from .render import listings
from .render.plain_view import PlainView
from .render.views import Events, View, print_listing, view_for, watch
from .statuses import EXIT_STATUS
from .terminal import has_keyboard


def _agent(args: Namespace) -> Agent:
    return Agent(**settings_of(args))


def _text(argument: str) -> str:
    if argument != "-":
        return argument
    if sys.stdin is None:
        raise UsageError("Standard input is closed.")
    try:
        # Enough bytes to be over the limit in any encoding, and no more.
        return decode(sys.stdin.buffer.read(4 * MAX_MESSAGE_CHARS + 8)).text
    except NotTextError:
        raise UsageError("Standard input is not text.") from None


def run(args: Namespace) -> int:
    with _agent(args) as agent:
        return _follow(agent, agent.stream(_text(args.task), thread=args.thread), args)


def resume(args: Namespace) -> int:
    with _agent(args) as agent:
        answer = _text(args.answer).rstrip("\r\n") if args.answer == "-" else args.answer
        if answer and (asked := agent.transcript(args.thread).result.question):
            answer = chosen_option(asked, answer)
        events = agent.stream_resume(args.thread, answer, question=args.question, edit=args.edit)
        return _follow(agent, events, args)


def _follow(agent: Agent, events: Events, args: Namespace) -> int:
    """Show a run. On a terminal, ask its questions in place until it ends."""
    view = view_for(args)
    in_place, editing = has_keyboard() and not args.json, not isinstance(view, PlainView)
    try:
        result = watch(events, view)
        while in_place and (asked := result.question):
            if (answer := ask(asked, view.question, editing=editing)) is None:
                break
            answer = chosen_option(asked, answer)
            result = watch(agent.stream_resume(result.thread, answer, question=asked.id), view)
    except KeyboardInterrupt:
        thread = view.thread or args.thread
        onward = f"To go on: {resume_command(thread)}" if thread else "See `amanu threads`."
        view.before_prompt()
        view.problem(f"Interrupted. {onward}")
        raise
    onward = resume_command(result.thread)
    if not result.question:
        view.conclude(result, onward)
    elif not args.json:
        if not in_place:
            print(describe(result.question), flush=True)
        view.note(f"Waiting for your answer: {onward} ANSWER")
    return EXIT_STATUS[result.status]


def threads(args: Namespace) -> int:
    with _agent(args) as agent:
        print_threads(agent, as_json=args.json)
    return 0


def print_threads(agent: Agent, *, as_json: bool) -> None:
    found = agent.threads()
    if as_json:
        _print([each.model_dump_json() for each in found])
    elif found:
        print_listing(listings.threads(found))
    else:
        print("There are no threads yet.", file=sys.stderr)


def show(args: Namespace) -> int:
    with _agent(args) as agent:
        print_transcript(agent, args.thread, view_for(args), as_json=args.json)
    return 0


def print_transcript(agent: Agent, thread: str, view: View, *, as_json: bool) -> None:
    found = agent.transcript(thread)
    if isinstance(view, PlainView):
        _print([to_json(listings.as_data(found))] if as_json else listings.transcript(found))
        return
    view.transcript(listings.title(found.info), found.messages, found.result.question)
    if question := found.result.question:
        view.note(listings.how_to_resume(thread, question))


def undo(args: Namespace) -> int:
    with _agent(args) as agent:
        undone = agent.undo(args.thread, step=args.step, earlier=args.earlier, redo=args.redo)
    print_undone(undone, as_json=args.json)
    return 0


def print_undone(undone: Undone, *, as_json: bool) -> None:
    _print([undone.model_dump_json()] if as_json else listings.undone(undone))


def delete(args: Namespace) -> int:
    with _agent(args) as agent:
        agent.delete(args.thread)
    print(to_json({"deleted": args.thread}) if args.json else f"Deleted thread {args.thread}.")
    return 0


def tools(args: Namespace) -> int:
    with _agent(args) as agent:
        print_tools(agent, as_json=args.json)
    return 0


def print_tools(agent: Agent, *, as_json: bool) -> None:
    found, servers = agent.all_tools(), agent.mcp_servers()
    if not as_json:
        print_listing(listings.tools(found, servers))
        return
    _print([each.model_dump_json() for each in found])
    for server in (each for each in servers if each.reason):
        print(printable(f"MCP server {server.name!r} is down: {server.reason}"), file=sys.stderr)


def doctor(args: Namespace) -> int:
    with _agent(args) as agent:
        checks = agent.doctor()
    _print([each.model_dump_json() for each in checks] if args.json else listings.checks(checks))
    return int(any(check.state == "failed" for check in checks))


def _print(lines: list[str]) -> None:
    for line in lines:
        print(line)
    sys.stdout.flush()


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    command.__name__: command
    for command in (run, resume, threads, show, undo, delete, tools, doctor)
}
