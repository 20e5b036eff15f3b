"""HTML as Markdown. Imports heavy libraries, so import it late.

trafilatura finds an article in clutter, but can drop a manual's headings, code and whole sections.
So its result is used only if it is seen to keep them; otherwise the page's own structure decides.
"""

import copy
import re
import warnings
from contextlib import suppress
from urllib.parse import urljoin

import lxml.html
from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from lxml.etree import ParserError
from lxml.html import HtmlElement

from ...core.errors import ToolError

_UNSEEN = "//script|//style|//template|//svg|//noscript|//iframe|//head|//select|//dialog"
_AROUND = (
    ".//nav|.//*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search']"
    "|.//*[self::header or self::footer or self::aside]"
    "[not(ancestor::article or ancestor::main or ancestor::section or ancestor::*[@role='main'])]"
    "[not(self::header and .//h1 and not(.//nav))]"
)
_HEADINGS = ".//h1|.//h2|.//h3|.//h4|.//h5|.//h6"
_ANCHOR_SIGNS = {"", "#", "¶", "§", "🔗", "\u200b"}
_SHELL_CHARS = 200
_PLACEHOLDER = re.compile(r"javascript|loading|please wait|加载|请稍", re.I)
_MAX_NODES_TO_EXTRACT = 20_000  # trafilatura is slow on more, and no article is that long
_KEPT_SHARE = 0.9


def to_markdown(html: str, url: str, *, full: bool) -> str:
    # As bytes, because lxml refuses text that starts with an XML declaration.
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    try:
        # lxml drops what follows a stray closing tag, which browsers show.
        tree = lxml.html.document_fromstring(
            re.sub(r"(?i)</(?:body|html)\s*>", "", html).encode(errors="replace"), parser
        )
    except ParserError:
        return ""
    title = " ".join((tree.findtext(".//title") or "").split())
    scripted = bool(tree.xpath("//script"))
    _make_links_absolute(tree, url)
    _clean(tree)
    main = _main_part(tree)
    words = "".join((tree if full else main).text_content().split())
    if scripted and len(words) < _SHELL_CHARS and _is_shell(tree, words):
        raise ToolError(
            f"{url} has no content until its JavaScript runs. Open it with browse, "
            "if you have that tool, or try another source."
        )
    text = _convert(tree) if full else _article(tree, main) or _convert(main) or _convert(tree)
    return f"# {title}\n\n{text}" if text and title and not text.startswith("# ") else text


def _is_shell(tree: HtmlElement, words: str) -> bool:
    mounts = tree.xpath("//*[@id='root' or @id='app' or @id='__next' or @id='__nuxt']|//app-root")
    unfilled = any(not mount.text_content().strip() for mount in mounts)
    return not words or (len(words) < 80 and (unfilled or bool(_PLACEHOLDER.search(words))))


def _make_links_absolute(tree: HtmlElement, url: str) -> None:
    with suppress(ValueError):
        url = urljoin(url, tree.xpath("string(//base/@href)").strip())
    for element in tree.xpath("//a[@href]|//img"):
        key = "href" if element.tag == "a" else "src"
        link = element.get("data-src") or element.get(key, "")
        element.attrib.pop("title", None)
        try:
            link = urljoin(url, link.strip()) if link else ""
            if not link.startswith(("http://", "https://", "mailto:")):
                raise ValueError(link)
            element.set(key, link)
        except ValueError:
            element.drop_tag()


def _clean(tree: HtmlElement) -> None:
    for element in tree.xpath(_UNSEEN):
        if element.tag == "noscript" and len(element.text_content()) > 2 * _SHELL_CHARS:
            element.drop_tag()  # forums put the whole page there
        else:
            element.drop_tree()
    for link in tree.xpath("//a[not(.//img)]"):
        if link.text_content().strip() in _ANCHOR_SIGNS and not link.xpath("ancestor::pre"):
            link.drop_tree()
    for element in tree.xpath("//pre//button|//h1//button[starts-with(., 'Copy')]"):
        element.drop_tree()
    for raised in tree.xpath("//sup[not(.//a or ancestor::a)]"):  # or 2 to the 7th would read 27
        raised.tag, inner = "span", raised.text_content().strip()
        raised[:], raised.text = [], f"^{inner}" if inner.isalnum() else inner and f"^({inner})"
    for link in tree.xpath("//pre//a|(//h1|//h2|//h3|//h4|//h5|//h6)//a[contains(@href,'#')]"):
        link.drop_tag()
    # Tables that only lay a page out would put all of it on one line of Markdown.
    for table in tree.xpath("//table[.//table or .//pre or .//h1 or .//h2 or .//h3]"):
        for element in table.xpath(".|./*|./*/tr|./tr/*|./*/tr/*"):
            if element.tag in ("table", "thead", "tbody", "tfoot", "tr", "td", "th"):
                element.tag = "div"


def _main_part(tree: HtmlElement) -> HtmlElement:
    """A copy of the page without what it marks as being around the content."""
    tree = copy.deepcopy(tree)
    for element in tree.xpath(_AROUND):
        # An unclosed tag can swallow the content.
        if not element.xpath(".//main|.//pre|.//*[@role='main']"):
            element.drop_tree()
    for path in ("//main|//*[@role='main']", "//article"):
        largest = max(tree.xpath(path), key=_own_length, default=None)
        if largest is not None and _own_length(largest) >= 0.7 * _own_length(tree) > 0:
            return largest
    return tree


def _own_length(element: HtmlElement) -> int:
    """How much text it has outside links."""
    return sum(len(text.strip()) for text in element.xpath(".//text()[not(ancestor::a)]"))


def _article(tree: HtmlElement, main: HtmlElement) -> str | None:
    """trafilatura's text, unless it loses something that matters."""
    if main.xpath(".//pre") or tree.xpath("count(//*)") > _MAX_NODES_TO_EXTRACT:
        return None
    # About its downloader, which is not used.
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")
    import trafilatura

    text = trafilatura.extract(
        copy.deepcopy(tree), output_format="markdown", include_links=True, include_comments=False
    )
    if not text:
        return None
    kept = _letters(re.sub(r"\]\([^\s)]*\)", "", text))
    blocks = main.xpath(".//p|.//td[not(.//p)]|.//dd[not(.//p)]|.//li[not(.//p or .//li)]")
    texts = [(each.text_content().strip(), _own_length(each)) for each in blocks]
    prose = [_letters(whole) for whole, outside_links in texts if 2 * outside_links > len(whole)]
    found = sum(len(each) for each in prose if each[:20] in kept and each[-20:] in kept)
    if found < _KEPT_SHARE * sum(map(len, prose)) or len(kept) < 0.3 * _own_length(main):
        return None
    marked = _letters("".join(re.findall(r"(?m)^#+ (.*)", re.sub(r"\]\([^\s)]*\)", "", text))))
    for heading in main.xpath(_HEADINGS):
        # A heading matters if what it introduces was kept.
        below = _letters(heading.xpath("string(following::*[normalize-space()][1])"))[:40]
        if below and below in kept and _letters(heading.text_content()) not in marked:
            return None
    return text


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _convert(element: HtmlElement) -> str:
    options = ConversionOptions(
        extract_metadata=False,
        compact_tables=True,
        preprocessing=PreprocessingOptions(enabled=False),
    )
    html = lxml.html.tostring(element, encoding="unicode", with_tail=False)
    return (convert(str(html), options).content or "").strip()
