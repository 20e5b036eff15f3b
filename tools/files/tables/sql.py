"""Mending a query where SQLite would give a wrong answer in silence, or refuse a plain meaning."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

# A comment, a string, a quoted name, a word, white space or any other character.
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']|'')*+'|"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[[^\]]*\]"""
    r"|[\w$\x80-\U0010ffff]+|\s+|.",
    re.DOTALL,
)
# It has the precedence of the division that it replaces, and no person would write it.
_EXACT_DIVISION = "*1.000e0/"
# SQLite's own take any text for 0, and '1,200' for 1. With this prefix they are Amanu's.
SUMS, CHECKED = ("sum", "avg"), "checked__"
_CONDITIONS = ("where", "when", "and", "or", "not", "(")  # what a condition comes after
_KEYWORDS = (
    "add all alter and as between by case cast check collate commit constraint create default "
    "delete distinct drop else end escape except exists foreign from group having in index insert "
    "intersect into is join like limit not null on or order primary references returning select "
    "set table then to transaction union unique update using values when where with"
)


def quoted(name: str) -> str:
    """A name as the model should write it."""
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _KEYWORDS.split()
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def strict(name: str) -> str:
    """A name for SQLite, which would take an unknown one in double quotes for a string."""
    return "`" + name.replace("`", "``") + "`"


def loose(name: str) -> str:
    """What is left of a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold() or name


def unquoted(token: str) -> str:
    if len(token) > 1 and token[0] in "\"'`[":
        return token[1:-1] if token[0] == "[" else token[1:-1].replace(token[0] * 2, token[0])
    return token


def as_written(heading: str) -> str:
    """The heading of a result's column, without the changes that were made to the query."""
    heading = heading.replace(_EXACT_DIVISION, "/").replace(CHECKED, "")
    return re.sub("`(?:[^`]|``)*`", lambda name: quoted(unquoted(name[0])), heading)


def _with_checked_sums(tokens: list[str]) -> list[str]:
    places = [index for index, token in enumerate(tokens) if token.strip()]
    words, opened = ["", *(tokens[index].lower() for index in places), "", ""], []
    for n, index in enumerate(places, 1):
        if words[n] == "(":
            opened.append(n)
        elif words[n] == ")" and opened:
            start = opened.pop()
            # `WITH total(n) AS (...)` is not a call.
            if words[start - 1] not in (*SUMS, "total") or words[n + 1 : n + 3] == ["as", "("]:
                continue
            if words[start - 1] in SUMS and words[n + 1] not in ("over", "filter"):
                tokens[places[start - 2]] = CHECKED + tokens[places[start - 2]]
            else:
                tokens[places[start - 1 + (words[start + 1] == "distinct")]] += " as_number("
                tokens[index] = "))"
    return tokens


class Query:
    def __init__(self, sql: str) -> None:
        fenced = re.fullmatch(r"(?is)\s*```(?:sql\w*)?\s(.*)```\s*", sql)
        found = _TOKEN.findall(fenced[1] if fenced else sql)
        self.tokens: list[str] = [" " if each.startswith(("--", "/*")) else each for each in found]

    def text(self) -> str:
        def mended(token: str) -> str:
            if token == "/":
                return _EXACT_DIVISION
            return strict(unquoted(token)) if token[0] == '"' and len(token) > 1 else token

        return "".join(map(mended, _with_checked_sums(self.words()))).strip().rstrip("; \n")

    def words(self, spaces: bool = True) -> list[str]:
        return [token for token in self.tokens if token and (spaces or not token.isspace())]

    def names(self) -> set[str]:
        """All that may name a table or a column, in lower case."""
        return {unquoted(word).lower() for word in self.words(False) if word[0] != "'"}

    def selects_all(self) -> bool:
        words = [word.lower() for word in self.words(False)]
        pairs = pairwise(words)
        return any(b == "*" and a in ("select", "distinct", ",", ".") for a, b in pairs)

    def quote_tables(self, names: Iterable[str]) -> bool:
        """Quote these where they follow FROM or JOIN, as in `FROM sales 2024.csv`."""
        return self._quote(names, lambda before: before in ("from", "join"))

    def quote_columns(self, names: Iterable[str]) -> bool:
        """Quote these wherever they stand bare, as in `sum(Unit Price)`."""
        return self._quote(names, lambda before: before not in ("from", "join"))

    def unstring_columns(self, names: set[str]) -> None:
        """Take `count('Age')` and `'Age' IS NULL` to be about the column, and not about a word."""
        places = [index for index, token in enumerate(self.tokens) if token.strip()]
        words = ["", "", *(self.tokens[index].lower() for index in places), "", ""]
        for n, index in enumerate(places, 2):
            if words[n][0] != "'" or (name := unquoted(self.tokens[index])) not in names:
                continue
            start = n - (words[n - 1] == "distinct")
            is_counted = words[start - 2] in ("count", "min", "max") and words[start - 1] == "("
            is_tested = words[n + 1] == "is" and words[n + 2] in ("null", "not")
            if (is_counted and words[n + 1] == ")") or (is_tested and words[n - 1] in _CONDITIONS):
                self.tokens[index] = strict(name)

    def _quote(self, names: Iterable[str], fits: Callable[[str], bool]) -> bool:
        tokens, changed = self.tokens, False
        for name in sorted(names, key=len, reverse=True):
            wanted, before = [each.lower() for each in _TOKEN.findall(name)], ""
            for index, token in enumerate(tokens):
                end = index + len(wanted)
                starts = token.lower() == wanted[0] and fits(before)
                if starts and [each.lower() for each in tokens[index:end]] == wanted:
                    tokens[index:end] = [strict(name), *[""] * (len(wanted) - 1)]
                    changed = True
                before = token.lower() if token.strip() else before
        self.tokens = self.words()
        return changed

    def rename_table(self, old: str, new: str) -> bool:
        """A column may have the same name, so only what stands in a table's place is renamed."""
        places = [index for index, token in enumerate(self.tokens) if token.strip()]
        words = ["", *(self.tokens[index].lower() for index in places), ""]
        changed, is_from = False, False
        for index, before, word, after in zip(places, words, words[1:], words[2:], strict=False):
            is_from = before == "from" or (
                is_from and before not in ("select", "where", "by", "on")
            )
            is_table = before in ("from", "join") or (is_from and before == ",")
            if unquoted(word) == old.lower() and after != "(" and (is_table or after == "."):
                self.tokens[index], changed = strict(new), True
        return changed

    def rename_column(self, old: str, new: str) -> bool:
        before = self.tokens
        self.tokens = [
            strict(new) if token[0] != "'" and unquoted(token) == old else token for token in before
        ]
        return before != self.tokens

    def comparisons(self) -> list[tuple[str, str]]:
        """Each name that is compared with a constant by `=` or `IN`, and that constant."""
        words, found = self.words(False), []
        for index, name in enumerate(words[:-2]):
            sign, rest = words[index + 1].lower(), words[index + 2 : index + 42]
            if sign == "in" and rest[0] == "(" and ")" in rest:
                constants = rest[1 : rest.index(")") : 2]
            else:
                constants = rest[:1] * (sign == "=")
            found += [
                (unquoted(name), each)
                for each in constants
                if name[0] != "'" and re.fullmatch(r"(?is)'.*'|\d+|true|false", each)
            ]
        return found
