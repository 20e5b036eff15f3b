"""Asking a self-hosted server for its window, which is a setting there and not the model's own."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from .known import Identity, listed_price

_TIMEOUT_SECONDS = 3
# How long an answer is kept. A server may be started again with another window.
_KEPT_SECONDS, _SILENCE_KEPT_SECONDS = 10, 600
_UNEXPECTED = (ValueError, LookupError, TypeError, AttributeError)  # JSON of another shape


@dataclass(frozen=True)
class Server:
    name: str = ""  # empty if it does not say what it is
    window: int | None = None  # as it reports it
    assumed: int | None = None  # its default
    drops: bool = False  # it cuts a long request in silence, where others refuse it
    advice: str = "Give the model a larger window on its server."


def _ollama(window: int | None = None) -> Server:
    advice = "To raise it, start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or use its app's slider"
    advice += "." if window else ", and set context_window to the same."
    return Server("Ollama", window, 4096, True, advice)


_answers: dict[Identity, tuple[float, Server]] = {}  # each with the time when it goes stale


async def server_of(who: Identity, key: str | None, patience: float) -> Server | None:
    """None for a hosted or the embedded model: those are never asked."""
    if not (who.is_ollama or (who.is_nearby and not who.provider and not listed_price(who))):
        return None
    until, server = _answers.get(who, (0, Server()))
    if time.monotonic() < until:
        return server
    try:
        server = await _ask(who, key, patience)
    except (httpx2.ConnectError, httpx2.InvalidURL):  # the request itself will say so
        return _ollama() if who.is_ollama and not server.name else server
    except httpx2.HTTPError:
        pass  # what it said before stands
    # One that has named itself will know its window once the model is loaded.
    kept = _KEPT_SECONDS if server.window else 0 if server.name else _SILENCE_KEPT_SECONDS
    server = _ollama() if who.is_ollama and not server.name else server
    _answers[who] = time.monotonic() + kept, server
    return server


async def _ask(who: Identity, key: str | None, patience: float) -> Server:
    url = httpx2.URL(who.url)
    base = str(url.copy_with(userinfo=b"", query=None)).rstrip("/")
    root = base.removesuffix("/v1")
    # Loading the certificates takes longer than all the requests.
    options: Any = {"verify": url.scheme == "https", "trust_env": not who.is_nearby}
    async with httpx2.AsyncClient(timeout=_TIMEOUT_SECONDS, **options) as client:
        with suppress(*_UNEXPECTED):
            return await _ask_ollama(client, root, who.name, patience)
        with suppress(*_UNEXPECTED):
            loaded = _entry((await client.get(f"{root}/api/v0/models")).json()["data"], who.name)
            if "max_context_length" in loaded:
                size = _size(loaded.get("loaded_context_length"))
                advice = "To raise it, load the model with a larger Context Length."
                return Server("LM Studio", size, drops=True, advice=advice)
        with suppress(*_UNEXPECTED):
            props = (await client.get(f"{root}/props")).json()
            if size := _size(props["default_generation_settings"]["n_ctx"]):
                return Server("llama.cpp", size, advice="To raise it, use its --ctx-size.")
        with suppress(*_UNEXPECTED):
            # Only this route is under the URL that the key was given for.
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            models = (await client.get(f"{base}/models", headers=headers)).json()["data"]
            if size := _size(_entry(models, who.name).get("max_model_len")):
                return Server("vLLM", size, advice="To raise it, use its --max-model-len.")
            if any(each.get("owned_by") == "library" for each in models):
                return _ollama()
    return Server()


async def _ask_ollama(client: httpx2.AsyncClient, root: str, name: str, patience: float) -> Server:
    async def running() -> dict[str, Any]:
        models = (await client.get(f"{root}/api/ps")).json()["models"] or []
        return _entry(models, name, "name") or _entry(models, f"{name}:latest", "name")

    if not (model := await running()):
        # The window is settled when the model loads. With no prompt, that is all this does.
        with suppress(httpx2.HTTPError):
            await client.post(f"{root}/api/generate", json={"model": name}, timeout=patience)
            model = await running()
    return _ollama(_size(model.get("context_length")))


def _entry(models: list[dict[str, Any]], name: str, field: str = "id") -> dict[str, Any]:
    return next((each for each in models if each[field].lower() == name.lower()), {})


def _size(value: Any) -> int | None:
    return value if isinstance(value, int) and value >= 256 else None
