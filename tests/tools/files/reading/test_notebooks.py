import base64
import json
import re

import pytest

from amanu.tools.files.documents.kinds import document_text


def notebook(*cells):
    kernel = {"kernelspec": {"language": "python"}}
    return json.dumps({"cells": cells, "metadata": kernel, "nbformat": 4}, indent=1).encode()


def code(source, *outputs):
    return {"cell_type": "code", "execution_count": 3, "source": source, "outputs": outputs}


def shown(**forms):
    data = {kind.replace("_", "/"): value for kind, value in forms.items()}
    return {"output_type": "display_data", "data": data}


def test_cells_come_with_their_outputs_and_a_plot_by_part(make, read, images_sent):
    plot = shown(image_png=base64.b64encode(make.picture("blue")).decode(), text_plain="<Figure>")
    bar = {
        "output_type": "stream",
        "name": "stderr",
        "text": ["10%\r", "\x1b[32m100%\x1b(B\x1b[m\n"],
    }
    error = {"output_type": "error", "ename": "E", "evalue": "x", "traceback": ["\x1b[0;31mE: x"]}
    data = notebook(
        code(["a = 1\n", "plot(a)"], plot, bar, error),
        {"cell_type": "markdown", "source": "# 结论"},
    )
    assert read(data).split("\n")[2:-1] == [
        *("[Cell 1, code, In [3]]", "a = 1", "plot(a)"),
        *("[Output]", "<Figure>", '[Picture; part="cell 1 output 1"]'),
        *("[Output on stderr]", "100%", "[Error]", "E: x", ""),
        *("[Cell 2, markdown]", "# 结论"),
    ]
    read(data, sees=True, part="cell 1 output 1")
    assert images_sent()[0].getpixel((9, 9)) == (0, 0, 255)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (shown(text_plain="<Styler at 0x7f>", text_html="<b>Total</b> 42"), "Total.* 42"),
        (shown(text_plain="a ... z", text_html="<table><tr><td>a<td>m<td>z</table>"), r"a \| m"),
        (shown(text_plain="<Math object>", text_latex="$x^2$"), r"\$x\^2\$"),
        (shown(text_html="<script>draw()</script>"), 'no text; part="cell 1 output 1"'),
        (shown(application_json={"a": 1}), 'application/json; part="cell 1 output 1"'),
    ],
)
def test_a_rich_output_is_read_or_marked(output, expected):
    assert re.search(expected, document_text(notebook(code("x", output)), "a"))


def test_the_raw_text_can_be_had_and_a_damaged_notebook_is_raw(read):
    data = notebook(code("x"))
    assert read(data, encoding="utf-8") == data.decode()
    conflict = data.replace(b'"source"', b'<<<<<<< HEAD\n"source"')
    assert read(conflict) == conflict.decode()
