"""Telling what a file is, its parts, and where it is parsed."""

import io
import json
import re
import zipfile

import openpyxl
import psutil
import pytest
from PIL import Image

from amanu.tools.files import source
from amanu.tools.files.read_file import read_file


def old_office(stream):
    start = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(1152, b"\0")
    return start + f"{stream}\0".encode("utf-16-le")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, value in sheets.items():
        book.create_sheet(name).append([value])
    book.save(data := io.BytesIO())
    return data.getvalue()


def claiming(size, archive):
    """The archive, with another unpacked size for its first file in its directory."""
    at = archive.index(b"PK\x01\x02") + 24
    return archive[:at] + size.to_bytes(4, "little") + archive[at + 4 :]


def test_what_cannot_be_read_is_named_for_what_it_is(make, read):
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>/Root" % (b"o" * 32, b"u" * 32)
    odt = {"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": "<a/>"}
    files = [
        (make.pdf("").replace(b"/Root", lock), "encrypted"),
        (old_office("EncryptedPackage"), "encrypted"),
        (old_office("WordDocument"), "(.doc)"),
        (old_office("PowerPoint Document"), "(.ppt)"),
        (old_office("__properties_version1.0"), "damaged"),
        (old_office("Workbook"), "damaged"),
        (make.zipped(odt), "OpenDocument"),
        (b"%PDF-1.7\nnonsense", "damaged"),
        (workbook()[:900], "damaged"),
        (make.zipped({"word/document.xml": "<broken"}), "damaged"),
        (make.saved(Image.effect_noise((99, 99), 50))[:200], "damaged"),
        (make.pdf(*[""] * 2001), "limit of 2,000"),
        (b"\x7fELF\2\1\1" + bytes(200), "binary"),
    ]
    for data, told in files:
        assert re.match(f"ERROR file.txt .*{re.escape(told)}", read(data))


@pytest.mark.parametrize("text", ["BMW,Audi", "GIF89a is a format", "Files start %PDF-1.7", "PK"])
def test_text_is_not_mistaken_for_a_format(use_tool, work, text):
    (work / "a.xlsx").write_text(text)
    assert use_tool("read_file", path="a.xlsx").output == f"1| {text}"


@pytest.mark.parametrize("padding", [1, 40])
def test_text_padded_with_nuls_is_not_taken_for_utf16(read, padding):
    text = "编号,姓名,城市\n007,张三" + "\0" * padding + ",北京\n008,李四,上海"
    assert read(text.encode()).startswith(text.replace("\0", "␀"))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_chinese_utf16_needs_no_mark(read, encoding):
    text = "一心一意，上下一致\n第一名是张三"
    assert read(text.encode(encoding)).startswith(text)


def test_a_zip_is_listed_and_a_sheet_inside_it_is_read(make, read):
    data = make.zipped({"q1/book.xlsx": workbook(North="seven", South="nine"), "a.txt": "Hi"})
    assert re.findall(r'part="(.*)"', read(data)) == ["q1/book.xlsx", "a.txt"]
    text = read(data, part="Q1/Book.xlsx/South")
    assert "nine" in text and "seven" not in text


def test_names_that_windows_wrote_in_gbk_are_read(make, read):
    name = "第三季度销售报告.txt"
    data = make.zipped({"x" * 20: "Hi"}).replace(b"x" * 20, name.encode("gbk"))
    assert f'part="{name}"' in read(data)
    assert read(data, part=name) == "Hi"


def test_an_unknown_part_gets_the_known_ones(make, read):
    data = make.zipped({f"media/image{n}.png": "x" for n in range(40)})
    assert 'Among its 40 parts are "media/image7.png".' in read(data, part="image7.png")
    assert "go on with `offset`" in read(data, part="page 2")
    assert 'no part "page 2". It is read whole' in read(b"Plain", part="page 2")


def test_what_is_too_large_or_deep_is_refused_before_it_is_unpacked(make, read):
    deck = claiming(3 * 10**9, make.zipped({"ppt/presentation.xml": "x"}))
    assert "unpacks to 3.0 GB" in read(deck)
    assert "over the limit of 50 MB" in read(deck, part="ppt/presentation.xml")
    assert "damaged" in read(claiming(9, make.zipped({"a": bytes(10**6)})), part="a")
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a", "x")
    assert "unusual" in read(packed.getvalue(), part="a")
    nested = b"The end"
    for _ in range(9):
        nested = make.zipped({"z": nested})
    assert "more than 8 files deep" in read(nested, part="/".join("z" * 9))


def test_a_document_is_parsed_once_for_all_its_pages_and_again_when_it_changes(
    make, read, monkeypatch
):
    calls, run_apart = [], source.run_apart
    monkeypatch.setattr(source, "run_apart", lambda *args: calls.append(1) or run_apart(*args))
    data = make.pdf(*(make.text(40, 700, f"Leaf {n}") for n in range(3)))
    assert [read(data, offset=n, limit=1)[:6] for n in (2, 5, 8)] == ["Leaf 0", "Leaf 1", "Leaf 2"]
    assert len(calls) == 1
    assert "Page 7" in read(data.replace(b"Leaf 0", b"Page 7"))


def test_a_timeout_ends_the_parser(make, read, use_tool, work, is_gone):
    # Each form draws the next ten times, which makes a hundred million of the last.
    forms = [
        make.stream("/X Do " * 10, f"/Subtype/Form/Resources<</XObject<</X {n + 1} 0 R>>>>")
        for n in range(10, 18)
    ]
    slow = make.pdf("/Scan Do", objects=forms).replace(b"/Scan 9 0 R", b"/Scan 10 0 R")
    (work / "a.pdf").write_bytes(slow)
    read(make.pdf(make.text(9, 9, "This leaves a worker waiting")))
    workers = [each.pid for each in psutil.Process().children() if not is_gone(each.pid)]
    assert "Timed out" in use_tool("read_file", {"tool_timeout": 0.5}, path="a.pdf").error
    assert any(map(is_gone, workers))


def test_the_schema_is_small():
    assert len(json.dumps(read_file.schema, separators=(",", ":"))) <= 520
