"""Colours for code, in a Word document and on a web page."""

from itertools import groupby

from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from pygments.util import ClassNotFound

_COLOURS = {
    Token.Comment: "616E7C",
    Token.Keyword: "C0282F",
    Token.Literal.String: "1A7F37",
    Token.Literal.Number: "9A4D00",
    Token.Name.Builtin: "1D4E89",
    Token.Name.Class: "6F42C1",
    Token.Name.Function: "6F42C1",
    Token.Name.Tag: "1D4E89",
    Token.Generic.Deleted: "C0282F",
    Token.Generic.Inserted: "1A7F37",
}


def coloured(code: str, language: str) -> list[tuple[str, str]]:
    """The code in pieces, each with its colour in hex, or with "" for none."""
    try:
        tokens = list(get_lexer_by_name(language, stripnl=False).get_tokens(code))
    except ClassNotFound:
        return [("", code)]
    pieces = [
        (colour, "".join(text for _, text in run))
        for colour, run in groupby(tokens, lambda token: _colour(token[0]))
    ]
    # A lexer wants a last line end, which is taken off again. A few lexers change the text.
    if "".join(text for _, text in pieces) != code + "\n":
        return [("", code)]
    return [*pieces[:-1], (pieces[-1][0], pieces[-1][1][:-1])]


def _colour(kind: tuple[str, ...]) -> str:
    found = (colour for family, colour in _COLOURS.items() if kind[: len(family)] == family)
    return next(found, "")
