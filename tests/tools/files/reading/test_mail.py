import base64
import re
from email.header import Header
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amanu.tools.files.documents.kinds import document_text, is_document


def mail(subject="Hello", body="Hi.", **options):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "张三 <z@example.org>", "b@x.org", subject
    message.set_content(body, **options)
    return message


def attach(message, name, content):
    message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


WORDS = st.lists(st.text("aZ09=é北京合同", min_size=1, max_size=30), min_size=1, max_size=9).map(
    " ".join
)


@settings(max_examples=40)
@given(
    WORDS,
    WORDS,
    WORDS,
    st.sampled_from(["utf-8", "gbk", "gb18030", "utf-16"]),
    st.sampled_from(["base64", "quoted-printable"]),
)
def test_every_text_of_an_email_is_in_its_reading(subject, body, name, charset, coding):
    charset = "utf-8" if (charset, coding) == ("utf-16", "quoted-printable") else charset
    message = attach(mail("HERE", body, charset=charset, cte=coding), name, b"x")
    # EmailMessage itself loses a space when it folds some long subjects.
    data = message.as_bytes().replace(b"HERE", Header(subject, "utf-8").encode().encode(), 1)
    text = document_text(data, "a.eml")
    expected = ["From: 张三 <z@example.org>", f"Subject: {subject}", body, f'part="{name}"']
    assert [each for each in expected if each not in text] == []


@pytest.mark.parametrize(
    ("label", "codec", "words"),
    [
        ("gb2312", "gbk", "朱镕基的报告"),
        ("iso-2022-jp", "iso-2022-jp", "請求書です"),
        ("iso-8859-1", "cp1252", "Café for 5 €"),
        ("us-ascii", "utf-8", "Grüße"),
        ("no-such-charset", "utf-8", "Grüße"),
    ],
)
def test_a_charset_that_is_named_loosely_is_still_read(label, codec, words):
    coded = base64.b64encode(words.encode(codec)).decode()
    source = (
        f"Subject: =?{label}?B?{coded}?=\r\nContent-Type: text/plain; charset={label}\r\n"
        f"Content-Transfer-Encoding: base64\r\n\r\n{coded}\r\n"
    )
    assert document_text(source.encode(), "a") == f"Subject: {words}\n\n{words}"


@pytest.mark.parametrize("codec", ["utf-8", "gbk"])
def test_headers_that_were_never_encoded_are_read(codec):
    source = (
        "Subject: 关于第三季度的销售报告\nMIME-Version: 1.0\n"
        'Content-Disposition: attachment; filename="第三季度销售报告.txt"\n\nx'
    )
    text = document_text(source.encode(codec), "a")
    assert "Subject: 关于第三季度的销售报告" in text and 'part="第三季度销售报告.txt"' in text


def test_html_is_read_and_plain_text_too_if_it_differs(read):
    html = (
        "<style>p{color:red}</style><table><tr><td><p>Pay <a href='https://x.org/p'>here</a></p>"
        "<table><tr><th>Item<th>Sum<tr><td>Tea<td>4.50</table></table><footer>Acme Ltd</footer>"
    )
    for plain, count in [("Pay here. Tea 4.50", 1), ("Tea is sold out, sorry", 2)]:
        (message := mail(body=plain)).add_alternative(html, subtype="html")
        text = read(message.as_bytes())
        assert "https://x.org/p" in text and "Acme Ltd" in text and "color" not in text
        assert re.search(r"Tea.{1,4}4\.50", text) and text.count("Tea") == count


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<span style="text-decoration:line-through">$30</span> $20', "~~$30~~ $20"),
        ("<table><tr><td rowspan=2>North<td>1<tr><td>2</table>", "| North | 2 |"),
        ("<input type=checkbox checked>Approved <input type=checkbox>No", "☒ Approved ☐ No"),
        ("<ol type=a start=2><li>Clause</ol>", "b. Clause"),
        ("<style>.x{display:none}</style><p>Seen<p class=x>Unseen", "Seen"),
        ("<div>" * 3000 + "Deep", "Deep"),
        ("See <i>my </i><i>re</i><em>ply</em>, 2*<i>x</i>", "See *my* *reply*, 2**x*"),
        ('<img src="cid:a@x" alt="Chart">', "![Chart](cid:a@x)"),
        ('<img src="data:image/png;base64,AAAA">', "![](embedded)"),
        ('<a href="zoommtg://x/1">Join</a> <a href="javascript:f()">b</a>', "(zoommtg://x/1) b"),
    ],
    ids=lambda value: value[:20],
)
def test_html_reads_as_a_mail_program_shows_it(html, text):
    assert document_text(mail(body=html, subtype="html").as_bytes(), "a").endswith(text)


def test_attachments_are_read_by_part_however_deep(make, read, images_sent):
    pdf = make.pdf(make.text(40, 700, "Total 99") + "q 90 0 0 90 40 400 cm /Scan Do Q")
    inner = attach(mail("Old", "First word"), "发票.zip", make.zipped({"in/a.pdf": pdf}))
    (outer := mail("Fwd")).add_attachment(inner, filename="old.eml")
    data = outer.as_bytes()
    assert re.search(r'(?s)Forwarded.*Subject: Old.*First word.*part="发票.zip"', read(data))
    part = "old.eml"
    for _ in range(3):  # each reading gives the whole way to what is inside it
        part = re.search(r'part="(.*?)"', text := read(data, part=part))[1]
    assert "Total 99" in text and part == "old.eml/发票.zip/in/a.pdf/page 1"
    read(data, part=part, sees=True)
    assert len(images_sent()) == 1


def test_attachments_of_one_name_are_told_apart(read):
    data = attach(attach(mail(), "a.txt", b"one"), "a.txt", b"two").as_bytes()
    parts = re.findall(r'part="(.*?)"', read(data))
    assert [read(data, part=part) for part in parts] == ["one", "two"]
    assert 'no part "b.txt". It has "a.txt", "a.txt (2)".' in read(data, part="b.txt")


def test_a_forwarded_message_in_base64_is_read():
    inner = base64.encodebytes(mail("Old", "First word").as_bytes())
    head = b"From: a\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    assert "Subject: Old\n\nFirst word" in document_text(head + inner, "a")


@pytest.mark.parametrize("end", [b"\r\n", b"\r", b" \n"])
def test_line_ends_and_a_byte_order_mark_change_nothing(end):
    data = mail(cte="base64").as_bytes()
    lines = (line + (end if line else end.lstrip(b" ")) for line in data.splitlines())
    saved = b"\xef\xbb\xbf" + b"".join(lines)
    assert document_text(saved, "a") == document_text(data, "a")


def test_a_mailbox_gives_each_message():
    start = b"From a@x.org Thu Jan  1 09:00:00 2026\n"
    data = b"\n".join(start + mail(body=body, cte="base64").as_bytes() for body in ("One", "Two"))
    assert re.search(r"(?s)Message 1 of 2.*One.*Message 2 of 2.*Two", document_text(data, "a"))


def test_the_raw_text_can_be_had_for_editing(read):
    data = mail(body="Hi.", cte="base64").as_bytes()
    assert 'pass encoding="utf-8"' in read(data)
    assert read(data, encoding="utf-8") == data.decode().rstrip()


@pytest.mark.parametrize(
    "text",
    [
        "From: me\nTo: you\nSubject: a draft\n\nDear all",
        "Content-Type: text/html\nServer: x\n\n<p>",
        "From 1a2b Mon Sep 17 00:00:00 2001\nFrom: a\nMIME-Version: 1.0\n\n+patch",
        "from: a\nreceived: b\n- not a header",
    ],
)
def test_text_that_only_looks_like_mail_stays_text(text):
    assert not is_document(text.encode())
