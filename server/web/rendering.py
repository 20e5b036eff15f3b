"""Templates. Jinja escapes all that goes into them, except what `markdown` has made safe."""

import re
from datetime import datetime
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.requests import Request

from ...core.results import Call
from ...core.text import cut, encodable, one_line, printable, size, to_json, without_gaps
from ...display import markup, wording
from .words import in_language, language_of, message_in

MAX_MARKDOWN_CHARS = 200_000
# The argument that says most about a call comes first.
_TELLING = ("command", "path", "url", "query", "inquire", "name", "to", "text", "code", "action")


@lru_cache(maxsize=512)
def markdown(text: str) -> Markup:
    html = markup.markdown(cut(text, MAX_MARKDOWN_CHARS))
    # The content policy allows no inline style, which is how a table's cells are aligned.
    return Markup(re.sub(r'<(t[hd]) style="text-align:(\w+)">', r'<\1 class="\2">', html))


def link(path: str, /, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, errors='surrogateescape')}" if given else path


def subject(call: Call) -> str:
    found = next((call.args[name] for name in _TELLING if call.args.get(name)), "")
    return one_line(found if isinstance(found, str) else to_json(found), 160)


def as_text(value: Any) -> str:
    """An argument. Code and file contents keep their lines, which JSON would fold into one."""
    return value if isinstance(value, str) else to_json(value, indent=2)


def diff_lines(text: str) -> list[tuple[str, str]]:
    """Each line with its look. Only a text with a hunk's heading is coloured as a diff."""
    looks = {"+": "added", "-": "removed", "@": "hunk"} if re.search("(?m)^@@ ", text) else {}
    return [(looks.get(line[:1], ""), line) for line in text.split("\n")]


def _plain(value: Any) -> Any:
    """Control characters, and those that reorder text, are shown for what they are."""
    return printable(encodable(value)) if type(value) is str else value


@cache
def _environment(language: str) -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(
        loader=loader,
        autoescape=True,
        auto_reload=False,
        finalize=_plain,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (markdown, subject, as_text, diff_lines, cut, one_line, size, without_gaps)
    environment.filters.update({each.__name__: each for each in filters})
    environment.filters.update(stamp=datetime.isoformat, message=partial(message_in, language))
    given: Any = {
        "_": in_language(language),
        "language": language,
        "link": link,
        "wording": wording,
    }
    environment.globals.update(given)
    return environment


def page(request: Request, name: str, **values: Any) -> str:
    theme = request.cookies.get("amanu_theme")
    template = _environment(language_of(request)).get_template(f"{name}.html")
    return template.render(theme=theme if theme in ("light", "dark") else "", here=name, **values)


def macros(request: Request, name: str) -> Any:
    """The pieces that a template defines, as functions."""
    return _environment(language_of(request)).get_template(f"{name}.html").module
