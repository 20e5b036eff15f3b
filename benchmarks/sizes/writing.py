"""The Markdown parser with each of the PDF, Word and HTML writers."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from amanu.safety.workspace import Workspace
from amanu.tools.writing.make import make

_SECTION = """## Part {n}

Revenue grew **{n}%** to $5, or $x_{{{n}}}^2$ in all[^{n}]. See [the start](#part-0). 收入增长。

1. One
   - and `two`

| Region | Revenue |
|---|---|
| North | 1,234,{n:03} |

```python
print({n})
```

[^{n}]: A note.

"""
_CONTENT: dict[str, Callable[[int], str]] = {
    "report": lambda scale: "".join(_SECTION.format(n=n) for n in range(60 * scale)),
    "table": lambda scale: "|a|b|c|d|\n|-|-|-|-|\n" + "|North|1,234.50|12%|Paid|\n" * 300 * scale,
    "one paragraph": lambda scale: "It costs $5 or *$10*, \\(see [1]. " * 800 * scale,
}


def _case(
    ending: str, content: Callable[[int], str], scale: int, folder: Path
) -> Callable[[], object]:
    workspace, scratch = Workspace(folder, folder / "home"), Path(tempfile.mkdtemp(dir=folder))
    return partial(make, content(scale), ending, folder / f"out{ending}", workspace, scratch)


CASES: dict[str, Callable[[int, Path], Callable[[], object]]] = {
    f"write {ending[1:]}, {name}": partial(_case, ending, content)
    for ending in (".pdf", ".docx", ".html")
    for name, content in _CONTENT.items()
}
