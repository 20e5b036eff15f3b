"""Bold and italics as models mean them, for every reader of their Markdown."""

import re
from unicodedata import category, east_asian_width

from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.emphasis import tokenize

_PYTHON_NAME = re.compile(r"__(?:init|main|name)__|__[a-z]{1,30}__(?=\.\w|\()")


def emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark's rule, mended for `**注意：**不要`, `2*3*4` and `__init__.py`."""
    start, known = state.pos, len(state.delimiters)
    if not silent and (name := _PYTHON_NAME.match(state.src, start, state.posMax)):
        state.pending += name[0]
        state.pos = name.end()
        return True
    if not tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    for mark in state.delimiters[known:] if state.src[start] == "*" else ():
        if any(east_asian_width(side) in "WF" for side in (before, after)):
            ends_a_phrase = category(after) in ("Pe", "Pf") or after in "，。、；：！？"
            mark.open = mark.open or not (after.isspace() or ends_a_phrase)
            mark.close = mark.close or not (before.isspace() or category(before) in ("Ps", "Pi"))
        elif mark.length == 1 and before.isalnum() and after.isalnum():
            mark.open = mark.close = False
        elif mark.length == 2 and before == ":":
            mark.close = True
    return True
