"""What each command does. All of them go through `Agent`."""

import logging
import sys
from argparse import Namespace
from collections.abc import Callable, Generator
from contextlib import closing

from ..agent.agent import Agent
from ..agent.inputs import MAX_MESSAGE_CHARS
from ..core.encoding import NotTextError, decode
from ..core.errors import UsageError
from ..core.events import AnyEvent, Done
from ..core.results import Result
from ..core.text import to_json
from . import listings
from .parser import SETTINGS
from .progress import Progress
from .questions import ask, chosen_option
from .terminal import printable, resume_command

EXIT_STATUS = {"finished": 0, "error": 1, "waiting": 3, "stopped": 4}


class _LogFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _agent(args: Namespace) -> Agent:
    if args.verbose:
        handler = logging.StreamHandler()
        handler.setFormatter(_LogFormat("%(asctime)s %(message)s", "%H:%M:%S"))
        logger = logging.getLogger("amanu")
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
    return Agent(**{name: getattr(args, name) for name in SETTINGS})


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


def _follow(agent: Agent, events: Generator[AnyEvent, None, None], args: Namespace) -> int:
    """Show a run. On a terminal, ask its questions in place until it ends."""
    progress = Progress(as_json=args.json)
    in_place = not args.json and all(s and s.isatty() for s in (sys.stdin, sys.stderr))
    try:
        result = _show(events, progress)
        while in_place and result.question and (answer := ask(result.question)) is not None:
            events = agent.stream_resume(result.thread, answer, question=result.question.id)
            result = _show(events, progress)
    except KeyboardInterrupt:
        thread = progress.thread or args.thread
        onward = f"To go on: {resume_command(thread)}" if thread else "See `amanu threads`."
        print(f"\namanu: Interrupted. {onward}", file=sys.stderr)
        raise
    progress.conclude(result, asked=in_place)
    return EXIT_STATUS[result.status]


def _show(events: Generator[AnyEvent, None, None], progress: Progress) -> Result:
    with closing(events):
        for event in events:
            progress.show(event)
            if isinstance(event, Done):
                return event.result
    raise AssertionError("every stream ends with `done`")


def threads(args: Namespace) -> int:
    with _agent(args) as agent:
        found = agent.threads()
    if not found and not args.json:
        print("There are no threads yet.", file=sys.stderr)
    _print([each.model_dump_json() for each in found] if args.json else listings.threads(found))
    return 0


def show(args: Namespace) -> int:
    with _agent(args) as agent:
        transcript = agent.transcript(args.thread)
    _print(
        [to_json(listings.as_data(transcript))] if args.json else listings.transcript(transcript)
    )
    return 0


def undo(args: Namespace) -> int:
    with _agent(args) as agent:
        undone = agent.undo(args.thread, step=args.step, earlier=args.earlier, redo=args.redo)
    _print([undone.model_dump_json()] if args.json else listings.undone(undone))
    return 0


def delete(args: Namespace) -> int:
    with _agent(args) as agent:
        agent.delete(args.thread)
    print(to_json({"deleted": args.thread}) if args.json else f"Deleted thread {args.thread}.")
    return 0


def tools(args: Namespace) -> int:
    with _agent(args) as agent:
        found, servers = agent.all_tools(), agent.mcp_servers()
    if not args.json:
        _print(listings.tools(found, servers))
        return 0
    _print([each.model_dump_json() for each in found])
    for server in (each for each in servers if each.reason):
        print(printable(f"MCP server {server.name!r} is down: {server.reason}"), file=sys.stderr)
    return 0


def doctor(args: Namespace) -> int:
    with _agent(args) as agent:
        checks = agent.doctor()
    _print([each.model_dump_json() for each in checks] if args.json else listings.checks(checks))
    return int(any(check.state == "failed" for check in checks))


def _print(lines: list[str]) -> None:
    for line in lines:
        print(line)


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    command.__name__: command
    for command in (run, resume, threads, show, undo, delete, tools, doctor)
}
