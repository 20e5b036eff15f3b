"""Which model `local` means, and where its file is kept."""

import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import SettingsError
from ...core.settings import Settings
from ..providers import hosted_hint


@dataclass(frozen=True)
class Candidate:
    repository: str
    gguf: str | None = None  # None: look at what the repository holds
    native_tools: bool = True


# Best first.
DEFAULTS = (
    Candidate("Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf"),
    Candidate("HuggingFaceTB/SmolLM2-1.7B-Instruct", native_tools=False),
)
WINDOW = 8192  # in tokens, unless `context_window` is set
# Greedy, for repeatable runs. The cap ends a reply that repeats itself.
SAMPLING = {"temperature": 0, "max_tokens": 2048}
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_LIBRARIES = ("xllamacpp", "gguf", "huggingface_hub", "numpy")


def _installed() -> bool:
    return all(importlib.util.find_spec(name) for name in _LIBRARIES)


def check(choice: str, settings: Settings) -> None:
    if not _installed():
        raise SettingsError(
            'The embedded model is not installed: run `pip install ".[local]"` in Amanu\'s '
            f"checkout. Or use a hosted one: {hosted_hint(settings)}."
        )
    is_repository = _REPOSITORY.fullmatch(choice) and not choice.endswith(".gguf")
    if choice and not is_repository and not Path(choice).expanduser().is_file():
        raise SettingsError(
            f"There is no model file {choice}. After local: comes a GGUF file, "
            "or a Hugging Face repository as OWNER/NAME."
        )


def candidates(choice: str) -> tuple[Candidate, ...]:
    named = tuple(each for each in DEFAULTS if choice in ("", each.repository))
    return named or (Candidate(choice),)


def folder(candidate: Candidate) -> Path:
    """Beside Hugging Face's own cache, so that HF_HOME moves it and every AMANU_HOME shares it."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "amanu", candidate.repository.replace("/", "--"))


def cached(candidate: Candidate) -> Path | None:
    """The candidate's finished GGUF file, if this machine has it."""
    from huggingface_hub import try_to_load_from_cache

    if own := sorted(folder(candidate).glob("*.gguf")):
        return own[0]
    shared = candidate.gguf and try_to_load_from_cache(candidate.repository, candidate.gguf)
    return Path(shared) if shared and isinstance(shared, str) else None


def on_disk(choice: str) -> Path | None:
    """The file that `choice` would use with no download."""
    if choice and (file := Path(choice).expanduser()).is_file():
        return file
    return next(filter(None, map(cached, candidates(choice))), None)


def expects_native(choice: str) -> bool:
    if not _installed() or Path(choice).expanduser().is_file():
        return True
    options = candidates(choice)
    return next((each for each in options if cached(each)), options[0]).native_tools
