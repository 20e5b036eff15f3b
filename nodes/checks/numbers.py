"""The check `numbers`: each figure in a small model's answer was given to it or worked out.

When its code has failed, or it has seen a few rows of a table, a small model makes a figure up.
A larger one does sums in its head, and gets them right, so it is not held to this.
"""

import re
from decimal import Decimal

from ...core.history import kind
from ...core.results import AnswerCheck
from .prose import sentences
from .record import TaskRecord
from .wording import listed, verdict

# Not a part of a name, a date, a time or a version.
_FIGURE = r"(?a)(?<![\w.,:/-])-?(\d{1,3}(?:,\d{3})+|\d+)(\.\d+)?(?![\w/]|[.,:-]\d)"
_NUMBER = r"(?a)\d{1,40}(?:\.\d{1,40})?(?:[eE][-+]?\d{1,3})?"
_COUNTED_BY_EYE = 12  # a whole number up to this may be the count of what a result lists
_MAX_FIGURES = 100


def check_numbers(record: TaskRecord) -> AnswerCheck | None:
    if not record.actions:  # it answered from what it knows
        return None
    prose = "\n".join(each.text for each in sentences(record.answer))
    figures = [whole + part for whole, part in re.findall(_FIGURE, prose) if len(whole + part) < 40]
    figures = [f for f in dict.fromkeys(figures) if not f.isdigit() or int(f) > _COUNTED_BY_EYE]
    seen = _seen(record) if figures else set()
    unseen = [each for each in figures[:_MAX_FIGURES] if not _is_rounded_from(each, seen)]
    faults = [f"No result of a call holds {listed(unseen)}, even when rounded."] * bool(unseen)
    return verdict("numbers", faults)


def _seen(record: TaskRecord) -> set[Decimal]:
    """Amanu's own notes are left out, since a call for a repair quotes the figure."""
    messages = record.state.get("messages", [])
    texts = [
        m.text for m in messages if m.type == "human" and kind(m) in (None, "guidance", "summary")
    ]
    for action in [*record.earlier_actions, *record.actions]:
        # An answer may tell what a call did or why it failed, as well as what it found.
        texts += [action.text, action.arguments]
    texts += [m.text for m in messages if m.type == "tool" and m.name == "ask_human"]
    text = "\n".join(texts)
    # A comma may part two cells, or the thousands of one number.
    return {Decimal(n) for each in (text, text.replace(",", "")) for n in re.findall(_NUMBER, each)}


def _is_rounded_from(figure: str, seen: set[Decimal]) -> bool:
    """A share may be given as a percentage."""
    value = Decimal(figure.replace(",", ""))
    slack = Decimal("0.5").scaleb(-len(figure.partition(".")[2]))
    return any(abs(each - value) <= slack or abs(each * 100 - value) <= slack for each in seen)
