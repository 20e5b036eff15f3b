"""Zip files, which every modern office format is."""

import io
import zipfile
from contextlib import suppress
from functools import partial

from ....core.encoding import NotTextError, decode
from ....core.errors import ToolError
from ....core.text import size
from ..text import MAX_FILE_BYTES
from .reading import Members, encrypted

MAX_UNPACKED_BYTES = 200_000_000
MAX_PARTS = 10_000
_UTF8_NAME = 0x800


def is_zip(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def check_document(archive: zipfile.ZipFile, name: str) -> None:
    """Refuses, from its directory alone, what a reader must not start to unpack."""
    parts = archive.infolist()
    if any(part.flag_bits & 1 for part in parts):
        raise encrypted(name)
    unpacked = sum(part.file_size for part in parts)
    if unpacked > MAX_UNPACKED_BYTES or len(parts) > MAX_PARTS:
        raise ToolError(
            f"{name} unpacks to {size(unpacked)} in {len(parts):,} parts, over the limit of "
            f"{size(MAX_UNPACKED_BYTES)} or {MAX_PARTS:,} parts. Ask for a smaller file."
        )


def zip_listing(data: bytes) -> str:
    files = _files(data)
    lines = [f'[{size(each.file_size)}; part="{name}"]' for name, each in files.items()]
    return "\n".join([f"[A zip archive of {len(files):,} files]", *lines])


def zip_members(data: bytes, name: str) -> Members:
    files = _files(data).items()
    return {each: partial(_unpacked, data, entry, f"{name}/{each}") for each, entry in files}


def _files(data: bytes) -> dict[str, zipfile.ZipInfo]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = [each for each in archive.infolist() if not each.is_dir()]
    # Windows writes names in the local charset, which Python takes for that of DOS.
    local = [
        each for each in entries if not (each.flag_bits & _UTF8_NAME or each.filename.isascii())
    ]
    with suppress(NotTextError, UnicodeError):
        names = decode("\n".join(each.filename for each in local).encode("cp437")).text
        for each, name in zip(local, names.split("\n"), strict=False):
            each.filename = name
    return {each.filename: each for each in entries}


def _unpacked(data: bytes, entry: zipfile.ZipInfo, name: str) -> bytes:
    if entry.flag_bits & 1:
        raise encrypted(name)
    if entry.file_size > MAX_FILE_BYTES:
        raise ToolError(
            f"{name} unpacks to {size(entry.file_size)}, over the limit of {size(MAX_FILE_BYTES)}."
        )
    # Python unpacks the other methods in one go, to whatever size, before it checks that size.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ToolError(f"{name} is packed in an unusual way. Unpack it with run_shell.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open(entry) as file:
        return file.read(entry.file_size)
