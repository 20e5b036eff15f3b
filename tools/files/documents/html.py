"""The HTML inside an email, a notebook or a Word file, read as `scrape` reads a page."""

import re

_EMBEDDED = re.compile(r"data:[\w/+.-]+;base64,[\w+/=\s]*")


def html_text(html: str) -> str:
    from ...web.markdown import read_fragment  # its parser is loaded only for files that need it

    return read_fragment(_EMBEDDED.sub("embedded", html))
