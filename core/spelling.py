"""Text that looks the same and is not: a model types plain forms where a file has fancy ones."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path

# Not Unicode's NFKC, which would also make one name of `m²` and `m2`.
_PLAIN = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width
    | dict.fromkeys(map(chr, (0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)), " ")
    | dict.fromkeys("‘’‚‛", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")
    | {"…": "...", "ﬁ": "fi", "ﬂ": "fl"}
)


def plainly(text: str) -> str:
    """With one form for each accent, space, quote and dash, and for full-width characters."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN)


def as_spelled_on_disk(path: Path) -> Path:
    """The path, with each name that does not exist swapped for the one entry that looks like it.

    macOS puts a narrow space in the names of screenshots, and stores é as two characters.
    """
    if os.path.lexists(path):
        return path
    found = Path(path.anchor)
    for name in path.parts[1:]:
        alike = []
        if not os.path.lexists(found / name):
            with suppress(OSError):
                wanted, names = plainly(name), os.listdir(found)  # noqa: PTH208 (much quicker)
                alike = [n for n in names if plainly(n) == wanted]
        found /= alike[0] if len(alike) == 1 else name
    return found
