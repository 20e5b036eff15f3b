"""A line of Markdown while it is written: its white space, emphasis and links."""

import re
from dataclasses import dataclass

# Until the page is put together, a link is LINK text \x02 url \x03, and raised or lowered text
# stands between \x04 and \x05. No text of the page holds these characters.
LINK = re.compile("\x01([^\x01\x02]*)\x02([^\x03]*)\x03")
_SCRIPT = re.compile("([_^])\x04([^\x04\x05]*)\x05(?=(.?))", re.S)
_NOT_A_POWER = re.compile(r"st|nd|rd|th|[®™©°*†‡]+")
_MAX_MARKS = 8


@dataclass(slots=True)
class Mark:
    opening: str
    closing: str
    is_written: bool = False


def link(url: str) -> Mark:
    return Mark("\x01", f"\x02{url}\x03")


def script(sign: str) -> Mark:
    return Mark(f"{sign}\x04", "\x05")


class Line:
    """A mark is written only when text follows it, and anew on each line that it covers."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._marks: list[Mark] = []
        self._gap = ""
        self._just_closed = ""  # the last piece, if it is the end of a mark

    def open(self, mark: Mark) -> bool:
        """False if it adds nothing, as bold within bold or within code does. Do not close those."""
        openings = [each.opening for each in self._marks]
        repeats = mark.opening in openings and mark.closing != "\x05"
        if repeats or len(openings) >= _MAX_MARKS or ("`" in openings and "*" in mark.opening):
            return False
        self._marks.append(mark)
        return True

    def close(self) -> None:
        if (mark := self._marks.pop()).is_written:
            self._pieces.append(mark.closing)
            self._just_closed = mark.closing

    def gap(self, gap: str = " ") -> None:
        """Put this between the text so far and any that follows. A break outweighs a space."""
        if self._pieces and self._gap in ("", " "):
            self._gap = gap

    def write(self, text: str) -> None:
        if text[:1].isspace():
            self.gap()
        if words := " ".join(text.split()):
            self.write_exactly(words)
            if text[-1].isspace():
                self.gap()

    def write_exactly(self, text: str) -> None:
        touched, self._just_closed = self._just_closed, ""
        if self._gap:
            self._pieces.append(self._gap)
            self._gap = ""
        for mark in self._marks:
            if not mark.is_written:
                mark.is_written = True
                if touched in ("**", "*", "`") and self._pieces[-1:] == [touched] == [mark.opening]:
                    self._pieces.pop()  # two bold runs that touch are one
                else:
                    self._pieces.append(mark.opening)
        self._pieces.append(text)

    def take(self) -> str:
        for mark in reversed(self._marks):
            if mark.is_written:
                mark.is_written = False
                self._pieces.append(mark.closing)
                if len(mark.closing) > 300:  # so long a URL is not repeated on every line
                    mark.opening = mark.closing = ""
        text, self._pieces, self._gap = "".join(self._pieces), [], ""
        while "\x04" in text and (changed := _SCRIPT.sub(_script_text, text)) != text:
            text = changed
        return text


def _script_text(found: re.Match[str]) -> str:
    """2^31 and H_2O, with brackets only where the end would be unclear."""
    sign, text, after = found.groups()
    if sign == "^" and _NOT_A_POWER.fullmatch(text):
        return text
    runs_on = after.isalnum() and after.isdigit() == text[-1:].isdigit()
    is_closed = text.startswith(("\x01", "[")) and text.endswith(("\x03", "]"))
    return sign + (text if is_closed or (text.isalnum() and not runs_on) else f"({text})")
