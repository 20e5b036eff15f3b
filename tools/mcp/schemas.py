"""Servers' loose schemas, made into ones that strict endpoints accept."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

from jsonpointer import resolve_pointer

from ..schemas import tidy

Json = dict[str, Any]

_TYPES = {"string", "number", "integer", "boolean", "object", "array", "null"}
_UNIONS = ("anyOf", "oneOf", "allOf")
_KEPT = {
    *("type", "description", "enum", "const", "default", "format", "pattern"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
}
# References are written out, which can multiply a schema's size.
_MAX_NODES = 5000


class HopelessError(ValueError):
    """No endpoint would take the schema. The message is a clause that says why."""


def normalise(schema: Any) -> dict[str, Any]:
    schema = {} if schema is None else schema
    if not isinstance(schema, dict):
        raise HopelessError("its schema is not an object")
    try:
        root = _expanded(schema, ("#",), schema, count(1))
    except RecursionError:
        raise HopelessError("its schema is nested too deeply") from None
    # Endpoints refuse a union at the top, so its branches' arguments are offered together.
    for key in _UNIONS:
        for branch in root.pop(key, []):
            root["properties"] = {**branch.get("properties", {}), **root.get("properties", {})}
    if root.setdefault("type", "object") != "object":
        raise HopelessError(f"it takes a bare {root['type']}, not named arguments")
    return tidy({key: root[key] for key in ("type", "properties", "required") if key in root})


def _expanded(
    node: Any, inside: tuple[str, ...], root: Any, nodes: Iterator[int]
) -> dict[str, Any]:
    """The node with its references written out. It lies `inside` those that are named."""
    if next(nodes) > _MAX_NODES:
        raise HopelessError("its schema is too large")
    if not isinstance(node, dict):
        return {}
    if isinstance(reference := node.get("$ref"), str):
        if reference in inside:
            return {"type": "object"}
        target = resolve_pointer(root, reference[1:], None) if reference[:2] == "#/" else None
        if not isinstance(target, dict):
            raise HopelessError(f"its schema refers to {reference}, which it does not hold")
        siblings = {key: value for key, value in node.items() if key != "$ref"}
        return _expanded(target | siblings, (*inside, reference), root, nodes)
    inner = partial(_expanded, inside=inside, root=root, nodes=nodes)
    result = {key: value for key, value in node.items() if key in _KEPT}
    if isinstance(node.get("properties"), dict):
        result.setdefault("type", "object")
        result["properties"] = {name: inner(each) for name, each in node["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(node.get(key), dict):
            result[key] = inner(node[key])
    for key in _UNIONS:
        if isinstance(node.get(key), list) and node[key]:
            result[key] = list(map(inner, node[key]))
    required = names if isinstance(names := node.get("required"), list) else []
    if known := [name for name in result.get("properties", {}) if name in required]:
        result["required"] = known
    return _one_type(result)


def _one_type(node: dict[str, Any]) -> dict[str, Any]:
    given = node.pop("type", None)
    named = given if isinstance(given, list) else [given]
    types = [kind for kind in named if isinstance(kind, str) and kind in _TYPES - {"null"}]
    if len(types) > 1:
        inner = {key: node.pop(key) for key in ("properties", "required", "items") if key in node}
        node["anyOf"] = [{"type": t, **(inner if t in ("object", "array") else {})} for t in types]
    elif types or given == "null":
        node["type"] = types[0] if types else "null"
    return node
