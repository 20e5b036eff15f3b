"""The text that the person has typed and not yet sent."""

import re

_LONG_PASTE_LINES, _LONG_PASTE_CHARS = 12, 2000
_LABEL = re.compile(r"\[paste \d+: [\d,]+ \w+\]")
_LABEL_AT_END = re.compile(_LABEL.pattern + r"\Z")
_LAST_WORD = re.compile(r"(?<!\S)\S*\s*\Z")


class Pastes:
    """A long paste stands as a short label until it is sent."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def shortened(self, pasted: str) -> str:
        text = pasted.replace("\r\n", "\n").replace("\r", "\n")
        lines = len(text.splitlines())
        if lines <= _LONG_PASTE_LINES and len(text) <= _LONG_PASTE_CHARS:
            return text
        size = f"{lines:,} lines" if lines > 1 else f"{len(text):,} characters"
        label = f"[paste {len(self._texts) + 1}: {size}]"
        self._texts[label] = text
        return label

    def expanded(self, line: str) -> str:
        return _LABEL.sub(lambda label: self._texts.get(label[0], label[0]), line)


class Draft:
    """What is typed during a task and not yet sent. The chat's next prompt starts with it."""

    def __init__(self) -> None:
        self.pastes = Pastes()
        self.before = self.after = ""  # the cursor

    @property
    def text(self) -> str:
        return self.before + self.after

    def take(self) -> str:
        text, self.before, self.after = self.text, "", ""
        return text

    def put_back(self, lines: list[str]) -> None:
        """Return unsent lines to the draft. They were typed earlier, so they go on top."""
        if lines:
            self.before = "\n".join([*lines, self.before] if self.text else lines)

    def edit(self, key: str) -> None:
        """`key` has prompt_toolkit's name for it. One that has no meaning here does nothing."""
        before, after = self.before, self.after
        match key:
            case "c-h":  # backspace; half a label would stand for nothing
                label = _LABEL_AT_END.search(before)
                before = before[: label.start() if label else -1]
            case "delete" | "c-d":
                after = after[1:]
            case "left" | "c-b":
                before, after = before[:-1], before[-1:] + after
            case "right" | "c-f":
                before, after = before + after[:1], after[1:]
            case "home" | "c-a":
                before, after = "", before + after
            case "end" | "c-e":
                before, after = before + after, ""
            case "c-u":
                before = ""
            case "c-k":
                after = ""
            case "c-w":
                before = _LAST_WORD.sub("", before, count=1)
            case "c-i":
                before += "\t"
            case _ if len(key) == 1:
                before += key
        self.before, self.after = before, after
