"""Whether a call needs a person's approval. Nothing here looks at the disk."""

import re
from typing import Literal

from ..core.settings import Mode

Risk = Literal[
    "read",  # no side effects
    "write",  # side effects that lose nothing of the person's
    "confined",  # may change or delete the person's files, but nothing outside the workspace
    "ask",  # anything else
]

# The risks that each mode asks about. `auto` also asks about a call that could not be undone.
NEEDS_APPROVAL: dict[Mode, set[Risk]] = {
    "ask": {"confined", "ask"},
    "auto": {"ask"},
    "trust": set(),
}

_DELETES_OR_SENDS = re.compile(
    r"\b(rm|rmi|rmdir|rd|del|delete|erase|remove|rmtree|unlink|shred|wipe|truncate|drop|destroy"
    r"|purge|prune|clean|clear|reset|restore|checkout|trash|uninstall|dd|mkfs|mv|move|kill|pkill"
    r"|send|sendmail|mail|mutt|email|sms|message|reply|post|push|publish|upload|deploy|pay"
    r"|rimraf|branch|stash|gh|curl|wget|ssh|scp|sftp|ftp|rsync|nc|ncat|socat|telnet|tcp|udp|eval|xargs)\b",
    re.IGNORECASE,
)


def may_be_granted(action: str) -> bool:
    """Whether `always` may cover a command or a tool's call, which must not delete or send.

    A grant is for the very same action again, so this need only catch what the text shows.
    """
    if re.search("[$`]", action):
        return False  # it may mean something else next time
    unquoted = re.sub(r"""['"\\]""", "", action)
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|_", " ", f"{action} {unquoted}")
    return not _DELETES_OR_SENDS.search(spaced)
