"""Names of files under the home folder."""

import hashlib


def file_name(identifier: str) -> str:
    """A name that is safe on every file system, for an id that may hold anything."""
    return hashlib.sha256(identifier.encode()).hexdigest()[:32]
