"""The parser from end to end: a model's text in, a `Document` out."""

import re

from ....core.errors import ToolError
from ....core.text import encodable, one_line
from .footnotes import Footnotes
from .languages import script_of
from .markup import html_tree
from .nodes import Document, find, plain
from .pictures import Pictures
from .reader import Reader

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")


def parse(content: str, name: str, pictures: Pictures, ending: str) -> tuple[Document, list[str]]:
    """The document, and remarks for the model on what no writer can show.

    `name` is the title if the content gives none. `ending` is that of the file to be made.
    """
    content = _UNPRINTABLE.sub("", re.sub(r"\r\n?", "\n", encodable(content)))
    root = html_tree(content, deck=ending == ".pptx")
    reader = Reader(root, pictures, workbook=ending == ".xlsx")
    body, on_footnotes = Footnotes(reader.read()).join()
    if not body:
        raise ToolError("`content` has nothing to show: only tags, styles or comments.")
    heading = next(find(body, "heading"), {"body": []})
    title = one_line(root.findtext("head/title") or plain(heading["body"]) or name)
    document = Document(title, body, pictures.folder, script_of(plain(body)))
    return document, pictures.remarks() + reader.remarks() + on_footnotes
