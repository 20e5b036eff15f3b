"""Telling a provider's own words from the parts of the request that its error repeats.

A refusal of a tool named `get_rate_limit` is no rate limit, and a quoted task is no overflow.
"""

import re
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import BaseMessage

# Real errors name these fields of the API, so a request that mentions one must not hide them.
_API_FIELD = re.compile(
    r"tools|tool_choice|temperature|max_\w+|stream_options|include_usage|reasoning\w*|thinking"
    r"|(thought_)?signature|extra_content|inputs|response_format|cache_control|include"
    r"|reasoning (effort|encrypted_content)|output_config( effort)?|effort|encrypted_content"
    r"|v1 responses"
)
_ABOUT_A_TOOL = re.compile(
    r"""schema|properties|tools[\[.]\d|\b(tool|function)( name| call)?:? (['"`]|\w+_\w)"""
)
# From an opening quotation mark or an ellipsis to the next mark. An apostrophe is neither.
_QUOTED = re.compile(
    r"""(?:(?<=(?<!\w)['"`])|(?<=[“‘「…])|(?<=\.\.\.))(?:(?<=\w)'(?=\w)|(?!\.\.\.)[^'"`”’」…])+"""
)


def own_words(fields: list[str], request: Any) -> Iterator[str]:
    """Each of an error's fields, which are in lower case, without what it repeats of `request`."""
    texts = {text.lower().strip() for text in _strings(request)}
    sent = "\n".join(map(_bare, texts))
    about_a_tool = any(map(_ABOUT_A_TOOL.search, fields))

    def is_echo(part: str) -> bool:
        bare = _bare(part)
        if _API_FIELD.fullmatch(bare):
            return about_a_tool and bare in texts
        return bool(bare) and (bare in sent or (about_a_tool and " " not in part))

    def unless_a_name(found: re.Match[str]) -> str:
        word = found[0]
        if about_a_tool:
            is_name = word in texts or "_" in word
        else:  # a plain word such as `limit` may be both an argument's name and the provider's
            is_name = word in texts and not word.isalpha()
        return "" if is_name and is_echo(word) else word

    sentences = sorted((text for text in texts if " " in text), key=len, reverse=True)
    for field in fields:
        # A code is the provider's. So is an error that the request happens to hold a copy of.
        if not re.fullmatch(r"[a-z_.]+", field) and _bare(field) not in sent:
            for sentence in sentences:
                field = field[:1] + field[1:].replace(sentence, "")  # but not the opening
            colons = (at for at in re.finditer(": |：", field) if is_echo(field[at.end() :]))
            field = field[: next((colon.start() for colon in colons), None)]
            field = _QUOTED.sub(lambda found: "" if is_echo(found[0]) else found[0], field)
            field = re.sub(r"[a-z0-9_-]+", unless_a_name, field)
        yield field


def _bare(text: str) -> str:
    """Only the words, since an echo may be escaped or wrapped in another way."""
    return " ".join(re.findall(r"\w+", re.sub(r"\\+[nrt]", " ", text)))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, BaseMessage):
        value = [value.text, getattr(value, "tool_calls", None)]
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, str):
        yield value
