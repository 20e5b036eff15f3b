"""What an agent needs of a database, and the choice between the two."""

from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from ..core.errors import SettingsError
from ..core.settings import Settings
from .sqlite import Sqlite


class Database(Protocol):
    """Works from any event loop. Its async methods fail with `StoreError`."""

    saver: BaseCheckpointSaver[Any]
    store: BaseStore

    def hold(self, thread: str) -> AbstractAsyncContextManager[None]:
        """Be the thread's only runner, or raise `BusyThreadError`."""
        ...

    async def held(self, threads: Iterable[str]) -> set[str]:
        """Those of `threads` that a runner holds now."""
        ...

    def close(self) -> None: ...


def open_database(settings: Settings) -> Database:
    url = settings.database_url.get_secret_value() if settings.database_url else ""
    if not url:
        return Sqlite(settings.home)
    try:
        from .postgres.database import Postgres
    except ImportError:
        raise SettingsError(
            "Setting 'database_url' needs the extra `postgres`. "
            "In Amanu's checkout, run: pip install '.[postgres]'"
        ) from None
    return Postgres(url)
