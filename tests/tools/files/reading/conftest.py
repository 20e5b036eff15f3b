import base64
import io
import json
import os
import re
import zipfile

import pytest
from PIL import Image, ImageDraw, ImageFont

from amanu.tools.files.documents import ocr


@pytest.fixture
def read(use_tool, work):
    """What read_file says of these bytes, without the line numbers. The name gives no hint."""

    def read(data, *, sees=False, room=None, **args):
        (work / "file.txt").write_bytes(data)
        settings = {"vision": sees, **({"max_output_chars": room} if room else {})}
        done = use_tool("read_file", settings, path="file.txt", **args)
        return f"ERROR {done.error}" if done.error else re.sub(r"(?m)^\d+\| ", "", done.output)

    return read


@pytest.fixture
def images_sent(endpoint):
    def sent():
        request = json.dumps(endpoint.requests[-1])
        urls = re.findall(r"data:image/\w+;base64,([^\"]+)", request)
        return [Image.open(io.BytesIO(base64.b64decode(url))) for url in urls]

    return sent


@pytest.fixture
def with_ocr():
    if not ocr.is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the extra ocr is not installed")


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


class Make:
    """Builders of the files that these tests read."""

    @staticmethod
    def saved(image, kind="png", **options):
        image.save(data := io.BytesIO(), kind, **options)
        return data.getvalue()

    def picture(self, colour="red", size=(60, 80), kind="png"):
        return self.saved(Image.new("RGB", size, colour), kind)

    def pages(self, kind, *colours):
        first, *others = (Image.new("RGB", (60, 80), colour) for colour in colours)
        return self.saved(first, kind, save_all=True, append_images=others)

    @staticmethod
    def paper(*texts, size=(700, 400)):
        """A picture of texts, each given with its x and y."""
        draw = ImageDraw.Draw(image := Image.new("RGB", size, "white"))
        for x, y, text in texts:
            draw.text((x, y), text, "black", ImageFont.load_default(26))
        return image

    @staticmethod
    def zipped(parts):
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, True, 1) as file:
            for name, content in parts.items():
                file.writestr(name, content)
        return data.getvalue()

    @staticmethod
    def text(x, y, words, size=12, font="F"):
        return f"BT /{font} {size} Tf {x} {y} Td ({words}) Tj ET\n"

    def table(self, xs, top, *rows):
        cells = (
            self.text(x, top - 16 * down, cell)
            for down, row in enumerate(rows)
            for x, cell in zip(xs, row, strict=True)
            if cell
        )
        return "".join(cells)

    @staticmethod
    def stream(content, entries=""):
        return f"<<{entries}/Length {len(content)}>>stream\n{content}\nendstream"

    def pdf(self, *pages, page="", catalog="", objects=(), scan=None):
        """Pages of 600 by 800 points from their content. `objects` are numbered from 10.

        The fonts are F (Helvetica), S (Symbol), W (Wingdings) and G, which does not name its
        letters. The picture `scan` is drawn by `/Scan Do`.
        """
        scan = scan or Image.new("RGB", (8, 8), "blue")
        font = "<</Type/Font/Subtype/Type1/BaseFont/{}>>".format
        first = 10 + len(objects)
        kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
        bodies = [
            f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
            f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
            "<</Font<</F 4 0 R/S 5 0 R/W 6 0 R/G 7 0 R>>/XObject<</Scan 9 0 R>>>>",
            font("Helvetica/Encoding/WinAnsiEncoding"),
            font("Symbol"),
            font("Wingdings/Encoding/WinAnsiEncoding"),
            "<</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[8 0 R]>>",
            "<</Type/Font/Subtype/CIDFontType2/BaseFont/X/DW 500>>",
            self.stream(
                self.saved(scan, "jpeg", quality=90).decode("latin-1"),
                f"/Subtype/Image/Width {scan.width}/Height {scan.height}/ColorSpace/DeviceRGB"
                "/BitsPerComponent 8/Filter/DCTDecode",
            ),
            *objects,
        ]
        for content in pages:
            common = "/Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources 3 0 R"
            bodies += [f"<<{common}/Contents {len(bodies) + 2} 0 R{page}>>", self.stream(content)]
        data, places = "%PDF-1.7\n", []
        for number, body in enumerate(bodies, 1):
            places.append(f"{len(data):010} 00000 n \n")
            data += f"{number} 0 obj\n{body}\nendobj\n"
        count, start = len(bodies) + 1, len(data)
        data += f"xref\n0 {count}\n0000000000 65535 f \n{''.join(places)}"
        data += f"trailer\n<</Size {count}/Root 1 0 R>>\nstartxref\n{start}\n%%EOF"
        return data.encode("latin-1")


@pytest.fixture
def make():
    return Make()
