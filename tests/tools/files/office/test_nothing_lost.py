"""In random documents and decks, every text of the XML is in the reading exactly once."""

import io
import itertools
import random
import re
from collections import Counter

import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from amanu.tools.files.documents.slides import pptx_text
from amanu.tools.files.documents.word import docx_text

WORD = re.compile(r"Q\d+Z")
LOOKS = ["", "<w:b/>", "<w:i/><w:strike/>", "<w:vanish/>", '<w:vertAlign w:val="subscript"/>']
WRAPPERS = ["ins", "del", "moveFrom", "moveTo", "hyperlink", "smartTag", "customXml", "dir"]


class Random:
    def __init__(self, make, seed):
        self.make, self.chance = make, random.Random(seed)
        self.numbers = itertools.count(1)
        self.parts = dict.fromkeys(["footnotes", "endnotes", "comments"], "")
        self.files = {"media/image.png": b"picture"}

    def word(self):
        return f"Q{next(self.numbers)}Z"

    def some(self, makers, depth):
        """With depth, the choice narrows to the first maker, which nests nothing."""
        choices = makers if depth < 4 else makers[:1]
        return [self.chance.choice(choices)() for _ in range(self.chance.randint(1, 3))]

    def inline(self, depth):
        make, word = self.make, self.word

        def deeper():
            return self.inline(depth + 1)

        def cited():
            kind, key = self.chance.choice(["footnote", "endnote", "comment"]), next(self.numbers)
            content = self.blocks(depth + 2)
            self.parts[f"{kind}s"] += f'<w:{kind} w:id="{key}">{content}</w:{kind}>'
            return f'<w:r><w:{kind}Reference w:id="{key}"/></w:r>'

        def diagram():
            key = f"data{next(self.numbers)}"
            self.files[f"{key}.xml"] = make.smart_art((word(), 0), (word(), 1))
            return make.drawing(f'<dgm:relIds r:dm="{key}"/>', word())

        makers = [
            lambda: make.run(word(), self.chance.choice(LOOKS)),
            lambda: "<w:{0}>{1}</w:{0}>".format(self.chance.choice(WRAPPERS), deeper()),
            lambda: f"<w:sdt><w:sdtPr/><w:sdtContent>{deeper()}</w:sdtContent></w:sdt>",
            lambda: f'<w:fldSimple w:instr="REF a">{deeper()}</w:fldSimple>',
            lambda: f"<w:del><w:r><w:delText>{word()}</w:delText></w:r></w:del>",
            lambda: make.field("DATE", word()),
            lambda: make.field(f"MERGEFIELD {word()}"),
            lambda: (
                f"<w:r><w:ruby><w:rt>{deeper()}</w:rt><w:rubyBase>{deeper()}</w:rubyBase></w:ruby></w:r>"
            ),
            lambda: f"<m:oMath>{self.maths(depth)}</m:oMath>",
            lambda: make.text_box(self.blocks(depth + 2)),
            lambda: make.drawing('<a:blip r:embed="image"/>', word()),
            lambda: (
                f'<w:r><w:pict><v:shape><v:textpath string="{word()}"/></v:shape></w:pict></w:r>'
            ),
            cited,
            *[diagram] * (depth == 0),  # deeper down it may be in a note, which has other ids
        ]
        return "".join(self.some(makers, depth))

    def maths(self, depth):
        def structure():
            tag, *arguments = self.chance.choice(
                [
                    "f num den",
                    "rad deg e",
                    "nary sub sup e",
                    "sSubSup e sub sup",
                    "sPre sub sup e",
                    "d e e",
                    "acc e",
                    "func fName e",
                    "limUpp e lim",
                    "eqArr e e",
                    "box e",
                    "borderBox e",
                    "groupChr e",
                    "phant e",
                ]
            ).split()
            inside = "".join(f"<m:{a}>{self.maths(depth + 2)}</m:{a}>" for a in arguments)
            return f"<m:{tag}>{inside}</m:{tag}>"

        return "".join(
            self.some([lambda: f"<m:r><m:t>{self.word()}</m:t></m:r>", structure], depth)
        )

    def blocks(self, depth):
        def cell():
            merge = self.chance.choice(["", "<w:vMerge/>", '<w:gridSpan w:val="2"/>'])
            return f"<w:tcPr>{merge}</w:tcPr>{self.blocks(depth + 2)}"

        makers = [
            lambda: self.make.p(self.inline(depth)),
            lambda: self.make.p(self.inline(depth), options='<w:pStyle w:val="Heading2"/>'),
            lambda: self.make.table(*self.some([lambda: self.some([cell], 0)], 0)),
            lambda: f"<w:sdt><w:sdtContent>{self.blocks(depth + 1)}</w:sdtContent></w:sdt>",
        ]
        return "".join(self.some(makers, depth))

    def docx(self):
        body, header, footer = self.blocks(0) + self.blocks(0), self.blocks(3), self.blocks(3)
        section = '<w:sectPr><w:headerReference w:type="default" r:id="header"/></w:sectPr>'
        parts = {"header": header, "footer": footer, **self.parts}
        return self.make.docx(body, section, files=self.files, **parts)

    def shapes(self, shapes, depth):
        def place():
            return [self.chance.randrange(-(10**6), 10**7) for _ in "xy"] + [10**5] * 2

        def text():
            shape = shapes.add_textbox(*place())
            shape.text = f"{self.word()}\n{self.word()}\v{self.word()}"
            about = shape.element.xpath(".//p:cNvPr")[0]
            about.set(*self.chance.choice([("hidden", "1"), ("descr", self.word())]))

        def table():
            for cell in shapes.add_table(2, 2, *place()).table.iter_cells():
                cell.text = self.word()

        def chart():
            data = CategoryChartData()
            data.categories = [self.word(), self.word()]
            data.add_series(self.word(), [1, 2])
            kind = self.chance.choice([XL_CHART_TYPE.RADAR, XL_CHART_TYPE.AREA, XL_CHART_TYPE.LINE])
            drawn = shapes.add_chart(kind, *place(), data).chart
            drawn.chart_title.text_frame.text = self.word()
            drawn.value_axis.axis_title.text_frame.text = self.word()

        def picture():
            shape = shapes.add_picture(io.BytesIO(self.make.png()), *place())
            shape.element.xpath(".//p:cNvPr")[0].set("descr", self.word())

        def group():
            self.shapes(shapes.add_group_shape().shapes, depth + 2)

        self.some([text, chart, picture, group, *[table] * (depth == 0)], depth)

    def pptx(self):
        deck, _ = self.make.slide()
        for layout in self.chance.sample(list(deck.slide_layouts), 4):
            slide = deck.slides.add_slide(layout)
            for holder in slide.placeholders:
                holder.text_frame.text = self.word()
            self.shapes(slide.shapes, 0)
            slide.notes_slide.notes_text_frame.text = self.word()
        return self.make.saved(deck)


@pytest.mark.parametrize(
    ("kind", "reader", "seeds"), [("docx", docx_text, 60), ("pptx", pptx_text, 12)]
)
def test_every_text_is_read_exactly_once(make, kind, reader, seeds):
    for seed in range(seeds):
        data = getattr(Random(make, seed), kind)()
        parts = make.unzipped(data)
        source = "".join(xml.decode() for name, xml in parts.items() if name.endswith(".xml"))
        text = reader(data, "file")
        assert Counter(WORD.findall(text)) == dict.fromkeys(WORD.findall(source), 1), seed
        assert set(re.findall(r'part="(.*?)"', text)) <= set(parts)


@pytest.mark.parametrize(("kind", "reader"), [("docx", docx_text), ("pptx", pptx_text)])
def test_other_ways_of_saving_read_alike(make, read, kind, reader):
    data = getattr(Random(make, 3), kind)()

    def rewritten(change):
        parts = make.unzipped(data).items()
        return make.zipped({n: change(c) if n.endswith((".xml", ".rels")) else c for n, c in parts})

    def strict(xml):
        old = rb"schemas.openxmlformats.org/(officeDocument|\w+ml)/2006"
        return re.sub(old, rb"purl.oclc.org/ooxml/\1", xml)

    def utf16(xml):
        return re.sub(r"<\?xml.*?>", "", xml.decode()).encode("utf-16")

    for change in (strict, utf16):
        assert reader(rewritten(change), "file") == reader(data, "file")
    for variant in (b"template.main", b"slideshow.main", b"macroEnabled.main"):
        other = rewritten(
            lambda xml, new=variant: re.sub(rb"(document|presentation)\.main", new, xml)
        )
        assert read(other) == read(data)
