"""Where settings come from: keywords, then the environment, then `config.toml`."""

import io
import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import ValidationError

from ..encoding import NotTextError, decode
from ..errors import SettingsError
from ..text import size, suggest
from . import Settings
from .base import Table

PREFIX = "AMANU_"
MAX_FILE_BYTES = 1_000_000
NAMES = [name for name in Settings.model_fields if name not in ("provider_keys", "started_in")]
_NOT_REMEMBERED = {"api_key", "home", "workspace"}

Layer = dict[str, Any]


@dataclass(frozen=True)
class Sources:
    """The settings that were given, kept apart so that a thread can remember them."""

    keywords: Layer
    environment: Layer
    provider_keys: dict[str, str] = field(repr=False)
    has_own_endpoint: Callable[[Any], bool]  # passed in, since `core` cannot import `models`
    folder: Path  # current when they were gathered; it may change or vanish later
    required: tuple[str, ...] = ()  # a thread used these, and could not remember them

    @classmethod
    def gather(
        cls, keywords: Mapping[str, Any], has_own_endpoint: Callable[[Any], bool]
    ) -> "Sources":
        given = {name: value for name, value in keywords.items() if value is not None}
        variables = {**_read_dotenv(Path(".env")), **{k: v for k, v in os.environ.items() if v}}
        keys = {name: value for name, value in variables.items() if name.endswith("_API_KEY")}
        environment = _checked(_from_variables(variables), "the environment (AMANU_*)")
        return cls(_checked(given, ""), environment, keys, has_own_endpoint, Path.cwd())

    def under(self, remembered: Mapping[str, Layer]) -> "Sources":
        """These sources on top of a thread's, as if its first command were typed again."""
        keywords = self._still_valid(remembered.get("keywords", {}), self.keywords)
        environment = self._still_valid(
            remembered.get("environment", {}), self.environment | self.keywords
        )
        switched = self.has_own_endpoint(self.keywords.get("model"))
        return replace(
            self,
            keywords=_override(keywords, self.keywords),
            environment=_override(environment, self.environment),
            required=() if switched else tuple(remembered.get("withheld", ())),
        )

    def _still_valid(self, stored: Layer, given: Layer) -> Layer:
        """A URL and key that were stored for one model do not follow a switch of provider."""
        model = given.get("model")
        if stored.get("model", model) != model and self.has_own_endpoint(model):
            return {k: v for k, v in stored.items() if k not in ("base_url", "api_key")}
        return stored

    def to_remember(self) -> dict[str, Layer]:
        keywords, environment = _storable(self.keywords), _storable(self.environment)
        withheld = {
            name: True
            for name in ("model", "base_url")
            for given, kept in ((self.keywords, keywords), (self.environment, environment))
            if name in given and name not in kept
        }
        return {"keywords": keywords, "environment": environment, "withheld": withheld}

    def settings(self) -> Settings:
        given = _override(self.environment, self.keywords)
        located = Settings(**_started_in(self.folder) | given)
        stored = _read_toml(located.config_file, required=located.config is not None)
        merged = _override(self._still_valid(stored, given), given)
        # A default in its place would send the conversation somewhere else.
        if missing := next((name for name in self.required if name not in merged), None):
            flag = "--" + missing.replace("_", "-")
            raise SettingsError(f"This thread's {missing} could not be stored. Pass {flag} again.")
        return Settings.model_validate(
            {**_started_in(self.folder), **merged, "provider_keys": self.provider_keys}
        )


def _started_in(folder: Path) -> Layer:
    return {"workspace": folder, "started_in": folder}


def _override(lower: Layer, upper: Layer) -> Layer:
    merged = {**lower, **upper}
    for name, value in upper.items():
        if isinstance(value, dict) and isinstance(lower.get(name), dict):
            merged[name] = {**lower[name], **value}
    return merged


def _checked(layer: Layer, origin: str) -> Layer:
    """Validate one layer alone, so that an error can say where the value came from."""
    where = f" in {origin}" if origin else ""
    if unknown := next((name for name in layer if name not in NAMES), None):
        raise SettingsError(f"Unknown setting {unknown!r}{where}.{suggest(unknown, NAMES)}")
    try:
        settings = Settings(**_started_in(Path(os.sep)) | layer)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            table = Settings.model_fields[str(problem["loc"][0])].default
            hint = suggest(str(problem["loc"][-1]), type(table).model_fields)
            raise SettingsError(f"Unknown setting {name!r}{where}.{hint}") from None
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
        raise SettingsError(f"Setting {name!r}{where}: {reason}.") from None
    given = [(name, getattr(settings, name)) for name in layer]
    return {k: v.model_dump(exclude_unset=True) if isinstance(v, Table) else v for k, v in given}


def _storable(layer: Layer) -> Layer:
    """What may be written to disk: no keys, no tables of credentials, no live objects."""
    kept = {
        name: str(value) if isinstance(value, Path) else value
        for name, value in layer.items()
        if name not in _NOT_REMEMBERED and isinstance(value, str | int | float | list | Path)
    }
    url = urlsplit(layer.get("base_url") or "")
    if url.username or url.password or url.query:
        del kept["base_url"]
    return kept


def _from_variables(variables: Mapping[str, str]) -> Layer:
    layer: Layer = {}
    for variable, value in variables.items():
        if not variable.startswith(PREFIX):
            continue
        name, _, inner = variable.removeprefix(PREFIX).lower().partition("__")
        if name not in NAMES:
            # Other programs may share the prefix, so only a near miss counts as a mistake.
            if hint := suggest(variable, (PREFIX + n.upper() for n in NAMES), cutoff=0.9):
                raise SettingsError(f"Unknown environment variable {variable}.{hint}")
        elif inner and isinstance(layer.setdefault(name, {}), dict):
            layer[name][inner] = value
        else:
            layer[name] = value
    return layer


def read_settings_file(path: Path) -> str:
    """The text of a small file that a person wrote, in whatever way their editor saved it."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise SettingsError(f"{path} is over {size(MAX_FILE_BYTES)}, too large for settings.")
        return decode(data).text.replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except NotTextError:
        raise SettingsError(f"Cannot read {path}: it is not a text file.") from None


def _read_toml(path: Path, *, required: bool) -> Layer:
    if not required and not path.exists():
        return {}
    try:
        layer = tomllib.loads(read_settings_file(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.") from None
    if misplaced := layer.keys() & {"home", "config"}:
        name = misplaced.pop()
        raise SettingsError(f"{path} cannot set {name!r}. Use {PREFIX}{name.upper()}.")
    return _checked(layer, str(path))


def _read_dotenv(path: Path) -> dict[str, str]:
    """Only keys and the model's name: the agent can write this file, so it may loosen nothing."""
    if not path.is_file():
        return {}
    values = dotenv_values(stream=io.StringIO(read_settings_file(path)), interpolate=False)
    return {
        name: value
        for name, value in values.items()
        if value and (name.endswith("_API_KEY") or name == "AMANU_MODEL")
    }
