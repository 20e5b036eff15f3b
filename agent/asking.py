"""Asking the person with `input`, which works in a notebook as it does in a terminal."""

import getpass

from ..core.results import Question
from ..display.wording import NOT_A_YES, chosen_option, describe, is_about_a_call, is_vague_yes


def read_answer(question: Question) -> str | None:
    """The person's answer, or None if nobody can type one."""
    # Looked up now, because a kernel swaps both for its own while a cell runs.
    read = getpass.getpass if question.secret else input
    prompt = describe(question) + "\n> "
    while True:
        try:
            answer = read(prompt)
        except (EOFError, NotImplementedError):  # the second is that of a notebook run unattended
            return None
        if is_vague_yes(question, answer):
            prompt = f"{NOT_A_YES}\n> "
        elif answer.strip() or not is_about_a_call(question):
            return chosen_option(question, answer)
