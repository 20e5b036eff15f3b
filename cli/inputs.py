"""What an argument stands for: standard input for `-`, and the file of `--output-schema`."""

import json
import sys
from pathlib import Path
from typing import Any, BinaryIO

from ..agent.inputs import MAX_MESSAGE_CHARS
from ..core.encoding import NotTextError, decode
from ..core.errors import UsageError

MAX_SCHEMA_BYTES = 1_000_000


def stdin() -> BinaryIO:
    if sys.stdin is None:
        raise UsageError("Standard input is closed.")
    return sys.stdin.buffer


def text_of(argument: str) -> str:
    """The argument itself, or for `-` the text on standard input."""
    if argument != "-":
        return argument
    try:
        # Enough bytes to be over the limit in any encoding, and no more.
        return decode(stdin().read(4 * MAX_MESSAGE_CHARS + 8)).text
    except NotTextError:
        raise UsageError("Standard input is not text.") from None


def read_schema(name: str) -> dict[str, Any]:
    """Read the file as a JSON object. It is `Agent` that checks it for a sound schema."""
    what = f"The output schema {name}"
    if name.lstrip().startswith("{"):
        raise UsageError("--output-schema takes the name of a file. Save the schema in one.")
    try:
        with Path(name).expanduser().open("rb") as file:
            data = file.read(MAX_SCHEMA_BYTES + 1)
        if len(data) > MAX_SCHEMA_BYTES:
            raise UsageError(f"{what} is over {MAX_SCHEMA_BYTES:,} bytes.")
        if not (text := decode(data).text).strip():
            raise UsageError(f"{what} is empty.")
        schema = json.loads(text)
    except OSError as error:
        raise UsageError(f"{what} cannot be read: {error.strerror}.") from None
    except NotTextError:
        raise UsageError(f"{what} is not text.") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        hint = "JSON has no comments, no code fences and no comma before a closing bracket."
        raise UsageError(f"{what} is not JSON, at {where}: {error.msg}. {hint}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{what} is nested too deeply, or has too long a number.") from None
    if not isinstance(schema, dict):
        raise UsageError(f'{what} must hold a JSON object, such as {{"type": "string"}}.')
    return schema
