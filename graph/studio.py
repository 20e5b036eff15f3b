"""The entry for `langgraph.json`. The server brings the checkpointer and the store."""

import re

from ..core.settings import Settings
from ..storage.paths import file_name
from .build import Services

_services = Services.create({})
_root = _services.settings.workspace
if _root == _services.settings.started_in:
    _root /= "workspace"


def _settings_for(thread: str) -> Settings:
    """A folder for each thread: the server's own holds its code and its keys."""
    name = thread if re.fullmatch(r"[\w-]{1,64}", thread) else file_name(thread)
    return _services.settings.model_copy(update={"workspace": _root / name})


graph = _services.compile(settings_for=_settings_for)
