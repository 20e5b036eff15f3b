"""`amanu rules`: list what is allowed and denied, or revoke what an answer allowed."""

from argparse import Namespace

from ..agent.agent import Agent
from ..agent.rules import RuleInfo
from ..core.errors import UsageError
from .output import report

_SOURCES = {"settings": "settings", "saved": "saved for this workspace", "thread": "this thread"}


def rules(agent: Agent, args: Namespace) -> None:
    thread = getattr(args, "thread", None)
    if args.action == "revoke":
        found = _revoke(agent, args.words, thread)
        lines, nothing = [f"Revoked {each.rule}." for each in found], "There is nothing to revoke."
    elif args.words:
        raise UsageError("`amanu rules list` takes no rule. Did you mean `amanu rules revoke`?")
    else:
        found = agent.rules(thread)
        lines, nothing = list(map(_line, found)), "There are no rules for this workspace."
    report(args, found, lines, if_empty=nothing)


def _revoke(agent: Agent, words: list[str], thread: str | None) -> list[RuleInfo]:
    if not words:
        raise UsageError("Say what to revoke: a rule or its number from `amanu rules`, or all.")
    if len(words) == 1 or not all(word.isdecimal() for word in words):
        return agent.revoke(" ".join(words), thread)
    # The numbers shift as rules go, so all of them are looked up first.
    listed = {str(each.number): each for each in agent.rules(thread)}
    if missing := next((word for word in words if word not in listed), None):
        raise UsageError(f"No rule has the number {missing}. `amanu rules` lists them.")
    return [gone for word in dict.fromkeys(words) for gone in agent.revoke(listed[word], thread)]


def _line(info: RuleInfo) -> str:
    says_more = info.text.strip("`") not in info.rule
    about = _SOURCES[info.source] + f": {info.text}" * says_more
    return f"{info.number or '':>2}  {info.effect:<5}  {info.rule}  ({about})"
