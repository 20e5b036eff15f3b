"""The many ways of saying that a request is too long, and the sizes that they give away.

Every function here takes `Report.words`, which are in lower case.
"""

import re

OVERFLOW = re.compile(
    "|".join(
        [
            r"context.?(length|window|size|limit).?(has been |is |was )?exceed",
            r"exceed\w*[ _].{0,40}context.?(length|window|size|limit)",
            r"(maximum|max|model's|than the) context (length|window|size)",
            r"(prompt|input|request|messages?|conversation) (is |was |are )?too long",
            r"(input|prompt) (token count|tokens|length).{0,60}exceed",
            r"(maximum|max) (allowed )?(prompt|input|model|sequence) length",
            r"reduce the length of the (messages|prompt|input)",
            r"range of input length|model token limit|too many (input )?tokens",
            r"request_too_large|tokens_limit_reached|configured context size",
            r"max_model_len|max_seq_len|`inputs` (tokens|must)",
            r"exceeds? max (message tokens|length)",
            r"no user query found",  # Ollama has dropped the task itself to fit its window
            r"prompt ?超长|(上下文|输入).{0,12}(超[过出长]|过长)",
        ]
    )
)
_WINDOWS = [
    r"n_ctx[=: ]+N",
    r"N maximum",
    r"(?:context|prompt|input|model|sequence) (?:length|window|size) (?:is|of) (?:only )?N",
    r"(?:context (?:length|window|size)|allowed|max_model_len) \(N",
    r"input length should be \[\d+, ?N",
    r"context limit: \d+ \+ \d+ > N",
    r"(?:limit|allowed|max size|max_model_len|max_seq_len)(?: of|:)? N",
    r"must (?:be <=|have less than) N",
]
_PROMPTS = [
    r"N in the messages|N of (?:text|tool|image) input|N tokens from the input",
    r"(?:request has|contains(?: at least)?) N input tokens",
    r"context limit: N \+",
]
_SMALLEST_WINDOW = 256


def window_of(words: str) -> int | None:
    """The model's window in tokens, if the error names it."""
    sizes = (size for pattern in _WINDOWS for size in _numbers(pattern, words))
    return next((size for size in sizes if size >= _SMALLEST_WINDOW), None)


def smaller_cap(words: str) -> int | None:
    """An output cap that fits, where the prompt leaves fair room and the cap was the cause."""
    window = window_of(words)
    prompt = next(filter(None, (sum(_numbers(pattern, words)) for pattern in _PROMPTS)), None)
    if not window or not prompt or window - prompt < window // 8:
        return None
    # Not all of the room: some servers give only a lower bound for the prompt.
    return min(window - prompt, window // 4)


def _numbers(pattern: str, words: str) -> list[int]:
    found = re.finditer(pattern.replace("N", r"\b(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})\b"), words)
    return [int(each[each.lastindex or 0].replace(",", "")) for each in found]
