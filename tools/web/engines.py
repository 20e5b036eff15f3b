"""The search engines. Each returns its hits, or raises `ToolError` if it could not search."""

import asyncio
import json
from contextlib import suppress
from typing import Any

import httpx2
from pydantic import SecretStr

from ...core.concurrency import in_daemon_thread
from ...core.errors import ToolError
from ...core.settings.search import Search
from ...core.text import one_line
from ...safety.secrets import HIDDEN
from .certificates import tls_fault
from .fetch import fetch, read
from .routes import host_of, proxy_for

HITS = 8
SECONDS = 25
_MAX_BYTES = 5_000_000
_BAIDU_QUERY_UNITS = 72  # a Chinese character counts as two
Hit = tuple[str, str, str]  # its title, URL and snippet


async def _searxng(query: str, table: Search) -> list[Hit]:
    url = _endpoint(table.searxng_url or "", "/search")
    url = url.copy_merge_params({"q": query, "format": "json"})
    hint = " Is `json` among search.formats in its settings.yml?"
    reply = await _ask("GET", url, table.searxng_key, if_forbidden=hint)
    hits = _hits(reply.get("results"), "url", "content")
    if not hits and (down := reply.get("unresponsive_engines")):
        raise ToolError(f"No hits, and some of its engines are down: {one_line(str(down), 200)}")
    return hits


async def _tavily(query: str, table: Search) -> list[Hit]:
    url, body = _endpoint(table.tavily_url, "/search"), {"query": query, "max_results": HITS}
    reply = await _ask("POST", url, table.tavily_key, body)
    return _hits(reply.get("results"), "url", "content")


async def _baidu(query: str, table: Search) -> list[Hit]:
    query = query[:_BAIDU_QUERY_UNITS]
    while sum(1 if c.isascii() else 2 for c in query) > _BAIDU_QUERY_UNITS:
        query = query[:-1]
    body = {
        "messages": [{"role": "user", "content": query}],
        "search_source": "baidu_search_v2",
        "resource_type_filter": [{"type": "web", "top_k": HITS}],
    }
    url = _endpoint(table.baidu_url, "/v2/ai_search/web_search")
    reply = await _ask("POST", url, table.baidu_key, body)
    if reply.get("code"):  # sent with HTTP 200
        raise ToolError(one_line(f"Error {reply['code']}: {reply.get('message')}"))
    return _hits(reply.get("references") or [], "url", "content")


async def _ddgs(query: str, _: Search) -> list[Hit]:
    def search() -> Any:
        from ddgs import DDGS

        region = "cn-zh" if any("\u4e00" <= c <= "\u9fff" for c in query) else "us-en"
        client = DDGS(proxy=proxy_for(httpx2.URL("https://duckduckgo.com")))
        return client.text(query, region=region, max_results=HITS)

    try:
        return _hits(await asyncio.wait_for(in_daemon_thread(search), SECONDS), "href", "body")
    except TimeoutError:
        raise ToolError("Timed out.") from None
    except Exception as error:  # noqa: BLE001 (it scrapes many sites, and fails in many ways)
        if str(error) == "No results found.":
            raise ToolError("Nothing came back: a rate limit, or else no hits.") from None
        raise ToolError(tls_fault(error) or one_line(str(error), 200)) from None


ENGINES = {"searxng": _searxng, "tavily": _tavily, "baidu": _baidu, "ddgs": _ddgs}


def _endpoint(base: str, path: str) -> httpx2.URL:
    """People give either the service's root or the whole endpoint."""
    url = httpx2.URL(base)
    return url.copy_with(path=url.path.rstrip("/").removesuffix(path) + path)


async def _ask(
    method: str, url: httpx2.URL, key: SecretStr | None, body: Any = None, if_forbidden: str = ""
) -> dict[str, Any]:
    token = key.get_secret_value().strip() if key else ""
    if not (token.isascii() and token.isprintable()):
        raise ToolError("Its key holds characters that no key has. The user must correct it.")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # The user chose this host. Wherever it redirects to is still checked.
    own = [host_of(url)]
    async with fetch(url, own, seconds=SECONDS, method=method, json=body, headers=headers) as got:
        text = (await read(got, _MAX_BYTES)).decode(errors="replace")
    if not got.is_success:
        hint = if_forbidden if got.status_code == 403 else ""
        # Hidden before it is cut, or half of an echoed key would get past the redaction.
        said = one_line(text.replace(token, HIDDEN) if token else text, 200)
        raise ToolError(f"HTTP {got.status_code}: {said}{hint}")
    with suppress(ValueError, RecursionError):
        if isinstance(reply := json.loads(text), dict):
            return reply
    raise ToolError("The reply is not a JSON object. Is its URL in [search] right?")


def _hits(rows: Any, url: str, snippet: str) -> list[Hit]:
    if not isinstance(rows, list):
        raise ToolError("The reply has no list of results. Is its URL in [search] right?")
    hits: dict[str, Hit] = {}
    for row in rows:
        if isinstance(row, dict) and isinstance(link := row.get(url), str) and link:
            hits.setdefault(
                link, (str(row.get("title") or link), link, str(row.get(snippet) or ""))
            )
    return list(hits.values())[:HITS]
