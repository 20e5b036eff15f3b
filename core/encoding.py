"""Turning bytes into text, in a way that can be written back unchanged."""

from dataclasses import dataclass

_BOM = "\ufeff"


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

    # chardet takes a declared charset only in this form, and takes colour codes for binary.
    sample = f'<meta charset="{label}">'.encode() * bool(label and 0 not in data) + data
    # A page may declare any charset. Elsewhere, rare ones would only spoil guesses on short text.
    era = chardet.EncodingEra.MODERN_WEB if label is None else chardet.EncodingEra.ALL
    options = {"encoding_era": era, "prefer_superset": True, "compat_names": False}
    name = chardet.detect(sample.replace(b"\x1b[", b"  "), max_bytes=len(sample), **options)[
        "encoding"
    ]
    if not name:
        raise NotTextError
    # These two codecs would write the text back in the machine's byte order.
    return name + ("-le" if data[0] == 0xFF else "-be") * (name in ("utf-16", "utf-32"))
