"""Reading text as people save it, in a way that can be written back unchanged."""

import codecs
import re
from contextlib import suppress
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
        return _with_nuls(data)
    if len(sample) - len(sample.translate(None, _CONTROL)) > max(len(sample) // 20, 4):
        raise NotTextError
    try:
        return Decoded(data.decode(), "utf-8")
    except UnicodeDecodeError:
        name = _guess(data)
        return Decoded(data.decode(name, "replace"), name, guessed=True)


def _with_nuls(data: bytes) -> Decoded:
    """UTF-16 without a mark, or text that an export or a crash has padded."""
    sample = data[:_SAMPLE_BYTES]
    rest = sample.replace(b"\0", b"")
    gaps = len(re.findall(b"\0+", sample))
    is_padded = 10 * gaps < len(rest) and rest == rest.translate(None, _CONTROL)
    # UTF-8 first, since almost any bytes pass for UTF-16, as Chinese.
    if is_padded:
        with suppress(UnicodeDecodeError):
            return Decoded(data.decode(), "utf-8")
    if decoded := _unmarked_utf16(data):
        return decoded
    if not is_padded:
        raise NotTextError
    name = _guess(data.replace(b"\0", b""))
    return Decoded(data.decode(name, "replace"), name, guessed=True)


def _unmarked_utf16(data: bytes) -> Decoded | None:
    """The byte order that gives lines, or else much ASCII, and nothing unprintable."""
    readings: list[tuple[int, int, str, str]] = []
    for name in ("utf-16-le", "utf-16-be"):
        with suppress(UnicodeDecodeError):
            text = data.decode(name)
            sample = text[:_SAMPLE_BYTES]
            ends, plain = len(re.findall("[\r\n]", sample)), len(re.findall("[ -~]", sample))
            if (ends or 4 * plain >= len(sample)) and "".join(sample.split()).isprintable():
                readings.append((ends, plain, name, text))
    if not readings:
        return None
    *_, name, text = max(readings)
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
