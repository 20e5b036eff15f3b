"""Exit statuses."""

from ..core.errors import AmanuError, StoreError

EXIT_STATUS = {"finished": 0, "error": 1, "mistake": 2, "waiting": 3, "stopped": 4}


def status_after(error: AmanuError) -> int:
    """A store that is down is no more the caller's mistake than an endpoint that is."""
    return EXIT_STATUS["error" if isinstance(error, StoreError) else "mistake"]
