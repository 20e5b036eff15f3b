"""Spending less time on importing large libraries."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

_OWN_FROZEN = 1000  # Python freezes a few objects itself. More are the program's, and stay so.


@contextmanager
def uncollected() -> Iterator[None]:
    """An import makes no garbage to speak of, and looking for some takes a fifth of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled and gc.get_freeze_count() < _OWN_FROZEN:
            # Straight to the oldest generation, and not by way of two scans of all that is new.
            gc.freeze()
            gc.unfreeze()
        if enabled:
            gc.enable()


@contextmanager
def deferred(name: str) -> Iterator[None]:
    """An `import name` in here gets a stand-in, which imports the real module on first use."""
    stand_in = ModuleType(name)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def attribute(wanted: str) -> Any:
        if wanted.startswith("__"):  # Python itself asks for these while it imports
            raise AttributeError(wanted)
        withdraw()
        return getattr(import_module(name), wanted)

    vars(stand_in)["__getattr__"] = attribute
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()
