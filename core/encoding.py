"""Turning bytes into text, in a way that can be written back unchanged."""

import re
from dataclasses import dataclass
from itertools import islice

_BOM = "\ufeff"
# A declared charset, or a word that is not ASCII. Given all of an English program with one Chinese
# comment, chardet would go by the English.
_TELLING = re.compile(
    rb"(?i)<(meta|\?xml)[^<>]{0,99}(charset|encoding)[^<>]*>"
    rb"|(?<![!-;=?-~])[!-;=?-~]*+[\x80-\xff][!-;=?-\xff]*"
)


class NotTextError(ValueError):
    """The bytes are binary data."""


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    bom: str = ""
    guessed: bool = False

    def encode(self, text: str) -> bytes:
        """`text` as this file would hold it."""
        return (self.bom + text).encode(self.encoding)


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def decode(data: bytes, encoding: str | None = None, *, label: str | None = None) -> Decoded:
    """The text in `data`, read as `encoding` if that is given.

    `label` is for web pages: the charset that the server names, or "" if it names none. Unlike
    `encoding`, it is believed only if the bytes fit it.
    """
    # Plain UTF-8 leaves nothing to guess, and chardet takes a table that starts "BMI" for a bitmap.
    is_plain = is_utf8(data) and not (data.isascii() and 0 in data)
    name = encoding or ("utf-8" if is_plain else _guess(data, label))
    text, guessed = data.decode(name, "replace"), not (encoding or name.startswith("utf"))
    return Decoded(text.removeprefix(_BOM), name, _BOM * text.startswith(_BOM), guessed)


def _guess(data: bytes, label: str | None) -> str:
    import chardet

    declared = f'<meta charset="{label}">'.encode() * bool(label)  # the form that chardet takes
    telling = (found[0] for found in islice(_TELLING.finditer(data), 10_000))
    # What has control bytes is UTF-16 or binary, which only the whole can show.
    sample = data if re.search(rb"[\0-\6]", data) else declared + b"\n".join(telling)
    # A page may declare any charset. Elsewhere, rare ones would only spoil guesses on short text.
    era = chardet.EncodingEra.MODERN_WEB if label is None else chardet.EncodingEra.ALL
    found = chardet.detect(sample, encoding_era=era, prefer_superset=True, compat_names=False)
    if not (name := found["encoding"]):
        raise NotTextError
    # These two codecs would write the text back in the machine's byte order.
    return name + ("-le" if data[0] == 0xFF else "-be") * (name in ("utf-16", "utf-32"))
