"""Which model `local` means, and where its file is kept."""

import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import SettingsError
from ...core.settings import Settings
from ..providers import hosted_hint


@dataclass(frozen=True)
class Candidate:
    repository: str
    gguf: str | None = None  # None: look at what the repository holds
    weights: str | None = None  # the safetensors to convert, or their index
    small: bool = False  # the worker has the last word, once it has counted the parameters


SMOLLM3 = Candidate("HuggingFaceTB/SmolLM3-3B", weights="model.safetensors.index.json", small=True)
# Best first.
DEFAULTS = (Candidate("Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf"), SMOLLM3)
# It is no longer downloaded unless it is named, but it serves those who have nothing better.
SMOLLM2 = Candidate("HuggingFaceTB/SmolLM2-1.7B-Instruct", weights="model.safetensors", small=True)
WINDOW = 8192  # in tokens, unless `context_window` is set
SMALL_BELOW = 3_500_000_000  # parameters
# Greedy, for repeatable runs. The cap ends a reply that repeats itself.
_GREEDY = {"temperature": 0, "max_tokens": 2048}
# From Qwen3's model card, which warns that greedy decoding makes it repeat itself for ever.
_QWEN3 = {"temperature": 0.7, "top_p": 0.8, "top_k": 20, "min_p": 0, "presence_penalty": 1.5}
# For a document that a small model makes up, which greedy decoding sends round in circles. This is
# llama.cpp's DRY sampler: a flat penalty on repeating a phrase. It would spoil a copy or an edit.
COMPOSING = {"dry_multiplier": 2, "dry_base": 1, "dry_allowed_length": 2, "dry_penalty_last_n": 512}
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
    """Those that may be downloaded."""
    named = tuple(each for each in (*DEFAULTS, SMOLLM2) if choice == each.repository)
    return named or ((Candidate(choice),) if choice else DEFAULTS)


def _usable(choice: str) -> tuple[Candidate, ...]:
    return candidates(choice) if choice else (*DEFAULTS, SMOLLM2)


def sampling(name: str) -> dict[str, Any]:
    """For the model whose file has this name. The user's settings come on top."""
    return {**_QWEN3, "max_tokens": 4096} if "qwen3" in name.lower() else _GREEDY


def advice(name: str) -> str:
    """How to get a stronger model than the one whose file has this name."""
    if name.startswith("SmolLM2"):
        return (
            "For a stronger model, which also writes Chinese, pass --model "
            f"local:{SMOLLM3.repository} once. It downloads 6.2 GB and becomes the default."
        )
    return "For a stronger model, pass --model PROVIDER:NAME or --model local:FILE.gguf."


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
    return next(filter(None, map(cached, _usable(choice))), None)


def expects_small(choice: str) -> bool:
    if not _installed() or Path(choice).expanduser().is_file():
        return False
    options = _usable(choice)
    return next((each for each in options if cached(each)), options[0]).small


def prompts_folder() -> Path:
    return folder(Candidate("prompts"))
