"""The pictures that a document names, checked and copied to one folder as PNG or JPEG."""

import base64
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from ....core.errors import ToolError
from ....core.images import saved, upright
from ....core.text import one_line
from ....safety.workspace import Workspace
from ...files.text import read_bytes
from ..remarks import at_most_ten
from .nodes import Branch, node

MAX_IMAGES = 100
_LONGEST_SIDE = 2400  # over 300 dpi across the page
_POINTS_A_PIXEL = 0.75
_DRAWING = """
#set page(width: auto, height: auto, margin: 0pt, fill: none)
#context {
  let size = measure(image("FILE"))
  [#metadata(size.width.pt()) <width>]
  image("FILE", width: size.width * (1800pt / calc.max(size.width, size.height)))
}
"""


@dataclass
class Pictures:
    """A document's images. They are copied, since Typst would follow a link out of its root."""

    workspace: Workspace
    beside: Path  # the document's folder
    folder: Path
    problems: dict[str, str] = field(default_factory=dict)
    _staged: dict[str, Branch] = field(default_factory=dict)

    def add(self, source: str, alt: str, width: str) -> Branch:
        name = "a data: URL" if source.startswith("data:") else one_line(unquote(source), 100)
        if source not in self._staged and len(self._staged) >= MAX_IMAGES:
            raise ToolError(f"There are over {MAX_IMAGES} images, the limit. Split the document.")
        try:
            if source not in self._staged:
                self._staged[source] = self._copy(self._read(source))
        except (ToolError, OSError, ValueError) as error:
            shown = self.left_out(name, alt, str(error))
            is_online = re.match(r"https?://.{1,2000}$", source)
            return node("link", [shown], url=source) if is_online else shown
        points, share = self._staged[source]["points"], 1.0
        if asked := re.fullmatch(r"([1-9][0-9]{0,3})(px|%|)", width):
            if asked[2] == "%":
                points, share = 10_000, min(int(asked[1]) / 100, 1)
            else:
                points = int(asked[1]) * _POINTS_A_PIXEL
        return self._staged[source] | {"points": points, "share": share, "alt": alt}

    def left_out(self, name: str, alt: str, why: str) -> Branch:
        self.problems[name] = why
        return node("absent", [f"[{alt or name}]"])

    def remarks(self) -> list[str]:
        lines = [f"Image left out: {name}. {why}" for name, why in self.problems.items()]
        return at_most_ten(lines, "images")

    def _read(self, source: str) -> bytes:
        if source.startswith("data:"):
            kind, _, payload = source.partition(",")
            data = unquote_to_bytes(payload)
            return base64.b64decode(data) if kind.endswith(";base64") else data
        if re.match(r"(?i)(https?:|ftp:)?//", source):
            raise ToolError("Nothing is fetched: download it first, then give its path.")
        name = unquote(source)
        # Models give a path from the workspace's root, or from the document's folder.
        for place in (name, source, str(self.beside / name)):
            if (path := self.workspace.readable(place)).exists():
                return read_bytes(path, name)
        raise ToolError("There is no such file in the workspace.")

    def _copy(self, data: bytes) -> Branch:
        svg, points = "", 0.0
        if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and b"<svg" in data[:4000]:
            (self.folder / (svg := f"{len(self._staged)}.svg")).write_bytes(data)
            data, points = _drawn(self.folder, svg)
        suffix = "jpeg" if data.startswith(b"\xff\xd8") else "png"
        image = upright(data, _LONGEST_SIDE, on_white=suffix == "jpeg")
        file = f"{len(self._staged)}.{suffix}"
        (self.folder / file).write_bytes(saved(image, suffix, 90))
        points = points or image.width * _POINTS_A_PIXEL
        return node("image", file=file, svg=svg, points=points, ratio=image.height / image.width)


def _drawn(folder: Path, svg: str) -> tuple[bytes, float]:
    """A drawing as a PNG, and its own width in points. Typst reads nothing outside the folder."""
    import typst

    from ..fonts import fonts

    source = folder / "drawing.typ"
    source.write_text(_DRAWING.replace("FILE", svg))
    try:
        compiler = typst.Compiler(str(source), root=str(folder), font_paths=fonts(system=False))
        points = float(compiler.query("<width>", field="value", one=True))
        png = compiler.compile(format="png", ppi=72)
    except RuntimeError:
        raise ToolError("It is a damaged SVG, or one that links to other files.") from None
    assert isinstance(png, bytes)
    return png, points
