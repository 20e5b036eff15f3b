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
    guessed = False
    # chardet is not asked about UTF-8: it needs 0.2 s to load, and it takes coloured logs and a
    # table that starts with "BMI" for binary. But ASCII with NULs may be UTF-16 or binary.
    if not encoding and (not is_utf8(data) or (data.isascii() and b"\0" in data)):
        encoding, guessed = _detect(data, label)
    text = data.decode(encoding := encoding or "utf-8", "replace")
    return Decoded(text.removeprefix(_BOM), encoding, _BOM * text.startswith(_BOM), guessed)


def _detect(data: bytes, label: str | None) -> tuple[str, bool]:
    """The encoding that chardet finds, and whether it is a guess."""
    import chardet

    if label and b"\0" not in data:  # chardet takes a declared charset only in this form
        data = f'<meta charset="{label}">'.encode() + data
    # A page may declare any charset. Elsewhere, rare ones would only spoil guesses on short text.
    era = chardet.EncodingEra.MODERN_WEB if label is None else chardet.EncodingEra.ALL
    found = chardet.detect(
        data, encoding_era=era, max_bytes=len(data), prefer_superset=True, compat_names=False
    )
    if not (name := found["encoding"]):
        raise NotTextError
    if name in ("utf-16", "utf-32"):  # these codecs would write back in the machine's byte order
        return name + ("-le" if data.startswith(b"\xff") else "-be"), False
    return name, True
