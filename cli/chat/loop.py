"""The chat: one task after another on one thread, from a keyboard or a pipe."""

import shlex
import threading
from argparse import Namespace
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...agent.ids import new_thread_id
from ...core.errors import AmanuError, SettingsError, UnknownThreadError, UsageError
from ...core.results import Question, Result
from ...core.settings import Settings
from ...core.settings.sources import Sources
from ...display.wording import chosen_option, describe, folder, gauge, is_about_a_call
from ...models.providers import has_own_endpoint
from ...safety.secrets import Secrets
from ...storage.vault import Vault
from ...tools.mcp.prompts import PromptInfo, command_in
from ..output import report
from ..parser import build_parser, settings_of
from ..questions import ask
from ..render.plain_view import PlainView
from ..render.views import Events, view_for, watch
from ..statuses import EXIT_STATUS, status_after
from ..steering.draft import Draft
from ..terminal import Terminated, can_steer, has_keyboard
from . import mcp_prompts, reports, slash
from .mentions import mentioned
from .sources import Keyboard, Pipe

if TYPE_CHECKING:
    from ...agent.agent import Agent
    from ..steering.steering import Steering

_ONWARD = "/resume, or say what to do."
_RECALLED_MESSAGES = 12
_NEED_A_TASK = ("/resume", "/undo", "/redo", "/show", "/cost", "/compact")


def chat(args: Namespace) -> int:
    settings = Sources.gather(settings_of(args), has_own_endpoint).settings()
    if not settings.interactive:
        build_parser().print_help()
        return 0
    if missing := next((name for name in args.file if not Path(name).exists()), None):
        cause = "the chat reads standard input itself" if missing == "-" else "it does not exist"
        raise UsageError(f"Cannot attach {missing}: {cause}.")
    with closing(Chat(args, settings)) as session:
        return session.talk()


def _choices(settings: Settings) -> str:
    profile = f" · profile {settings.profile}" if settings.profile else ""
    return f"{settings.model or 'local'} · mode {settings.mode}{profile}"


class Chat:
    def __init__(self, args: Namespace, settings: Settings) -> None:
        self._args, self._settings = args, settings
        self._view = view_for(args)
        self._typed = has_keyboard()
        self._folders = [settings.workspace, settings.started_in]  # where an @path is looked for
        self._files: list[str | Path] = list(args.file)  # these go with the first message
        draft = Draft()
        self._source = (
            Keyboard(settings.home, self._folders, draft, self._complete) if self._typed else Pipe()
        )
        self._steering: Steering | None = None
        if can_steer() and not args.json:
            from ..steering import steering

            self._steering = steering.Steering(self._view, draft, slash.is_command)
        self._threads = [new_thread_id()]  # all that were open; the last one is now
        self._begun = False  # the thread is stored
        self._pending: Question | None = None
        self._due = False  # the pending question is to be asked next
        self._status = 0
        self._opened: Agent | None = None
        self._opening = threading.Lock()  # completion opens it from a thread of its own
        # LangGraph takes seconds to load, so it does that while the person types.
        self._loader = threading.Thread(target=import_module, args=("...agent.agent", __package__))

    @property
    def _thread(self) -> str:
        return self._threads[-1]

    def _load(self) -> None:
        if self._loader.ident is None:
            self._loader.start()

    def _agent(self) -> "Agent":
        if self._opened is None:
            with self._view.running():
                return self._open()
        return self._opened

    def _open(self) -> "Agent":
        with self._opening:
            self._load()
            self._loader.join()
            from ...agent.agent import Agent

            self._opened = self._opened or Agent(**settings_of(self._args))
            return self._opened

    def _prompts(self) -> list[PromptInfo]:
        return self._open().mcp_prompts(self._thread)

    def _complete(self, typed: str) -> dict[str, str]:
        return mcp_prompts.completions(typed, self._settings, self._prompts)

    def _help(self) -> None:
        found = []
        if self._begun or mcp_prompts.server_names(self._settings):
            with suppress(AmanuError), self._view.running():  # help must always be given
                found = self._prompts()
        lines = slash.help_lines(mcp_prompts.help_lines(found))
        if self._args.json:
            return self._view.note("\n".join(lines))
        return report(self._args, [], lines, fitted=True)

    def close(self) -> None:
        if self._loader.is_alive():
            self._loader.join()
        if self._opened:
            self._opened.close()

    def talk(self) -> int:
        """Returns the exit status. From a pipe, that is the last task's."""
        if self._args.last:
            self._args.thread = self._agent().last_thread()
        if self._args.last and self._args.thread is None:
            here = folder(self._settings.workspace)
            self._view.note(f"No thread has run in {here}, so this is a new one.")
        if self._args.thread is not None:
            self._threads = [self._args.thread]
            with suppress(UnknownThreadError):
                self._switch(self._args.thread)
        if self._typed and not self._begun:
            self._welcome()
        with suppress(EOFError):
            while True:
                self._guarded_turn()
        if self._steering:
            self._steering.tell_of_unsent(self._thread)
        if self._begun and not self._args.json:
            self._view.note(f"To continue: amanu chat --thread {shlex.quote(self._thread)}")
        return 0 if self._typed else self._status

    def _welcome(self) -> None:
        settings = self._settings
        facts = f"{_choices(settings)} · {folder(settings.workspace)} · /help"
        self._view.welcome(settings.name, facts)

    def _guarded_turn(self) -> None:
        try:
            self._turn()
        except AmanuError as error:
            self._view.problem(str(error))
            self._status = status_after(error)
        except KeyboardInterrupt as stop:
            if isinstance(stop, Terminated) or not self._typed:
                raise
            if not self._pending:
                self._view.note("To leave: exit, or Ctrl-D.")

    def _turn(self) -> None:
        due, self._due = self._due, False
        if due and self._pending:
            return self._ask(self._pending)
        if not (line := self._next_line()):
            return None
        command = slash.parse(line)
        # While a secret is asked for, any line may be that secret.
        if isinstance(self._source, Keyboard) and not (self._pending and self._pending.secret):
            self._source.history.keep(self._without_keys(line))
        return self._obey(command) if command else self._send(line)

    def _next_line(self) -> str:
        # Not while a question waits, which a `/resume yes` that was typed ahead would answer.
        if self._steering and self._steering.commands and not self._pending:
            self._view.steered(line := self._steering.commands.pop(0))
            return line
        if self._typed:
            if self._pending:
                self._view.note("A question waits. /resume goes back to it.")
            self._view.before_prompt()
        return self._source.read(self._load).strip()

    def _without_keys(self, line: str) -> str:
        for thread in self._threads:
            typed = Vault(self._settings.home, thread).variables()
            line = Secrets.of(self._settings, typed).redact(line)
        return line

    def _ask(self, question: Question) -> None:
        editing = isinstance(self._source, Keyboard) and self._source.can_edit
        line = ask(question, self._view.question, editing=editing, steering=self._steering)
        if line is None:
            raise EOFError
        command = None
        with suppress(UsageError):  # `/reports` may well be the answer
            command = None if question.secret else slash.parse(line)
        return self._obey(command) if command else self._resume(line)

    def _send(self, line: str) -> None:
        """Send a line as a message. That answers a pending question, but approves nothing."""
        if self._pending and self._pending.secret and self._typed:
            self._due = True
            raise UsageError("That was not sent: this thread waits for a secret. /new leaves it.")
        text = chosen_option(self._pending, line) if self._pending else line
        is_secret = self._pending and self._pending.secret
        named, missing = ([], []) if is_secret else mentioned(line, self._folders)
        parts = []
        if command_in(line) and not is_secret:
            text, parts = mcp_prompts.chosen(
                self._agent(), line, self._thread, self._view, self._pending
            )
        files, self._files = [*self._files, *named], []
        events = self._agent().stream(text, thread=self._thread, files=[*files, *parts])
        for name in missing:
            self._view.note(f"There is no file {name}, so it is not attached.")
        if files and self._typed:
            self._view.note(f"Attached: {', '.join(Path(each).name for each in files)}")
        self._follow(events)

    def _resume(self, answer: str | None) -> None:
        asked = self._pending if answer is not None else None
        if asked and answer:
            answer = chosen_option(asked, answer)
        question = asked.id if asked else None
        before = self._mode_now() if asked and asked.wider else None
        self._follow(self._agent().stream_resume(self._thread, answer, question=question))
        if before and self._mode_now() != before:  # the answer has switched it
            self._view.status(_choices(self._agent().settings_of(self._thread)))

    def _has_finished(self) -> bool:
        return self._agent().transcript(self._thread).info.status == "finished"

    def _mode_now(self) -> str:
        return self._agent().settings_of(self._thread).mode

    def _follow(self, events: Events) -> None:
        try:
            if self._steering:
                result = self._steering.watch(events, self._agent(), self._thread)
            else:
                result = watch(events, self._view)
        except KeyboardInterrupt as stop:
            if isinstance(stop, Terminated) or not self._typed:
                raise
            self._view.note(f"Interrupted. To go on: {_ONWARD}")
            with suppress(AmanuError):  # it may have come before anything was stored
                self._pending = self._agent().transcript(self._thread).result.question
                self._begun = True
            return
        self._begun, self._status = True, EXIT_STATUS[result.status]
        self._wait_on(result.question)
        if not result.question:
            self._view.conclude(result, _ONWARD)
            self._show_gauge(result)

    def _show_gauge(self, result: Result) -> None:
        if result.window and self._typed and not self._args.json:
            self._view.status(gauge(result.window))

    def _report(self, found: reports.Report) -> None:
        report(self._args, [found.data], found.lines, fitted=True)

    def _model(self, name: str) -> None:
        agent, before = self._agent(), None
        if not name:
            return self._report(reports.model(agent.settings_of(self._thread)))
        with suppress(SettingsError):  # another model may be just what the thread needs
            before = agent.settings_of(self._thread)
        return self._report(reports.model(agent.switch(self._thread, model=name), before))

    def _mode(self, mode: Any) -> None:
        agent, thread = self._agent(), self._thread
        settings = agent.switch(thread, mode=mode) if mode else agent.settings_of(thread)
        self._report(reports.mode(settings))

    def _profile(self, name: str) -> None:
        agent, thread = self._agent(), self._thread
        if name:
            agent.switch(thread, profile="" if name == "none" else name)
        else:
            self._command("profiles")
        self._report(reports.profile(agent.settings_of(thread)))

    def _command(self, verb: str, **own: Any) -> None:
        """Run a command that the command line has too, such as `undo`."""
        agent = self._agent()
        from ..commands import COMMANDS

        COMMANDS[verb](agent, Namespace(**vars(self._args) | own))

    def _compact(self) -> None:
        self._show_gauge(watch(self._agent().stream_compact(self._thread), self._view))

    def _wait_on(self, question: Question | None) -> None:
        self._pending, self._due = question, self._typed
        if question and not self._typed and not self._args.json:
            print(describe(question), flush=True)
            if is_about_a_call(question):
                self._view.note("Only /resume ANSWER can approve. Any other line refuses.")

    def _switch(self, thread: str) -> None:
        found = self._agent().transcript(thread)
        from ..render.listings import title  # only now has LangChain loaded

        self._threads.append(thread)
        self._begun, self._folders[0] = True, Path(found.info.workspace)
        if not isinstance(self._view, PlainView):
            unasked = found.result.model_copy(update={"question": None})  # that comes next
            self._view.transcript(title(found.info), found.messages[-_RECALLED_MESSAGES:], unasked)
        elif self._typed:
            self._view.note(f"{title(found.info)}: {found.info.title}")
        self._show_gauge(found.result)
        if self._typed:  # it may remember a mode that never asks
            with suppress(SettingsError):
                self._view.status(_choices(self._agent().settings_of(thread)))
        if found.info.status in ("idle", "stopped", "error"):
            self._view.note(f"Its last task did not finish. To go on: {_ONWARD}")
        self._wait_on(found.result.question)

    def _obey(self, command: tuple[str, str]) -> None:
        match command:
            case ("/exit", _):
                raise EOFError
            case ("/help", _):
                self._help()
            case ("/new", _):
                self._threads.append(new_thread_id())
                self._begun, self._pending = False, None
                self._folders[0] = self._settings.workspace
                self._view.note("This is a new thread.")
            case (name, _) if name in _NEED_A_TASK and not self._begun:
                raise UsageError("Nothing has happened in this thread yet.")
            case ("/resume", "") if self._has_finished():
                self._view.note("The last task has finished. Say what to do next.")
            case ("/resume", answer):
                self._resume(answer or None)
            case ("/model", name):
                self._model(name)
            case ("/mode", mode):
                self._mode(mode)
            case ("/cost", _):
                self._report(reports.cost(self._agent().transcript(self._thread).result))
            case ("/compact", _):
                self._compact()
            case ("/threads", thread) if thread:
                self._switch(thread)
            case ("/profile", name):
                self._profile(name)
            case ("/rules" | "/memory" | "/skills" as name, argument):
                own = slash.action_of(name, argument) if name in slash.ACTIONS else {}
                self._command(name[1:], thread=self._thread if self._begun else None, **own)
            case (name, "" | "--earlier" as flag):
                own = {"step": None, "earlier": bool(flag), "redo": name == "/redo"}
                self._command(name[1:].replace("redo", "undo"), thread=self._thread, **own)
            case _:
                raise UsageError("/undo takes only --earlier. For one step, see `amanu undo -h`.")
