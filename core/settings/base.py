"""What all settings are made of."""

import json
import os
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

# `realpath` never raises, unlike `Path.resolve` on a symlink loop.
Location = Annotated[Path, AfterValidator(lambda p: Path(os.path.realpath(os.path.expanduser(p))))]  # noqa: PTH111


def _web_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL that starts with http:// or https://")
    return url.strip()


WebUrl = Annotated[str, AfterValidator(_web_url)]


# A list, or one string with commas, as an environment variable has it.
Words = Annotated[
    list[str], BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)
]


# A list, or one string that is divided as PATH is.
Locations = Annotated[
    list[Location],
    BeforeValidator(
        lambda v: [p for p in str(v).split(os.pathsep) if p] if isinstance(v, str | Path) else v
    ),
]


def _parsed(table: Any) -> Any:
    try:
        return json.loads(table) if isinstance(table, str) else table
    except (ValueError, RecursionError):
        raise ValueError('must be a table, or a JSON object such as {"name": 1}') from None


# Lets a table be one string of JSON, as an environment variable has it.
OR_JSON = BeforeValidator(_parsed)


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
