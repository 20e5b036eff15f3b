"""The HTML inside an email or a notebook, as Markdown."""

import re

_EMBEDDED = re.compile(r"data:[\w/+.-]+;base64,[\w+/=\s]*")


def html_text(html: str) -> str:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        extract_metadata=False,
        compact_tables=True,
        br_in_tables=True,
        bullets="-",
        sup_symbol="^",
        sub_symbol="~",
        preprocessing=PreprocessingOptions(enabled=False),  # it would drop footers and forms
    )
    return (convert(_EMBEDDED.sub("embedded", html), options).content or "").strip()
