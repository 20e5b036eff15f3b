"""Asking a question at the keyboard."""

import getpass
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..core.results import Question
from ..display.wording import NOT_A_YES, is_about_a_call, is_vague_yes
from .output import remark
from .terminal import drop_typeahead, read_line

if TYPE_CHECKING:
    from .steering.steering import Steering


def ask(
    question: Question,
    show: Callable[[Question], None],
    *,
    editing: bool,
    steering: "Steering | None",
) -> str | None:
    """What the person typed, or None if they left the question for later with Ctrl-D."""
    read, drop_held_keys = read_line, None
    if editing:
        from .chat.editor import answer_reader, drop_held_keys

        read = answer_reader()
    if steering:
        steering.gather()
    # Last thing before it appears: a `y` that was typed earlier must not answer it.
    if drop_held_keys:
        drop_held_keys()
    drop_typeahead()
    show(question)
    try:
        if question.secret:
            return getpass.getpass("> ", stream=sys.stderr)
        while True:
            if is_vague_yes(question, line := read().strip()):
                remark(NOT_A_YES)
            elif line or not is_about_a_call(question):
                return line
    except EOFError:
        return None
