"""Argument schemas: made small enough to send, and enforced with messages a model can act on."""

import json
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from ..core.errors import ToolError
from ..core.text import one_line
from .base import Args

_NAMED_SCHEMAS = ("properties", "$defs", "definitions")
_INNER_SCHEMAS = ("items", "additionalProperties", "anyOf", "oneOf", "allOf", "prefixItems")


def tidy(schema: Any) -> Any:
    """Drop what only costs tokens, and add what strict endpoints insist on."""
    if isinstance(schema, list):
        return [tidy(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: value for key, value in schema.items() if key != "title"}
    # An optional argument is simply left out, so its `null` branch says nothing.
    if result.get("default", ...) is None:
        del result["default"]
        branches = [b for b in result.get("anyOf", []) if b != {"type": "null"}]
        if len(branches) == 1:
            del result["anyOf"]
            result = {**branches[0], **result}
    for key in result.keys() & _NAMED_SCHEMAS:
        result[key] = {name: tidy(each) for name, each in result[key].items()}
    for key in result.keys() & _INNER_SCHEMAS:
        result[key] = tidy(result[key])
    if result.get("additionalProperties") is False:
        del result["additionalProperties"]
    if result.get("type") == "object":
        result.setdefault("properties", {})
    if result.get("type") == "array":
        result.setdefault("items", {})
    return result


def unquoted(schema: dict[str, Any], args: Args) -> Args:
    """The arguments, with each list or object that a model sent as JSON text read."""
    read = dict(args)
    for name, text in args.items():
        if isinstance(text, str) and text.lstrip()[:1] in ("[", "{"):
            kinds = _kinds(schema.get("properties", {}).get(name))
            if kinds & {"array", "object"} and not kinds & {"string", None}:
                with suppress(ValueError, RecursionError):
                    read[name] = json.loads(text)
    return read


def _kinds(schema: Any) -> set[str | None]:
    """The JSON types that a schema names. None stands for any."""
    if not isinstance(schema, dict):
        return {None}
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return {kind for branch in branches for kind in _kinds(branch)}
    kind = schema.get("type", "object" if "$ref" in schema else None)
    return set(kind) if isinstance(kind, list) else {kind}


def _refusal(problems: list[str], schema: dict[str, Any]) -> ToolError:
    takes = ", ".join(schema.get("properties", {})) or "none"
    listed = "; ".join(one_line(problem, 200) for problem in problems[:5])
    return ToolError(f"Bad arguments, so nothing ran. {listed}. The arguments are: {takes}.")


def bad_arguments(error: ValidationError, schema: dict[str, Any]) -> ToolError:
    problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
    return _refusal(problems, schema)


def check_schema(schema: dict[str, Any], args: Args) -> None:
    from jsonschema.validators import validator_for
    from referencing import Registry

    # An empty registry: otherwise a `$ref` to a URL would be fetched.
    errors = validator_for(schema)(schema, registry=Registry()).iter_errors(args)
    if problems := [f"{'.'.join(map(str, e.path)) or 'arguments'}: {e.message}" for e in errors]:
        raise _refusal(problems, schema)
