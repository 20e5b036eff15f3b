"""The commands and their options.

docs/commands.md is made from the help texts: run scripts/write_reference.py after a change.
"""

import argparse
import json
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from ..core.text import one_line, suggest
from .mcp_parser import add_mcp, parse_mcp
from .schedule_parser import add_schedules
from .serve_parser import add_serve, add_web

_EXIT_STATUSES = """\
exit status: 0 finished, 1 error, 2 wrong usage or settings, 3 waiting for an answer,
4 stopped, 130 interrupted"""
_MASK = "\0"  # no word of a command line can hold it
_TOO_MANY_WORDS = {
    "run": ". Put the task in quotes, and give each file its own --file",
    "resume": ". Put the answer in quotes",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"amanu: {message}. See `{self.prog} --help`.\n")


class _Command(_Parser):
    """Lets options stand between positional arguments: `resume THREAD --question ID ANSWER`."""

    _nested = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        if self._nested:
            return super().parse_known_args(args, namespace)
        self._nested = True
        try:
            found, extra = self.parse_known_intermixed_args(_masked(args), namespace)
        finally:
            self._nested = False
        for action in positionals(self):
            setattr(found, action.dest, _unmasked(getattr(found, action.dest)))
        return found, _unmasked(extra)


def _masked(args: list[str]) -> list[str]:
    """Keep the words after `--` from looking like options, since argparse can lose the `--`."""
    start = args.index("--") + 1 if "--" in args else len(args)
    return args[:start] + [_MASK + word if word.startswith("-") else word for word in args[start:]]


def _unmasked(value: Any) -> Any:
    if isinstance(value, list):
        return [_unmasked(each) for each in value]
    return value.removeprefix(_MASK) if isinstance(value, str) else value


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"not valid JSON ({error})") from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('not a JSON object, such as {"command": "ls"}')
    return value


def _options() -> _Command:
    options = _Command(add_help=False)
    add = options.add_argument_group("options of every command").add_argument
    add("--model", help="PROVIDER:NAME, a name with --base-url, or local[:FILE] (default: local)")
    add("--base-url", metavar="URL", help="any Chat Completions endpoint")
    add(
        "--api",
        choices=["chat", "responses"],
        help="Chat Completions or the Responses API (default: by the provider)",
    )
    add("--reasoning-effort", metavar="LEVEL", help="how long it thinks, such as low or high")
    add("--instructions", metavar="TEXT", help="added to the system prompt")
    add("-w", "--workspace", metavar="DIR", help="where it works (default: the current folder)")
    add(
        "--add-dir",
        "--read-dirs",
        action="append",
        dest="read_dirs",
        metavar="DIR",
        help="another folder that it may read; repeatable",
    )
    add("--max-steps", type=int, metavar="N", help="model replies before it stops (default: 30)")
    add("--token-budget", type=int, metavar="N", help="tokens before it stops (default: no limit)")
    add(
        "--cost-budget",
        type=float,
        metavar="USD",
        help="dollars before it stops (default: no limit)",
    )
    add(
        "--mode",
        choices=["ask", "auto", "trust"],
        help="auto runs what is sandboxed and undoable; trust never asks (default: ask)",
    )
    for flag, effect in (("--allow", "run unasked"), ("--deny", "never run")):
        summary = f"calls that {effect}, such as 'run_shell(pytest *)'; repeatable"
        add(flag, action="append", metavar="RULE", help=summary)
    add("--check", metavar="COMMAND", help="must succeed before the task may finish")
    add(
        "--verify",
        action=argparse.BooleanOptionalAction,
        help="with --no-verify an answer is not compared with what happened",
    )
    add("--profile", metavar="NAME", help="data, code, browser, research, or one of your own")
    add(
        "--memory",
        action=argparse.BooleanOptionalAction,
        help="with --no-memory it neither reads nor keeps facts from other threads",
    )
    add(
        "--tool-calling",
        choices=["auto", "native", "prompted"],
        help="prompted is for a model with no tool calls of its own",
    )
    add(
        "--small",
        action=argparse.BooleanOptionalAction,
        help="a short prompt, few tools and examples (default: for a small embedded model)",
    )
    add("--config", metavar="FILE", help="settings (default: config.toml in AMANU_HOME)")
    add("--mcp-config", metavar="FILE", help="MCP servers (default: mcp.json in AMANU_HOME)")
    add(
        "--interactive",
        action=argparse.BooleanOptionalAction,
        help="with --no-interactive it never pauses, and refuses what needs approval",
    )
    add("--json", action="store_true", help="print one JSON object a line")
    add("-v", "--verbose", action="store_true", help="log each request, reply and call")
    return options


def _add_thread(command: argparse.ArgumentParser) -> None:
    add = command.add_mutually_exclusive_group().add_argument
    add("--thread", metavar="ID", help="start or continue this thread")
    add(
        "-c",
        "--continue",
        action="store_true",
        dest="last",
        help="continue the workspace's last thread",
    )


def _add_thread_or_last(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "thread", metavar="THREAD", nargs="?", help="default: the workspace's last"
    )


def _add_files(command: argparse.ArgumentParser, more: str) -> None:
    summary = f"attach a file from anywhere; repeatable; {more}"
    command.add_argument("-f", "--file", action="append", default=[], metavar="PATH", help=summary)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="amanu",
        description="A general-purpose agent that you can leave alone.",
        epilog=_EXIT_STATUSES,
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", parser_class=_Command)
    options = _options()

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=summary, parents=[options], allow_abbrev=False
        )

    chat = command("chat", "talk, one task after another (the default)")
    _add_thread(chat)
    _add_files(chat, "it goes with the first message")

    run = command("run", "do one task")
    run.add_argument("task", metavar="TASK", help="what to do; - is standard input")
    _add_thread(run)
    _add_files(run, "- is standard input")
    run.add_argument(
        "--output-schema", metavar="FILE", help="a JSON schema that the result must fit"
    )

    resume = command("resume", "answer a thread's question, or carry on after a stop")
    _add_thread_or_last(resume)
    resume.add_argument(
        "answer", metavar="ANSWER", nargs="?", help="your answer; - is standard input"
    )
    resume.add_argument("--question", metavar="ID", help="answer only if this is still pending")
    resume.add_argument(
        "--edit", type=_json_object, metavar="JSON", help="approve, with these arguments changed"
    )
    resume.add_argument(
        "--reply",
        action="append",
        metavar="ANSWER",
        help="answer the next question that an MCP server asks; repeatable",
    )

    command("threads", "list the stored threads")
    _add_thread_or_last(command("show", "print a thread"))
    undo = command("undo", "put back what a thread's last task changed in the workspace")
    _add_thread_or_last(undo)
    undo.add_argument("--step", type=int, metavar="N", help="only from this step of the task on")
    undo.add_argument("--earlier", action="store_true", help="skip tasks that only read or talked")
    undo.add_argument("--redo", action="store_true", help="take the last undo back")
    delete = command("delete", "delete a thread and its snapshots")
    delete.add_argument("thread", metavar="THREAD")
    command("tools", "list the tools that the model is offered")
    rules = command("rules", "list what is allowed and denied here, or revoke a saved rule")
    rules.add_argument("action", nargs="?", choices=["list", "revoke"], default="list")
    rules.add_argument("words", nargs="*", metavar="RULE", help="a rule, its number, or all")
    rules.add_argument("--thread", metavar="ID", help="also what was allowed in this thread")
    memory = command("memory", "read or change the facts that are kept from thread to thread")
    actions = ["list", "add", "forget", "edit"]
    memory.add_argument("action", nargs="?", choices=actions, default="list")
    memory.add_argument("words", nargs="*", metavar="TEXT", help="a fact, or its number")
    command("skills", "list the skills that the model can load")
    command("profiles", "list the profiles")
    add_schedules(command)
    add_web(command)
    add_mcp(command)
    add_serve(command)
    command("doctor", "check the model, the MCP servers and the tools")
    parser.add_argument("-V", "--version", action="store_true", help="print Amanu's version")
    for each in commands.choices.values():
        each.usage = " ".join([each.prog, "[OPTIONS]", *map(spelling, positionals(each))])
    return parser


def positionals(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [action for action in arguments(parser) if not action.option_strings]


def arguments(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    """All but --help. argparse has no public list of them."""
    return [action for action in parser._actions if action.dest != "help"]


def value_name(action: argparse.Action) -> str:
    return "|".join(action.choices or ()) or str(action.metavar or action.dest.upper())


def spelling(positional: argparse.Action) -> str:
    """How a line of usage writes the argument, such as `[THREAD]`."""
    form = {"?": "[{}]", "*": "[{}...]"}.get(str(positional.nargs), "{}")
    return form.format(value_name(positional))


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """With no command, the options are those of `chat`."""
    parser = build_parser()
    commands: Any = positionals(parser)[0].choices
    match argv:
        case ["-V" | "--version" | "version", *_]:
            from importlib.metadata import version  # late, because it is slow to load

            print(f"amanu {version('amanu')}")
            parser.exit()
        case ["help", name] if name in commands:
            return parser.parse_args([name, "--help"])
        case ["help" | "-h" | "--help", *_]:
            return parser.parse_args(["--help"])
        case ["mcp", *_]:
            return parse_mcp(parser, argv)
        case [name, *_] if name in commands:
            args, extra = parser.parse_known_args(argv)
            hint = _TOO_MANY_WORDS.get(name, "")
        case [name, *_] if not name.startswith("-"):
            parser.error(_no_command(argv, commands))
        case _:
            args, extra = parser.parse_known_args(["chat", *argv])
            hint = ". Options go after the command"
    if extra:
        hint = "" if extra[0].startswith("-") else hint
        commands[args.command].error(f"unrecognized arguments: {one_line(' '.join(extra))}{hint}")
    return args


def _no_command(argv: Sequence[str], commands: Iterable[str]) -> str:
    """What was typed is either a slip in a command's name, or a task without `run`."""
    first = one_line(argv[0], 60)
    return (
        f"There is no command {first!r}.{suggest(first, commands, 0.7)} "
        'To give a task, type amanu run "TASK"'
    )


def resume_command(thread: str) -> str:
    return f"amanu resume {shlex.quote(thread)}"


def settings_of(args: argparse.Namespace) -> dict[str, Any]:
    """The options that are settings, which have the same names."""
    names = vars(_options().parse_args([])).keys() - {"json", "verbose"}
    return {name: getattr(args, name) for name in names}
