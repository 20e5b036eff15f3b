"""Facts about the URLs that a user configures."""

from urllib.parse import urlsplit


def may_use_proxy(url: str) -> bool:
    """A proxy from the environment cannot reach this machine's loopback."""
    return urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1")
