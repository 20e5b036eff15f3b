"""A finished call as the stuck check sees it, and when two of them count as the same."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, zip_longest
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from ...core.history import facts, kind
from ...core.text import call_line, to_json

_NUMBER = r"\d+(?:\.\d+)?(?:e-\d+)?"
# What differs from one run of a call to the next, though nothing has happened.
_NOISE = re.compile(
    "|".join(
        [
            r"(?<!\d)\d{1,2}:\d\d:\d\d(?:[.,]\d+)?",
            r"(?:(?<![\w:.])|(?<=-\d\dT))[0-2]?\d:[0-5]\d(?![\d:])",
            r"(?<=20\d{6}[T_-])\d{6}(?!\d)",
            r"(?<![\d.])1[6-9]\d{8}(?:\d{3}|\d{6}|\d{9})?(?:\.\d+)?(?!\d)",  # since the epoch
            rf"(?<![\d.]){_NUMBER} ?(?:(?:[mnuµ]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?)\b|毫?秒)",
            rf"(?:elapsed|duration|latency|took|time|耗时)\w{{0,10}}\W{{1,4}}{_NUMBER}",
            r"(?:request|trace)[-_ ]?id\W{1,4}[\w-]+",
            r"(?<= at )0x[0-9a-f]+",
        ]
    ),
    re.IGNORECASE,
)
# Many tools of users and MCP servers return their failures as text.
_FAILURE = re.compile(
    r"\A\W{0,3}(?:error|traceback|exception|fatal|failed|错误|失败)"
    # Many APIs begin every reply with an error field that is empty.
    r"""(?!\w*["']?\s*[:=：]\s*(?:(?:null|none|false|0)\s*(?![^,;})\n])|""|''|\[\]))""",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Za-z0-9_]+|\w")  # Chinese has no spaces
_SLEEP = re.compile(
    r"(?<![a-z])(?:sleep|wait)\w{0,30}\W{1,4}(?:[a-z_]+\W{1,4})?(?:0\.\d*)?[1-9]", re.IGNORECASE
)
_WAITING = re.compile(r"wait|sleep|poll|watch|status|check|job", re.IGNORECASE)
# When these are slow they are working, not waiting.
_WORKERS = {"run_shell", "run_python", "web_search", "scrape", "browse", "download", "generate_pdf"}


@dataclass(frozen=True)
class ObservedCall:
    name: str
    args: dict[str, Any]
    result: ToolMessage

    @property
    def line(self) -> str:
        return call_line(self.name, self.args)

    @cached_property
    def text(self) -> str:
        # A shortened output names its own call's id, which would hide a repeat.
        return str(self.result.text).replace(self.result.tool_call_id, "")

    @cached_property
    def gist(self) -> tuple[str, list[str]]:
        return _NOISE.sub("", self.text), facts(self.result).get("images", [])

    @cached_property
    def failed(self) -> bool:
        complained = facts(self.result).get("fixable") and not facts(self.result).get("silent")
        return bool(self.result.status == "error" or complained or _FAILURE.match(self.text[:400]))

    @cached_property
    def words(self) -> list[str]:
        return _WORD.findall(self.gist[0])

    @cached_property
    def argument_words(self) -> set[str]:
        return set(_WORD.findall(to_json(list(self.args.values())).replace("\\n", " ")))

    @cached_property
    def waited(self) -> bool:
        """Whether it let time pass, so that the same call could now give something new."""
        if self.result.status == "error":
            return False
        if _SLEEP.search(f"{self.name} {to_json(self.args)}"):
            return True
        if self.failed or self.name in _WORKERS:
            return False
        least_ms = 100 if _WAITING.search(self.name) else 1000
        return facts(self.result).get("duration_ms", 0) >= least_ms


Step = list[ObservedCall]


def same_call(one: ObservedCall, other: ObservedCall) -> bool:
    return one.name == other.name and one.args == other.args and one.gist == other.gist


def same_call_or_error(one: ObservedCall, other: ObservedCall) -> bool:
    if one.name == other.name and one.failed and other.failed:
        # An error may quote its arguments, so the words in which those differ do not count.
        quoted = one.argument_words ^ other.argument_words
        mine, theirs = (filterfalse(quoted.__contains__, each.words) for each in (one, other))
        return all(a == b for a, b in zip_longest(mine, theirs))
    return same_call(one, other)


def recent_steps(messages: Sequence[AnyMessage], exempt: Collection[str], limit: int) -> list[Step]:
    """The last steps since anyone spoke to the model. None, if the very last does not count."""
    steps: list[Step] = []
    results: dict[str | None, ToolMessage] = {}
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            results[message.tool_call_id] = message
        elif isinstance(message, AIMessage) and not kind(message):
            step = [
                ObservedCall(call["name"], call["args"], results[call["id"]])
                for call in message.tool_calls
                if call["id"] in results and call["name"] not in exempt
            ]
            if step:
                steps.append(step)
            if not steps or len(steps) == limit:
                break
        elif kind(message) not in ("summary", "error"):
            break
    return steps[::-1]
