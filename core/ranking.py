"""Putting the files that a person wanted before those that came along, such as a library's."""

import os
from collections import Counter
from pathlib import PurePath

_CROWD = 20  # more files than this below one folder were hardly made one by one


def wanted_first(files: list[str]) -> list[str]:
    """The same absolute paths. Within each rank they keep their order."""
    if len(files) < 2:
        return files
    paths = [PurePath(file) for file in files]
    # pip leaves a `.dist-info` folder beside whatever it installs.
    libraries = {p.parent.parent for p in paths if p.parent.suffix == ".dist-info"}
    depth = len(PurePath(os.path.commonpath(files)).parts)
    sizes = Counter(path.parts[: depth + 1] for path in paths)

    def rank(path: PurePath) -> tuple[bool, bool, bool]:
        return (
            bool(libraries) and not libraries.isdisjoint(path.parents[1:]),
            path.parent in libraries,
            sizes[path.parts[: depth + 1]] > _CROWD,
        )

    return [str(path) for path in sorted(paths, key=rank)]
