"""What the readers hand to read_file, and the words that they share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ....core.errors import ToolError

# The files inside a file, by name. Each is unpacked only if it is asked for.
Members = dict[str, Callable[[], bytes]]


@dataclass(frozen=True)
class Reading:
    text: str
    # Lines that stand for a picture, such as a scanned page: the line's number, and the `part`
    # that is the picture. It is drawn or recognised only when the model comes to that line.
    pictures: dict[int, str] = field(default_factory=dict)
    remark: str = ""  # goes under every page


def encrypted(name: str) -> ToolError:
    return ToolError(f"{name} is encrypted. Ask for a copy without a password.")


def no_such_part(name: str, part: str, known: str) -> ToolError:
    return ToolError(f'{name} has no part "{part}". {known}')


def numbered(word: str, part: str) -> int | None:
    """The 3 of "page 3", however a model spaces it."""
    digits = part.lower().strip().removeprefix(word).strip(" _-:")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


def one_a_line(pictures: Iterable[tuple[str, str]]) -> Reading:
    """For pairs of a line and the part that it stands for."""
    lines, parts = zip(*pictures, strict=True)
    return Reading("\n".join(lines), dict(enumerate(parts, 1)))


def unique(name: str, taken: set[str]) -> str:
    """A name for an attachment that can stand in `part="..."` and is not yet `taken`."""
    name = base = " ".join(name.replace('"', "'").split()) or "attachment"
    count = len(taken)
    while name in taken:
        name = f"{base} ({(count := count + 1)})"
    taken.add(name)
    return name
