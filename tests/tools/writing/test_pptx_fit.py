"""Whatever a deck is given, no text is lost and none leaves its box."""

import itertools
import os
import random
import re
import subprocess
from collections import Counter

import lxml.html
import pytest
from PIL import Image
from pptx import Presentation

from amanu.safety.workspace import Workspace
from amanu.tools.writing.make import make

SEEDS = int(os.environ.get("DECK_SEEDS", "2"))  # how many random decks LibreOffice renders
WORDS = [
    *["the", "of", "a", "revenue", "WWW", "MAMMOTH", "illicit", "1,234.50", "Müller", "x" * 70],
    *["**bold words**", "*slanted*", "`some_code()`", "[a link](https://a.example)", "Жизнь"],
    *[
        "收入增长，",
        "（含税）",
        "人工智能正在改变企业的运营方式。",
        "使用Python和SQL",
        "→",
        "“quoted”",
    ],
]


class Author:
    """Writes random Markdown, in which every few words is a numbered one such as `q17z`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()

    def words(self, *counts):
        chosen = self.random.choices(WORDS, k=self.random.choice(counts))
        chosen[::4] = [f"q{next(self.numbers)}z" for _ in chosen[::4]]
        return " ".join(chosen)

    def times(self, *counts):
        return range(self.random.choice(counts))

    def paragraph(self):
        return self.words(3, 20, 60, 400)

    def quote(self):
        return "> " + self.words(5, 40, 300)

    def items(self):
        marker, depth, lines = self.random.choice(["-", "1.", "98.", "- [ ]"]), -1, []
        for _ in self.times(2, 6, 25):
            depth = self.random.randint(0, min(depth + 1, 7))
            lines.append(f"{'    ' * depth}{marker} {self.words(2, 8, 40)}")
        return "\n".join(lines)

    def code(self):
        lines = ["  " * (n % 5) + self.words(0, 2, 6, 30) for n in self.times(3, 40)]
        return "```python\n" + "\n".join(lines) + "\n```"

    def table(self):
        columns = self.times(1, 3, 5, 16)
        lines = [
            "|" + "|".join(self.words(0, 1, 1, 2, 2, 9, *[150] * (n == 2)) for _ in columns) + "|"
            for n in self.times(1, 2, 4, 14)
        ]
        return "\n".join([lines[0], "|-" * len(columns) + "|", *lines[1:]])

    def spans(self):
        def cell(tag):
            wide, tall = self.random.choices([1, 1, 2, 3], k=2)
            text = " ".join(f"q{next(self.numbers)}z" for _ in self.times(1, 2, 40))
            return f"<{tag} colspan={wide} rowspan={tall}>{text}</{tag}>"

        tags = ["th", *["td"] * len(self.times(2, 12))]
        return "<table>" + "".join(f"<tr>{cell(t)}{cell(t)}</tr>" for t in tags) + "</table>"

    def picture(self):
        return f"![]({self.random.choice(['wide', 'tall', 'square'])}.png)"

    def footnote(self):
        label = next(self.numbers)
        return f"{self.words(4)}[^{label}]\n\n[^{label}]: {self.words(5, 80)}"

    def deck(self, topics):
        kinds = [self.paragraph, self.quote, self.items, self.code, self.table, self.spans]
        kinds += [self.picture, self.footnote]
        blocks = []
        for _ in range(topics):
            blocks.append(f"{self.random.choice(['#', '##'])} {self.words(1, 3, 3, 12, 70)}")
            blocks += [self.random.choice(kinds)() for _ in self.times(0, 1, 2, 4)]
        return "\n\n".join(blocks)


@pytest.fixture
def deck(work, home, tmp_path):
    for name, size in {"wide": (1500, 300), "tall": (200, 1400), "square": (700, 600)}.items():
        Image.new("RGB", size, "teal").save(work / f"{name}.png")

    def write(content, name="a"):
        path = work / f"{name}.pptx"
        path.write_bytes(make(content, ".pptx", path, Workspace(work, home), tmp_path).data)
        return Presentation(path)

    return write


def edges(shape):
    left, top = shape.left.pt, shape.top.pt
    return left, top, left + shape.width.pt, top + shape.height.pt


def is_within(inner, outer, across=0.1, down=0.1):
    (a, b, c, d), (left, top, right, bottom) = inner, outer
    return a >= left - across and c <= right + across and b >= top - down and d <= bottom + down


def numbered(text):
    return re.findall(r"q\d+z", text)


def text_in(element):
    return "".join(element.xpath(".//a:t/text()"))


@pytest.mark.parametrize("seed", range(12))
def test_no_text_is_lost_and_no_shape_covers_another(deck, seed):
    content = Author(seed).deck(4)
    slides = deck(content).slides
    shown = {word for slide in slides for word in numbered(text_in(slide.element))}
    assert shown == set(numbered(content))
    pictures = sum(len(slide.element.xpath(".//p:pic")) for slide in slides)
    assert pictures == content.count("![]")
    for slide in slides:
        boxes = [edges(shape) for shape in slide.shapes if shape.name != "Bar"]
        assert all(is_within(box, (0, 0, 960, 540)) for box in boxes)
        for a, b in itertools.combinations(boxes, 2):
            assert min(a[2], b[2]) <= max(a[0], b[0]) or min(a[3], b[3]) <= max(a[1], b[1])


@pytest.mark.parametrize("text", ["word and " * 900, "汉字，" * 1500, "x" * 6000], ids=len)
@pytest.mark.parametrize("form", ["## A\n{}", "## A\n```\n{}\n```", "## A\n|h|\n|-|\n|{}|"])
def test_split_text_joins_up_again_letter_for_letter(deck, form, text):
    slides = deck(form.format(text.strip())).slides
    parts = [shape for slide in slides for shape in slide.shapes]
    own = [text_in(s.element) for s in parts if s.name in ("Content", "Code", "Table")]
    assert len(own) > 1
    assert "".join(part.removeprefix("h") for part in own) == text.strip()


def test_libreoffice_keeps_every_word_in_its_box(deck, program, work, tmp_path):
    office, reader = program("soffice", "libreoffice"), program("pdftotext")
    decks = {f"d{seed}": deck(Author(seed).deck(8), f"d{seed}") for seed in range(SEEDS)}
    for name, made in decks.items():
        # Otherwise LibreOffice would shrink what does not fit, and hide the fault.
        for owner in (made.slide_master, *made.slide_layouts, *made.slides):
            for setting in owner.element.xpath(".//a:normAutofit"):
                setting.tag = setting.tag.replace("norm", "no")
        made.save(work / f"{name}.pptx")
    profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    files = [f"{name}.pptx" for name in decks]
    subprocess.run([office, profile, "--headless", "--convert-to", "pdf", *files], check=True)
    strays, checked = [], Counter()
    for name, made in decks.items():
        found = subprocess.check_output([reader, "-bbox", f"{name}.pdf", "-"]).decode()
        pages = lxml.html.fromstring(found).xpath("//page")
        for number, (slide, page) in enumerate(zip(made.slides, pages, strict=True), 1):
            boxes = [(edges(shape), text_in(shape.element)) for shape in slide.shapes]
            words = page.xpath("word")
            checked.update(slides=1, words=len(words))
            for word in words:
                place = [float(word.get(side)) for side in ("xmin", "ymin", "xmax", "ymax")]
                marks = numbered(word.text or "")
                own = [box for box, text in boxes if text and all(each in text for each in marks)]
                # A word's box is its font's, taller than its ink, and Chinese commas may hang.
                size = place[3] - place[1]
                hang = size if (word.text or "").endswith(tuple("，。）")) else 1
                if not any(is_within(place, box, hang, size / 4) for box in own):
                    strays.append((name, number, word.text, place))
            # What is pushed right off the page is not in the PDF at all.
            drawn = "".join(word.text or "" for word in words)
            strays += [
                (name, number, w) for w in numbered(text_in(slide.element)) if w not in drawn
            ]
    print(checked)
    assert checked["words"] > 1000
    assert not strays, "\n".join(map(str, strays[:40]))
