"""Usage: python benchmarks/cleaning.py FOLDER [--half 0|1] [--news] [--each]

How well `scrape` tells a page's main text from its clutter. FOLDER is one of:

- mozilla/readability's `test/test-pages`, or any folders with `source.html` and `expected.html`;
- adbar/trafilatura's `tests`, whose `evaldata.json` names passages to keep and to drop;
- a manual in HTML, of which all the text in `--main SELECTOR` should be kept.

Texts are compared as runs of four words, without URLs and markup. Each page counts the same.
"""

import argparse
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

import turbohtml

from amanu.core.encoding import NotTextError, decode
from amanu.core.errors import ToolError
from amanu.tools.web.markdown import read_page

Scores = Iterator[tuple[str, dict[str, float]]]
_URL = re.compile(r"\]\((?:https?|mailto|tel|ftp):[^\s)]*\)")


def cleaned(path: Path) -> str:
    try:
        html = decode(path.read_bytes(), label="").text
        return _URL.sub("]", read_page(html, "https://site.test/page", full=False).main.text)
    except (ToolError, NotTextError):
        return ""


def words(text: str) -> list[str]:
    return re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", text.lower())


def runs(text: str) -> Counter[tuple[str, ...]]:
    found = words(text)
    return Counter(tuple(found[at : at + 4]) for at in range(max(len(found) - 3, 1)))


def against_articles(sources: list[Path]) -> Scores:
    for source in sources:
        article = turbohtml.parse(source.with_name("expected.html").read_bytes())
        wanted, got = runs(article.to_text()), runs(cleaned(source))
        shared = (wanted & got).total()
        clutter, kept = 1 - shared / got.total(), shared / wanted.total()
        yield source.parent.name, {"clutter": clutter, "article kept": kept}


def against_passages(folder: Path, cases: list[dict]) -> Scores:
    for case in cases:
        path = next(folder.glob(f"*/{case['file']}"), None)
        if path and case["with"] and case["without"]:
            text = "".join(words(cleaned(path)))
            kept, clutter = (
                mean("".join(words(each)) in text for each in case[key])
                for key in ("with", "without")
            )
            yield case["file"], {"wanted passages kept": kept, "unwanted ones kept": clutter}


def against_manual(pages: list[Path], selector: str) -> Scores:
    for path in pages:
        texts = [text for part in turbohtml.parse(path.read_bytes()).select(selector)
                 for text in part.strings]  # fmt: skip
        got = "".join(words(cleaned(path)))
        if wanted := [letters for text in texts if (letters := "".join(words(text)))]:
            kept = sum(len(each) for each in wanted if each in got) / sum(map(len, wanted))
            yield str(path), {"text kept": kept, "pages whole": kept == 1}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), help="rules were tuned on half 0")
    parser.add_argument("--main", default="[role=main], main")
    parser.add_argument(
        "--news", action="store_true", help="only `source.html` that says it is news"
    )
    parser.add_argument("--each", action="store_true", help="print each page's figures")
    args = parser.parse_args()

    def chosen(name: str) -> bool:
        return args.half in (None, zlib.crc32(name.encode()) % 2)

    if (labels := args.folder / "evaldata.json").exists():
        cases = json.loads(labels.read_bytes()).values()
        scores = against_passages(args.folder, [each for each in cases if chosen(each["file"])])
    elif sources := sorted(args.folder.glob("*/source.html")):
        if args.news:
            sources = [each for each in sources if b"NewsArticle" in each.read_bytes()]
        scores = against_articles([each for each in sources if chosen(each.parent.name)])
    else:
        pages = sorted(args.folder.rglob("*.html"))
        scores = against_manual([each for each in pages if chosen(each.name)], args.main)
    rows = []
    for name, row in scores:
        rows.append(row)
        if args.each:
            print(*(f"{value:.3f}" for value in row.values()), name)
    if not rows:
        parser.error(f"{args.folder} holds no pages to score.")
    for name in rows[0]:
        values = [row[name] for row in rows]
        print(f"{name}: mean {mean(values):.1%}, median {median(values):.1%}, {len(rows)} pages")


if __name__ == "__main__":
    main()
