"""The first screen: fetching the embedded model, or testing and keeping a hosted one's key."""

import re
import threading
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from ...agent.agent import Agent
from ...core.errors import AmanuError, ModelError, UsageError
from ...core.settings import Settings
from ...core.settings.files import read_settings_file
from ...core.settings.switching import OF_A_MODEL, OF_A_PROVIDER
from ...models.local import catalog
from ...models.providers import PROVIDERS
from ...safety.opening import write_atomically
from .words import in_language, message_in

OTHER = "other"  # any endpoint that speaks Chat Completions
# A failure's advice names flags and variables, which the person at this form has not used.
_TERMINAL_ADVICE = re.compile(r" Check (AMANU_API_KEY|(--model|that it is up).*?--base-url)\.")


def needs_a_model(settings: Settings) -> bool:
    """It reads the disk, so call it from a thread."""
    return settings.model is None and not (can_run_embedded(settings) and catalog.on_disk(""))


def can_run_embedded(settings: Settings) -> bool:
    """Whether the extra `local` is installed."""
    try:
        catalog.check("", settings)
    except AmanuError:
        return False
    return True


@dataclass
class Download:
    """It goes on in a thread of its own, whatever becomes of the tab."""

    running: bool = False
    done: bool = False
    news: str = ""
    error: str = ""

    @property
    def percent(self) -> int | None:
        found = re.search(r"(\d+)%", self.news)
        return int(found[1]) if found else None

    def start(self, settings: Settings) -> None:
        catalog.check("", settings)
        if not self.running:
            self.running, self.done, self.news, self.error = True, False, "", ""
            threading.Thread(target=self._fetch, daemon=True, name="amanu-download").start()

    def _fetch(self) -> None:
        from ...models.local.fetch import model_file  # late, because it needs the extra `local`

        try:
            model_file("", lambda text: setattr(self, "news", text))
            self.done = True
        except Exception as error:  # noqa: BLE001 (the hub's library and the converter have run)
            is_ours = isinstance(error, AmanuError | ModelError)
            self.error = str(error) if is_ours else f"{type(error).__name__}: {error}"
        finally:
            self.running = False


@dataclass(frozen=True)
class Hosted:
    """A hosted model, as the form gave it."""

    provider: str
    name: str
    key: str = field(repr=False)
    url: str


def use_hosted(settings: Settings, given: Hosted, language: str) -> None:
    """Try the model with one request. Only if that works is it written into the settings file."""
    _check(given, settings, language)
    provider, name = given.provider, given.name
    model = name if provider == OTHER or name.startswith(f"{provider}:") else f"{provider}:{name}"
    chosen: dict[str, Any] = {"model": model, "base_url": given.url, "api_key": given.key}
    chosen = {setting: value for setting, value in chosen.items() if value}

    path = settings.config_file
    document = tomlkit.parse(read_settings_file(path) if path.exists() else "")
    for stale in (*OF_A_PROVIDER, *OF_A_MODEL):  # they were the old model's
        document.pop(stale, None)
    document.update(chosen)
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The test reads the very file that would be kept, so no old key can go to the new address.
    draft = settings.home / f"config-{threading.get_ident()}.toml"
    try:
        draft.touch(mode=0o600)
        draft.write_text(text := tomlkit.dumps(document), encoding="utf-8")
        with Agent(
            **chosen, config=draft, home=settings.home, mcp_config={"mcpServers": {}}
        ) as agent:
            tried = agent.doctor()[0]
    finally:
        draft.unlink(missing_ok=True)
    if tried.state != "ok":
        cause, _ = _TERMINAL_ADVICE.sub("", tried.detail), in_language(language)
        advice = _("Nothing was saved. Check the model's name, the key and the address.")
        raise UsageError(f"{message_in(language, cause)} {advice}")
    path.touch(mode=0o600)
    path.chmod(0o600)
    write_atomically(path, text.encode())


def _check(given: Hosted, settings: Settings, language: str) -> None:
    _ = in_language(language)
    if given.provider not in (*PROVIDERS, OTHER) or len(given.name.split()) != 1:
        raise UsageError(_("Choose a provider, and name the model in one word."))
    provider = PROVIDERS.get(given.provider)
    if not (given.url or provider):
        raise UsageError(_("Give the endpoint's address, such as http://localhost:8000/v1."))
    variables = provider.key_variables if provider and not given.url else ()
    if variables and not (given.key or any(each in settings.provider_keys for each in variables)):
        raise UsageError(_("Paste your API key for {provider}.").format(provider=given.provider))
