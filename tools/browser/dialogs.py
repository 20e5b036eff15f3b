"""Answering alerts, confirms, prompts and "Leave this page?", as far as the person approved."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ...core.text import one_line, to_json
from .passwords import Passwords

if TYPE_CHECKING:
    from playwright.async_api import Dialog

_YES = ("accept", "ok", "yes", "true", "confirm", "leave")
NO = ("", "dismiss", "cancel", "false")
_LEAVE = "Leave this page? Changes that you made may not be saved."


class Asked(NamedTuple):
    kind: str
    message: str


@dataclass(frozen=True)
class Answer:
    text: str
    # What the same step was asked when it was last tried. Only these are accepted now. If it has
    # not been tried, the first dialog is, and no other.
    known: tuple[Asked, ...] = ()

    def suits(self, asked: Asked) -> bool:
        if asked.kind == "prompt" or self.text.lower() in _YES:
            return True
        # The text is meant for a prompt, and a confirm may come before or after that.
        return any(each.kind == "prompt" for each in self.known)

    def clause(self, passwords: Passwords) -> str:
        """How an approval says what will be accepted."""
        reply = f"answer {to_json(self.text)}"
        if not self.known:
            return f", and {'confirm' if self.text.lower() in _YES else reply} if it asks"
        return "".join(
            f", and {f'{reply} to' if kind == 'prompt' and self.text != 'accept' else 'accept'} "
            + to_json(one_line(passwords.hide(message), 500))
            for kind, message in filter(self.suits, self.known)
        )


class Dialogs:
    def __init__(self, passwords: Passwords, notes: list[str]) -> None:
        self._passwords, self._notes = passwords, notes
        self._answer: Answer | None = None
        self._unused: list[Asked] = []
        self.asked: list[Asked] = []  # since `expect`
        self.cancelled = False

    def expect(self, answer: Answer | None) -> None:
        self._answer, self._unused = answer, list(answer.known if answer else ())
        self.asked, self.cancelled = [], False

    async def on_dialog(self, dialog: "Dialog") -> None:
        from playwright.async_api import Error

        asked = Asked(dialog.type, _LEAVE if dialog.type == "beforeunload" else dialog.message)
        said, reply = f"A dialog said: {self._passwords.hide(asked.message)[:500]}", None
        if asked.kind == "alert":
            reply = ""
        elif self._answer and self._is_covered(asked, self._answer):
            reply = dialog.default_value if self._answer.text == "accept" else self._answer.text
            said += " It was answered." if asked.kind == "prompt" else " It was accepted."
        else:
            how = "dialog set to the answer" if asked.kind == "prompt" else 'dialog="accept"'
            said += f" It was cancelled. To go on, repeat the call with {how}."
            self.cancelled = True
        if asked.kind != "alert":
            self.asked.append(asked)
        self._notes.append(said)
        with suppress(Error):  # the page may have closed
            await (dialog.dismiss() if reply is None else dialog.accept(reply))

    def _is_covered(self, asked: Asked, answer: Answer) -> bool:
        if not answer.known:
            return not self.asked and answer.suits(asked)
        if asked not in self._unused:
            return False
        self._unused.remove(asked)
        return answer.suits(asked)
