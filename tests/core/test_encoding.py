"""Bytes as text, in files, command output and settings."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from amanu.core.encoding import decode
from amanu.tools.shell.capture import decode_output


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
@example("é")
@example("BMI,age\n22,30")
@example("\x1b[31mred\x1b[0m")
@example("+/v8 ~{<:Ky2;S{#,~}")
@example('<meta charset="gbk">é')
@example("名.txt\0字.txt\0")
@example("a" * 300_000 + "é")
def test_valid_utf8_is_never_misread(text):
    decoded = decode(text.encode())
    assert (decoded.text, decoded.encoding, decoded.guessed) == (text, "utf-8", False)
    assert decode_output(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_an_edit_keeps_the_bom_and_the_byte_order(use_tool, work, encoding):
    (work / "a").write_bytes("\ufeff中a".encode(encoding))
    assert use_tool("read_file", path="a").output == "1| 中a"
    use_tool("edit_file", path="a", old="a", new="é")
    assert (work / "a").read_bytes() == "\ufeff中é".encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Müller"),
        ("cp1252", "name,city\nJosé,Köln"),
        ("gbk", "中文"),
        ("gbk", "\x1b[31m错误\x1b[0m：找不到文件"),
        ("gbk", "ok\n" * 6000 + "拒绝访问。"),
        ("big5", "找不到檔案"),
    ],
    ids=range(6),
)
def test_command_output_is_read_in_its_own_encoding(use_tool, work, encoding, text):
    (work / "a").write_bytes(text.encode(encoding))
    output = use_tool("run_shell", {"max_output_chars": 30_000}, command="cat a").output
    text = text.replace("\x1b[31m", "").replace("\x1b[0m", "")  # colours are taken out
    assert output == f"{text}\n[exit code 0]"


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        *(("gbk", each) for each in ("北京", "错误", "销售额", "初始化数据库连接")),
        ("big5", "會議記錄"),
        ("cp932", "日本語のコメント"),
        ("cp949", "데이터베이스 연결"),
        ("cp1251", "Привет, мир"),
        ("cp1252", "Größe ändern"),
    ],
)
def test_one_comment_at_the_end_of_a_long_english_program_is_read(encoding, comment):
    program = "total = sum(price for price in prices)  # Add them all up.\n" * 5000 + f"# {comment}"
    assert decode(program.encode(encoding)).text[-40:] == program[-40:]


def test_a_wrong_guess_is_named_and_an_edit_still_keeps_the_other_bytes(use_tool, work):
    data = "Le café coûte 3 €\nDéjà vu, garçon\n".encode("cp1252")
    (work / "a").write_bytes(data)
    assert "a guess. If it looks wrong, pass `encoding`" in use_tool("read_file", path="a").output
    assert "Déjà vu" in use_tool("read_file", path="a", encoding="cp1252").output
    use_tool("edit_file", path="a", old="3", new="4")
    assert (work / "a").read_bytes() == data.replace(b"3", b"4")
