"""What a PDF holds besides the text of its pages."""

import re

import pytest

from amanu.tools.files.documents.kinds import document_text

SCAN = "q 600 0 0 800 0 0 cm /Scan Do Q "
BLUE = pytest.approx((0, 0, 255), abs=6)


def annotated(make, content, annotations, objects=(), catalog=""):
    references = " ".join(f"{10 + n} 0 R" for n in range(len(annotations)))
    objects = [*(f"<</Type/Annot{each}>>" for each in annotations), *objects]
    catalog = catalog.replace("ALL", references)
    return make.pdf(content, page=f"/Annots[{references}]", objects=objects, catalog=catalog)


def test_a_filled_form_has_its_values_beside_their_labels(make):
    looks = "/AP<</N<</{} 19 0 R/Off 19 0 R>>>>".format
    fields = {
        "Name": "/FT/Tx/T(a)/TU(Full name)/V<FEFF5F204E09>",
        "Phone": "/FT/Tx/T(phone)",
        "Agree": "/FT/Btn/T(agree)/V/Yes/AS/Yes" + looks("Yes"),
        "News": "/FT/Btn/T(news)/V/Off/AS/Off" + looks("Yes"),
        "Tea": "/Parent 20 0 R/AS/Off" + looks("Tea"),
        "Coffee": "/Parent 20 0 R/AS/Coffee" + looks("Coffee"),
        "Country": "/FT/Ch/Ff 131072/T(land)/V(de)/Opt[[(fr)(France)][(de)(Germany)]]",
        "Days": "/FT/Ch/Ff 2097152/T(days)/V[(Mon)(Wed)]/Opt[(Mon)(Tue)(Wed)]",
        "PIN": "/FT/Tx/Ff 8192/T(pin)/V(1234)",
    }
    widgets = [
        f"/Subtype/Widget/Rect[150 {696 - 16 * n} 300 {710 - 16 * n}]{field}"
        for n, field in enumerate(fields.values())
    ]
    radio = "<</FT/Btn/Ff 32768/T(drink)/V/Coffee/Kids[14 0 R 15 0 R]>>"
    form = "/AcroForm<</Fields[ALL 20 0 R]>>"
    data = annotated(
        make, make.table([40], 700, *zip(fields)), widgets, [make.stream(""), radio], form
    )
    assert re.findall(r"(?m)^\| (.*) \| \[(.*)\] \|", document_text(data, "a")) == [
        ("Name", "Full name: 张三"),
        ("Phone", "phone: (empty)"),
        ("Agree", "agree: ☒ Yes"),
        ("News", "news: ☐"),
        ("Tea", "drink: ☐"),
        ("Coffee", "drink: ☒ Coffee"),
        ("Country", "land: Germany"),
        ("Days", "days: Mon; Wed"),
        ("PIN", "pin: ••••"),
    ]


def test_a_field_is_read_when_the_list_of_fields_is_lost(make):
    data = annotated(make, "", ["/Subtype/Widget/Rect[9 9 99 29]/FT/Tx/T(sum)/V(42)"])
    assert document_text(data, "a") == "[Page 1]\n[sum: 42]"


def test_comments_stamps_and_links_are_read(make):
    over = "/Rect[38 696 62 712]/QuadPoints[38 712 62 712 38 696 62 696]"
    annotations = [
        "/Subtype/Text/Rect[0 0 9 9]/T(Ann)/Contents(Too low)",
        "/Subtype/Text/Rect[0 0 9 9]/T(Bo)/IRT 10 0 R/Contents(Agreed)",
        f"/Subtype/Highlight{over}/Contents(When?)",
        f"/Subtype/StrikeOut{over}",
        "/Subtype/FreeText/Rect[300 300 400 320]/DA(/F 9 Tf)/Contents(Typed on top)",
        f"/Subtype/Link{over}/A<</S/URI/URI(https://example.org/pay)>>",
        "/Subtype/Text/Rect[0 0 9 9]/F 2/Contents(Hidden)",
        "/Subtype/Stamp/F 4/Rect[300 500 400 530]/AP<</N 18 0 R>>",
    ]
    stamp = make.stream(make.text(5, 9, "PAID 3 May"), "/BBox[0 0 100 30]/Resources 3 0 R")
    data = annotated(make, make.text(40, 700, "Pay now"), annotations, [stamp])
    assert document_text(data, "a").split("\n")[1:] == [
        "Pay now",
        "[Comment by Ann: Too low]",
        "[Reply by Bo: Agreed]",
        '[Highlight on "Pay": When?]',
        '[Struck out on "Pay"]',
        "[Text box: Typed on top]",
        '[Link "Pay": https://example.org/pay]',
        '[Stamp; part="page 1"]',
        "[Stamped on the page: PAID 3 May]",
    ]


def test_attached_files_are_listed_and_read(make, read):
    file = "<</Type/Filespec/F(a.csv)/EF<</F {} 0 R>>>>".format
    data = annotated(
        make,
        make.text(40, 700, "Invoice"),
        [f"/Subtype/FileAttachment/Rect[0 0 9 9]/FS{file(12)}"],
        [make.stream("own,1"), make.stream("pinned,2")],
        f"/Names<</EmbeddedFiles<</Names[(a){file(11)}]>>>>",
    )
    parts = re.findall(r'Attached file; part="(.*)"', read(data))
    assert [read(data, part=part) for part in parts] == ["own,1", "pinned,2"]
    assert '"page 1" to "page 1", "a.csv", "a.csv (2)"' in read(data, part="page 2")


@pytest.mark.parametrize(
    ("drawn", "mark"),
    [
        ("q 90 0 0 90 40 400 cm /Scan Do Q", '[Not read: a picture; part="page 1"]'),
        ("40 400 20 90 re f", '[Not read: a figure or drawn shapes; part="page 1"]'),
        ("30 690 200 30 re S 30 600 m 500 600 l S", "Sales"),
    ],
)
def test_a_figure_is_marked_and_a_frame_is_not(make, drawn, mark):
    assert document_text(make.pdf(make.text(40, 700, "Sales") + drawn), "a").endswith(mark)


def test_a_blank_page_is_marked(make):
    assert "[Page 2]\n[No text" in document_text(make.pdf(make.text(9, 9, "Cover"), ""), "a")


def test_garbled_text_is_not_passed_off_as_the_page(make, read, images_sent):
    codes = "".join(f"{ord(each) - 29:04x}" for each in "The total is 4,200 and it is due in May")
    text = read(make.pdf(f"BT /G 12 Tf 40 700 Td <{codes}> Tj ET"), sees=True)
    assert text == '[Page 1] [Its text is garbled; part="page 1"] [Shown as an image.]'
    assert len(images_sent()) == 1


def test_a_scanners_own_text_is_called_ocr(make):
    hidden = "3 Tr " + make.table([40], 700, *[["Words that the scanner made out"]] * 9)
    assert "the scanner's own OCR" in document_text(make.pdf(SCAN + hidden), "a")


def test_scans_among_typed_pages_are_shown_unasked(make, read, images_sent):
    data = make.pdf(make.text(40, 700, "Typed"), SCAN, SCAN + make.text(40, 20, "Page 3 of 3"))
    text = read(data, sees=True)
    assert re.findall(r'part="(.*)"\] \[Shown', text) == ["page 2", "page 3"]
    assert "Typed" in text and "Page 3 of 3" in text
    assert [each.getpixel((99, 99)) for each in images_sent()] == [BLUE, BLUE]


def test_a_model_that_sees_pages_through_a_scan(make, read, images_sent):
    data = make.pages("pdf", *["red"] * 4, "blue")
    assert read(data, sees=True).endswith("Continue with offset=5.]")
    assert len(images_sent()) == 4
    read(data, sees=True, offset=5)
    assert [each.getpixel((99, 99)) for each in images_sent()] == [BLUE]


def test_any_page_can_be_asked_for(make, read, images_sent):
    data = make.pdf(
        make.text(40, 700, "One"), make.text(40, 700, "Two") + "0 0 1 rg 0 0 99 99 re f"
    )
    text = read(data, sees=True, part="Page 2")
    assert "Two" in text and "One" not in text
    (sent,) = images_sent()
    assert sent.getpixel((9, sent.height - 9)) == BLUE


def test_without_ocr_a_scan_is_marked_with_what_to_install(make, read, without_ocr):
    text = read(make.pdf(make.text(40, 700, "Typed"), SCAN))
    assert re.search(r"(?s)Typed.*\[Page 2\]\n\[No text: scanned.*pip install '\.\[ocr\]'", text)


def test_a_scan_is_read_by_ocr_only_as_far_as_the_model_goes(make, read, with_ocr):
    rows = [("Item", "Paid out", "Paid in"), ("Rent", "250.00", ""), ("Refund", "", "250.00")]
    texts = [
        (40 + 220 * x, 60 + 50 * y, cell) for y, r in enumerate(rows) for x, cell in enumerate(r)
    ]
    crooked = make.paper(*texts, size=(700, 900)).rotate(2, fillcolor="white")
    data = make.pdf(*[SCAN] * 300, scan=crooked)
    text = read(data, offset=7, limit=1)
    assert re.match(r"\[Page 7\].*\n.*by OCR", text)
    assert "| Rent | 250.00 |  |\n| Refund |  | 250.00 |" in text
    assert text.endswith("[Lines 7-7 of 300. Continue with offset=8.]")
    # OCR that overflows the page goes on like any long line.
    first = read(data, offset=7, room=260)
    column = int(re.search(r"offset=7, column=(\d+)", first)[1])
    assert "| Refund |  | 250.00 |" in read(data, offset=7, limit=1, column=column)
