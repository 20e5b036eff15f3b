"""Output as a terminal would leave it: with no colours, and a progress bar at its last frame."""

import re

_TO_LINE_START = re.compile(r"\x1b\[[01]?G|\x08{3,}")
_UP = re.compile(r"\x1b\[(\d{0,4})[AF]")
# Colours and cursor moves, then titles and links.
ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\(B")


def as_on_screen(text: str) -> str:
    if not any(control in text for control in "\r\x1b\x08"):
        return text
    lines: list[str] = []
    hidden = 0
    for line in _TO_LINE_START.sub("\r", text).split("\n"):
        # A display of several lines goes back up to draw itself again.
        if up := min(sum(int(n or 1) for n in _UP.findall(line)), len(lines)):
            del lines[-up:]
            hidden += up
        frames = [frame for frame in ESCAPE.sub("", line).split("\r") if frame.strip()]
        # One CR in a line is rather data, as when `awk` moves the last column of a Windows file.
        dropped = len(frames) - 1 if len(frames) > 2 else 0
        lines.append("\r".join(frames[dropped:]))
        hidden += dropped
    shown = "\n".join(lines)
    if not hidden:
        return shown
    # It may have been no progress bar, but a file whose lines end in CR alone.
    hint = "that were drawn over are left out; `| tr '\\r' '\\n'` keeps them"
    return f"{shown.rstrip()}\n[{hidden:,} lines {hint}]\n"
