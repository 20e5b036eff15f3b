"""Small helpers for text that a person or a model will read."""

import difflib
import json
import re
from collections.abc import Iterable
from typing import Any

# Controls can repaint the screen; direction marks and invisible characters can disguise text.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\U000e0000-\U000e007f]"
)


def cut(text: str, limit: int) -> str:
    """`text`, or its first `limit` characters and a count of the rest."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… [{len(text) - limit} more characters]"


def one_line(text: str, limit: int = 300) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def to_json(value: Any, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str, **options)


def call_line(name: str, args: dict[str, Any], limit: int = 60) -> str:
    """A call on one line, with each argument cut at `limit` characters."""
    shown = ", ".join(f"{key}={one_line(to_json(value), limit)}" for key, value in args.items())
    return f"{name}({shown})"


def encodable(text: str) -> str:
    """Replace lone surrogates, which odd file names bring and no request or store accepts."""
    return text.encode("utf-8", "replace").decode()


def printable(text: str) -> str:
    text = encodable(text).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def without_gaps(text: str) -> str:
    """Long gaps are counted rather than shown, since they could push a part out of sight."""
    text = text.replace("\r", "\\r")
    text = re.sub(r"[^\S\n]{80,}", lambda gap: f" [{len(gap[0])} spaces] ", text)
    counted = "\n[{} blank lines]\n".format
    return re.sub(r"\n((?:[^\S\n]*\n){4,})", lambda gap: counted(gap[1].count("\n")), text)


def size(count: float) -> str:
    for unit in ("B", "KB", "MB"):
        if count < 1000:
            return f"{count:.0f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"


def suggest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that names the nearest known word, or nothing."""
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def is_chinese(text: str) -> bool:
    """Whether it has more Chinese characters than Latin words, and no Japanese kana."""
    has_kana = re.search("[\u3040-\u30ff]", text)
    words = re.findall(r"[A-Za-z][!-~]*", text)
    return not has_kana and len(re.findall("[\u4e00-\u9fff]", text)) > len(words)
