"""Marking the formulas in Markdown or HTML, before `_`, `*` and `\\` are given other meanings."""

import re
from html import escape, unescape

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from ..maths.finding import MAX_CHARACTERS, OPENING, Formula, closing_of, formula_at

_NOT_TEXT = re.compile(r"(?is)<(pre|code|script|style|title)\b.*?(?:</\1>|\Z)|</?[a-z][^<>]*>")


def add_formulas(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "formula", _in_a_line)
    ends = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "equation", _on_its_own, {"alt": ends})
    parser.add_render_rule("formula", lambda _, tokens, at, *__: _marked(tokens[at].meta["found"]))


def with_formulas(html: str) -> str:
    """The same for HTML, where no Markdown is read."""
    pieces, done = [], 0
    for tag in _NOT_TEXT.finditer(html):
        pieces += [_in_text(html[done : tag.start()]), tag[0]]
        done = tag.end()
    return "".join([*pieces, _in_text(html[done:])])


def _in_text(html: str) -> str:
    pieces, done = [], 0
    for mark in OPENING.finditer(html):
        if mark.start() >= done and (found := formula_at(html, mark.start(), len(html))):
            meant = Formula(unescape(found.tex), unescape(found.typed), found.display)
            pieces += [html[done : mark.start()], _marked(meant)]
            done = mark.start() + len(found.typed)
    return "".join([*pieces, html[done:]])


def _marked(found: Formula) -> str:
    display = " data-display" * found.display
    return f'<span data-tex="{escape(found.tex)}"{display}>{escape(found.typed)}</span>'


def _in_a_line(state: StateInline, silent: bool) -> bool:
    if not (found := formula_at(state.src, state.pos, state.posMax)):
        return False
    state.pos += len(found.typed)
    # `$$x$$` amid a sentence stays in its line.
    ends_line = state.src[state.pos : state.pos + 1] in ("", "\n")
    if not silent:
        token = state.push("formula", "", 0)
        token.meta["found"] = found._replace(display=found.display and ends_line)
    return True


def _on_its_own(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """An equation's lines may begin with `-` or `=`, which would make lists and headings."""
    first = state.bMarks[start] + state.tShift[start]
    mark = OPENING.match(state.src, first)
    if not mark or mark[0] in ("$", r"\(") or state.is_code_block(start):
        return False
    stop = state.src.find(closing_of(mark), mark.end(), mark.end() + MAX_CHARACTERS)
    last = start + state.src.count("\n", first, stop) + 1
    if stop < 0 or last > end:
        return False
    # These leave out a list's indent and a quote's `>`.
    lines = [
        state.src[state.bMarks[n] + state.tShift[n] : state.eMarks[n]].rstrip()
        for n in range(start, last)
    ]
    text = "\n".join(lines)
    if "" in lines[2:-2]:  # a mark with no partner must not swallow the paragraphs after it
        return False
    found = formula_at(text, 0, len(text))
    if not found or found.typed != text:
        return False
    if not silent:
        state.push("formula", "", 0).meta["found"] = found
        state.line = last
    return True
