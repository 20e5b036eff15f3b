"""Other people's text as HTML. It can run nothing, and it loads nothing."""

import html
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from ..core.text import printable

_WEB_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)

# The text's own colour and see-through greys suit any theme, without asking which one is on.
_STYLE = """
.amanu{border:1px solid #8885;border-radius:8px;padding:10px 14px;max-width:56em;line-height:1.5;
margin:4px 0;overflow-wrap:anywhere}
.amanu>div+div{margin-top:8px}
.amanu div.amanu-text>:last-child{margin-bottom:0}
.amanu div.amanu-text>:first-child{margin-top:0}
.amanu div.amanu-text{margin:10px 0}
.amanu.amanu pre{margin:4px 0;padding:6px 10px;border-radius:4px;background:#8882;color:inherit;
font-size:.9em;white-space:pre-wrap}
.amanu.amanu pre code{background:none;color:inherit;padding:0;font-size:1em;white-space:pre-wrap}
.amanu.amanu summary code{background:none;color:inherit;padding:0;font-size:.9em}
.amanu.amanu table{margin:6px 0;table-layout:auto}
.amanu.amanu td,.amanu.amanu th{padding:4px 8px;text-align:left;max-width:none;
overflow-wrap:break-word}
.amanu.amanu img{max-width:100%;max-height:24em;margin:0 8px 0 0;background:#fff;border-radius:4px}
.amanu summary{cursor:pointer;display:list-item}
.amanu details details,.amanu details pre{margin-left:1em}
.amanu-quiet{opacity:.7;font-size:.92em}
.amanu-lines{white-space:pre-wrap}
.amanu-status{padding:1px 9px;border-radius:1em;font-weight:600;background:#8883;white-space:nowrap}
.amanu-finished{background:#2a44}
.amanu-waiting,.amanu-running{background:#38f4}
.amanu-stopped,.amanu-idle{background:#e904}
.amanu-error{background:#e334}
.amanu-failed{border-left:3px solid #e33;background:#e332;padding:2px 10px;margin:4px 0}
.amanu-child{margin-left:1em}
.amanu-question{border-left:3px solid #38f;padding-left:12px}
""".replace("\n", "")


def frame(*parts: str) -> str:
    """The outer box. Its classes tell MathJax 2 and 3 that `$5 and $6` is no formula."""
    body = "".join(f"<div>{part}</div>" for part in parts if part)
    return f'<style>{_STYLE}</style><div class="amanu tex2jax_ignore mathjax_ignore">{body}</div>'


def escape(text: str) -> str:
    return html.escape(printable(text))


def tag(name: str, text: str, style: str = "") -> str:
    """An element that holds only text."""
    attribute = f' class="amanu-{style}"' if style else ""
    return f"<{name}{attribute}>{escape(text)}</{name}>"


def markdown(text: str) -> str:
    """Raw HTML stays text, only web links are links, and an image is a link to it."""
    return f'<div class="amanu-text">{_parser().render(printable(text))}</div>'


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt  # late, because only a notebook needs it

    from ..core.emphasis import emphasis

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    parser.enable(["table", "strikethrough"])
    parser.inline.ruler.at("emphasis", emphasis)
    parser.add_render_rule(
        "link_open", lambda _, tokens, at, *__: _anchor(tokens[at].attrs["href"])
    )
    parser.add_render_rule("image", _image)
    return parser


def _anchor(address: Any) -> str:
    # A relative link would be a request to the notebook's server, with the reader's cookie.
    if not _WEB_LINK.match(address):
        return "<a>"
    address = html.escape(address)
    return f'<a href="{address}" title="{address}" target="_blank" rel="noopener noreferrer">'


def _image(_: Any, tokens: Sequence[Any], index: int, *__: Any) -> str:
    """To load it would send its address, and whatever the model put there, without a click."""
    image = tokens[index]
    return f"{_anchor(image.attrs['src'])}[image: {escape(image.content)}]</a>"
