"""Servers' loose schemas, made into ones that strict endpoints accept."""

from typing import Any

from ..schemas import tidy

_TYPES = {"string", "number", "integer", "boolean", "object", "array", "null"}
_UNIONS = ("anyOf", "oneOf", "allOf")
_KEPT = {
    *("type", "description", "enum", "const", "default", "format", "pattern", "required"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
}
# References are written out, which can multiply a schema's size.
_MAX_NODES = 5000


class HopelessError(ValueError):
    pass


def normalise(schema: Any) -> dict[str, Any]:
    schema = {} if schema is None else schema
    if not isinstance(schema, dict):
        raise HopelessError("its schema is not an object")
    try:
        root = _Expansion(schema).of(schema, ("#",))
    except RecursionError:
        raise HopelessError("its schema is nested too deeply") from None
    # Endpoints refuse a union at the top, so its branches' arguments are offered together.
    for key in _UNIONS:
        for branch in root.pop(key, []):
            root["properties"] = {**branch.get("properties", {}), **root.get("properties", {})}
    if root.setdefault("type", "object") != "object":
        raise HopelessError(f"it takes a bare {root['type']}, not named arguments")
    return tidy({key: root[key] for key in ("type", "properties", "required") if key in root})


class _Expansion:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root, self._nodes = root, 0

    def of(self, node: Any, inside: tuple[str, ...]) -> dict[str, Any]:
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            raise HopelessError("its schema is too large")
        if not isinstance(node, dict):
            return {}
        if isinstance(reference := node.get("$ref"), str):
            if reference in inside:
                return {"type": "object"}
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            return self.of(self._target(reference) | siblings, (*inside, reference))
        result = {key: value for key, value in node.items() if key in _KEPT}
        if isinstance(node.get("properties"), dict):
            result.setdefault("type", "object")
            result["properties"] = {k: self.of(v, inside) for k, v in node["properties"].items()}
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                result[key] = self.of(node[key], inside)
        for key in _UNIONS:
            if isinstance(node.get(key), list) and node[key]:
                result[key] = [self.of(branch, inside) for branch in node[key]]
        return _one_type(_known_required(result))

    def _target(self, reference: str) -> dict[str, Any]:
        target: Any = self._root if reference.startswith("#") else None
        for part in reference.split("/")[1:]:
            if isinstance(target, list):
                target = {str(index): item for index, item in enumerate(target)}
            name = part.replace("~1", "/").replace("~0", "~")
            target = target.get(name) if isinstance(target, dict) else None
        if not isinstance(target, dict):
            raise HopelessError(f"its schema refers to {reference}, which it does not hold")
        return target


def _known_required(node: dict[str, Any]) -> dict[str, Any]:
    required = node.pop("required", None)
    names = required if isinstance(required, list) else []
    known = [name for name in node.get("properties", {}) if name in names]
    return {**node, "required": known} if known else node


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
