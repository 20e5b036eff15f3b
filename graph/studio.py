"""The entry for `langgraph.json`. The server brings the checkpointer and the store."""

import os
import re

from ..core.settings import Settings
from ..storage.paths import file_name
from ..storage.sqlite import Sqlite
from .build import Services

_services = Services.create({})
_root = _services.settings.workspace
if _root == _services.settings.started_in:
    _root /= "workspace"


def _settings_for(thread: str) -> Settings:
    """A folder for each thread: the server's own holds its code and its keys."""
    name = thread if re.fullmatch(r"[\w-]{1,64}", thread) else file_name(thread)
    return _services.settings.model_copy(update={"workspace": _root / name})


# `langgraph dev` saves its store only every ten seconds, too late for the record of started calls.
_is_dev = os.environ.get("LANGGRAPH_RUNTIME_EDITION") == "inmem"
_ledger = Sqlite(_services.settings.home / "studio") if _is_dev else None

graph = _services.compile(settings_for=_settings_for, ledger_store=_ledger and _ledger.store)
