"""Showing a question, and reading its answer."""

import sys

from ..core.results import Question
from .terminal import printable


def _is_numbered(question: Question) -> bool:
    """Not when an option is itself a number: then `2` could mean two things."""
    return question.kind == "ask" and not any(o.strip().isdecimal() for o in question.options)


def describe(question: Question) -> str:
    if question.kind == "approval":
        choices = ["Answer yes or no, or say what to do instead."]
    elif _is_numbered(question):
        choices = [f"  {number}. {option}" for number, option in enumerate(question.options, 1)]
    else:
        choices = [f"  - {option}" for option in question.options]
    return printable("\n".join([question.text, *choices]))


def chosen_option(question: Question, answer: str) -> str:
    numbered = {str(number): option for number, option in enumerate(question.options, 1)}
    return numbered.get(answer.strip(), answer) if _is_numbered(question) else answer


def ask(question: Question) -> str | None:
    """The person's answer, or None if they left it for later with Ctrl-D."""
    _drop_typeahead()
    print(f"\n{describe(question)}", file=sys.stderr)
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
