"""web_search: ask each engine in turn until one has hits."""

from ...core.errors import ToolError
from ...core.settings.search import Search
from ...core.text import one_line
from ..base import ToolContext
from ..functions import builtin
from .engines import ENGINES, Hit

MAX_QUERY_CHARS = 400
_NEEDS = {"searxng": "searxng_url", "tavily": "tavily_key", "baidu": "baidu_key"}


def _missing(engine: str, table: Search) -> str | None:
    setting = _NEEDS.get(engine)
    return setting if setting and not getattr(table, setting) else None


@builtin("read")
async def web_search(context: ToolContext, query: str) -> str:
    """Search the web."""
    query, table = " ".join(query.split()), context.settings.search
    if not 0 < len(query) <= MAX_QUERY_CHARS:
        raise ToolError(f"Give a query of 1 to {MAX_QUERY_CHARS} characters.")
    engines = table.engines or [name for name in ENGINES if not _missing(name, table)]
    failures: list[str] = []
    for engine in engines:
        try:
            if setting := _missing(engine, table):
                raise ToolError(f"Not set up: [search] needs {setting}.")
            hits = await ENGINES[engine](query, table)
        except ToolError as error:
            failures.append(f"{engine}: {error}")
            continue
        if hits:
            for failure in failures:
                context.notify(f"Searched with {engine} in place of {failure}")
            return "\n\n".join(_show(number, hit) for number, hit in enumerate(hits, 1))
    if len(failures) == len(engines):
        advice = "Try later, or scrape a site that you know. The user can add engines in [search]."
        raise ToolError("\n".join(["Every search engine failed.", *failures, advice]))
    return "\n".join([f"No results for {query!r}. Try fewer or other words.", *failures])


def _show(number: int, hit: Hit) -> str:
    return f"{number}. {one_line(hit.title, 150)}\n{hit.url}\n{one_line(hit.snippet, 400)}".strip()
