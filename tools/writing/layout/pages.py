"""Which parts of a document go on upright pages, and which on pages turned for a wide table."""

from dataclasses import dataclass, field
from math import ceil

from ..markdown.nodes import Branch, Node, find, plain
from .columns import align_numbers, fit, narrowest, room_in

# In points, for A4.
PAGE = (595.3, 841.9)
SIDE_MARGIN, TOP_MARGIN = 62.4, 68.0
INDENT = 24  # of a list or a quote, at most
_SMALL_TYPE = 7.5  # a table that would need less is turned
_SMALLEST_TYPE = 6  # and one that would need less even then is divided
_SHORT_TEXT = 500  # characters that stay with a turned table, and spare a nearly empty page


@dataclass
class Section:
    landscape: bool
    body: list[Node] = field(default_factory=list)

    @property
    def width(self) -> float:
        """Between the margins."""
        return PAGE[self.landscape] - 2 * SIDE_MARGIN


def sections(body: list[Node]) -> tuple[list[Section], list[str]]:
    """The body in sections, with each of its tables fitted, and remarks for the model."""
    parts: list[Section] = []
    waiting: list[Node] = []
    for block in body:
        if not _is_wide(block):
            waiting.append(block)
            continue
        upright, turned = _before_a_wide_table(waiting)
        parts += [Section(False, upright)] * bool(upright)
        if upright or not parts:
            parts.append(Section(True))
        parts[-1].body += [*turned, block]
        waiting = []
    if parts and _is_short(waiting):
        parts[-1].body += waiting
    else:
        parts.append(Section(False, waiting))
    remarks: list[str] = []
    for part in parts:
        part.body = _fitted(part.body, part.width, remarks)
    return parts, list(dict.fromkeys(remarks + _emptied_heading(body)))


def _is_wide(block: Node) -> bool:
    upright = Section(False).width
    return any(sum(narrowest(each)) * _SMALL_TYPE > upright for each in find([block], "table"))


def _is_short(blocks: list[Node]) -> bool:
    return len(plain(blocks)) < _SHORT_TEXT and not any(find(blocks, "image", "pagebreak"))


def _before_a_wide_table(blocks: list[Node]) -> tuple[list[Node], list[Node]]:
    """What stays upright, and what introduces the table and is turned with it."""
    if _is_short(blocks):
        return [], blocks
    start = len(blocks)
    for index in reversed(range(len(blocks))):
        block = blocks[index]
        if not _is_short(blocks[index:]):
            break
        if isinstance(block, dict) and block["kind"] in ("heading", "lead"):
            start = index
        elif start < len(blocks):
            break
    return blocks[:start], blocks[start:]


def _fitted(nodes: list[Node], points: float, remarks: list[str]) -> list[Node]:
    fitted: list[Node] = []
    for each in nodes:
        if isinstance(each, str):
            fitted.append(each)
        elif each["kind"] == "table":
            align_numbers(each)
            for table in _divided(each, points, remarks):
                fit(table, points)
                for cell in table["body"]:
                    room = room_in(table, cell) * table["size"]
                    cell["body"] = _fitted(cell["body"], room, remarks)
                fitted.append(table)
        elif each["kind"] == "footnote":
            note = _fitted(each["note"], Section(False).width, remarks) if each["first"] else []
            fitted.append(each | {"note": note})
        else:
            room = max(points - INDENT * (each["kind"] in ("list", "quote", "indent")), INDENT)
            fitted.append(each | {"body": _fitted(each["body"], room, remarks)})
    return fitted


def _divided(table: Branch, points: float, remarks: list[str]) -> list[Branch]:
    """A table that no page is wide enough for, as several that each repeat its first column."""
    least = narrowest(table)
    if sum(least) * _SMALLEST_TYPE <= points or len(least) < 3:
        return [table]
    room = max(points / _SMALL_TYPE - least[0], 1)
    even = ceil((len(least) - 1) / ceil(sum(least[1:]) / room))
    groups: list[list[int]] = [[]]
    for x in range(1, len(least)):
        if groups[-1] and (len(groups[-1]) == even or sum(least[groups[-1][0] : x + 1]) > room):
            groups.append([])
        groups[-1].append(x)
    remarks.append(
        f"A table of {len(least)} columns is too wide for a page, so it is set in {len(groups)} "
        "parts, which each repeat its first column."
    )
    seen: set[int] = set()
    return [_columns_of(table, [0, *group], seen) for group in groups]


def _columns_of(table: Branch, columns: list[int], seen: set[int]) -> Branch:
    cells, header = [], 0
    for index, cell in enumerate(table["body"]):
        places = [n for n, x in enumerate(columns) if 0 <= x - cell["x"] < cell["columns"]]
        if places:
            body = _again(cell["body"]) if index in seen else cell["body"]
            cells.append(cell | {"x": places[0], "columns": len(places), "body": body})
            header += index < table["header"]
            seen.add(index)
    return table | {"body": cells, "columns": len(columns), "header": header}


def _again(nodes: list[Node]) -> list[Node]:
    """A copy in which each footnote only points to the one that is already there."""
    return [
        each
        if isinstance(each, str)
        else each | {"body": _again(each["body"])} | ({"first": False} if "note" in each else {})
        for each in nodes
    ]


def _emptied_heading(body: list[Node]) -> list[str]:
    last = body[-1]
    if isinstance(last, str) or last["kind"] != "heading" or not any(find(body, "footnote")):
        return []
    return [
        f"Nothing stands under the last heading, {plain(last['body'])!r}: "
        "footnotes go to the foot of their pages."
    ]
