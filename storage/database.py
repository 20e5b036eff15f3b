"""The choice between the two databases.

Each has a `saver`, a `store`, `hold(thread)`, `held(threads)` and `close()`. Both work from any
event loop, and their async methods fail with `StoreError`.
"""

from typing import TYPE_CHECKING, TypeAlias

from ..core.errors import SettingsError
from ..core.settings import Settings
from .sqlite import Sqlite

if TYPE_CHECKING:
    from .postgres.database import Postgres

Database: TypeAlias = "Sqlite | Postgres"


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
