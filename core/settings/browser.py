"""The table [browser] of the settings."""

from .base import Location, Table


class Browser(Table):
    executable: str | None = None  # a path or a name on PATH; None: look for a Chromium
    profile: Location | None = None  # a folder that keeps logins; None: nothing is kept
    headless: bool = True
