"""Cutting a picture that is too large to be legible at the size that a model is sent."""

import math
from typing import TYPE_CHECKING

from ....core.images import SIDE_FOR_A_MODEL
from .reading import no_such_part, numbered

if TYPE_CHECKING:
    from PIL.Image import Image

_LEGIBLE = 0.6  # the scale below which the text of a screenshot blurs
_SLACK = 100  # pixels by which a piece may reach past its share


def piece_lines(what: str, part: str, width: int, height: int) -> list[tuple[str, str]]:
    """The lines that stand for the picture `part`, each with the part that it shows."""
    across, down = _counts(width, height)
    count, inside = across * down, f"{part}/" * bool(part)
    if _is_strip(width, height):
        pieces = [(number, f"{inside}piece {number}") for number in range(1, count + 1)]
        return [(f'[{what}, piece {n} of {count}; part="{each}"]', each) for n, each in pieces]
    line = f'[{what}; part="{part}"]' if part else f"[{what}]"
    if _LEGIBLE * max(width, height) > SIDE_FOR_A_MODEL:
        line += (
            f' [For small print, read it in {down} x {across} pieces, row by row: part="{inside}'
            f'piece 1" to part="{inside}piece {count}"]'
        )
    return [(line, part)]


def piece(image: "Image", name: str, part: str) -> "Image":
    """The piece that `part` names, or with "" the whole."""
    if not part:
        return image
    (across, down), number = _counts(*image.size), numbered("piece", part)
    if number is None or not 1 <= number <= across * down:
        raise no_such_part(name, part, f'It has "piece 1" to "piece {across * down}".')
    row, column = divmod(number - 1, across)
    top, bottom = (_cut(image, image.height * each // down) for each in (row, row + 1))
    # Side by side, pieces overlap, so that a word at the edge is whole in one of them.
    left = max(image.width * column // across - _SLACK, 0)
    right = min(image.width * (column + 1) // across + _SLACK, image.width)
    return image.crop((left, top, right, bottom))


def _is_strip(width: int, height: int) -> bool:
    short, long = sorted((width, height))
    return long > 2 * short and _LEGIBLE * long > SIDE_FOR_A_MODEL


def _counts(width: int, height: int) -> tuple[int, int]:
    """How many pieces there are across and down."""
    side = SIDE_FOR_A_MODEL
    if _is_strip(width, height):  # a dense screen's pixels can be halved
        side = min(max(side, min(width, height)), 2 * side)
    across, down = (
        1 if each <= side else math.ceil(each / (side - 2 * _SLACK)) for each in (width, height)
    )
    return across, down


def _cut(image: "Image", y: int) -> int:
    """The plainest row of pixels near `y`, so that no line of text is cut in two."""
    from PIL import Image, ImageChops

    if y in (0, image.height):
        return y
    band = image.crop((0, y - _SLACK, image.width, y + _SLACK)).convert("L")
    edges = ImageChops.difference(band, ImageChops.offset(band, 1, 0)).convert("F")
    column = edges.resize((1, band.height), Image.Resampling.BOX)
    busy = [column.getpixel((0, row)) for row in range(band.height)]
    return y - _SLACK + min(range(band.height), key=lambda row: (busy[row], abs(row - _SLACK)))
