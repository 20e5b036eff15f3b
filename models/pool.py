"""The models that one graph uses: opened on first need, closed together."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.language_models import BaseChatModel

from ..core.errors import SettingsError
from ..core.imports import uncollected
from ..core.settings import Settings
from .completions.quirks import Learned
from .local import catalog
from .local.server import LocalServer
from .prompted.chat import PromptedTools
from .providers import Endpoint, endpoint_of, local_choice


@dataclass(frozen=True)
class Model:
    chat: BaseChatModel
    small: bool  # it is prompted, and does best with a short prompt and few tools
    endpoint: Endpoint | None = None
    window: int | None = None  # in tokens, where it is known
    learned: Learned = field(default_factory=Learned, compare=False)

    @property
    def name(self) -> str:
        inner = getattr(self.chat, "inner", self.chat)
        return self.endpoint.model if self.endpoint else type(inner).__name__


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


def _window(chat: Any) -> int | None:
    return (getattr(chat, "profile", None) or {}).get("max_input_tokens")


def _own(chat: Any) -> Model:
    """A model that the user built."""
    # On a URL of its own, ChatOpenAI would take a stream that was cut off for a whole reply.
    if type(chat).__name__ == "ChatOpenAI" and chat.require_finish_signal is None:
        chat = chat.model_copy(update={"require_finish_signal": True})
    return Model(chat, False, window=_window(chat))


class Models:
    def __init__(self) -> None:
        self._servers: dict[tuple[str, int | None], LocalServer] = {}
        # A client's connections belong to the event loop that opened them.
        self._opened: dict[tuple[asyncio.AbstractEventLoop, Any], Model] = {}
        self._learned: dict[Endpoint, Learned] = {}
        # Chat models cannot be hashed. Holding one keeps its address from being used again.
        self._own: dict[int, tuple[Any, Model]] = {}

    async def get(self, settings: Settings, notify: Callable[[str], None]) -> Model:
        if (choice := local_choice(settings.model)) is not None:
            server = self._servers.setdefault((choice, settings.context_window), LocalServer())
            served, native = await server.ready(choice, settings, notify)
            endpoint = replace(served, window=settings.context_window or catalog.WINDOW)
            return await self._open(endpoint, settings, native, catalog.SAMPLING)
        if isinstance(settings.model, str):
            return await self._open(endpoint_of(settings), settings, True, {})
        if id(settings.model) not in self._own:
            self._own[id(settings.model)] = (settings.model, _own(settings.model))
        model = self._own[id(settings.model)][1]
        if _prompted(settings, native=_binds_tools(model.chat) and not model.learned.no_tools):
            return replace(
                model, chat=PromptedTools(inner=model.chat, constrained=False), small=True
            )
        return model

    async def _open(
        self, endpoint: Endpoint, settings: Settings, native: bool, body: dict[str, Any]
    ) -> Model:
        learned = self._learned.setdefault(endpoint, Learned())
        small = _prompted(settings, native=native and not learned.no_tools)
        options = (settings.temperature, settings.max_tokens, settings.request_timeout)
        key = (asyncio.get_running_loop(), (endpoint, small, options))

        def build() -> None:
            with uncollected():
                from .completions.chat import connect

            chat = connect(endpoint, settings, learned, **body)
            # LangChain knows the windows of OpenAI's models, by name.
            window = _window(chat) if endpoint.limit_field == "max_completion_tokens" else None
            outer = PromptedTools(inner=chat, constrained=True) if small else chat
            model = Model(outer, small, endpoint, window or endpoint.window, learned)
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
            chat: Any = getattr(outer := self._opened.pop(key).chat, "inner", outer)
            with suppress(OSError):
                chat.root_client.close()
                await chat.root_async_client.close()

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].stop()
