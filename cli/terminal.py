"""Putting other people's text on a terminal."""

import re
import shlex

# Controls can repaint the screen; direction marks and invisible characters can disguise text.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\U000e0000-\U000e007f]"
)


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda m: m[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def framed(text: str) -> str:
    """An approval with its body marked off, so that the body cannot pose as Amanu's own words.

    Long gaps are counted rather than shown, since they could push a part out of sight.
    """
    title, *body = re.sub(r"\n(?:[^\S\n]*\n){4,}", _blank_lines, text.replace("\r", "\\r")).split(
        "\n"
    )
    lines = [title, *(f"  │ {line}" for line in body)]
    return re.sub(r"[^\S\n]{80,}", lambda gap: f" [{len(gap[0])} spaces] ", "\n".join(lines))


def _blank_lines(gap: re.Match[str]) -> str:
    count = gap[0].count("\n") - 1
    return f"\n[{count} blank lines]\n"


def resume_command(thread: str) -> str:
    return f"amanu resume {shlex.quote(thread)}"
