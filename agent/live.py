"""What an agent holds open. Each part opens on first need."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing
from typing import Any, TypeVar

from ..core.concurrency import BackgroundLoop, Producers
from ..core.events import AnyEvent
from ..graph.build import Services
from .inputs import NewMessage, Resume
from .runner import Runner

T = TypeVar("T")


class Live:
    def __init__(self, services: Services) -> None:
        self.runs = Producers()
        self._services = services
        self._lock = threading.Lock()
        self._runner: Runner | None = None
        self._loop: BackgroundLoop | None = None

    def runner(self) -> Runner:
        with self._lock:
            self._runner = self._runner or Runner(self._services)
            return self._runner

    def loop(self) -> BackgroundLoop:
        with self._lock:
            self._loop = self._loop or BackgroundLoop()
            self._loop.check_caller()
            return self._loop

    async def events(
        self, thread: str | None, request: NewMessage | Resume
    ) -> AsyncGenerator[AnyEvent, None]:
        runner = await asyncio.to_thread(self.runner)
        async with aclosing(self.runs.stream(runner.events(thread, request))) as events:
            async for event in events:
                yield event

    def ask(self, work: Callable[[Runner], Coroutine[Any, Any, T]]) -> T:
        """Have the runner do something, from sync code."""
        return self.loop().submit(work(self.runner())).result()

    async def leave_loop(self) -> None:
        """End the runs and connections that belong to the running event loop."""
        await self.runs.stop()
        await self._services.models.disconnect()

    def close(self) -> None:
        with self._lock:
            if self._loop:
                self._loop.check_caller()
            loop, self._loop = self._loop, None
        try:
            self.runs.stop_elsewhere()
            if loop:
                loop.submit(self.leave_loop()).result()
                loop.close()
        finally:
            self._services.resources.close()
            self._services.registry.mcp.close()
            self._services.models.close()
            with self._lock:
                runner, self._runner = self._runner, None
            if runner:
                runner.close()
