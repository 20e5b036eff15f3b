"""What `/model`, `/mode`, `/profile` and `/cost` print. Pure functions."""

from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ...core.results import Result
from ...core.settings import Settings
from ...core.settings.switching import OF_A_MODEL, OF_A_PROVIDER
from ...display import wording

_MODES = {
    "ask": "it asks before anything risky",
    "auto": "it runs what is sandboxed and undoable, and asks about the rest",
    "trust": "it never asks",
}


class Report(NamedTuple):
    lines: list[str]
    data: dict[str, Any]  # for `--json`


def model(settings: Settings, before: Settings | None = None) -> Report:
    name = settings.model or "local"
    # The rest of a URL may hold a key.
    host = urlsplit(settings.base_url or "").netloc.rpartition("@")[2]
    lines = [f"Model: {name}" + (f", at {host}" if host else "")]
    given = before.model_fields_set - settings.model_fields_set if before else set()
    if before and (left := [each for each in (*OF_A_PROVIDER, *OF_A_MODEL) if each in given]):
        lines.append(f"Not carried over from {before.model or 'local'}: {', '.join(left)}.")
    return Report(lines, {"type": "model", "model": name})


def mode(settings: Settings) -> Report:
    line = f"Mode: {settings.mode} ({_MODES[settings.mode]})"
    return Report([line], {"type": "mode", "mode": settings.mode})


def profile(settings: Settings) -> Report:
    line = f"Profile: {settings.profile or 'none'}"
    return Report([line], {"type": "profile", "profile": settings.profile})


def cost(result: Result) -> Report:
    lines = [
        f"Last task: {wording.spending(result.usage)}",
        f"Thread:    {wording.spending(result.thread_usage)}",
    ]
    if result.thread_usage.cost is None:
        lines.append("Either the model has no known price (set `price`), or it reported no tokens.")
    if result.window:
        lines.append(wording.gauge(result.window))
    data = result.model_dump(mode="json", include={"thread", "usage", "thread_usage", "window"})
    return Report(lines, {"type": "cost", **data})
