"""Putting other people's text on a terminal."""

import re
import shlex

# Controls can repaint the screen, and direction marks can reorder what an approval shows.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda m: m[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def resume_command(thread: str) -> str:
    return f"amanu resume {shlex.quote(thread)}"
