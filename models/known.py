"""Which model the settings name, and what maintained data says of it. Nothing here is online."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..core.imports import uncollected
from ..core.settings import Settings
from .providers import PROVIDERS, local_choice

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo, Provider

# For the models that LangChain has no profile of. genai-prices does not say which models see.
_SEEING = re.compile(
    r"gpt-(4o|4\.1|[5-9])|claude|gemini|vision|llava|pixtral|[-\d]vl\b|glm-[\d.]+v"
    r"|deepseek-(v4\.1-)?flash|kimi-k(2\.[5-9]|[3-9])|qwen3\.8-(max|flash)|qwen3\.[5-9]-plus",
    re.IGNORECASE,
)
# Nobody but their makers can host these, so a gateway that serves one pays the maker's price.
_CLOSED = re.compile(r"gpt-\d|o\d(-|$)|claude-|gemini-")
_LISTED_AS = {"zhipu": "zhipuai"}
_OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Identity:
    provider: str  # as in `PROVIDER:NAME`, or LangChain's name for it; empty for a bare name
    name: str
    url: str  # empty for the embedded model, and where a LangChain model does not tell

    @property
    def is_ollama(self) -> bool:
        """Its cloud models do not count: those are hosted, with their whole window."""
        url = urlsplit(self.url)
        is_cloud = self.name.endswith((":cloud", "-cloud")) or url.hostname == "ollama.com"
        return (self.provider == "ollama" or url.port == _OLLAMA_PORT) and not is_cloud

    @property
    def is_nearby(self) -> bool:
        """Whether the URL names this machine or one on a private network."""
        host = urlsplit(self.url).hostname or ""
        try:
            return not ipaddress.ip_address(host).is_global
        except ValueError:
            private = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")
            return bool(host) and ("." not in host or host.endswith(private))


def identify(settings: Settings) -> Identity:
    model = settings.model
    if (choice := local_choice(model)) is not None:
        return Identity("local", choice, "")
    if hasattr(model, "fallbacks"):  # any of them may answer
        return Identity("", "", "")
    if not isinstance(model, str):
        return _identify_own(getattr(model, "bound", model))
    prefix, colon, name = model.partition(":")
    if colon and prefix in PROVIDERS:
        return Identity(prefix, name, settings.base_url or PROVIDERS[prefix].url or "")
    return Identity("", model, settings.base_url or "")


def _identify_own(chat: Any) -> Identity:
    def first(*fields: str) -> str:
        values = (getattr(chat, field, None) for field in fields)
        return next((value for value in values if value and isinstance(value, str)), "")

    name = first("model_name", "model", "model_id", "deployment_name").removeprefix("models/")
    url = first("azure_endpoint", "api_base", "openai_api_base", "anthropic_api_url", "base_url")
    package = re.match(r"langchain_([a-z]+)", type(chat).__module__)
    provider = package[1] if package else ""
    if provider == "ollama":
        url = url if "://" in url else f"http://{url or f'localhost:{_OLLAMA_PORT}'}"
    elif url:
        provider = ""
    return Identity(provider, name, url)


@lru_cache(maxsize=256)
def listed_price(who: Identity) -> "tuple[Provider, ModelInfo] | None":
    """The entry of whoever sends the bill. A model that one can host oneself may have none."""
    name = who.name.lower()
    provider = _provider(url=who.url)
    # With a URL of its own, `openai:` may only say how the endpoint speaks.
    if not provider and who.provider in ("", "openai"):
        provider = _provider(maker_of=name) if _CLOSED.match(name) else None
    elif not provider:
        provider = _provider(id=_LISTED_AS.get(who.provider, who.provider))
    found = provider and provider.find_model(name, all_providers=_data().providers)
    return (provider, found) if provider and found else None


@lru_cache(maxsize=256)
def listed_window(who: Identity) -> int | None:
    """From the entry of its provider, else of its maker, else of OpenRouter, which has most."""
    name = who.name.lower().rpartition("/")[2]
    maker, router = _provider(maker_of=name), _provider(id="openrouter")
    entries = [billed[1]] if (billed := listed_price(who)) else []
    entries += [maker.find_model(name)] if maker else []
    dated = re.compile(rf"[^/]+/{re.escape(name)}(-\d{{4,8}})?")
    entries += [each for each in (router.models if router else ()) if dated.fullmatch(each.id)]
    return next((each.context_window for each in entries if each and each.context_window), None)


def is_known_to_see(who: Identity) -> bool:
    if who.provider == "local":
        return False
    profile = _profiles().get(who.name.lower().rpartition("/")[2], {})
    return profile.get("image_inputs", bool(_SEEING.search(f"{who.provider}:{who.name}")))


@cache
def _profiles() -> dict[str, dict[str, Any]]:
    """LangChain's, by model. They are read from its files, since an import would take seconds."""
    profiles = {}
    for spec in map(find_spec, ("langchain_openai", "langchain_anthropic")):
        if spec and spec.origin:
            with suppress(OSError, AttributeError):  # if they move, a test says so
                file = Path(spec.origin).parent / "data" / "_profiles.py"
                alone: Any = spec_from_file_location("_profiles", file)  # it has its compiled form
                alone.loader.exec_module(module := module_from_spec(alone))
                profiles |= module._PROFILES
    return profiles


def _provider(*, id: str = "", url: str = "", maker_of: str = "") -> "Provider | None":
    try:
        return _data().find_provider(maker_of or None, id or None, url or None)
    except LookupError:
        return None


@cache
def _data() -> "DataSnapshot":
    """It takes a tenth of a second to load, so that waits for the first need."""
    with uncollected():
        from genai_prices.data_snapshot import get_snapshot

        return get_snapshot()
