"""Documents and decks are built here from XML, since no library writes all that Office does."""

import io
import posixpath
import re
import zipfile

import pptx
import pytest
from PIL import Image
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml

OPEN = "http://schemas.openxmlformats.org"
MICROSOFT = "http://schemas.microsoft.com/office"
RELATIONSHIPS = f"{OPEN}/officeDocument/2006/relationships"
NAMESPACES = " ".join(
    f'xmlns:{prefix}="{address}"'
    for prefix, address in {
        "w": f"{OPEN}/wordprocessingml/2006/main",
        "p": f"{OPEN}/presentationml/2006/main",
        "a": f"{OPEN}/drawingml/2006/main",
        "c": f"{OPEN}/drawingml/2006/chart",
        "dgm": f"{OPEN}/drawingml/2006/diagram",
        "wp": f"{OPEN}/drawingml/2006/wordprocessingDrawing",
        "m": f"{OPEN}/officeDocument/2006/math",
        "mc": f"{OPEN}/markup-compatibility/2006",
        "r": RELATIONSHIPS,
        "w14": f"{MICROSOFT}/word/2010/wordml",
        "w15": f"{MICROSOFT}/word/2012/wordml",
        "wps": f"{MICROSOFT}/word/2010/wordprocessingShape",
        "a14": f"{MICROSOFT}/drawing/2010/main",
        "cx": f"{MICROSOFT}/drawing/2014/chartex",
        "v": "urn:schemas-microsoft-com:vml",
        "o": "urn:schemas-microsoft-com:office:office",
    }.items()
)


class Make:
    """Small pieces of XML, and the files that hold them."""

    def xml(self, text):
        return re.sub(r"^<[\w:]+", rf"\g<0> {NAMESPACES}", text.strip())

    def zipped(self, parts):
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
            for name, content in parts.items():
                file.writestr(name, content)
        return data.getvalue()

    def unzipped(self, data):
        with zipfile.ZipFile(io.BytesIO(data)) as file:
            return {name: file.read(name) for name in file.namelist()}

    def saved(self, document, *args):
        document.save(data := io.BytesIO(), *args)
        return data.getvalue()

    def png(self):
        return self.saved(Image.new("RGB", (9, 7), "red"), "png")

    def run(self, text, options=""):
        return f'<w:r><w:rPr>{options}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'

    def p(self, *contents, options=""):
        runs = "".join(each if each.startswith("<") else self.run(each) for each in contents)
        return f"<w:p><w:pPr>{options}</w:pPr>{runs}</w:p>"

    def table(self, *rows):
        cells = ("".join(f"<w:tc>{cell}</w:tc>" for cell in row) for row in rows)
        return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"

    def field(self, code, result=None, form=""):
        begin = (
            f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{form}</w:ffData></w:fldChar></w:r>'
        )
        middle = '<w:r><w:fldChar w:fldCharType="separate"/></w:r>'
        code = code if code.startswith("<") else f"<w:r><w:instrText>{code}</w:instrText></w:r>"
        shown = "" if result is None else middle + self.run(result)
        return f'{begin}{code}{shown}<w:r><w:fldChar w:fldCharType="end"/></w:r>'

    def drawing(self, graphic, about=""):
        return (
            f'<w:r><w:drawing><wp:inline><wp:docPr id="1" name="x" descr="{about}"/><a:graphic>'
            f"<a:graphicData>{graphic}</a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
        )

    def text_box(self, blocks):
        """As Word saves one: twice."""
        inside = f"<w:txbxContent>{blocks}</w:txbxContent>"
        return (
            '<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wp:anchor><wps:wsp>'
            f"<wps:txbx>{inside}</wps:txbx></wps:wsp></wp:anchor></w:drawing></mc:Choice>"
            f"<mc:Fallback><w:pict><v:shape><v:textbox>{inside}</v:textbox></v:shape></w:pict>"
            "</mc:Fallback></mc:AlternateContent></w:r>"
        )

    def docx(self, *blocks, files=None, **parts):
        """`parts` are named by their root, which is also their id. `files` are paths or links."""
        files = dict(files or {})
        for name, content in parts.items():
            root = {"header": "w:hdr", "footer": "w:ftr"}.get(name.rstrip("123"), f"w:{name}")
            files[f"{name}.xml"] = f"<{root}>{content}</{root}>"
        kinds = {path: posixpath.basename(path).partition(".")[0] for path in files}
        links = "".join(
            f'<Relationship Id="{key}" Type="{RELATIONSHIPS}/{key.rstrip("123")}" '
            + (f'Target="{path}"/>' if files[path] else f'Target="{path}" TargetMode="External"/>')
            for path, key in kinds.items()
        )
        files["document.xml"] = f"<w:document><w:body>{''.join(blocks)}</w:body></w:document>"
        listing = f'<Relationships xmlns="{OPEN}/package/2006/relationships">{{}}</Relationships>'
        main = (
            f'<Relationship Id="a" Type="{RELATIONSHIPS}/officeDocument" '
            'Target="word/document.xml"/>'
        )
        kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
        return self.zipped(
            {
                "[Content_Types].xml": f'<Types xmlns="{OPEN}/package/2006/content-types">'
                f'<Override PartName="/word/document.xml" ContentType="{kind}"/></Types>',
                "_rels/.rels": listing.format(main),
                "word/_rels/document.xml.rels": listing.format(links),
            }
            | {
                f"word/{path}": self.xml(content) if path.endswith(".xml") else content
                for path, content in files.items()
                if content
            }
        )

    def slide(self, layout=6):
        deck = pptx.Presentation()
        return deck, deck.slides.add_slide(deck.slide_layouts[layout])

    def element(self, text):
        return parse_xml(self.xml(text))

    def attach(self, owner, kind, text):
        """Adds an XML part to a slide or a deck, and gives the relationship's id."""
        name = PackURI(f"/ppt/extra/{kind}{len(list(owner.part.package.iter_parts()))}.xml")
        part = Part(name, "application/xml", owner.part.package, self.xml(text).encode())
        return owner.part.relate_to(part, f"{RELATIONSHIPS}/{kind}")

    def smart_art(self, *boxes):
        """Each box is its text and the number of its parent, with 0 for the diagram itself."""
        points = "".join(
            f'<dgm:pt modelId="{n}"><dgm:t><a:p><a:r><a:t>{text}</a:t></a:r></a:p></dgm:t></dgm:pt>'
            for n, (text, _) in reversed(list(enumerate(boxes, 1)))
        )
        ties = "".join(
            f'<dgm:cxn srcId="{parent}" destId="{n}" srcOrd="{n}"/>'
            for n, (_, parent) in enumerate(boxes, 1)
        )
        top = (
            '<dgm:pt modelId="0" type="doc"><dgm:prSet loTypeId="urn:x/layout/orgChart1"/></dgm:pt>'
        )
        return (
            f"<dgm:dataModel><dgm:ptLst>{top}{points}</dgm:ptLst>"
            f"<dgm:cxnLst>{ties}</dgm:cxnLst></dgm:dataModel>"
        )


@pytest.fixture
def make():
    return Make()


@pytest.fixture
def read(use_tool, work):
    """What read_file says of these bytes, without the line numbers. The name gives no hint."""

    def read(data, **args):
        (work / "file.txt").write_bytes(data)
        done = use_tool("read_file", path="file.txt", **args)
        return f"ERROR {done.error}" if done.error else re.sub(r"(?m)^\d+\| ?", "", done.output)

    return read
