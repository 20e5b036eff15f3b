import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from amanu.cli.render import cards, markdown
from amanu.core.results import Question
from amanu.core.text import printable
from amanu.display.wording import framed

PIECES = [
    *("word", "中文，", " ", "\n", "\n\n", "\r\n", "\t", "- ", "7. ", "> ", "# ", "```", "`", "**"),
    *("| a | b |\n", "|---|---|\n", "|", "<b>", "<!-- x -->", "[t](u)", "[r]: s", "![i](j 'k')"),
    *("&#27;", "&#x202e;", "&#13;", "\x1b[2J", "\x9b", "[conceal]", "\\", "    ", "---"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
TABLE = "| 城市 | n |\n|---|--:|\n| 上海 Shanghai | 5 |\n| x<br>y | 100 |"


def shown(source, width=40):
    return "\n".join(line.plain for line in markdown.render(source, width))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("List<String> <!-- x -->", None),
        ("<div>\nhidden\n</div>", None),
        ("[note]: http://a.test", None),
        (r"__init__.py 2*3*4 C:\Users\.amanu", None),
        ("[bold]x[/bold] :smile:", None),
        ("| a |\n|---|\n| b | lost |", None),
        pytest.param("*" * 3000 + "a" + "*" * 3000, None, id="nested without end"),
        ("[http://good.test](http://bad.test)", "http://good.test (http://bad.test)"),
        ("<http://a.test/中文>", "http://a.test/中文"),
        ("a&#x202e;b &amp; c", r"a\u202eb & c"),
        ("**注意：**不要 *x* \\*", "注意：不要 x *"),
        ("9. a\n10. b\n    - c", " 9. a\n10. b\n    • c"),
        ("```python\nif x:\n    y\n```", "┌─ python\nif x:\n    y\n└─"),
        ("一二三四五六七八九十" * 2 + "。", "一二三四五六七八九十一二三四五六七八九\n十。"),
    ],
)
def test_markdown_hides_nothing(source, expected):
    assert shown(source) == (expected or source)


def test_a_table_lines_up_and_becomes_records_where_it_cannot_fit():
    assert shown(TABLE).splitlines() == [
        "城市             n",
        "──────────────────",
        "上海 Shanghai    5",
        "x              100",
        "y",
    ]
    assert max(map(cell_len, shown(TABLE, 14).splitlines())) == 14
    assert shown(TABLE, 10).startswith("城市: 上海\nShanghai\nn: 5\n\n")


@given(TEXTS, st.integers(1, 60))
def test_any_text_at_any_width_keeps_its_words_and_brings_no_control(source, width):
    text = shown(source, width)
    assert printable(text) == text
    assert text.count("w") == source.count("word")


@given(TEXTS, st.integers(1, 9))
def test_a_reply_looks_the_same_however_it_arrives(source, size):
    parts, rest = [], ""
    for start in range(0, len(source), size):
        finished, rest = markdown.split_finished(rest + source[start : start + size])
        parts.append(finished)
    assert "\n\n".join(shown(part) for part in [*parts, rest] if part.strip()) == shown(source)


@given(TEXTS, st.integers(10, 60))
def test_an_approval_is_whole_and_every_row_of_its_body_is_marked(body, width):
    question = Question(kind="approval", text=f"Run?\n{body}.", options=["yes", "no"])
    rows = [line.plain for line in cards.question(question, width, height=10_000)]
    marked = [row for row in rows if row.startswith(("  │ ", "  ┆ "))]
    assert rows[: len(marked) + 1] == ["? Run?", *marked]
    assert max(map(cell_len, marked)) <= width
    expected = printable(framed(question.text)).removeprefix("Run?\n")
    assert "\n".join(marked).replace("\n  ┆ ", "").split() == expected.split()
