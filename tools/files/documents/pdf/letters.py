"""A page's text with its places, from PDFium.

The calls go straight to the C library, word by word: asking about every letter would take five
times as long.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from ctypes import addressof, c_double
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from pypdfium2 import PdfTextPage, raw

from ..layout import Run
from ..layout.phrases import WIDE_GAP
from ..layout.vertical import level_and_vertical
from .fonts import font_name, is_for_formulas, sign_font, signs, tidy

# PDFium joins a word that was hyphenated at a line's end, and marks the place.
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")
_LINE = re.compile(r"\S(?:[^\n\x02\ufffe]*\S)?")
_MAY_BE_A_SCRIPT = re.compile(r"[0-9](?=\D*$)|^[a-zA-Z]$")  # a last digit, or a lone letter
_TOUCHING = 0.12  # in ems
_CELL_GAP = 0.65  # between two separately drawn texts with no space typed between them

Box = tuple[float, float, float, float]  # left, bottom, right and top on the page


@dataclass(slots=True)
class _Style:
    drawn: Any  # PDFium's text object
    signs: str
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


class Letters:
    def __init__(self, page: PdfTextPage, is_walled: Callable[[float, float, float], bool]) -> None:
        self._page, count = page.raw, page.count_chars()
        self._text = page.get_text_range() if count else ""
        if len(self._text) != count:  # so positions in it are not PDFium's
            codes = (raw.FPDFText_GetUnicode(self._page, index) for index in range(count))
            self._text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self._styles: dict[int, _Style] = {}
        self._fonts: dict[int, tuple[str, str]] = {}
        self._box, self._x, self._y = raw.FS_RECTF(), c_double(), c_double()
        self.runs: dict[int, list[Run]] = defaultdict(list)  # by the direction of the writing
        self._unmapped = 0
        self._read(is_walled)
        self.runs[0], vertical = level_and_vertical(self.runs[0])
        self.runs[270] += vertical
        self.runs = {turn: runs for turn, runs in self.runs.items() if runs}
        for runs in self.runs.values():
            for run in runs:
                run.text = tidy(run.text)

    @property
    def is_garbled(self) -> bool:
        """Whether its fonts fail to say which letters they draw."""
        text = "".join(run.text for runs in self.runs.values() for run in runs).replace(" ", "")
        if 4 * text.count("\ufffd") > len(text):
            return True
        if 2 * self._unmapped <= len(self._styles):
            return False
        # PDFium then passes on the font's own codes. Those of TeX and matplotlib are right even so.
        vowels, letters = sum(map(text.lower().count, "aeiou")), sum(map(str.isalpha, text))
        return 12 * text.count("\ufffd") > len(text) or (letters > 20 and 5 * vowels < letters)

    @property
    def has_formulas(self) -> bool:
        return any(is_for_formulas(name) for name, _ in self._fonts.values())

    @property
    def has_signs(self) -> bool:
        """Whether it has ticks and boxes from a font whose codes may be anything."""
        return any("ding" in name.lower() for name, _ in self._fonts.values())

    @property
    def is_invisible(self) -> bool:
        """Whether most of it is, like the text that a scanner lays over its picture."""
        modes = [raw.FPDFTextObj_GetTextRenderMode(each.drawn) for each in self._styles.values()]
        return 2 * modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) > len(modes)

    def _read(self, is_walled: Callable[[float, float, float], bool]) -> None:
        run, before, done = Run("", 0, 0, 0, 0), None, 0
        for start, end, style, (left, right, y) in self._placed_words():
            text, is_spaced = self._text[start:end], start > done
            text = signs(text, style.signs) if style.signs else text
            gap = (left - run.right if left > run.left else run.left - right) / style.size
            is_apart = gap > _TOUCHING
            is_seam = is_apart and before is not style and not self._is_typed(done, start)
            is_ruled = is_apart and not style.turn and is_walled(run.right, left, y)
            alone = is_ruled or (is_seam and gap > _CELL_GAP)
            is_alike = before and before.turn == style.turn and run.size == style.size
            if is_alike and abs(y - run.y) < 0.3 and gap < WIDE_GAP and not (is_ruled or is_seam):
                run.text += " " + text if is_spaced else text
                run.left, run.right = min(run.left, left), max(run.right, right)
            else:
                is_spaced &= abs(gap) > _TOUCHING  # PDFium starts a new line after a superscript
                run = Run(
                    " " * is_spaced + text, left, right, y, style.size, alone, is_seam and is_spaced
                )
                self.runs[style.turn].append(run)
            before, done = style, end

    def _is_typed(self, start: int, end: int) -> bool:
        """Whether this space is in the document. PDFium adds one for each gap."""
        return start < end and not raw.FPDFText_IsGenerated(self._page, start)

    def _placed_words(self) -> Iterator[tuple[int, int, _Style, tuple[float, float, float]]]:
        for start, end, style in self._words():
            left, right, _ = place = self._place(start, end, style)
            letter = 0.7 if self._text[start] < "\u2e80" else 1.05  # ems, and Chinese is square
            is_tight = right - left < ((end - start) * letter + 0.5) * style.size
            is_vertical = letter > 1 and end - start > 1 and right - left < 1.3 * style.size
            if is_tight and not is_vertical:
                yield from self._with_scripts(start, end, style, place)
                continue
            # Some programs write the cells of a row as one word, with its letters spaced out.
            for index in range(start, end):
                yield index, index + 1, style, self._place(index, index + 1, style)

    def _with_scripts(
        self, start: int, end: int, style: _Style, place: tuple[float, float, float]
    ) -> Iterator[tuple[int, int, _Style, tuple[float, float, float]]]:
        """Some fonts have raised and lowered forms, which keep the line's size and baseline.

        They are given the smaller size and the other baseline that they seem to have.
        """
        telling = None if style.turn else _MAY_BE_A_SCRIPT.search(self._text[start:end])
        if not (telling and self._rise(start + telling.start(), style, place[2])):
            yield start, end, style, place
            return
        for rise, group in groupby(range(start, end), lambda i: self._rise(i, style, place[2])):
            first, last = (indexes := list(group))[0], indexes[-1]
            left, right, y = self._place(first, last + 1, style)
            own = replace(style, size=0.7 * style.size) if rise else style
            yield first, last + 1, own, (left, right, y - rise * style.size)

    def _rise(self, index: int, style: _Style, y: float) -> float:
        """By how many ems a letter or digit is drawn off its baseline."""
        if not (self._text[index].isascii() and self._text[index].isalnum()):
            return 0
        left, right, bottom, top = (c_double() for _ in range(4))
        raw.FPDFText_GetCharBox(self._page, index, left, right, bottom, top)
        low, high = ((edge.value + y) / style.size for edge in (bottom, top))
        if high - low > 0.55:
            return 0
        return 0.35 if low > 0.2 else -0.2 if low < -0.05 and 0 < high < 0.35 else 0

    def _words(self) -> Iterator[tuple[int, int, _Style]]:
        """Each word, in pieces if its style changes on the way, as that of 10⁶ does."""
        for line in _LINE.finditer(self._text):
            style = self._style(line.start())
            words = (word.span() for word in _WORD.finditer(self._text, *line.span()))
            if self._style(line.end() - 1) is style:  # most lines are drawn in one go
                yield from ((start, end, style) for start, end in words)
                continue
            for start, end in words:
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
        style = self._styles[drawn] = _Style(
            found, self._signs(found), turn, round(size, 2), cos, sin
        )
        return style

    def _signs(self, drawn: Any) -> str:
        if not (font := raw.FPDFTextObj_GetFont(drawn)):
            return ""
        if (key := addressof(font.contents)) not in self._fonts:
            self._fonts[key] = (name := font_name(font), sign_font(name))
        return self._fonts[key][1]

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
