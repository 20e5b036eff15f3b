"""Images from the workspace, copied to where Typst may read."""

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
from .nodes import Node, node
from .typeset import check_svg

MAX_IMAGES = 100
_LONGEST_SIDE = 2400  # over 300 dpi across the page
_POINTS_A_PIXEL = 0.75


@dataclass
class Pictures:
    """A document's images. They are copied, since Typst would follow a link out of its root."""

    workspace: Workspace
    beside: Path  # the PDF's folder
    stage: Path
    problems: dict[str, str] = field(default_factory=dict)
    _staged: dict[str, tuple[str, float]] = field(default_factory=dict)

    def add(self, source: str, alt: str, width: str) -> Node:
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
        file, points = self._staged[source]
        share = 1.0
        if asked := re.fullmatch(r"([1-9][0-9]{0,3})(px|%|)", width):
            if asked[2] == "%":
                points, share = 10_000, min(int(asked[1]) / 100, 1)
            else:
                points = int(asked[1]) * _POINTS_A_PIXEL
        return node("image", file=file, points=points, share=share, alt=alt)

    def left_out(self, name: str, alt: str, why: str) -> Node:
        self.problems[name] = why
        return node("absent", [f"[{alt or name}]"])

    def _read(self, source: str) -> bytes:
        if source.startswith("data:"):
            kind, _, payload = source.partition(",")
            data = unquote_to_bytes(payload)
            return base64.b64decode(data) if kind.endswith(";base64") else data
        if re.match(r"(?i)(https?:|ftp:)?//", source):
            raise ToolError("Nothing is fetched: download it first, then give its path.")
        name = unquote(source)
        # Models give a path from the workspace's root, or from the PDF's folder.
        for place in (name, source, str(self.beside / name)):
            if (path := self.workspace.resolve(place)).exists():
                return read_bytes(path, name)
        raise ToolError("There is no such file in the workspace.")

    def _copy(self, data: bytes) -> tuple[str, float]:
        """The copy's name, and its natural width in points."""
        if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and b"<svg" in data[:4000]:
            file = f"{len(self._staged)}.svg"
            (self.stage / file).write_bytes(data)
            return file, check_svg(self.stage, file)
        suffix = "jpeg" if data.startswith(b"\xff\xd8") else "png"
        image = upright(data, _LONGEST_SIDE, on_white=suffix == "jpeg")
        (self.stage / (file := f"{len(self._staged)}.{suffix}")).write_bytes(
            saved(image, suffix, 90)
        )
        return file, image.width * _POINTS_A_PIXEL
