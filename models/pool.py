"""The models that one graph uses: opened on first need, closed together."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel

from ..core.errors import SettingsError
from ..core.settings import Settings
from .local import catalog
from .local.server import LocalServer
from .prompted import PromptedTools
from .providers import Endpoint, endpoint_of, local_choice


@dataclass(frozen=True)
class Model:
    chat: BaseChatModel
    small: bool  # it is prompted, and does best with a short prompt and few tools
    endpoint: Endpoint | None = None
    window: int | None = None  # in tokens, where it is known


def check_model(settings: Settings) -> None:
    """Raise on a choice of model that cannot work, before a thread is touched."""
    choice = local_choice(settings.model)
    if settings.model is None and settings.base_url:
        raise SettingsError("--base-url needs --model too: the name that the endpoint knows.")
    if choice is not None:
        catalog.check(choice, settings)
    elif isinstance(settings.model, str):
        endpoint_of(settings)
    elif not isinstance(settings.model, BaseChatModel) and not _binds_tools(settings.model):
        kind = type(settings.model).__name__
        raise SettingsError(f"A {kind} cannot be given tools. Pass the chat model inside it.")


def expects_small(settings: Settings) -> bool:
    """`Model.small`, as far as can be told without starting or downloading anything."""
    choice = local_choice(settings.model)
    return _prompted(settings, native=choice is None or catalog.expects_native(choice))


def _binds_tools(model: Any) -> bool:
    if isinstance(model, BaseChatModel):
        return type(model).bind_tools != BaseChatModel.bind_tools
    return hasattr(model, "bind_tools")


def _prompted(settings: Settings, *, native: bool) -> bool:
    return settings.tool_calling == "prompted" or (settings.tool_calling == "auto" and not native)


class Models:
    def __init__(self) -> None:
        self._servers: dict[tuple[str, int | None], LocalServer] = {}
        # A client's connections belong to the event loop that opened them.
        self._opened: dict[tuple[asyncio.AbstractEventLoop, Any], Model] = {}

    async def get(self, settings: Settings, notify: Callable[[str], None]) -> Model:
        if (choice := local_choice(settings.model)) is not None:
            server = self._servers.setdefault((choice, settings.context_window), LocalServer())
            served = await server.ready(choice, settings, notify)
            return await self._open(served.endpoint, settings, served.native, catalog.SAMPLING)
        if isinstance(settings.model, str):
            return await self._open(endpoint_of(settings), settings, True, {})
        if _prompted(settings, native=_binds_tools(settings.model)):
            return Model(PromptedTools(inner=settings.model, constrained=False), True)
        return Model(settings.model, False)

    async def _open(
        self, endpoint: Endpoint, settings: Settings, native: bool, body: dict[str, Any]
    ) -> Model:
        small = _prompted(settings, native=native)
        options = (settings.temperature, settings.max_tokens, settings.request_timeout)
        key = (asyncio.get_running_loop(), (endpoint, small, options))

        def build() -> None:
            from .chat import connect

            chat = connect(endpoint, settings, **body)
            model = Model(PromptedTools(inner=chat) if small else chat, small, endpoint)
            self._opened.setdefault(key, model)

        if key not in self._opened:
            for ended in [each for each in list(self._opened) if each[0].is_closed()]:
                self._opened.pop(ended, None)
            await asyncio.to_thread(build)
        return self._opened[key]

    async def disconnect(self) -> None:
        """Close the clients of the running loop."""
        loop = asyncio.get_running_loop()
        for key in [each for each in list(self._opened) if each[0] is loop]:
            from .chat import disconnect

            chat: Any = self._opened.pop(key).chat
            with suppress(OSError):
                await disconnect(getattr(chat, "inner", chat))

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].stop()
