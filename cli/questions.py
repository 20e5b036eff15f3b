"""Putting a question into words, and reading its answer."""

import getpass
import sys
from collections.abc import Callable

from ..core.results import Question
from ..core.text import printable
from .terminal import drop_typeahead, framed, read_line


def _is_numbered(question: Question) -> bool:
    """Not when an option is itself a number: then `2` could mean two things."""
    plain = question.kind == "ask" and not question.secret
    return plain and not any(o.strip().isdecimal() for o in question.options)


def marked_options(question: Question) -> list[tuple[str, str]]:
    """The options to list, each with its number or dash. None if `how_to_answer` has them."""
    if how_to_answer(question):
        return []
    numbered = _is_numbered(question)
    return [(f"{n}." if numbered else "-", option) for n, option in enumerate(question.options, 1)]


def how_to_answer(question: Question) -> str:
    if question.kind == "approval":
        return f"Answer {' / '.join(question.options)}, or say what to do instead."
    if question.kind == "stuck":
        return "An empty answer carries on."
    if question.secret:
        return "(The answer is kept private. The model gets only a variable's name.)"
    return ""


def describe(question: Question) -> str:
    text = question.text if question.kind in ("ask", "stuck") else framed(question.text)
    options = [f"  {mark} {option}" for mark, option in marked_options(question)]
    return printable("\n".join(filter(None, [text, *options, how_to_answer(question)])))


def chosen_option(question: Question, answer: str) -> str:
    numbered = {str(number): option for number, option in enumerate(question.options, 1)}
    return numbered.get(answer.strip(), answer) if _is_numbered(question) else answer


def ask(question: Question, show: Callable[[Question], None], *, editing: bool) -> str | None:
    """What the person typed, or None if they left the question for later with Ctrl-D."""
    read = read_line
    if editing:
        from .editor import answer_reader

        read = answer_reader()
    # Last thing before it appears: a `y` that was typed earlier must not answer it.
    drop_typeahead()
    show(question)
    try:
        if question.secret:
            return getpass.getpass("> ", stream=sys.stderr)
        while not (line := read().strip()) and question.kind not in ("ask", "stuck"):
            pass
    except EOFError:
        return None
    return line
