"""A page's text with its places, from PDFium.

The calls go straight to the C library, word by word: asking about every letter would take five
times as long.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from ctypes import addressof, c_double
from dataclasses import dataclass

from pypdfium2 import PdfTextPage, raw

from ..layout import Run
from ..layout.phrases import WIDE_GAP

# PDFium joins a word that was hyphenated at a line's end, and marks the place.
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")
_HYPHENS = {2: "-", 0xFFFE: "-", 0xAD: "-"}
_LIGATURES = dict(zip(range(0xFB00, 0xFB05), ["ff", "fi", "fl", "ffi", "ffl"], strict=True))
# Word writes the signs of the fonts Symbol and Wingdings as private characters.
_SIGNS = {0xF0B7: "•", 0xF0A7: "▪", 0xF0D8: "➢", 0xF0FC: "✓", 0xF0FB: "✗", 0xF0FE: "☑"}
_SIGNS |= {0xF0FD: "☒", 0xF078: "☒", 0xF0A8: "☐", 0xF06F: "☐", 0xF071: "☐", 0xF020: " "}
_REPLACED = _HYPHENS | _LIGATURES | _SIGNS
_UNREADABLE = re.compile(r"[\0-\x1f\x7f-\x9f\ue000-\uf8ff\uffff]")
_TOUCHING = 0.12  # in ems
_CELL_GAP = 0.5  # between two separately drawn texts with no space typed between them

Box = tuple[float, float, float, float]  # left, bottom, right and top on the page


@dataclass(slots=True)
class _Style:
    drawn: int  # which of the page's text objects it is
    turn: int  # in degrees
    size: float
    cos: float
    sin: float


def placed(box: Box, turn: int) -> Box:
    """Left, right, top and bottom, for one who holds the page so that `turn` is level."""
    cos, sin = math.cos(math.radians(turn)), math.sin(math.radians(turn))
    corners = (box[:2], box[2:])
    left, right = sorted(x * cos + y * sin for x, y in corners)
    top, bottom = sorted(x * sin - y * cos for x, y in corners)
    return left, right, top, bottom


def tidy(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = _UNREADABLE.sub("\ufffd", text.translate(_REPLACED))
    return text


class Letters:
    def __init__(self, page: PdfTextPage) -> None:
        self._page, count = page.raw, page.count_chars()
        self._text = page.get_text_range() if count else ""
        if len(self._text) != count:  # so positions in it are not PDFium's
            codes = (raw.FPDFText_GetUnicode(self._page, index) for index in range(count))
            self._text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self._styles: dict[int, _Style] = {}
        self._box, self._x, self._y = raw.FS_RECTF(), c_double(), c_double()
        self.runs: dict[int, list[Run]] = defaultdict(list)  # by the direction of the writing
        self._unmapped = 0
        self._read()
        for runs in self.runs.values():
            for run in runs:
                run.text = tidy(run.text)

    @property
    def is_garbled(self) -> bool:
        """Whether its fonts fail to say which letters they draw."""
        text = "".join(run.text for runs in self.runs.values() for run in runs).replace(" ", "")
        if 4 * text.count("\ufffd") > len(text):
            return True
        # PDFium then passes on the font's own codes, which in old TeX files are right even so.
        vowels = sum(map(text.lower().count, "aeiou"))
        return 2 * self._unmapped > len(self._styles) and 5 * vowels < len(text)

    def _read(self) -> None:
        run, before, done = None, None, 0
        for start, end, style in self._words():
            left, right, y = self._place(start, end, style)
            text, is_spaced = self._text[start:end], start > done
            gap = max(left - run.right, run.left - right) / style.size if run else 0
            is_level = run and before and before.turn == style.turn and abs(y - run.y) < 0.3
            alone = bool(
                gap > _CELL_GAP
                and before is not style
                and (not is_spaced or raw.FPDFText_IsGenerated(self._page, done))
            )
            if run and is_level and run.size == style.size and gap < WIDE_GAP and not alone:
                run.text += " " + text if is_spaced else text
                run.left, run.right = min(run.left, left), max(run.right, right)
            else:
                is_spaced &= abs(gap) > _TOUCHING  # PDFium starts a new line after a superscript
                run = Run(" " * is_spaced + text, left, right, y, style.size, alone)
                self.runs[style.turn].append(run)
            before, done = style, end

    def _words(self) -> Iterator[tuple[int, int, _Style]]:
        """Each word, in pieces if its style changes on the way, as that of 10⁶ does."""
        for word in _WORD.finditer(self._text):
            start, end = word.span()
            style = self._style(start)
            if end - start > 1 and self._style(end - 1) is not style:
                for index in range(start + 1, end):
                    if (following := self._style(index)) is not style:
                        yield start, index, style
                        start, style = index, following
            yield start, end, style

    def _style(self, index: int) -> _Style:
        found = raw.FPDFText_GetTextObject(self._page, index)
        drawn = addressof(found.contents) if found else 0
        if style := self._styles.get(drawn):
            return style
        raw.FPDFText_GetMatrix(self._page, index, matrix := raw.FS_MATRIX())
        points = raw.FPDFText_GetFontSize(self._page, index)
        turn = math.degrees(math.atan2(matrix.b, matrix.a)) + 180 * (points < 0)
        turn = round(turn / 15) * 15 % 360
        cos, sin = math.cos(math.radians(turn)), math.sin(math.radians(turn))
        size = abs(points * (matrix.d * cos - matrix.c * sin))
        if size < 2:  # a font of pictures has a scale of its own
            raw.FPDFText_GetLooseCharBox(self._page, index, box := self._box)
            size = max(box.top - box.bottom, 2 * (box.right - box.left), size, 0.1)
        self._unmapped += raw.FPDFText_HasUnicodeMapError(self._page, index) == 1
        style = self._styles[drawn] = _Style(drawn, turn, round(size, 2), cos, sin)
        return style

    def _place(self, start: int, end: int, style: _Style) -> tuple[float, float, float]:
        """The left, the right and the baseline of a word."""
        box, cos, sin = self._box, style.cos, style.sin
        raw.FPDFText_GetCharOrigin(self._page, start, self._x, self._y)
        raw.FPDFText_GetLooseCharBox(self._page, end - 1, box)
        x, y = self._x.value, self._y.value
        origin = x * cos + y * sin
        if style.turn:
            left, right, _, _ = placed((box.left, box.bottom, box.right, box.top), style.turn)
        else:
            left, right = box.left, box.right
        if left < origin - 0.2 * style.size:  # it is written from right to left
            return left, origin + 0.5 * style.size, x * sin - y * cos
        return origin, max(right, origin + 0.01), x * sin - y * cos
