"""Keeping what is in password fields from the model, wherever a page repeats it."""

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from ...safety.secrets import HIDDEN

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page

_SHORTEST = 4  # hiding a shorter password wherever it occurs would garble the page
_READ_FIELD = """field => [
    field.type === 'password' || /password/.test(field.autocomplete ?? ''), field.value ?? ''
]"""


class Passwords:
    def __init__(self) -> None:
        self._patterns: dict[str, re.Pattern[str]] = {}  # by password, the longest first

    async def is_in(self, field: "Locator") -> bool:
        """Whether the field holds a password, which is then hidden from now on."""
        from playwright.async_api import Error

        with suppress(Error):
            is_password, value = await field.evaluate(_READ_FIELD, timeout=3000)
            if is_password and value and value not in self._patterns:
                known = {**self._patterns, value: _pattern(value)}
                self._patterns = dict(sorted(known.items(), key=lambda pair: -len(pair[0])))
            return value in self._patterns  # also after "show password" has changed the type
        return True  # it has just gone, so there is no telling

    def hide(self, text: str) -> str:
        """Pages repeat a password: in a label, in a message, in the URL of a submitted form."""
        for pattern in self._patterns.values():
            text = pattern.sub(rf"\1{HIDDEN}", text)
        return text

    def repeats(self, page: "Page") -> "list[Locator]":
        long = [password for password in self._patterns if len(password.strip()) >= _SHORTEST]
        return [frame.get_by_text(each) for frame in page.frames for each in long]


def _pattern(password: str) -> re.Pattern[str]:
    """It matches the password as it is, as JSON quotes it and as a URL does. Group 1 is kept."""

    def letter(c: str) -> str:
        in_url = "".join(f"%{byte:02X}" for byte in c.encode(errors="replace"))
        forms = (json.dumps(c, ensure_ascii=False)[1:-1], in_url, c)
        return f"(?:{'|'.join(map(re.escape, dict.fromkeys(forms)))})"

    spelled = r"(?:\s|\+|%20)+".join("".join(map(letter, word)) for word in password.split())
    if len(password.strip()) >= _SHORTEST:
        return re.compile(f"(){spelled}")
    return re.compile(rf"([?&][\w.%-]+=){spelled or '(?!)'}(?!\w)")
