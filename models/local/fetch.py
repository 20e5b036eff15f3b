"""Getting a model's GGUF file: from the cache, or from the hub, converted if need be."""

import hashlib
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from huggingface_hub import (
    HfFileMetadata,
    constants,
    get_hf_file_metadata,
    get_session,
    hf_hub_url,
    list_repo_files,
    try_to_load_from_cache,
)
from huggingface_hub.utils import build_hf_headers  # pyright: ignore[reportPrivateImportUsage]

from ...core.errors import ModelError
from ...core.text import one_line, size
from ...storage.holds import is_locked
from . import convert
from .catalog import Candidate, cached, candidates, folder, on_disk

Say = Callable[[str], None]
_TRIES_WITHOUT_PROGRESS = 4
_PROBE_SECONDS = 15


class UnavailableError(Exception):
    """The hub does not serve this model, so the next one is worth a try."""


def model_file(choice: str, say: Say) -> Path:
    if found := on_disk(choice):
        return found
    refusals = []
    for candidate in candidates(choice):
        try:
            return _fetch_once(candidate, say)
        except UnavailableError as error:
            refusals.append(f"{candidate.repository} ({error})")
    raise ModelError(
        f"The hub at {constants.ENDPOINT} does not serve {' or '.join(refusals)}. "
        "Set HF_ENDPOINT to a mirror, or pass --model local:FILE.gguf."
    )


def _fetch_once(candidate: Candidate, say: Say) -> Path:
    if is_locked(lock := Path(f"{folder(candidate)}.lock")):
        say(f"Another process is fetching {candidate.repository}. Waiting for it.")
    with FileLock(lock):
        return cached(candidate) or _fetch(candidate, say)


def _fetch(candidate: Candidate, say: Say) -> Path:
    names = [candidate.gguf] if candidate.gguf else _wanted_files(candidate)
    if names[0].endswith(".gguf"):
        return _download(candidate, names[0], folder(candidate), say)
    sources = folder(candidate) / "sources"
    files = {}
    for name in names:
        shared = try_to_load_from_cache(candidate.repository, name)
        found = Path(shared) if isinstance(shared, str) else None
        files[name] = found or _download(candidate, name, sources, say)
        if name == "tokenizer.json":  # the small files come first: refuse before the large one
            convert.check(files)
    target = folder(candidate) / f"{candidate.repository.partition('/')[2]}-Q8_0.gguf"
    target.parent.mkdir(parents=True, exist_ok=True)
    say(f"Converting {candidate.repository} for llama.cpp. This happens once.")
    partial = target.with_suffix(".part")
    convert.to_gguf(files, partial, say)
    partial.replace(target)
    shutil.rmtree(sources, ignore_errors=True)
    return target


def _wanted_files(candidate: Candidate) -> list[str]:
    if not candidate.native_tools:  # one of ours, so no listing is needed
        return list(convert.FILES)
    try:
        names = list_repo_files(candidate.repository)
    except Exception as error:
        raise UnavailableError(_cause(error)) from error
    whole = [n for n in names if n.endswith(".gguf") and not re.search(r"mmproj|-of-\d", n)]
    if whole:
        return [max(whole, key=lambda name: ("q4_k_m" in name.lower(), "q4" in name.lower()))]
    if set(convert.FILES) <= set(names):
        return list(convert.FILES)
    raise ModelError(f"{candidate.repository} holds no GGUF file. Name a repository that does.")


def _cause(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    return f"HTTP {status}" if status else one_line(str(error) or type(error).__name__, 100)


def _download(candidate: Candidate, name: str, into: Path, say: Say) -> Path:
    """Our own loop, because `hf_hub_download` starts from nothing after an interruption."""
    target = into / Path(name).name
    if target.exists():
        return target
    url = hf_hub_url(candidate.repository, name)
    try:
        remote = get_hf_file_metadata(url, timeout=_PROBE_SECONDS)
    except Exception as error:
        raise UnavailableError(_cause(error)) from error
    into.mkdir(parents=True, exist_ok=True)
    # Named after the version, so that pieces of two versions are never joined.
    version = hashlib.sha256((remote.etag or "").encode()).hexdigest()[:12]
    partial = into / f"{target.name}.{version}.part"
    partial.touch()
    total, have = remote.size or 0, partial.stat().st_size
    if total - have > shutil.disk_usage(into).free:
        raise ModelError(f"{into} has no room for {size(total)}. Free some, or set HF_HOME.")
    if name.endswith((".gguf", ".safetensors")):
        resumed = f", from {size(have)} on" if have else ""
        say(f"Downloading {candidate.repository} ({size(total)}{resumed}) to {into}.")
    else:
        say = lambda _: None  # noqa: E731
    _transfer(url, partial, total, say)
    _verify(partial, remote)
    return partial.replace(target)


def _transfer(url: str, partial: Path, total: int, say: Say) -> None:
    failures = 0
    while (have := partial.stat().st_size) < total or not total:
        try:
            _append(url, partial, total, say)
            if not total:
                return
            cause = "the connection closed early"
        except Exception as error:  # noqa: BLE001
            cause = _cause(error)
        failures = 0 if partial.stat().st_size > have else failures + 1
        if failures == _TRIES_WITHOUT_PROGRESS:
            raise ModelError(
                f"The download stopped at {size(have)} of {size(total)}: {cause}. "
                "The next run goes on from there."
            )
        time.sleep(failures / 2)


def _append(url: str, partial: Path, total: int, say: Say) -> None:
    have = partial.stat().st_size
    headers = {**build_hf_headers(), "Accept-Encoding": "identity"}
    if have:
        headers["Range"] = f"bytes={have}-"
    request = get_session().stream("GET", url, headers=headers, follow_redirects=True, timeout=120)
    with request as response:
        response.raise_for_status()
        if response.status_code != 206:
            have = 0
        with partial.open("ab" if have else "wb", buffering=0) as file:
            said = time.monotonic()
            for chunk in response.iter_bytes():
                before, have = have, have + file.write(chunk)
                tenth = total and have * 10 // total > before * 10 // total
                if total and (tenth or time.monotonic() - said > 30):
                    say(f"Downloaded {have * 100 // total}% of {size(total)}.")
                    said = time.monotonic()


def _verify(partial: Path, remote: HfFileMetadata) -> None:
    """The hub's tag for a large file is its SHA-256."""
    if re.fullmatch(r"[0-9a-f]{64}", remote.etag or ""):
        with partial.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if digest != remote.etag:
            partial.unlink()
            raise ModelError("The downloaded model was damaged and is discarded. Run it again.")
