"""The Markdown parser with each of the PDF, Word and HTML writers."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from amanu.safety.workspace import Workspace
from amanu.tools.writing.make import make

_SECTION = """## Part {n}

Revenue grew **{n}%** to $5, or $x_{{{n}}}^2$ in all[^{n}]. See [the start](#start). 收入增长。

1. One
   - and `two`

| Region | Revenue |
|---|---|
| North | {n:,} |

```python
print({n})
```

[^{n}]: A note.

"""
# What each document starts with, the piece that it repeats, and how often at scale 1.
_CONTENT = {
    "report": ("# Start\n\n", _SECTION, 50),
    "table": ("|a|b|c|d|\n|-|-|-|-|\n", "|North {n}|{n}.50|{n}%|Paid {n}|\n", 300),
    "one paragraph": ("", "It costs ${n} or *${n}*, \\(see [{n}]. ", 600),
}
_numbers = count(10_000)  # no two pieces are alike, since Typst remembers what it has laid out


def _case(ending: str, name: str, scale: int, folder: Path) -> Callable[[], object]:
    start, piece, times = _CONTENT[name]
    content = start + "".join(piece.format(n=next(_numbers)) for _ in range(times * scale))
    workspace, scratch = Workspace(folder, folder / "home"), Path(tempfile.mkdtemp(dir=folder))
    return partial(make, content, ending, folder / f"out{ending}", workspace, scratch)


CASES: dict[str, Callable[[int, Path], Callable[[], object]]] = {
    f"write {ending[1:]}, {name}": partial(_case, ending, name)
    for ending in (".pdf", ".docx", ".html")
    for name in _CONTENT
}
