"""Cutting numbered lines into pages that fit an output."""

from ...core.errors import ToolError

_FOOTER_ROOM = 90


def page_of_lines(
    lines: list[str], offset: int, limit: int | None, column: int, room: int
) -> tuple[str, int]:
    """Lines from `offset` in at most `room` characters, and the number of the last of them."""
    if offset > len(lines):
        raise ToolError(f"There is no line {offset}: the last is {len(lines)}.")
    last = min(offset + limit - 1, len(lines)) if limit else len(lines)
    room = max(room - _FOOTER_ROOM, 20)
    shown: list[str] = []
    for number in range(offset, last + 1):
        prefix, line = f"{number}| ", lines[number - 1][column - 1 if number == offset else 0 :]
        if len(prefix) + len(line) > room:
            if shown:
                break
            width = room - len(prefix)
            onward = f"offset={number}, column={column + width}"
            return f"{prefix}{line[:width]}\n[This line goes on. Continue with {onward}.]", number
        shown.append(prefix + line)
        room -= len(shown[-1]) + 1
    end = offset + len(shown) - 1
    if end < len(lines):
        shown.append(f"[Lines {offset}-{end} of {len(lines)}. Continue with offset={end + 1}.]")
    return "\n".join(shown), end
