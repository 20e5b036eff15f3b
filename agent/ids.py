"""The id of a new thread. It loads no library, since the chat needs one before its first prompt."""

import secrets


def new_thread_id() -> str:
    """An id that is short enough to type."""
    return secrets.token_hex(5)
