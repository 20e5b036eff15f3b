"""generate_pdf: Markdown or simple HTML as a typeset document."""

import re
import tempfile
from pathlib import Path

from ....core.errors import FixableError, ToolError
from ....core.text import count, cut, encodable, one_line, size
from ....safety.opening import write_atomically
from ...base import Args, Preview, ToolContext
from ...functions import builtin
from .nodes import plain
from .pictures import Pictures
from .typeset import typeset

MAX_CHARACTERS = 300_000
_MAX_REPORTED = 10
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")


def _target(context: ToolContext, path: str, content: str) -> Path:
    target = context.workspace.file_to_write(path)
    if not path.lower().endswith(".pdf"):
        better = f"{path.removesuffix(Path(path).suffix)}.pdf"
        raise FixableError(
            f"The path must end in .pdf, and {path!r} does not. Call it again with {better!r}."
        )
    if not content.strip():
        raise ToolError("`content` is empty. Give the document's text, as Markdown.")
    if len(content) > MAX_CHARACTERS:
        raise ToolError(
            f"`content` has {len(content):,} characters, over the limit of {MAX_CHARACTERS:,}. "
            "Split it into several PDFs."
        )
    if re.fullmatch(r"[^\s:]+\.(md|markdown|html?|txt)", content.strip()):
        raise ToolError("`content` is the document's text, not a file's name. Give the text.")
    return target


def _preview(context: ToolContext, args: Args) -> Preview:
    target = _target(context, args["path"], args["content"])
    name = context.workspace.name(target)
    action = f"Create {name}"
    if target.exists():
        action = f"Overwrite {name} ({size(target.stat().st_size)})"
    return Preview(f"{action} with a PDF of this?\n{cut(args['content'], 2000)}", target)


@builtin("write", preview=_preview)
def generate_pdf(context: ToolContext, path: str, content: str) -> str:
    """Make a PDF from Markdown or simple HTML. Images must be workspace files."""
    from .markup import parse
    from .reader import Reader

    target = _target(context, path, content)
    root = parse(_UNPRINTABLE.sub("", re.sub(r"\r\n?", "\n", encodable(content))))
    with tempfile.TemporaryDirectory(prefix="amanu-pdf-") as folder:
        pictures = Pictures(context.workspace, target.parent, Path(folder))
        body = Reader(root, pictures).read()
        if not body:
            raise ToolError("`content` has nothing to show: only tags, styles or comments.")
        headings = [n["body"] for n in body if isinstance(n, dict) and n["kind"] == "heading"]
        title = root.findtext("head/title") or plain(next(iter(headings), [])) or target.stem
        pdf, pages, missing = typeset(body, one_line(title), Path(folder))
    write_atomically(target, pdf)
    lines = [f"Wrote {path}: {count(pages, 'page')}, {size(len(pdf))}."]
    lines += [f"Image left out: {name}. {why}" for name, why in pictures.problems.items()]
    if len(lines) > _MAX_REPORTED + 1:
        lines[_MAX_REPORTED + 1 :] = [f"And {len(lines) - _MAX_REPORTED - 1} more images."]
    if missing:
        named = ", ".join(f"{each} (U+{ord(each):04X})" for each in missing[:_MAX_REPORTED])
        more = f" and {len(missing) - _MAX_REPORTED} more" * (len(missing) > _MAX_REPORTED)
        lines.append(
            f"No font has {named}{more}. Each is shown as its code: "
            "use other characters, or tell the user."
        )
    return "\n".join(lines)
