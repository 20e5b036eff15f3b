"""One thread as its page shows it. The page and the stream of updates are both made from this.

All that lasts is read from the store, so that a reload, a second tab or a restart shows the same.
Events add only what is not stored yet: the reply that is being written, and children at work.
"""

from collections import deque
from pathlib import Path
from typing import Any

from starlette.requests import Request

from ...agent.changes import Changes, changes_of
from ...core import events
from ...core.errors import SettingsError
from ...core.results import Result
from ...display.children import Children
from ...nodes.calls.judge import stamp
from ...safety.secrets import Secrets
from ...storage.vault import Vault
from ...tools.live import Live
from .app_state import state_of
from .conversation import entries, said
from .rendering import macros

_NOTICES_SHOWN = 4
_THOUGHT_CHARS = 240


class ThreadView:
    def __init__(self, request: Request, thread: str) -> None:
        """It reads the store and the disk, as `refresh` does, so call both from a thread."""
        self.thread, self._state = thread, state_of(request)
        self._middle, self._right = macros(request, "conversation"), macros(request, "work")
        self._profiles = self._state.agent.profiles()
        self.forget_run()
        self._whole: tuple[Any, Result] | None = None
        self.changes, self._compared = Changes(), None
        self.refresh(quickly=True)

    def forget_run(self) -> None:
        self.text = self.thought = ""
        self.step, self.children = 0, Children()
        self.notices: deque[str] = deque(maxlen=_NOTICES_SHOWN)

    def refresh(self, *, quickly: bool = False) -> None:
        agent = self._state.agent_of(self.thread)
        self.glance = glance = agent.glance(self.thread)
        self.result, self.running = glance.result, glance.info.status == "running"
        self.here = agent.is_running(self.thread)
        if not (glance.whole_task or self.running or quickly):
            # A long task's files and plan need all of its messages, so the first look skips them.
            if not self._whole or self._whole[0] != glance.info.updated:
                self._whole = glance.info.updated, agent.transcript(self.thread).result
            self.result = self._whole[1]
        try:
            self.settings, self.unusable = agent.settings_of(self.thread), ""
        except SettingsError as error:  # a thread is shown even if it could not run
            self.settings, self.unusable = None, str(error)
        seen = None if self.running or quickly else (glance.info.updated, self._state.version)
        if seen != self._compared:
            settings = agent.settings.model_copy(update={"workspace": Path(glance.info.workspace)})
            self.changes = changes_of(self.thread, settings) if seen else Changes()
            self._compared = seen

    def add(self, event: events.AnyEvent) -> bool:
        """Take in an event, and say whether the store may have more to show by now."""
        is_new_step = event.step != self.step
        if is_new_step or (isinstance(event, events.Notice) and event.discarded):
            self.step, self.text, self.thought = event.step, "", ""
        self.children.add(event)
        match event:
            case events.Message():
                self.text, self.thought = self.text + event.text, ""
            case events.Reasoning():
                self.thought = (self.thought + event.text)[-_THOUGHT_CHARS:]
            case events.Notice():
                self.notices.append(event.text)
            case events.Stuck():
                self.notices.append(event.pattern)
        return is_new_step or isinstance(event, events.Call | events.Done)

    def log(self) -> dict[str, str]:
        """Each entry's HTML, by its id."""
        glance = self.glance
        shown = entries(glance.messages, self.children)
        shown += [said(f"unheard-{n}", text) for n, text in enumerate(glance.unheard)]
        return {each.id: str(self._middle.entry(each, glance.info.status)) for each in shown}

    def regions(self) -> dict[str, str]:
        """The HTML of all else that changes, by the id of its place."""
        middle, right = self._middle, self._right
        live = self._state.agent_of(self.thread).live(self.thread)
        made = {
            "title": middle.title(self),
            "writing": middle.writing(self, self.running and self.step > self.result.steps),
            "plan": middle.plan(self.result.plan),
            "ending": middle.ending(self),
            "choices": middle.choices(self, self._profiles),
            "files": right.files(self),
            "browser": right.browser(self, live, hash(live.screenshot)),
            "terminal": right.terminal(*self._command(live)),
            "changes": right.changes(self),
        }
        return {name: str(html).strip() for name, html in made.items()}

    def files(self) -> list[str]:
        """By their names in the workspace."""
        root, paths = Path(self.glance.info.workspace), map(Path, self.result.files)
        return [path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)]

    def version_of(self, name: str) -> str:
        """It starts with the file's time, so that the preview can follow the work."""
        return (stamp(Path(self.glance.info.workspace, name)) or [""])[-1]

    def _command(self, live: Live) -> tuple[str, str]:
        """The latest command and its output: as it comes, or as the model was given it."""
        calls = [call for call in self.result.calls if call.name in ("run_shell", "run_python")]
        if self.here and live.command and self.settings:
            typed = Vault(self.settings.home, self.thread).variables()
            redact = Secrets.of(self.settings, typed).redact
            return redact(live.command), redact(live.output)
        if not calls:
            return "", ""
        last = calls[-1]
        source = last.args.get("command") or last.args.get("code")
        return str(source), last.output or last.error or ""
