"""How long to wait before a failed request is sent again."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from .report import Report

MIN_TRIES = 3  # or one long stall would use up all of the time
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 20
_NUMBER = r"\d+(?:\.\d+)?"


def asked_wait(report: Report, now: datetime) -> float | None:
    """The seconds that the provider asks for, in a header or in its message."""
    if re.fullmatch(_NUMBER, value := report.headers.get("retry-after-ms", "")):
        return float(value) / 1000
    if re.fullmatch(_NUMBER, value := report.headers.get("retry-after", "")):
        return float(value)
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(value)
        return max(0, (date.replace(tzinfo=date.tzinfo or UTC) - now).total_seconds())
    said = rf"(?:retrydelay\W+|(?:try again|retry) (?:in|after) )(?:(\d+)m)?({_NUMBER}) ?(ms|s)"
    if found := re.search(said, report.words):
        return float(found[1] or 0) * 60 + float(found[2]) / (1000 if found[3] == "ms" else 1)
    return None


def next_wait(
    tries: int, elapsed: float, patience: float, asked: float | None, jitter: float
) -> float | None:
    """The seconds before another try, or None to give up.

    `tries` have failed, the first of them `elapsed` seconds ago. `jitter` is from 0 to 1.
    """
    left = patience - elapsed
    if not patience or (left <= 0 and tries >= MIN_TRIES) or (asked or 0) > patience:
        return None
    spread = 1 + jitter / 4
    if asked is not None:
        # The floor rises, so that a server that keeps saying "at once" is not hammered.
        return max(asked + min(asked / 4, 1) * jitter, _backoff(tries - 4) * spread)
    return min(_backoff(tries) * spread, left if left > 0 else patience)


def _backoff(tries: int) -> float:
    return min(_FIRST_WAIT * 2 ** min(tries - 1, 16), _LONGEST_WAIT)
