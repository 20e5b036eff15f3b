"""Finding a Chromium and starting it."""

import asyncio
import json
import os
import re
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import ToolError
from ...core.settings import Settings
from ...core.text import one_line
from ...safety.opening import write_atomically
from ..base import ToolContext
from .gateway import NOWHERE

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Playwright

_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_FLAGS = (
    "--disable-background-networking",
    # These services call Google even so.
    f"--autofill-server-url=https://{NOWHERE}/",
    f"--component-updater=url-source=https://{NOWHERE}/",
    f"--gaia-url=https://{NOWHERE}/",
    f"--gcm-checkin-url=https://{NOWHERE}/",
    # Each of these would be a way round the gateway.
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END")


def find(settings: Settings) -> str | None:
    chosen = settings.browser.executable
    names = [os.path.expanduser(chosen)] if chosen else _NAMES  # noqa: PTH111 (never raises)
    return next(filter(None, map(shutil.which, names)), None)


def missing(settings: Settings) -> str | None:
    if find_spec("playwright") is None:
        return "needs Playwright: pip install '.[browser]' in Amanu's checkout"
    if find(settings):
        return None
    if chosen := settings.browser.executable:
        return f"browser.executable is {chosen}, which is not a program: correct it"
    return "needs Chromium, Chrome or Edge: install one on PATH, or set browser.executable"


def prepare(profile: Path) -> None:
    """Set the preferences for which Chromium has no flag. Reads the disk, so use a thread."""
    file, preferences = profile.resolve() / "Default" / "Preferences", {}
    with suppress(FileNotFoundError, ValueError):
        preferences = json.loads(file.read_bytes())
    # A snapshot cannot see into the PDF viewer, and read_file can read a saved PDF.
    preferences.setdefault("plugins", {})["always_open_pdf_externally"] = True
    # These become roots of trust, so hosts and dates are still checked. The flag that takes a
    # list of keys would overlook every error of a certificate.
    preferences.setdefault("certificates", {})["ca_certificates"] = _authorities()
    profile.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(file, json.dumps(preferences).encode())


def _authorities() -> list[str]:
    if not (name := os.environ.get("SSL_CERT_FILE")):
        return []
    try:
        found = _CERTIFICATE.findall(Path(name).read_bytes())
    except OSError as error:
        raise ToolError(f"SSL_CERT_FILE names {name}: {error.strerror}. Tell the user.") from None
    if not found:
        raise ToolError(f"SSL_CERT_FILE names {name}, which has no PEM certificate. Tell the user.")
    return [b"".join(each.split()).decode() for each in found]


async def launch(
    playwright: "Playwright", profile: Path, proxy: str, context: ToolContext, *, sandbox: bool
) -> "BrowserContext":
    from playwright.async_api import Error

    table, executable = context.settings.browser, await asyncio.to_thread(find, context.settings)
    try:
        return await playwright.chromium.launch_persistent_context(
            profile,
            executable_path=executable,
            headless=table.headless,
            chromium_sandbox=sandbox,
            args=_FLAGS,
            proxy={"server": proxy, "bypass": "<-loopback>"},  # loopback goes through it too
            env={**context.secrets.child_environment()},
            accept_downloads=False,  # until downloads.py turns them on, with its limits
            handle_sigint=False,  # Ctrl-C ends a run, and the chat goes on
            timeout=45_000,
        )
    except Error as error:
        said = error.message
    if "ProcessSingleton" in said or "already in use" in said:
        raise ToolError(
            f"Another browser is using the profile {table.profile}. The user must close that one."
        )
    if sandbox and "sandboxing failed" in said.lower():
        context.notify("This system does not allow Chromium's sandbox, so it runs without.")
        return await launch(playwright, profile, proxy, context, sandbox=False)
    raise ToolError(
        f"{executable} did not start, so use scrape. The user can check the [browser] settings. "
        + one_line(said)
    )
