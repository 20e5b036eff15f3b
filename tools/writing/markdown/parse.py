"""The parser from end to end: a model's text in, a `Document` out."""

import re

from ....core.errors import ToolError
from ....core.text import encodable, one_line
from .markup import html_tree
from .nodes import Document, find, plain
from .pictures import Pictures
from .reader import Reader

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")
_SCRIPTS = {
    "ja": "[\u3041-\u30fa]",
    "ko": "[\uac00-\ud7a3]",
    "zh": "[\u4e00-\u9fff]",
    "ar": "[\u0620-\u064a]",
    "he": "[\u05d0-\u05ea]",
}


def parse(
    content: str, name: str, pictures: Pictures, *, workbook: bool = False
) -> tuple[Document, list[str]]:
    """The document, and remarks for the model on what no writer can show.

    `name` is the title if the content gives none. A `workbook` may have larger tables.
    """
    root = html_tree(_UNPRINTABLE.sub("", re.sub(r"\r\n?", "\n", encodable(content))))
    body = Reader(root, pictures, workbook=workbook).read()
    if not body:
        raise ToolError("`content` has nothing to show: only tags, styles or comments.")
    heading = next(find(body, "heading"), {"body": []})
    title = one_line(root.findtext("head/title") or plain(heading["body"]) or name)
    return Document(title, body, pictures.folder, _language(plain(body))), pictures.remarks()


def _language(text: str) -> str:
    """It picks the regional forms of Han characters, the punctuation and the direction."""
    counts = {language: len(re.findall(script, text)) for language, script in _SCRIPTS.items()}
    # Japanese is largely Han too, and one such character says as much as several letters.
    weights = {"ja": 20, "ko": 6, "zh": 6, "ar": 1, "he": 1}
    scores = {"en": len(re.findall("[A-Za-z]", text))}
    scores |= {language: count * weights[language] for language, count in counts.items()}
    return max(scores, key=lambda language: scores[language])
