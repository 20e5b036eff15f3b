"""The check `form`: a small model's answer has the labels of the form that its task spells out.

It tends to repeat whatever its own code printed, which a script that reads the answer cannot use.
"""

import re
from itertools import pairwise

from ...core.results import AnswerCheck
from .claims import MAX_REQUEST_CHARS
from .prose import admits_trouble
from .record import TaskRecord
from .wording import verdict

_ANSWER = r"(?:\b(?:answer|repl[yi]|respon[ds]|output)|回答|答案|回复|输出)"
_SHAPE = r"(?:\b(?:form|format|template|like\sthis|as\sfollows)\b|格式|形式|如下)"
# Words on the shape of the answer, and then the rest of their paragraph.
_FORM = rf"""(?isx)
    (?: {_ANSWER}[^.。\n]{{0,60}}?{_SHAPE} | {_SHAPE}[^.。:：\n]{{0,30}}?{_ANSWER}[a-z]*
      | (?:^|\n)(?:format|格式)(?=[:：]) )
    [\s:：]* (.*?) (?:\n\s*\n|$)
"""
# A label and its blank, as in `Total: <amount>`, `n={count}` or `size[number]`.
_FIELD = r"""(?x)
    (?P<label> [@\#$]?\w[\w%/-]{1,60} ) (?P<sign> \ ?[:=：]\ ? | (?=\[) )
    (?: \[[^\[\]\n]{1,300}\] | <[^<>\n]{1,80}> | \{[^{}\n]{1,80}\} )
"""
_MAX_FIELDS = 20


def check_form(record: TaskRecord) -> AnswerCheck | None:
    if record.files:  # the form may be that of a file
        return None
    fields, answer = _fields(record.request), _squeezed(record.answer)
    if all(_squeezed(_start(field)) in answer for field in fields):
        return None
    has_a_label = any(_squeezed(field["label"]) in answer for field in fields)
    if admits_trouble(record.answer) and not has_a_label:
        return None  # it has no result, and must not be pressed to make one up
    form = " ".join(field[0] for field in fields)
    return verdict("form", [f"The answer is not in the form that the task asks for: {form}"])


def around_the_blanks(request: str) -> list[str]:
    """The form's own text: what comes before its first blank, between each two, and at its end."""
    fields = _fields(request)
    pieces = [_start(fields[0])]
    for field, following in pairwise(fields):
        gap = re.fullmatch(r"[,;，；、 ]{1,3}", field.string[field.end() : following.start()])
        pieces.append(_end(field) + (gap[0] if gap else " ") + _start(following))
    return [*pieces, _end(fields[-1])]


def _fields(request: str) -> list[re.Match[str]]:
    """A label that comes again belongs to an example, and is left out."""
    found: dict[str, re.Match[str]] = {}
    for form in re.findall(_FORM, request[:MAX_REQUEST_CHARS]):
        for field in re.finditer(_FIELD, form):
            found.setdefault(field["label"], field)
    return list(found.values())[:_MAX_FIELDS]


def _start(field: re.Match[str]) -> str:
    """With no sign after the label, the brackets belong to the form: they set the value apart."""
    return field["label"] + (field["sign"] or "[")


def _end(field: re.Match[str]) -> str:
    return "" if field["sign"] else "]"


def _squeezed(text: str) -> str:
    """Spaces, emphasis, case and the width of a colon make no other form."""
    return re.sub(r"[\s*`]", "", text).replace("：", ":").casefold()
