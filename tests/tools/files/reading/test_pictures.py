import re

import pytest
from PIL import Image, ImageDraw

RED, BLUE = pytest.approx((255, 0, 0), abs=6), pytest.approx((0, 0, 255), abs=6)


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp", "bmp", "tiff", "avif"])
def test_a_model_that_sees_is_sent_the_image(make, read, images_sent, kind):
    text = read(make.picture("red", (2000, 100), kind), sees=True)
    assert f"{kind.upper()} image, 2000 x 100 pixels" in text
    (sent,) = images_sent()
    assert (sent.width, sent.getpixel((9, 9))) == (1568, RED)


def test_a_model_that_does_not_see_is_told_so(make, read, images_sent, without_ocr):
    assert re.search(r"cannot see.*\[ocr\].*vision = true", read(make.picture()))
    assert images_sent() == []


def test_a_model_that_does_not_see_gets_a_sideways_text_by_ocr(make, read, with_ocr):
    paper = make.paper(
        (30, 30, "Receipt number 4711"), (30, 90, "Total due 38.20"), size=(320, 260)
    )
    text = read(make.saved(paper.rotate(270, expand=True)))
    assert "by OCR, which can misread:]\nReceipt number 4711\nTotal due 38.20\n" in text


def test_a_tall_screenshot_comes_whole_and_at_full_size_with_no_line_cut(make, read, images_sent):
    draw = ImageDraw.Draw(image := Image.new("L", (400, 8000), "white"))
    for top in range(10, 7960, 37):
        draw.rectangle((20, top, 300, top + 24), "black")
    data = make.saved(image)
    assert read(data, sees=True).endswith("[Lines 1-4 of 6. Continue with offset=5.]")
    pieces = images_sent()
    read(data, sees=True, offset=5)
    pieces += images_sent()
    assert {each.width for each in pieces} == {400}
    assert sum(each.height for each in pieces) == 8000
    assert {each.getpixel((99, y)) for each in pieces for y in (0, -1)} == {(255, 255, 255)}


def test_a_wide_picture_comes_in_pieces(make, read, images_sent):
    read(make.picture("red", (5000, 300)), sees=True)
    assert [each.height for each in images_sent()] == [300] * 4


def test_a_large_picture_can_be_looked_at_more_closely(make, read, images_sent):
    image = Image.new("RGB", (2700, 2000), "red")
    image.paste("blue", (2690, 1990, 2700, 2000))
    last = re.findall(r'part="(.*?)"', read(data := make.saved(image, "bmp"), sees=True))[-1]
    read(data, sees=True, part=last)
    assert [each.getpixel((-9, -9)) for each in images_sent()] == [BLUE]
    assert '"piece 1" to "piece 4"' in read(data, sees=True, part="piece 5")


def test_every_page_of_a_tiff_is_shown(make, read, images_sent):
    assert "page 2 of 2" in read(make.pages("tiff", "red", "blue"), sees=True)
    assert [each.getpixel((9, 9)) for each in images_sent()] == [RED, BLUE]


@pytest.mark.parametrize("kind", ["gif", "png", "webp"])
def test_an_animation_names_its_other_frames(make, read, images_sent, kind):
    data = make.pages(kind, "red", "green", "blue")
    assert 'part="frame 3"' in read(data, sees=True)
    assert [each.getpixel((9, 9)) for each in images_sent()] == [RED]
    read(data, sees=True, part="frame 3")
    assert [each.getpixel((9, 9)) for each in images_sent()] == [BLUE]


@pytest.mark.parametrize("kind", ["jpeg", "tiff"])
def test_a_photo_is_turned_as_the_camera_was(make, read, images_sent, kind):
    (exif := Image.Exif())[0x0112] = 6
    assert "20 x 90" in read(make.saved(Image.new("RGB", (90, 20)), kind, exif=exif), sees=True)
    assert images_sent()[0].size == (20, 90)


@pytest.mark.parametrize(
    ("mode", "kind", "ground", "ink"),
    [
        ("RGBA", "png", (0, 0, 0, 0), (0, 0, 0, 255)),
        ("RGBA", "png", (0, 0, 0, 0), (255, 255, 255, 255)),
        ("LA", "png", (0, 0), (0, 255)),
        ("I;16", "png", 60000, 9000),
        ("I;16B", "tiff", 4000, 600),
        ("F", "tiff", 0.9, 0.1),
        ("CMYK", "jpeg", (0, 0, 0, 0), (0, 0, 0, 255)),
        ("1", "tiff", 1, 0),
    ],
)
def test_what_is_drawn_stands_out_in_any_mode(make, read, images_sent, mode, kind, ground, ink):
    image = Image.new(mode, (40, 40), ground)
    image.paste(Image.new(mode, (20, 40), ink))
    read(make.saved(image, kind), sees=True)
    grey = images_sent()[0].convert("L")
    assert abs(grey.getpixel((5, 9)) - grey.getpixel((35, 9))) > 150


def test_heic_is_called_a_photo(read):
    assert re.search("HEIC photo.*JPEG", read(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99)))
