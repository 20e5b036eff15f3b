"""The line editor: history, pastes and completion, by prompt_toolkit."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import (
    CompleteEvent,
    Completer,
    Completion,
    PathCompleter,
    ThreadedCompleter,
    WordCompleter,
    merge_completers,
)
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from ..steering.draft import Draft
from ..steering.keys import shared_input
from .mentions import AT_SIGN

_MAX_REMEMBERED_CHARS = 10_000


class History(FileHistory):
    """Earlier messages. The file is private, and gets only what is passed to `keep`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._path = path

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):  # the chat works without it
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        """Store nothing: prompt_toolkit passes each line as typed, with any API key in it."""

    def keep(self, text: str) -> None:
        if len(text) <= _MAX_REMEMBERED_CHARS:
            with suppress(OSError):
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.touch(mode=0o600)
                self._path.chmod(0o600)
                super().store_string(text)


class _Paths(Completer):
    """Completes what follows the line's last @."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        *before, typed = AT_SIGN.split(document.current_line_before_cursor)
        folders = list(dict.fromkeys(map(str, self._folders)))
        paths = PathCompleter(get_paths=lambda: folders, expanduser=True)
        for found in paths.get_completions(Document(typed), complete_event) if before else ():
            if not (found.display_text.startswith(".") and found.text.startswith(".")):
                slash = "/" * found.display_text.endswith("/")
                yield Completion(found.text + slash, display=found.display)


class _Prompts(Completer):
    """Completes the commands that only MCP servers can name."""

    def __init__(self, starting_with: Callable[[str], Mapping[str, str]]) -> None:
        self._starting_with = starting_with

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        if (typed := document.text_before_cursor).startswith("/") and " " not in typed:
            for command, about in self._starting_with(typed).items():
                yield Completion(command, -len(typed), display_meta=about)


class Editor:
    """Enter sends, and Alt-Enter starts a new line. A long paste stands as a short label."""

    def __init__(
        self,
        colour: str,
        history: History | None,
        commands: Mapping[str, str],
        folders: Sequence[Path] = (),
        draft: Draft | None = None,
        prompts: Callable[[str], Mapping[str, str]] = lambda _: {},
    ) -> None:
        self._draft = draft or Draft()
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        keys.add(Keys.BracketedPaste)(self._paste)
        keys.add("c-c")(_clear_or_interrupt)
        words = WordCompleter(list(commands), meta_dict=commands, sentence=True)
        output = create_output(sys.stderr)
        if isinstance(output, Vt100_Output):
            output.enable_cpr = False  # a terminal that does not reply would delay every prompt
        self._session: PromptSession[str] = PromptSession(
            [(f"bold {colour}", "> ")],
            history=history,
            key_bindings=keys,
            completer=merge_completers(
                [words, _Paths(folders), ThreadedCompleter(_Prompts(prompts))]
            ),
            complete_while_typing=False,
            reserve_space_for_menu=min(len(commands), 6),
            prompt_continuation="  ",
            enable_suspend=True,
            input=shared_input() if draft else create_input(),
            output=output,
        )

    def read(self, once_shown: Callable[[], Any] | None = None) -> str:
        """Read one message. Raises EOFError on Ctrl-D."""
        at = len(self._draft.before)
        begun = Document(self._draft.take(), at)
        return self._draft.pastes.expanded(self._session.prompt(default=begun, pre_run=once_shown))

    def _paste(self, event: KeyPressEvent) -> None:
        event.current_buffer.insert_text(self._draft.pastes.shortened(event.data))


def _clear_or_interrupt(event: KeyPressEvent) -> None:
    if event.current_buffer.text:
        event.current_buffer.reset()
    else:
        event.app.exit(exception=KeyboardInterrupt)


def answer_reader() -> Callable[[], str]:
    """An editor with no history, so that no earlier `yes` is one key away."""
    return Editor("ansiyellow", None, {}).read


def drop_held_keys() -> None:
    """Drop the keys typed after the last Enter. prompt_toolkit keeps them from any flush."""
    clear_typeahead(create_input())
