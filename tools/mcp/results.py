"""A server's result, as text for the model and files on the disk."""

import base64
import json
import mimetypes
from contextlib import suppress
from typing import Any

from ...core.text import size, to_json
from ...storage.outputs import Outputs
from ..base import Output


def to_output(result: dict[str, Any], outputs: Outputs) -> Output:
    lines, images = [], []
    blocks = result["content"] or []
    for block in blocks:
        resource = block.get("resource") or {}
        if "text" in block:
            lines.append(str(block["text"]))
        elif "text" in resource:
            lines.append(f"[Resource {resource.get('uri')}]\n{resource['text']}")
        elif encoded := block.get("data") or resource.get("blob"):
            kind = block.get("mimeType") or resource.get("mimeType") or "application/octet-stream"
            line, data = _save(encoded, kind, outputs)
            lines.append(line)
            images += [data] if data and kind.startswith("image/") else []
        elif block.get("type") == "resource_link":
            about = " ".join(str(block[key]) for key in ("name", "description") if block.get(key))
            lines.append(f"[Link: {block.get('uri')}] {about}")
        else:
            lines.append(to_json(block))
    if (data := result["structuredContent"]) is not None and not _repeats(data, blocks):
        lines.append(to_json(data))
    return Output("\n".join(lines) or "(no output)", images)


def _save(encoded: str, kind: str, outputs: Outputs) -> tuple[str, bytes]:
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return f"[The server sent damaged {kind} data.]", b""
    path = outputs.folder / outputs.keep(data, suffix_for(kind))
    return f"[{kind}, {size(len(data))}, saved for the user as {path}]", data


def suffix_for(kind: str) -> str:
    """The ending of a file of this media type, without its dot."""
    kind = kind.partition(";")[0].strip().replace("audio/wav", "audio/x-wav")
    return (mimetypes.guess_extension(kind) or ".bin")[1:]


def _repeats(structured: Any, blocks: list[dict[str, Any]]) -> bool:
    """Whether the text already says all of it, as the protocol asks servers to arrange."""
    texts = [block["text"] for block in blocks if isinstance(block.get("text"), str)]
    parsed = []
    for text in texts:
        with suppress(ValueError, RecursionError):
            parsed.append(json.loads(text))
    said = [*texts, *parsed, texts, parsed] if texts else []
    # SDKs wrap a plain value under one key, such as "result".
    wrapped = list(structured.values()) if isinstance(structured, dict) else []
    return structured in said or (len(wrapped) == 1 and wrapped[0] in said)
