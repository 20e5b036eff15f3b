"""Office's equations (OMML) as LaTeX. Signs such as α and ≤ stay as they are."""

import re
import unicodedata
from xml.etree.ElementTree import Element

from .marks import CHANGES, change
from .package import child, is_on, value
from .symbols import as_drawn, inserted_symbol

_ESCAPES = str.maketrans({sign: "\\" + sign for sign in "{}%#$_"} | {"\\": r"\backslash "})
# PowerPoint saves each variable as a slanted letter of its own, such as 𝑥 for x.
_SLANTED = re.compile("[\U0001d434-\U0001d49b\U0001d6e2-\U0001d71bℎ]")
_OPERATORS = {"∑": "sum", "∏": "prod", "∐": "coprod", "∫": "int", "∬": "iint", "∭": "iiint"}
_OPERATORS |= {"∮": "oint", "⋃": "bigcup", "⋂": "bigcap", "⋁": "bigvee", "⋀": "bigwedge"}
_ACCENTS = {"\u0300": "grave", "\u0301": "acute", "\u0302": "hat", "\u0303": "tilde"}
_ACCENTS |= {"\u0304": "bar", "\u0305": "bar", "\u0306": "breve", "\u0307": "dot"}
_ACCENTS |= {"\u0308": "ddot", "\u030c": "check", "\u20d7": "vec", "\u20db": "dddot"}
_ACCENTS |= {"⏞": "overbrace", "⏟": "underbrace"}
_ALPHABETS = {"double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_FUNCTION = re.compile(
    r"(arc)?(sin|cos|tan)|(sin|cos|tan|cot)h|cot|sec|csc|log|ln|lg|exp|lim|max|min"
)
# Structures that only arrange their arguments, each of which is named by its element.
_PATTERNS = {
    "sSup": "<base>^{<sup>}",
    "sSub": "<base>_{<sub>}",
    "sSubSup": "<base>_{<sub>}^{<sup>}",
    "sPre": "{}_{<sub>}^{<sup>}<base>",
    "limLow": "<base>_{<lim>}",
    "limUpp": r"\overset{<lim>}{<e>}",
    "borderBox": r"\boxed{<e>}",
    "func": "<fName>{<e>}",
}
_FRACTIONS = {"noBar": r"{<num> \atop <den>}"}


def equation(element: Element) -> str:
    """An `oMath` within a line, or the lines of an `oMathPara` that stands by itself."""
    if element.tag == "oMathPara":
        return "\n".join(f"$${text}$$" for each in element if (text := _latex(each).strip()))
    return f"${text}$" if (text := _latex(element).strip()) else ""


def _latex(element: Element) -> str:
    if element.tag == "r":
        return _run(element)
    if element.tag.endswith("Pr"):
        return ""
    options = child(element, element.tag + "Pr")
    text = _structure(element, options)
    # A tracked change surrounds its runs, but is noted inside a structure such as a fraction.
    for each in (element, *child(options, "ctrlPr")):
        if each.tag in CHANGES:
            text = _changed(text, each)
    return text


def _structure(element: Element, options: Element) -> str:
    def each(tag: str) -> list[str]:
        return [_latex(argument) for argument in element.findall(tag)]

    def option(tag: str, default: str) -> str:
        return child(options, tag).get("val", default)

    def filled(pattern: str) -> str:
        def argument(found: re.Match[str]) -> str:
            return _base("".join(each("e"))) if found[1] == "base" else "".join(each(found[1]))

        return re.sub(r"<(\w\w+|e)>", argument, pattern)

    match element.tag:
        case tag if tag in _PATTERNS:
            return filled(_PATTERNS[tag])
        case "f":
            return filled(_FRACTIONS.get(option("type", ""), r"\frac{<num>}{<den>}"))
        case "rad":
            degree = "".join(each("deg"))
            return r"\sqrt" + f"[{degree}]" * bool(degree) + filled("{<e>}")
        case "nary":
            sign = option("chr", "∫")
            limits = (("_", "".join(each("sub"))), ("^", "".join(each("sup"))))
            scripts = "".join(f"{place}{{{text}}}" for place, text in limits if text)
            name = "\\" + _OPERATORS[sign] if sign in _OPERATORS else sign
            return name + scripts + filled("{<e>}")
        case "d":
            left, right = option("begChr", "("), option("endChr", ")")
            inside = option("sepChr", "|").join(each("e"))
            if left and right:
                return left.translate(_ESCAPES) + inside + right.translate(_ESCAPES)
            left, right = (sign.translate(_ESCAPES) or "." for sign in (left, right))
            return rf"\left{left}{inside}\right{right}"
        case "acc" | "groupChr":
            sign = option("chr", "\u0302" if element.tag == "acc" else "⏟")
            is_over = element.tag == "acc" or option("pos", "bot") == "top"
            name = _ACCENTS.get(sign) or f"{'overset' if is_over else 'underset'}{{{sign}}}"
            return "\\" + name + filled("{<e>}")
        case "bar":
            return filled(r"\overline{<e>}" if option("pos", "") == "top" else r"\underline{<e>}")
        case "phant" if option("show", "1") in ("0", "off", "false"):
            return filled(r"\phantom{<e>}")
        case "m":
            return r"\begin{matrix}" + r" \\ ".join(each("mr")) + r"\end{matrix}"
        case "mr":
            return " & ".join(each("e"))
        case "eqArr":
            return r"\begin{aligned}" + r" \\ ".join(each("e")) + r"\end{aligned}"
    return "".join(map(_latex, element))


def _base(text: str) -> str:
    """What a power or an index applies to, in braces unless it is plainly one thing."""
    return text if re.fullmatch(r".|\d+|\\[a-z]+ ?|\([^()]*\)", text) else f"{{{text}}}"


def _run(run: Element) -> str:
    # A run has two sets of properties under one name: those of maths, and those of any text.
    options = Element("rPr")
    options.extend(each for properties in run.findall("rPr") for each in properties)
    text = "".join(each.text or "" for each in run.iter() if each.tag in ("t", "delText"))
    text = as_drawn(text, child(options, "rFonts").get("ascii", ""))
    text += "".join(map(inserted_symbol, run.iter("sym")))
    text = text.replace("\u2061", " ")  # an invisible sign between a function and its argument
    text = _SLANTED.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), text)
    text = text.translate(_ESCAPES)
    if _FUNCTION.fullmatch(text):
        text = f"\\{text} "
    elif is_on(options, "nor") and text.strip():
        text = rf"\text{{{text}}}"
    elif alphabet := _ALPHABETS.get(value(options, "scr")):
        text = f"\\{alphabet}{{{text}}}"
    if is_on(options, "strike") or is_on(options, "dstrike"):
        text = rf"\cancel{{{text}}}"
    for each in (*run, *options):
        if each.tag in CHANGES:
            text = _changed(text, each)
    return text


def _changed(text: str, element: Element) -> str:
    mark = change(element.tag, element.get("author"))
    return f"{mark.opening}{text}{mark.closing}"
