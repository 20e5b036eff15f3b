"""Getting a model's GGUF file: from the cache, or from the hub, converted if need be."""

import hashlib
import re
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import psutil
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
from ...storage.locks import is_locked
from . import convert
from .catalog import Candidate, cached, candidates, folder, on_disk

Say = Callable[[str], None]
_TRIES_WITHOUT_PROGRESS = 4
_PROBE_SECONDS = 15
_WORKING_MEMORY = 1_500_000_000  # besides the weights: the window's contents, and Amanu itself


class UnavailableError(Exception):
    """The hub does not serve this model, so the next one is worth a try."""


class NoRoomError(Exception):
    """This machine is too small for this model. The next one may need less."""


def model_file(choice: str, say: Say) -> Path:
    if found := on_disk(choice):
        return found
    refusals, too_large = [], []
    for candidate in candidates(choice):
        try:
            return _fetch_once(candidate, say)
        except UnavailableError as error:
            refusals.append(f"{candidate.repository} ({error})")
        except NoRoomError as error:
            too_large.append(str(error))
    if too_large:
        raise ModelError(" ".join(too_large))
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
    wanted = candidate.gguf or candidate.weights or _wanted_file(candidate)
    if wanted.endswith(".gguf"):
        _check_room(candidate, [wanted], folder(candidate), say)
        return _download(candidate, wanted, folder(candidate), say)
    sources = folder(candidate) / "sources"

    def get(names: Iterable[str]) -> dict[str, Path]:
        return {n: _shared(candidate, n) or _download(candidate, n, sources, say) for n in names}

    # The small files come first, so that a model is refused before its weights are fetched.
    files = get(convert.DESCRIPTIONS)
    recipe = convert.recipe_for(files)
    weights = convert.shards(get([wanted])[wanted]) if wanted == convert.INDEX else [wanted]
    _check_room(candidate, weights, sources, say, recipe.shrinks_to)
    files |= get(weights)
    name = f"{candidate.repository.partition('/')[2]}-{recipe.precision.name}.gguf"
    say(f"Converting {candidate.repository} for llama.cpp. This happens once.")
    partial = (folder(candidate) / name).with_suffix(".part")
    convert.to_gguf(files, partial, say)
    target = partial.replace(folder(candidate) / name)
    shutil.rmtree(sources, ignore_errors=True)
    return target


def _shared(candidate: Candidate, name: str) -> Path | None:
    """A file that another program has downloaded. It is used where it is, and never deleted."""
    found = try_to_load_from_cache(candidate.repository, name)
    return Path(found) if isinstance(found, str) else None


def _wanted_file(candidate: Candidate) -> str:
    try:
        names = list_repo_files(candidate.repository)
    except Exception as error:
        raise UnavailableError(_cause(error)) from error
    whole = [n for n in names if n.endswith(".gguf") and not re.search(r"mmproj|-of-\d", n)]
    if whole:
        return max(whole, key=lambda name: ("q4_k_m" in name.lower(), "q4" in name.lower()))
    for weights in (convert.WEIGHTS, convert.INDEX):
        if {weights, *convert.DESCRIPTIONS} <= set(names):
            return weights
    raise ModelError(f"{candidate.repository} holds no GGUF file. Name a repository that does.")


def _check_room(
    candidate: Candidate, names: list[str], into: Path, say: Say, converted: float = 0
) -> None:
    """`converted` is the size of the file that will be made of these, as a share of theirs."""
    shared = {name: file for name in names if converted and (file := _shared(candidate, name))}
    remote = sum(_metadata(candidate, name).size or 0 for name in names if name not in shared)
    whole = remote + sum(file.stat().st_size for file in shared.values())
    into.mkdir(parents=True, exist_ok=True)
    begun = sum(f.stat().st_size for name in names for f in into.glob(f"{Path(name).name}*"))
    disk, free = int(remote - begun + whole * converted), shutil.disk_usage(into).free
    if disk > free:
        raise NoRoomError(
            f"{candidate.repository} needs {size(disk)} of disk, and {folder(candidate).parent} "
            f"has {size(free)} free. Free some, or set HF_HOME."
        )
    needed, memory = int(whole * (converted or 1)) + _WORKING_MEMORY, psutil.virtual_memory()
    need = f"{candidate.repository} needs about {size(needed)} of memory"
    if needed > memory.total:
        raise NoRoomError(
            f"{need}, and this machine has {size(memory.total)}. "
            "Use a hosted model, or a smaller one with --model local:FILE.gguf."
        )
    if needed > memory.available:
        say(
            f"{need}, and {size(memory.available)} are free. Close some programs, or it will crawl."
        )


def _metadata(candidate: Candidate, name: str) -> HfFileMetadata:
    try:
        return get_hf_file_metadata(hf_hub_url(candidate.repository, name), timeout=_PROBE_SECONDS)
    except Exception as error:
        raise UnavailableError(_cause(error)) from error


def _cause(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    return f"HTTP {status}" if status else one_line(str(error) or type(error).__name__, 100)


def _download(candidate: Candidate, name: str, into: Path, say: Say) -> Path:
    """Our own loop, because `hf_hub_download` starts from nothing after an interruption."""
    target = into / Path(name).name
    if target.exists():
        return target
    url, remote = hf_hub_url(candidate.repository, name), _metadata(candidate, name)
    into.mkdir(parents=True, exist_ok=True)
    # Named after the version, so that pieces of two versions are never joined.
    version = hashlib.sha256((remote.etag or "").encode()).hexdigest()[:12]
    partial = into / f"{target.name}.{version}.part"
    partial.touch()
    total, have = remote.size or 0, partial.stat().st_size
    if name.endswith((".gguf", ".safetensors")):
        resumed = f", from {size(have)} on" if have else ""
        shard = re.search(r"(\d+)-of-(\d+)", name)
        part = f", part {int(shard[1])} of {int(shard[2])}" if shard else ""
        say(f"Downloading {candidate.repository}{part} ({size(total)}{resumed}) to {into}.")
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
