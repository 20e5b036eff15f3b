"""read_file on PDFs, pictures, emails, notebooks and archives."""

import io
import json
import zipfile
from collections.abc import Callable
from email.message import EmailMessage
from pathlib import Path

from amanu.tools.files.documents.parts import read, shown

Work = Callable[[], object]
_WORDS = "the quick brown fox jumps over the lazy dog"


def _pdf(pages: list[str], height: int = 800) -> bytes:
    """PDFium finds the objects without a table of them."""
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    shared = f"/MediaBox[0 0 600 {height}]/Resources{font}"
    bodies = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]{shared}>>",
    ]
    for content in pages:
        bodies.append(f"<</Type/Page/Parent 2 0 R/Contents {len(bodies) + 2} 0 R>>")
        bodies.append(f"<</Length {len(content)}>>stream\n{content}\nendstream")
    objects = "".join(f"{n} 0 obj\n{body}\nendobj\n" for n, body in enumerate(bodies, 1))
    return f"%PDF-1.7\n{objects}trailer<</Root 1 0 R>>".encode()


def _text(x: int, line: int, words: str) -> str:
    return f"BT /F 10 Tf {x} {20 + 13 * line} Td ({words}) Tj ET\n"


def _reading(data: bytes) -> Work:
    return lambda: read(data, "file", "", None)


def pdf_prose(scale: int, _: Path) -> Work:
    page = "".join(_text(x, line, _WORDS) for x in (40, 310) for line in range(55, 0, -1))
    return _reading(_pdf([page] * 30 * scale))


def pdf_one_long_table(scale: int, _: Path) -> Work:
    rows = 1500 * scale
    cells = (_text(x, row, f"{row}.{x}") for row in range(rows, 0, -1) for x in range(40, 560, 90))
    return _reading(_pdf(["".join(cells)], 13 * rows + 50))


def tall_screenshot(scale: int, _: Path) -> Work:
    from PIL import Image

    Image.effect_noise((1080, 6000 * scale), 9).save(file := io.BytesIO(), "png", compress_level=1)
    data = file.getvalue()
    return lambda: (read(data, "file", "", None), shown(data, "file", "piece 2"))


def mailbox(scale: int, _: Path) -> Work:
    message = EmailMessage()
    message["From"], message["Subject"] = "张三 <z@example.org>", "报告"
    message.set_content(_WORDS * 20, cte="base64")
    message.add_alternative(f"<p>{_WORDS}</p>" * 20, subtype="html")
    message.add_attachment(bytes(3000), "application", "pdf", filename="a.pdf")
    return _reading((b"From z Thu Jan  1 09:00:00 2026\n" + message.as_bytes()) * 300 * scale)


def html_email(scale: int, _: Path) -> Work:
    rows = f"<tr><td><p>{_WORDS}</p><td>12.50" * 3000 * scale
    return _reading(f"From: a\nContent-Type: text/html\n\n<table>{rows}</table>".encode())


def notebook(scale: int, _: Path) -> Work:
    outputs = [{"text": [_WORDS + "\n"] * 5}, {"data": {"image/png": "A" * 400}}]
    cells = [{"cell_type": "code", "source": [_WORDS], "outputs": outputs}] * 5000 * scale
    return _reading(json.dumps({"cells": cells, "nbformat": 4}).encode())


def zip_member(scale: int, _: Path) -> Work:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for number in range(6000 * scale):
            archive.writestr(f"folder/{number}.txt", _WORDS)
    data = file.getvalue()
    return lambda: (read(data, "file", "", None), read(data, "file", "folder/7.txt", None))


CASES: dict[str, Callable[[int, Path], Work]] = {
    f"read {case.__name__.replace('_', ' ')}": case
    for case in (
        pdf_prose,
        pdf_one_long_table,
        tall_screenshot,
        mailbox,
        html_email,
        notebook,
        zip_member,
    )
}
