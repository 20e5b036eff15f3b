"""Recognising the text in a picture, offline, with the extra `ocr`."""

import math
import os
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import TYPE_CHECKING, Any

from ....core.errors import ToolError
from .layout import Run, lay_out

if TYPE_CHECKING:
    from PIL.Image import Image

INSTALL = "pip install '.[ocr]' in Amanu's checkout"
_SURE = 0.9  # a mean confidence; text that is upside down gets far less
_DOUBTFUL, _NOISE = 0.8, 0.5

# The four corners from the top left, the text, and the confidence.
Found = list[tuple[list[list[float]], str, float]]


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def recognised(image: "Image") -> str:
    """The text, laid out like a PDF's, whichever way up the paper lay in the scanner."""
    found = _found(image)
    lines = [corners for corners, text, _ in found if len(text) > 2]
    tall = sum(math.dist(c[0], c[3]) > 1.5 * math.dist(c[0], c[1]) for c in lines)
    if 2 * tall > len(lines):
        found = _found(image := image.rotate(90, expand=True))
    if found and _confidence(found) < _SURE:
        found = max(found, _found(image.rotate(180)), key=_confidence)
    text = lay_out(_runs([each for each in found if each[2] > _NOISE and each[1].strip()]), [])
    if unread := sum(confidence <= _NOISE for *_, confidence in found):
        text.append(f"[{unread} more bits of text could not be made out.]")
    return "\n".join(text)


def _confidence(found: Found) -> float:
    return sum(confidence for *_, confidence in found) / (len(found) or 1)


def _runs(found: Found) -> list[Run]:
    """Paper seldom lies straight, so places are measured along the slope of its lines."""
    slopes = [(math.dist(a, b), math.atan2(b[1] - a[1], b[0] - a[0])) for (a, b, *_), *_ in found]
    longest = sorted(slopes)[len(slopes) // 2 :]
    slope = median(angle for _, angle in longest) if longest else 0
    cos, sin, runs = math.cos(slope), math.sin(slope), []
    for corners, text, confidence in found:
        xs = [x * cos + y * sin for x, y in corners]
        middle = sum(y * cos - x * sin for x, y in corners) / 4
        height = min(math.dist(corners[0], corners[3]), math.dist(corners[0], corners[1]) * 2)
        text += " (?)" * (confidence < _DOUBTFUL)
        # A box has a margin, by which it would overlap the next cell's.
        runs.append(Run(text, min(xs) + height / 5, max(xs) - height / 5, middle, height, True))
    return runs


def _found(image: "Image") -> Found:
    from PIL import ImageOps

    # The engine enlarges a picture until its short side is long enough, a thin one without end.
    least = max(image.size) // 3
    pad = (0, 0, max(least - image.width, 0), max(least - image.height, 0))
    result = _engine()(ImageOps.expand(image, pad, "white"))
    if not getattr(result, "txts", None):
        return []
    return list(zip(result.boxes.tolist(), result.txts, result.scores, strict=True))


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        from rapidocr import RapidOCR
    except ImportError as error:
        raise ToolError(f"OCR cannot start ({error}). To mend it: {INSTALL}.") from None
    # Its own test for lines that are upside down would leave them in reverse order.
    options = {"Global.use_cls": False, "Global.text_score": 0, "Global.log_level": "critical"}
    return RapidOCR(params=options)
