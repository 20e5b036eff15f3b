"""From a model's name to the endpoint that serves it."""

import os
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import SettingsError
from ..core.settings import Settings
from ..core.text import suggest


@dataclass(frozen=True)
class Provider:
    url: str | None
    key_variable: str | None
    # OpenAI's newer models refuse `max_tokens`; most others know nothing else.
    limit_field: str = "max_tokens"


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "max_completion_tokens"),
    "azure": Provider(None, "AZURE_OPENAI_API_KEY", "max_completion_tokens"),
    "deepseek": Provider("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "dashscope": Provider("https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
    "moonshot": Provider("https://api.moonshot.cn/v1", "MOONSHOT_API_KEY"),
    "zhipu": Provider("https://open.bigmodel.cn/api/paas/v4", "ZHIPUAI_API_KEY"),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": Provider("http://localhost:11434/v1", None),
}


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: str | None = field(default=None, repr=False)
    key_variable: str = "AMANU_API_KEY"
    limit_field: str = "max_tokens"


def local_choice(model: Any) -> str | None:
    """What follows `local:`; empty for the default; None if the model is not the embedded one."""
    if model is None or model == "local":
        return ""
    return model[6:] if isinstance(model, str) and model.startswith("local:") else None


def has_own_endpoint(model: Any) -> bool:
    return isinstance(model, str) and model.partition(":")[0] in (*PROVIDERS, "local")


def endpoint_of(settings: Settings) -> Endpoint:
    prefix, colon, name = settings.model.partition(":")
    provider = PROVIDERS.get(prefix) if colon else None
    if provider is None:
        if not settings.base_url:
            raise SettingsError(
                f"The model {settings.model!r} needs --base-url, or a provider in front, as in "
                f"openai:NAME.{suggest(prefix, (*PROVIDERS, 'local'), 0.75)} "
                f"The providers are {', '.join(PROVIDERS)}."
            )
        return Endpoint(settings.base_url, settings.model, _key(settings, None))
    if not name:
        raise SettingsError(f"Name a model after the provider, as in {prefix}:NAME.")
    url = settings.base_url or provider.url or _azure_url()
    key = _key(settings, provider.key_variable)
    if not key and provider.key_variable and not settings.base_url:
        raise SettingsError(f"{settings.model} needs a key. Set {provider.key_variable}.")
    variable = None if settings.api_key else provider.key_variable
    return Endpoint(url, name, key, variable or "AMANU_API_KEY", provider.limit_field)


def _key(settings: Settings, variable: str | None) -> str | None:
    secret = settings.api_key or settings.provider_keys.get(variable or "")
    key = secret.get_secret_value().strip() if secret else None
    if key and not (key.isascii() and key.isprintable()):
        raise SettingsError("The API key holds a character that no key has. Copy it again.")
    return key


def _azure_url() -> str:
    if resource := os.environ.get("AZURE_OPENAI_ENDPOINT"):
        return resource.rstrip("/") + "/openai/v1"
    raise SettingsError("An azure model needs AZURE_OPENAI_ENDPOINT or --base-url.")


def hosted_hint(settings: Settings) -> str:
    """How to use a hosted model, by way of the keys that are already set."""
    found = [
        f"--model {name}:NAME uses your {provider.key_variable}"
        for name, provider in PROVIDERS.items()
        if provider.key_variable in settings.provider_keys
    ]
    return "; ".join(found) or "set a key such as DEEPSEEK_API_KEY and pass --model deepseek:NAME"
