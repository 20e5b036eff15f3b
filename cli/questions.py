"""Asking a question at the keyboard."""

import getpass
import sys
from collections.abc import Callable

from ..core.results import Question
from ..display.wording import is_about_a_call
from .terminal import drop_typeahead, read_line


def ask(question: Question, show: Callable[[Question], None], *, editing: bool) -> str | None:
    """What the person typed, or None if they left the question for later with Ctrl-D."""
    read = read_line
    if editing:
        from .chat.editor import answer_reader

        read = answer_reader()
    # Last thing before it appears: a `y` that was typed earlier must not answer it.
    drop_typeahead()
    show(question)
    try:
        if question.secret:
            return getpass.getpass("> ", stream=sys.stderr)
        while not (line := read().strip()) and is_about_a_call(question):
            pass
    except EOFError:
        return None
    return line
