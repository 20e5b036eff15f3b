"""Giving the wiring its settings, tools, models and storage."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from langchain_core.callbacks import Callbacks
from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINTER, CONFIG_KEY_DURABILITY, NS_SEP
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Checkpointer

from ..core.settings import Settings
from ..core.settings.sources import Sources
from ..models.pool import Models
from ..models.providers import has_own_endpoint
from ..nodes.run import Run
from ..storage.late_ledger import LateLedger
from ..storage.ledger import Ledger
from ..tools.registry import Registry
from ..tools.resources import Resources
from .context import Context
from .wiring import wire

Graph = CompiledStateGraph[Any, Any, Any, Any]
# `max_steps` is what bounds a task; LangGraph's own limit would end a long one with a traceback.
_RECURSION_LIMIT = 10_000_000
_NO_MCP = {"mcp_config": {"mcpServers": {}}}


@dataclass(frozen=True)
class Held:
    """The context of a run by `Agent`, which holds the thread. No client's JSON is of this type."""

    services: "Services"
    settings: Settings  # the thread's own
    ledger: Ledger
    typed_secrets: dict[str, str]


@dataclass(frozen=True)
class Services:
    """The live things that all the threads of one graph share."""

    sources: Sources
    settings: Settings
    registry: Registry
    callbacks: Callbacks = None
    models: Models = field(default_factory=Models)
    resources: Resources = field(default_factory=Resources)

    @classmethod
    def create(
        cls,
        keywords: dict[str, Any],
        tools: Iterable[Any] | None = None,
        callbacks: Callbacks = None,
        *,
        defer_mcp: bool = False,
    ) -> "Services":
        """With `defer_mcp`, an MCP file that the keywords do not name is read on first need.

        So a broken one does not stand between a person and their stored threads.
        """
        sources = Sources.gather(keywords, has_own_endpoint)
        settings, registry = sources.settings(), Registry(tools or ())
        deferred = defer_mcp and keywords.get("mcp_config") is None
        registry.check(settings.model_copy(update=_NO_MCP) if deferred else settings)
        return cls(sources, settings, registry, callbacks)

    def compile(
        self,
        checkpointer: Checkpointer = None,
        store: BaseStore | None = None,
        settings_for: Callable[[str], Settings] | None = None,
        ledger_store: BaseStore | None = None,
    ) -> Graph:
        """`ledger_store` takes the place of a server's store that a crash would set back."""
        stand_in = InMemoryStore()

        def make_run(runtime: Runtime[Any], config: RunnableConfig) -> Run:
            info = runtime.execution_info
            assert info
            thread, given = str(info.thread_id or ""), runtime.context
            lasting = ledger_store or runtime.store or stand_in
            # A graph that one of the agent's tools runs inherits the context too.
            if isinstance(given, Held) and given.services is self:
                settings, ledger, typed = given.settings, given.ledger, given.typed_secrets
            else:
                settings, typed = settings_for(thread) if settings_for else self.settings, None
                settings = given.over(settings) if isinstance(given, Context) else settings
                ledger = _ledger(lasting, thread, config)
            return Run(
                settings=settings,
                thread=thread,
                checkpoint=info.checkpoint_id,
                run_id=info.run_id,
                registry=self.registry,
                models=self.models,
                resources=self.resources,
                store=lasting,
                ledger=ledger,
                write=runtime.stream_writer,
                typed_secrets=typed,
            )

        graph = wire(make_run).compile(checkpointer, store=store, name="amanu")
        return graph.with_config(recursion_limit=_RECURSION_LIMIT, callbacks=self.callbacks)


def _ledger(store: BaseStore, thread: str, config: RunnableConfig) -> Ledger:
    """LangGraph has no public way for a node to learn when, and where, it is checkpointed."""
    given = config.get("configurable", {})
    saver, durability = given.get(CONFIG_KEY_CHECKPOINTER), given.get(CONFIG_KEY_DURABILITY)
    if not saver or durability == "sync":
        return Ledger(store, thread)
    namespace = given["checkpoint_ns"].rpartition(NS_SEP)[0]
    return LateLedger(store, thread, saver, namespace, saves_steps=durability != "exit")


def build_graph(
    *,
    checkpointer: Checkpointer = None,
    store: BaseStore | None = None,
    tools: Iterable[Any] | None = None,
    callbacks: Callbacks = None,
    **settings: Any,
) -> Graph:
    """The compiled graph, for your own runner or as a node of your own graph.

    It takes the same settings as `Agent`. Its nodes are async, so use `ainvoke` or `astream`.
    Questions need a `checkpointer`; knowing which calls a crash cut off needs a lasting `store`.
    As a node, give it `checkpointer=True`, so that a message during a question answers it.
    Its workers and MCP servers last until the process exits; see `Agent.build_graph`.
    """
    return Services.create(settings, tools, callbacks).compile(checkpointer, store)
