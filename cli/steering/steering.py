"""While a task runs, Enter tells the model what was typed, and Esc stops the task."""

import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from ...core.errors import AmanuError, UsageError
from ...core.events import Done
from ...core.results import Result
from ...core.text import printable
from ..render.views import Events, View
from ..terminal import in_foreground, muted_keyboard
from .draft import Draft
from .keys import KeyReader

if TYPE_CHECKING:
    from ...agent.agent import Agent

_TICK_SECONDS = 0.03
# A question waits for such a pause in the typing, or the end of a sentence would answer it.
_PAUSE_SECONDS = 1.5
# One of these alone is meant for an approval that has not appeared. The model might take it for
# consent, and it would hold back the very call that the person expects.
_APPROVING = ("y", "yes", "always", "是", "确认")


class Steering:
    """Reads keys during tasks. One serves a whole command, so its draft passes between tasks."""

    def __init__(
        self, view: View, draft: Draft, is_command: Callable[[str], bool] | None = None
    ) -> None:
        self.draft = draft
        self.commands: list[str] = []  # those of the chat, which wait for the task to end
        self._view, self._is_command = view, is_command
        self._keys = KeyReader()
        self._entered: list[str] = []  # lines that the run has not taken yet
        self._stopping = False
        self._typed_at = 0.0

    def watch(self, events: Events, agent: "Agent", thread: str) -> Result:
        """Show a run to its result. Esc raises `KeyboardInterrupt`, as Ctrl-C does."""
        view, self._stopping = self._view, False
        with (
            muted_keyboard() as mute_again,
            view.running(steered=True),
            self._listening(agent, thread, mute_again),
            closing(events),
        ):
            for event in events:
                has_ended = isinstance(event, Done) and event.reason != "cancelled"
                if self._stopping and not has_ended:
                    raise KeyboardInterrupt
                view.show(event)
                if isinstance(event, Done):
                    if event.question:
                        self._wait_for_a_pause()
                    return event.result
        raise AssertionError("every stream ends with `done`")

    def gather(self) -> None:
        """Keep the keys that are still unread, before a question drops them."""
        with muted_keyboard():
            self._read()
        self._keys.forget()
        self._keep_entered()
        if self.draft.text:
            self._view.note("What you have typed is kept until you have answered.")

    def tell_of_unsent(self, thread: str) -> None:
        """Say what was typed and never sent. Call it at the end, when no prompt will take that."""
        if unsent := self.draft.pastes.expanded(self.draft.take()).strip():
            task = ["--", unsent] if unsent.startswith("-") else [unsent]
            self._view.note("What you typed was not sent. To send it:")
            command = shlex.join(["amanu", "run", "--thread", thread, *task])
            print(printable(command), file=sys.stderr)  # not wrapped, so that it can be copied

    def _wait_for_a_pause(self) -> None:
        while not self._stopping and time.monotonic() - self._typed_at < _PAUSE_SECONDS:
            time.sleep(_TICK_SECONDS)
        if self._stopping:
            raise KeyboardInterrupt

    @contextmanager
    def _listening(
        self, agent: "Agent", thread: str, mute_again: Callable[[], None]
    ) -> Iterator[None]:
        over = threading.Event()

        def listen() -> None:
            with suppress(OSError):  # the terminal has gone, and SIGHUP ends the run
                while not (over.is_set() or self._keys.closed):
                    if not in_foreground():
                        over.wait(_TICK_SECONDS)
                        continue
                    mute_again()  # a job that runs gets no signal when `fg` brings it back
                    self._read()
                    self._tell(agent, thread)
                    self._show()
                    if self._stopping:
                        agent.cancel(thread)
                    self._keys.wait(_TICK_SECONDS)

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield
        finally:
            over.set()
            listener.join()
            self._keys.forget()
            self._keep_entered()

    def _keep_entered(self) -> None:
        self.draft.put_back(self._entered)
        self._entered = []

    def _read(self) -> None:
        for press in self._keys.read():
            self._press(press)
            self._typed_at = time.monotonic()

    def _press(self, press: KeyPress) -> None:
        draft = self.draft
        match press.key:
            case Keys.Escape | Keys.ControlC:
                self._stopping = True
            case Keys.ControlM | Keys.ControlJ:
                self._enter(draft.take().strip())
            case Keys.BracketedPaste:
                draft.before += draft.pastes.shortened(press.data)
            case Keys.ControlD if not draft.text and self._is_command:
                self._enter("/exit")
            case key:
                draft.edit(key.value if isinstance(key, Keys) else key)

    def _enter(self, line: str) -> None:
        if line.casefold() in _APPROVING:
            self._view.aside(f"Nothing has been asked yet, so “{line}” was not used.")
        elif self._is_command and self._is_command(line):
            self.commands.append(self.draft.pastes.expanded(line))
            self._view.aside(f"{line} waits for the task to end.")
        elif line:
            self._entered.append(line)

    def _tell(self, agent: "Agent", thread: str) -> None:
        from ...agent.inputs import check_text

        while self._entered and not self._stopping:
            text, is_sound = self.draft.pastes.expanded(self._entered[0]), False
            try:
                check_text(text, "message")
                is_sound = True
                agent.steer(thread, text)
            except (AmanuError, OSError) as error:
                # A run that has not begun takes it on a later try. One that is over never does.
                if not (is_sound and isinstance(error, UsageError)):
                    self._view.aside(f"That was not sent. {error}")
                    self._keep_entered()
                return
            self._view.steered(self._entered.pop(0))

    def _show(self) -> None:
        waiting = "".join(f"{line}\n" for line in self._entered)
        self._view.typing(waiting + self.draft.before, self.draft.after)
