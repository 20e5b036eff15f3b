"""LaTeX as MathML. Every writer starts from this, so LaTeX is read once and never run."""

import html
import re

import lxml.etree as etree
from math_core import LatexError, LatexToMathML

from .finding import ENVIRONMENT

_MAX_DEPTH = 24  # of the MathML's elements; Typst limits how deep its functions may call
# Common commands of LaTeX's packages that the converter lacks.
_MACROS = {
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
    "argmax": r"\operatorname*{arg\,max}",
    "argmin": r"\operatorname*{arg\,min}",
    "mathds": r"\mathbb{#1}",
    "mbox": r"\text{#1}",
}
_TEXT = re.compile(r"(\\(?:text(?:rm|bf|it|tt|sf)?|mbox)\s*\{)([^{}]*)\}")


class Converter:
    """One for a document, so that its equations are numbered in turn and share their macros."""

    def __init__(self) -> None:
        self._latex = LatexToMathML(
            macros=_MACROS, allow_unreliable_rendering=True, global_group=True, fancy_error=False
        )

    def mathml(self, tex: str, *, display: bool) -> str:
        """Raises ValueError, with the reason, for a formula that cannot be set."""
        try:
            made = self._latex.convert_with_global_state(_as_meant(tex), displaystyle=display)
            # The result is HTML, whose names for characters XML does not know.
            root = etree.fromstring(re.sub(r"&(?!lt|gt|amp|quot)\w+;", _character, made))
        except (LatexError, etree.XMLSyntaxError) as error:
            raise ValueError(re.sub(r"^\d+: ", "", str(error))) from None
        if root.xpath("boolean(" + "/*" * _MAX_DEPTH + ")"):
            raise ValueError("It is nested too deep.")
        return etree.tostring(root, encoding="unicode")


def _character(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])


def _as_meant(tex: str) -> str:
    """Mends what models write for the chat pages that forgive it."""
    tex = re.sub(r"(?<!\\)%", r"\\%", tex)  # LaTeX would drop the rest of the line as a comment
    tex = _TEXT.sub(lambda text: text[1] + _literal(text[2]) + "}", tex)
    tex = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "{,}", tex)  # or 1,000 would be spaced as a list
    tex = re.sub(r"(\\(?:begin|end)\{)split\}", r"\1aligned}", tex)
    if not re.search(ENVIRONMENT, tex):
        tex = re.sub(r"\\label\{[^{}]*\}|\\nonumber\b|\\notag\b", "", tex)
        tex = re.sub(r"\\tag\s*\{([^{}]*)\}", r"\\qquad\\text{(\1)}", tex)
        outside = re.sub(r"(?s)\\begin\{.*\\end\{|\\substack\{.*\}", "", tex)
        if "\\\\" in outside:  # lines with no environment would be run together
            name = "aligned" if "&" in outside else "gathered"
            return rf"\begin{{{name}}}{tex}\end{{{name}}}"
    return tex


def _literal(text: str) -> str:
    return re.sub(r"(?<!\\)[_&#]", r"\\\g<0>{}", text)
