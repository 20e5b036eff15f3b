"""The page's language, which is English or Chinese.

The app's own words are written in English, and zh.toml has each in Chinese. Errors, notices and
questions come from the rest of Amanu as finished English text, and threads store them so.
zh_messages.toml knows the common ones by their form.
"""

import re
import tomllib
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

from starlette.requests import Request

Translate = Callable[[str], str]

_BLANK = re.compile(r"\{(\w+)\}")
_SENTENCE = re.compile(r".*?(?:[.?] |$)")
_MAX_MESSAGE_CHARS = 600  # a form with several blanks would take long over a longer line


def language_of(request: Request) -> str:
    wanted = request.cookies.get("amanu_language") or request.headers.get("accept-language", "")
    return "zh" if wanted.lower().startswith("zh") else "en"


def translator(request: Request) -> Translate:
    return in_language(language_of(request))


def in_language(language: str) -> Translate:
    """For the app's own words."""
    words = chinese("zh.toml") if language == "zh" else {}
    return lambda text: words.get(text, text)


def message_in(language: str, text: str) -> str:
    """For a text from the rest of Amanu. What has no known form stays as it is.

    Only the first line is translated, since any others are a diff, a command or its output.
    """
    first, gap, rest = text.partition("\n")
    if language != "zh" or len(first) > _MAX_MESSAGE_CHARS:
        return text
    return _in_chinese(first) + gap + rest


@cache
def chinese(file: str) -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name(file).read_text(encoding="utf-8"))


@lru_cache(maxsize=512)
def _in_chinese(line: str) -> str:
    """Sentence by sentence. Of the forms that fit, the first among the shortest is taken."""
    told = ""
    while line:
        fits = [(found, words) for form, words in _forms() if (found := form.match(line))]
        if fits:
            found, words = min(fits, key=lambda fit: fit[0].end())
            blanks = found.groupdict()
            parts = {name: _in_chinese(blanks[name]) for name in blanks if name.startswith("part")}
            told += words.format_map(blanks | parts)
        else:
            found = _SENTENCE.match(line)
            assert found
            told += found[0]
        line = line[found.end() :]
    return told


@cache
def _forms() -> list[tuple[re.Pattern[str], str]]:
    return [(_pattern(form), words) for form, words in chinese("zh_messages.toml").items()]


def _pattern(form: str) -> re.Pattern[str]:
    pattern = ""
    for at, piece in enumerate(_BLANK.split(form.replace("|", ""))):
        filling = r"\d[\d,.]*" if piece in ("n", "m") else ".+?"
        pattern += f"(?P<{piece}>{filling})" if at % 2 else re.escape(piece)
    return re.compile(pattern + ("(?: |$)" if form.endswith((".", "?")) else "$"))
