import json
from urllib.parse import parse_qs, urlsplit

import pytest

from amanu import Agent
from amanu.core.errors import SettingsError

ROW = {"title": "Java 路线", "url": "https://a.example/java", "content": "从基础\n开始"}
SHOWN = "1. Java 路线\nhttps://a.example/java\n从基础 开始"


def test_search_needs_no_key(use_tool, ddgs):
    assert "rate limit" in use_tool("web_search", query="java").error
    assert "Give a query" in use_tool("web_search", query=" ").error
    ddgs.reply = [{"title": ROW["title"], "href": ROW["url"], "body": ROW["content"]}]
    assert use_tool("web_search", query="java").output == SHOWN


def test_engines_are_tried_in_order_each_in_its_own_format(use_tool, site):
    site.add("/searx/search", {"results": [], "unresponsive_engines": [["bing", "timeout"]]})
    site.add("/search", {"detail": {"error": "Over quota"}}, status=432)
    site.add("/v2/ai_search/web_search", {"references": [ROW, ROW, None]})
    search = {"searxng_url": f"{site.url}/searx/", "tavily_url": f"{site.url}/search"}
    search |= {"baidu_url": site.url, "tavily_key": "tvly-123456", "baidu_key": "bce-1234567"}
    query = "学" * 40
    assert use_tool("web_search", {"search": search}, query=query).output == SHOWN
    searxng, tavily, baidu = site.seen
    assert parse_qs(urlsplit(searxng.path).query) == {"q": [query], "format": ["json"]}
    assert tavily.headers["Authorization"] == "Bearer tvly-123456"
    assert json.loads(tavily.body) == {"query": query, "max_results": 8}
    assert baidu.headers["Authorization"] == "Bearer bce-1234567"
    assert json.loads(baidu.body)["messages"] == [{"role": "user", "content": "学" * 36}]


def test_all_engines_failing_is_not_the_same_as_no_hits(use_tool, site):
    search = {"engines": "baidu,tavily,searxng,ddgs", "searxng_url": site.url}
    settings = {"search": search | {"baidu_url": site.url, "baidu_key": "bce-1234567"}}
    site.add("/v2/ai_search/web_search", {"code": 216003, "message": "bad key bce-1234567"})
    site.add("/search", "Forbidden", status=403)
    error = use_tool("web_search", settings, query="java").error
    for part in ("Every search engine", "bad key [hidden]", "needs tavily_key", "search.formats"):
        assert part in error
    site.add("/search", {"results": []})
    assert use_tool("web_search", settings, query="java").output.startswith("No results")


def test_an_unknown_engine_is_a_settings_error():
    with pytest.raises(SettingsError, match="searxng, tavily"):
        Agent(search={"engines": ["bing"]})
