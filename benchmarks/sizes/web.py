"""Web pages of each shape that could make the reader slow."""

from collections.abc import Callable
from pathlib import Path

from amanu.tools.web.markdown import read_page
from amanu.tools.web.paging import passages, split_pages

Case = Callable[[int, Path], Callable[[], object]]
SENTENCE = "Sentence {n} tells at some length what the council decided on that day, and why."


def page(piece: str, times: int, before: str = "") -> Case:
    def make(scale: int, _: Path) -> Callable[[], object]:
        html = before + "".join(piece.format(n=n) for n in range(times * scale))
        return lambda: read_page(html, "https://site.test/", full=False)

    return make


def find(scale: int, _: Path) -> Callable[[], object]:
    text = "".join(f"## Part {n}\n\n{SENTENCE.format(n=n)}\n\n" for n in range(10_000 * scale))
    return lambda: passages(split_pages(text, 8000), "decided council", 1, 8000)


CASES: dict[str, Case] = {
    "web article": page(f"<h2>Part {{n}}</h2><p>{SENTENCE} <a href=/{{n}}>More</a></p>", 300),
    "web flat": page(f"<h2>Part {{n}}</h2><p>{SENTENCE}</p>", 4000),
    "web deep": page(f"<div><b>{SENTENCE}", 4000),
    "web deep lists": page("<ul><li>Item {n}", 3000),
    "web deep tables": page("<table><tr><th>a<th>b<tr><td>{n}<td>", 1000),
    "web one paragraph": page("<a href=/{n}>link</a> x<sup>{n}</sup><br>", 3000),
    "web table": page("<tr><td rowspan=2>{n}<td colspan=2>a<tr><td>b<td>c", 1500, "<table>"),
    "web wide spans": page("<tr><td rowspan=0 colspan=1000>{n}", 3000, "<table>"),
    "web styles": page("<style>.c{n}{{display:none}}</style><p class=c{n}>a<p>b", 1500),
    "web formulas": page("<p><math><msup><mi>x</mi><mn>{n}</mn></msup></math>", 4000),
    "web find": find,
}
