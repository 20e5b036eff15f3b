"""Every setting, with its default and its meaning."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, field_validator

Mode = Literal["ask", "auto", "trust"]
# `realpath` never raises, unlike `Path.resolve` on a symlink loop.
Location = Annotated[Path, AfterValidator(lambda p: Path(os.path.realpath(os.path.expanduser(p))))]  # noqa: PTH111


def _web_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL that starts with http:// or https://")
    return url.strip()


WebUrl = Annotated[str, AfterValidator(_web_url)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Settings(Table):
    model: Any = None  # a name, or any LangChain chat model
    base_url: WebUrl | None = None
    api_key: SecretStr | None = None
    tool_calling: Literal["auto", "native", "prompted"] = "auto"
    tool_choice: Literal["auto", "none", "required"] = "auto"
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, gt=0)
    context_window: int | None = Field(None, ge=512)
    request_timeout: float = Field(300, gt=0)

    name: str = "Amanu"
    system_prompt: str | None = None
    next_step_prompt: str = ""
    max_steps: int = Field(30, gt=0)
    duplicate_threshold: int = Field(2, gt=0)

    mode: Mode = "ask"
    interactive: bool = True
    builtin_tools: list[str] | None = None
    tool_timeout: float = Field(600, gt=0)
    max_output_chars: int = Field(8000, ge=100)
    log_truncate_chars: int = Field(500, gt=0)

    workspace: Location = Field(Path(), validate_default=True)
    home: Location = Field(Path("~/.amanu"), validate_default=True)
    config: Location | None = None

    # Not a user's setting: the providers' keys, by variable, from the environment and `./.env`.
    provider_keys: dict[str, SecretStr] = {}

    @field_validator("model")
    @classmethod
    def _name_or_chat_model(cls, model: Any) -> Any:
        if isinstance(model, str):
            return model.strip() or None
        if model is not None and not hasattr(model, "astream"):
            raise ValueError("must be a model's name or a LangChain chat model")
        return model

    @field_validator("builtin_tools", mode="before")
    @classmethod
    def _comma_separated(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @property
    def config_file(self) -> Path:
        return self.config or self.home / "config.toml"
