"""A parser for the small part of bash whose meaning is fixed before it runs.

That is simple commands of literal words and `*` or `?` globs, joined by `|`, `&&`, `||`, `;` or
line breaks. A general parser would be the wrong tool: where it and bash disagree it still returns
a tree, and here anything that is not understood must be refused.
"""

import re
from dataclasses import dataclass, field

_GAP = re.compile(r"[ \t]+")
_SEPARATOR = re.compile(r"&&|\|\||\|(?!&)|;|\n")
_END = r"(?=[ \t\n;|]|&&|\Z)"
_HARMLESS_REDIRECT = re.compile(rf"(?:2>&1|1?>&2|[12&]?>>?[ \t]*/dev/null){_END}")
_INPUT_REDIRECT = re.compile(r"<[ \t]*")
_OUTPUT_REDIRECT = re.compile(r"[12&]?>>?[ \t]*")
# After a letter or digit, as in `HEAD~1`, bash gives `~` and `#` no meaning. Nor has `@{1}`.
_PIECE = re.compile(
    r"""(?P<plain>[^\s'"\\$`&|;<>(){}\[\]#~*?]+ | (?<=[\w^])[~#]+ | (?<=[@^])\{[\w-]*\})
    | (?P<glob>[*?])
    | '(?P<single>[^']*)'
    | "(?P<double>(?:[^"\\$`]|\\[^\n]|\$(?="))*)"
    | \\(?P<escaped>[^\n])""",
    re.VERBOSE,
)


class UnprovenError(ValueError):
    """The command uses what is not known to be harmless, such as an expansion or a loop."""


def require(condition: object) -> None:
    if not condition:
        raise UnprovenError


@dataclass(frozen=True)
class Word:
    text: str
    # Set if bash will expand it: the literal stretches between its wildcards.
    between_wildcards: tuple[str, ...] | None = None


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    inputs: list[Word] = field(default_factory=list)  # after `<`
    outputs: list[Word] = field(default_factory=list)  # after `>` or `>>`
    source: str = field(default="", compare=False)  # as it was written


def parse(source: str, *, with_outputs: bool = False) -> list[Command]:
    """A redirect into a file is refused, unless the caller will look at `outputs`."""
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f]", source):
        raise UnprovenError("a control character")
    commands, at = [Command()], 0
    while at < len(source):
        start, command = at, commands[-1]
        if found := _GAP.match(source, at) or _HARMLESS_REDIRECT.match(source, at):
            at = found.end()
        elif found := _SEPARATOR.match(source, at):
            commands.append(Command())
            start = at = found.end()
        elif found := _INPUT_REDIRECT.match(source, at):
            word, at = _word(source, found.end())
            command.inputs.append(word)
        elif with_outputs and (found := _OUTPUT_REDIRECT.match(source, at)):
            word, at = _word(source, found.end())
            command.outputs.append(word)
        else:
            word, at = _word(source, at)
            command.words.append(word)
        command.source += source[start:at]
    return [each for each in commands if each.words or each.inputs or each.outputs]


def _word(source: str, start: int) -> tuple[Word, int]:
    text, stretches, at = "", [""], start
    while piece := _PIECE.match(source, at):
        kind, at = piece.lastgroup or "", piece.end()
        value = re.sub(r'\\([\\"$`])', r"\1", piece[kind]) if kind == "double" else piece[kind]
        text += value
        if kind == "glob":
            stretches.append("")
        else:
            stretches[-1] += value
    if at == start or not re.compile(_END).match(source, at):
        raise UnprovenError(source[at : at + 10])
    return Word(text, tuple(stretches) if len(stretches) > 1 else None), at
