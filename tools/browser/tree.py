"""Mending Playwright's accessibility tree: adding what it lacks, and dropping what it repeats."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .probe import Extra

Node = dict[str, Any]  # as `aria_snapshot_json` gives it, with a few keys of ours

TEXT_FIELDS = ("textbox", "searchbox", "combobox", "spinbutton")
FIELDS = (*TEXT_FIELDS, "checkbox", "radio", "radiogroup", "switch", "listbox", "slider")
DETAILS = ("type", "multiple", "accept")
_BAND = 500  # pixels


def walk(nodes: list[Any], *, into_frames: bool = True) -> Iterator[Node]:
    waiting = nodes[::-1]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
            if into_frames or node.get("role") != "iframe":
                waiting += node.get("children", [])[::-1]


def add_extras(root: Node, nodes: list[Node], extras: list[Extra], frame: object) -> None:
    """Merge in what the probe found. A box on the screen is all that both sides know it by."""
    boxed = {
        (b["x"], b["y"], b["width"], b["height"]): node for node in nodes if (b := node.get("box"))
    }
    places = []
    for found in extras:
        extra = found.model_dump(exclude={"id", "box", "hidden"}, exclude_defaults=True)
        box, selector = found.box, f"amanu={found.id}"
        node = None if found.hidden else boxed.get(box)
        if node and (node["role"] in ("button", *FIELDS) or node["role"] == extra.get("role")):
            node.update({key: extra[key] for key in (*DETAILS, "text") if extra.get(key)})
            node.setdefault("selector", selector)
        elif "role" in extra:
            added = {**extra, "selector": selector, "frame": frame, "children": []}
            places.append((_holder(root, box), added))
    for holder, added in places:
        if text := holder.pop("text", None):
            holder["children"].append({"role": "text", "text": text})
        holder["children"].append(added)


def _holder(node: Node, box: tuple[int, int, int, int]) -> Node:
    """The innermost node that the box lies in."""
    x, y, width, height = box
    if "bands" not in node:  # its children by height, so that a long table is not searched whole
        node["bands"] = defaultdict(list)
        for child in node["children"]:
            if (b := child.get("box")) and child["role"] not in ("iframe", "button", *FIELDS):
                for band in range(b["y"] // _BAND, (b["y"] + b["height"]) // _BAND + 1):
                    node["bands"][band].append(child)
    around = [
        child
        for child in node["bands"][y // _BAND]
        if (b := child["box"])["x"] <= x <= b["x"] + b["width"] - width + 1
        and b["y"] <= y <= b["y"] + b["height"] - height + 1
    ]
    smallest = min(around, key=lambda n: n["box"]["width"] * n["box"]["height"], default=None)
    return _holder(smallest, box) if smallest else node


def without_repeats(node: Node) -> Node:
    """A field's label is said once, and a wrapper that adds nothing gives way to its content."""
    children = [without_repeats(child) for child in node.get("children", [])]
    names = {child.get("name") for child in children}
    node["children"] = [
        child
        for child in children
        if child["role"] not in ("text", "generic")
        or "selector" in child
        or child.get("text", "") not in names
    ]
    is_wrapper = node["role"] == "generic" and not node.keys() & {"name", "text", "cursor"}
    only = node["children"][0] if len(node["children"]) == 1 else {}
    return only if is_wrapper and "selector" in only else node
