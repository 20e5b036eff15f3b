"""The table [search] of the settings."""

from pydantic import SecretStr, field_validator

from .base import Table, WebUrl, Words

ENGINES = ("searxng", "tavily", "baidu", "ddgs")


class Search(Table):
    engines: Words | None = None  # tried in order; None: those that are set up, then ddgs
    searxng_url: WebUrl | None = None
    searxng_key: SecretStr | None = None  # a bearer token, for an instance behind a gateway
    tavily_url: WebUrl = "https://api.tavily.com"
    tavily_key: SecretStr | None = None
    baidu_url: WebUrl = "https://qianfan.baidubce.com"
    baidu_key: SecretStr | None = None

    @field_validator("engines")
    @classmethod
    def _known(cls, engines: list[str] | None) -> list[str] | None:
        if engines is not None and (not engines or set(engines) - set(ENGINES)):
            raise ValueError(f"must name one or more of {', '.join(ENGINES)}")
        return engines
