"""Searching, reading and downloading from the web."""

from ..base import Tool
from .download import download
from .scrape import scrape
from .search import web_search

TOOLS: list[Tool] = [web_search, scrape, download]
