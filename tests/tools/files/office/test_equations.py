import re

import pytest

from amanu.tools.files.documents.slides import pptx_text
from amanu.tools.files.documents.word import docx_text


def omml(short):
    """`<f><num>[a]</num>…` with the prefixes put in, and each `[a]` as a run."""
    prefixed = re.sub(r"<(/?)(?![\w]+:)(?=\w)", r"<\1m:", short).replace(" val=", " m:val=")
    return re.sub(r"\[(.+?)]", r"<m:r><m:t>\1</m:t></m:r>", prefixed)


def test_an_equation_stays_in_its_sentence(read, make):
    paragraph = make.p("The dose is ", omml("<oMath>[d=0.25w]</oMath>"), " mg.")
    assert read(make.docx(paragraph)) == "The dose is $d=0.25w$ mg."


@pytest.mark.parametrize(
    ("short", "latex"),
    [
        ("<f><num>[a+b]</num><den>[2]</den></f>", r"\frac{a+b}{2}"),
        ('<f><fPr><type val="noBar"/></fPr><num>[n]</num><den>[k]</den></f>', r"{n \atop k}"),
        ("<sSup><e>[10]</e><sup>[-6]</sup></sSup>", "10^{-6}"),
        (
            "<sSup><e><f><num>[a]</num><den>[b]</den></f></e><sup>[2]</sup></sSup>",
            r"{\frac{a}{b}}^{2}",
        ),
        ("<sSubSup><e>[x]</e><sub>[i]</sub><sup>[2]</sup></sSubSup>", "x_{i}^{2}"),
        ("<sPre><sub>[6]</sub><sup>[14]</sup><e>[C]</e></sPre>", "{}_{6}^{14}C"),
        ("<rad><deg/><e>[x]</e></rad><rad><deg>[3]</deg><e>[y]</e></rad>", r"\sqrt{x}\sqrt[3]{y}"),
        ("<nary><sub>[0]</sub><sup/><e>[x]</e></nary>", r"\int_{0}{x}"),
        ('<nary><naryPr><chr val="∑"/></naryPr><sup>[n]</sup><e>[i]</e></nary>', r"\sum^{n}{i}"),
        ("<d><e>[a]</e><e>[b]</e></d>", "(a|b)"),
        (
            '<d><dPr><begChr val="{"/><endChr val=""/></dPr>'
            "<e><eqArr><e>[x]</e><e>[y]</e></eqArr></e></d>",
            r"\left\{\begin{aligned}x \\ y\end{aligned}\right.",
        ),
        (
            "<m><mr><e>[1]</e><e>[2]</e></mr><mr><e>[3]</e><e>[4]</e></mr></m>",
            r"\begin{matrix}1 & 2 \\ 3 & 4\end{matrix}",
        ),
        (
            "<func><fName><limLow><e>[lim]</e><lim>[n→∞]</lim></limLow></fName><e>[a]</e></func>",
            r"\lim _{n→∞}{a}",
        ),
        (
            '<acc><e>[x]</e></acc><bar><barPr><pos val="top"/></barPr><e>[y]</e></bar>',
            r"\hat{x}\overline{y}",
        ),
        ("<r><rPr><nor/></rPr><t>if 5%</t></r>", r"\text{if 5\%}"),
        ('<r><rPr><scr val="double-struck"/></rPr><t>R</t></r>', r"\mathbb{R}"),
        ("[x=]<w:del>[3]</w:del><w:ins>[9]</w:ins>", "x=[Deleted: 3][Inserted: 9]"),
        ("[x=]<r><w:del><t>3</t></w:del></r>", "x=[Deleted: 3]"),
        ("[&lt;sub&gt;]", "<sub>"),
    ],
)
def test_equations_become_latex(make, short, latex):
    assert docx_text(make.docx(make.p(omml(f"<oMath>{short}</oMath>"))), "a") == f"${latex}$"


def test_equations_side_by_side_stay_apart(make):
    two = omml("<oMath>[a]</oMath><oMath>[b]</oMath>")
    data = make.docx(make.p(two), make.p(f"<m:oMathPara>{two}</m:oMathPara>"))
    assert docx_text(data, "a") == "$a$ $b$\n\n$$a$$\n$$b$$"


def test_a_slide_gives_its_equation_and_not_the_picture_of_it(make):
    deck, slide = make.slide()
    formula = omml("<oMath><sSup><e>[𝑥]</e><sup>[2]</sup></sSup></oMath>")
    slide.shapes._spTree.append(
        make.element(
            '<mc:AlternateContent><mc:Choice Requires="a14"><p:sp><p:txBody><a:p><a:r><a:t>Area '
            f"</a:t></a:r><a14:m>{formula}</a14:m></a:p></p:txBody></p:sp></mc:Choice><mc:Fallback>"
            "<p:sp><p:spPr><a:blipFill><a:blip/></a:blipFill></p:spPr></p:sp></mc:Fallback>"
            "</mc:AlternateContent>"
        )
    )
    assert pptx_text(make.saved(deck), "a") == "## Slide 1\n\nArea $x^{2}$"
