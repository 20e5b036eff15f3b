"""Showing a question, and reading its answer."""

import getpass
import sys

from ..core.results import Question
from .terminal import framed, printable


def _is_numbered(question: Question) -> bool:
    """Not when an option is itself a number: then `2` could mean two things."""
    plain = question.kind == "ask" and not question.secret
    return plain and not any(o.strip().isdecimal() for o in question.options)


def describe(question: Question) -> str:
    if question.kind == "approval":
        choices = [f"Answer {' / '.join(question.options)}, or say what to do instead."]
    elif question.secret:
        choices = ["(The answer is kept private. The model gets only a variable's name.)"]
    elif _is_numbered(question):
        choices = [f"  {number}. {option}" for number, option in enumerate(question.options, 1)]
    else:
        choices = [f"  - {option}" for option in question.options]
    text = question.text if question.kind == "ask" else framed(question.text)
    return printable("\n".join([text, *choices]))


def chosen_option(question: Question, answer: str) -> str:
    numbered = {str(number): option for number, option in enumerate(question.options, 1)}
    return numbered.get(answer.strip(), answer) if _is_numbered(question) else answer


def ask(question: Question) -> str | None:
    """The person's answer, or None if they left it for later with Ctrl-D."""
    _drop_typeahead()
    print(f"\n{describe(question)}", file=sys.stderr)
    if question.secret:
        try:
            return getpass.getpass("> ", stream=sys.stderr)
        except EOFError:
            return None
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.buffer.readline().decode(sys.stdin.encoding, "ignore")
        if not line:
            print(file=sys.stderr)
            return None
        if line.strip() or question.kind == "ask":
            return chosen_option(question, line.strip())


def _drop_typeahead() -> None:
    """A `y` that was typed before the question appeared must not answer it."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
