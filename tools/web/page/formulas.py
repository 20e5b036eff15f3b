"""Formulas as TeX, once. KaTeX, MathJax and Wikipedia each hold a formula in several forms."""

from turbohtml import Element

_WRAPPERS = {
    "katex",
    "katex-display",
    "mwe-math-element",
    "MathJax",
    "MathJax_CHTML",
    "MathJax_SVG",
}
_MAX_DEPTH = 60
_SHAPES = {
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
}
_SCRIPTS = {
    **{"msup": "^", "msub": "_", "msubsup": "_^"},
    **{"mover": "^", "munder": "_", "munderover": "_^"},
}


def is_drawn_copy(attrs: dict[str, str]) -> bool:
    """MathJax 2 draws a formula beside the script that holds its TeX."""
    return attrs.get("class", "").startswith("MathJax")


def formula(element: Element, attrs: dict[str, str]) -> str | None:
    """`$tex$`, or None if the element is no formula."""
    if element.tag == "script":
        return _delimited(element.text, "display" in attrs.get("type", ""))
    if element.tag == "math":
        math = element
    elif element.tag == "mjx-container" or _WRAPPERS.intersection(attrs.get("class", "").split()):
        math = element.select_one("math")
    else:
        return None
    if math is None:
        label = attrs.get("aria-label") or attrs.get("data-latex")
        drawn = element.tag == "mjx-container" and not element.text.strip()
        return _delimited(label, False) if label else "[Formula, drawn only]" if drawn else None
    source = math.select_one("annotation[encoding*=tex i]")
    tex = (source.text.strip() if source else "") or math.attr("alttext") or _tex(math, 0)
    return _delimited(tex, math.attr("display") == "block")


def _delimited(tex: str, is_display: bool) -> str:
    sign, tex = "$$" if is_display else "$", " ".join(tex.split())
    return tex and f"{sign}{tex}{sign}"


def _tex(element: Element, depth: int) -> str:
    tag, children = element.tag, [each for each in element.children if isinstance(each, Element)]
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if tag == "mspace":
        return " "
    if not children or depth > _MAX_DEPTH or tag == "mtext":
        text = element.text.strip().strip("\u2061\u2062\u2063\u2064")  # the invisible operators
        return f" {text} " if tag == "mtext" or (tag == "mi" and len(text) > 1) else text
    parts = [_tex(each, depth + 1) for each in children]
    if tag == "mfrac" and len(parts) == 2 and element.attr("linethickness") in ("0", "0px", "0pt"):
        return rf"{{{parts[0]} \atop {parts[1]}}}"
    if tag in _SHAPES and len(parts) == 2:
        return _SHAPES[tag].format(*parts)
    if tag in _SCRIPTS and len(parts) == len(_SCRIPTS[tag]) + 1:
        base = parts[0].strip() if children[0].tag in ("mi", "mn", "mo") else _grouped(parts[0])
        scripts = zip(_SCRIPTS[tag], parts[1:], strict=True)
        return base + "".join(sign + _grouped(script) for sign, script in scripts)
    match tag:
        case "msqrt":
            return rf"\sqrt{{{''.join(parts)}}}"
        case "mfenced":
            between = (element.attr("separators", ",") or "")[:1]
            return f"{element.attr('open', '(')}{between.join(parts)}{element.attr('close', ')')}"
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mmultiscripts":
            return _multiscripts(children, parts)
    return _row(parts)


def _row(parts: list[str]) -> str:
    """Without a gap, x^2 and then 3 would read as x^23."""
    pieces = [""]
    for part in filter(None, parts):
        touches = part[0].isalnum() and pieces[-1][-2:-1] in ("^", "_")
        pieces.append(" " * touches + part)
    return "".join(pieces)


def _multiscripts(children: list[Element], parts: list[str]) -> str:
    """A base, pairs of lower and upper scripts, and after `mprescripts` the pairs before it."""
    cut = next((n for n, each in enumerate(children) if each.tag == "mprescripts"), len(parts))

    def scripts(some: list[str]) -> str:
        return "".join(f"{'_^'[n % 2]}{{{each}}}" for n, each in enumerate(some) if each)

    before = scripts(parts[cut + 1 :])
    return f"{before and '{}' + before}{parts[0]}{scripts(parts[1:cut])}"


def _grouped(tex: str) -> str:
    return tex if len(tex := tex.strip()) == 1 else f"{{{tex}}}"
