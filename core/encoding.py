"""Reading text as people save it, in a way that can be written back unchanged."""

import codecs
import re
from dataclasses import dataclass

# UTF-32 first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Short samples give a detector little to go on, so these common supersets win close calls.
COMMON = ("gb18030", "big5hkscs", "cp932", "cp1252")
_SAMPLE_BYTES = 64_000
_OTHER_ALPHABET = "[\u0370-\u06ff\u0e00-\u0e7f]"  # Greek to Arabic, and Thai
_CONTROL = bytes(set(range(32)) - set(b"\t\n\v\f\r\b\a\x1a\x1b"))


class NotTextError(ValueError):
    pass


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    mark: bytes = b""
    guessed: bool = False

    def encode(self, text: str) -> bytes:
        """`text` as this file would hold it."""
        return self.mark + text.encode(self.encoding)


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    """Decode by byte-order mark, else as `encoding`, else as UTF-8, else by a guess."""
    for mark, name in _MARKS:
        if data.startswith(mark):
            return Decoded(data[len(mark) :].decode(name, "replace"), name, mark)
    if encoding:
        return Decoded(data.decode(encoding, "replace"), encoding)
    sample = data[:_SAMPLE_BYTES]
    if b"\0" in sample:
        return _unmarked_utf16(data)
    if len(sample) - len(sample.translate(None, _CONTROL)) > max(len(sample) // 20, 4):
        raise NotTextError
    try:
        return Decoded(data.decode(), "utf-8")
    except UnicodeDecodeError:
        name = _guess(data)
        return Decoded(data.decode(name, "replace"), name, guessed=True)


def _unmarked_utf16(data: bytes) -> Decoded:
    even, odd = data[0:_SAMPLE_BYTES:2].count(0), data[1:_SAMPLE_BYTES:2].count(0)
    name = "utf-16-le" if odd > even else "utf-16-be"
    try:
        text = data.decode(name)
    except UnicodeDecodeError:
        raise NotTextError from None
    lopsided = max(even, odd) > 3 * min(even, odd)
    if not lopsided or not "".join(text[:_SAMPLE_BYTES].split()).isprintable():
        raise NotTextError
    return Decoded(text, name, guessed=True)


def _guess(data: bytes) -> str:
    import chardet

    # Lines of plain ASCII would only dilute the evidence.
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES]
    as_utf8 = sample.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd")
    if sum(not c.isascii() for c in as_utf8) > 10 * broken:
        return "utf-8"  # with a few damaged bytes, as in a log that was cut
    detected = chardet.detect_all(
        sample,
        ignore_threshold=True,
        prefer_superset=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
    )
    ranked = [
        (codecs.lookup(found["encoding"]).name, found["confidence"])
        for found in detected
        if found["encoding"] and not _mixes_alphabets(sample.decode(found["encoding"], "replace"))
    ]
    if not ranked:
        raise NotTextError
    best, confidence = ranked[0]
    close = (name for name, score in ranked if name in COMMON and score >= confidence * 0.7)
    return next(close, best)


def _mixes_alphabets(text: str) -> bool:
    """Whether accents have come out as foreign letters inside Latin words, as in `cafй`."""
    inside = re.findall(f"(?<=[A-Za-z]){_OTHER_ALPHABET}|{_OTHER_ALPHABET}(?=[A-Za-z])", text)
    return 2 * len(inside) > len(re.findall(_OTHER_ALPHABET, text))
