"""Decoding a page whose charset may be declared twice, wrongly or not at all."""

import codecs
import re
from contextlib import suppress

from ...core.encoding import decode

_DECLARED = re.compile(
    rb"""<(?:meta\b[^>]{0,300}?charset|\?xml\b[^>]{0,100}?encoding)\s*=\s*["']?\s*([\w-]+)""", re.I
)
# Pages use the supersets of what they declare, and browsers go along with it.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "iso8859-1": "cp1252",
    "ascii": "cp1252",
}


def decode_page(data: bytes, header: str | None) -> str:
    """Raises `NotTextError` for binary data."""
    meta = _DECLARED.search(data[:16_000])
    names = [name for name in map(_codec, (header, meta and meta[1].decode())) if name]
    if not data.isascii() and b"\0" not in data:
        # Other text is almost never valid UTF-8 by chance, whereas labels are often wrong.
        names.insert(0, "utf-8")
    # Latin-1 is what servers say when they do not know, and it decodes nearly anything.
    for name in sorted(names, key=lambda name: name == "cp1252"):
        with suppress(UnicodeError, LookupError):
            text = data.decode(name, "replace")
            if text.count("\ufffd") * 50 <= len(text) - len(text.encode("ascii", "ignore")):
                return decode(data, name).text
    return decode(data).text


def _codec(label: str | None) -> str | None:
    try:
        name = codecs.lookup((label or "").removeprefix("x-")).name
    except (LookupError, ValueError):
        return None
    return _SUPERSETS.get(name, name)
