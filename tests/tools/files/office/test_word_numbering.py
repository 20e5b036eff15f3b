import random
import subprocess

import pytest

from amanu.tools.files.documents.word import docx_text


def level(depth, pattern, form="decimal", more="", start=1):
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>{more}'
        f'<w:lvlText w:val="{pattern}"/></w:lvl>'
    )


def definition(key, *levels):
    return f'<w:abstractNum w:abstractNumId="{key}">{"".join(levels)}</w:abstractNum>'


def instance(key, of, overrides=""):
    return f'<w:num w:numId="{key}"><w:abstractNumId w:val="{of}"/>{overrides}</w:num>'


def numbered(key, depth=0):
    return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{key}"/></w:numPr>'


CLAUSES = definition(0, level(0, "%1."), level(1, "%1.%2"), level(2, "(%3)", "lowerLetter"))


@pytest.fixture
def labels(make):
    def labels(numbering, *items, **parts):
        blocks = (make.p("x", options=numbered(*each)) for each in items)
        text = docx_text(make.docx(*blocks, numbering=numbering, **parts), "a.docx")
        return text.replace(" x", " ").split()

    return labels


def test_clauses_count_on_across_text_headings_and_tables(read, make):
    data = make.docx(
        make.p("Scope", options=numbered(1)),
        make.p("Between"),
        make.p("Fees", options='<w:pStyle w:val="Heading1"/>' + numbered(1)),
        make.table([make.p("Rate", options=numbered(1, 1)), make.p("5%")]),
        make.p("Term", options=numbered(1)),
        numbering=CLAUSES + instance(1, 0),
    )
    expected = ["1. Scope", "Between", "# 2. Fees", "| 2.1 Rate | 5% |\n|---|---|", "3. Term"]
    assert read(data).split("\n\n") == expected


def test_deeper_levels_start_again_and_a_skipped_level_is_used_up(labels):
    items = [(1, depth) for depth in (1, 2, 2, 1, 2, 0, 1)]
    assert labels(CLAUSES + instance(1, 0), *items) == [
        "1.1",
        "(a)",
        "(b)",
        "1.2",
        "(a)",
        "2.",
        "2.1",
    ]


def test_lists_of_one_definition_count_together_until_one_restarts(labels):
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    other = f'<w:lvlOverride w:ilvl="0">{level(0, "%1)", "upperRoman")}</w:lvlOverride>'
    numbering = CLAUSES + instance(1, 0) + instance(2, 0, other) + instance(3, 0, restart)
    assert labels(numbering, [1], [2], [3], [3]) == ["1.", "II)", "7.", "8."]


def test_legal_numbering_and_a_level_that_never_restarts(labels):
    articles = level(0, "%1", "upperRoman")
    sections = level(1, "%1.%2", "decimalZero", '<w:lvlRestart w:val="0"/><w:isLgl/>')
    numbering = definition(0, articles, sections) + instance(1, 0)
    assert labels(numbering, (1, 0), (1, 1), (1, 0), (1, 1)) == ["I", "1.01", "II", "2.02"]


def test_numbers_come_from_styles_unless_turned_off(make):
    styles = (
        '<w:style w:styleId="1"><w:name w:val="heading 1"/><w:pPr><w:numPr><w:numId w:val="1"/>'
        '</w:numPr></w:pPr></w:style><w:style w:styleId="2"><w:name w:val="heading 2"/><w:pPr>'
        '<w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        '<w:style w:styleId="Mine"><w:basedOn w:val="2"/></w:style>'
    )
    chapters = level(0, "第%1章", "chineseCountingThousand", '<w:pStyle w:val="1"/>')
    numbering = definition(0, chapters, level(1, "%1.%2", more='<w:pStyle w:val="2"/><w:isLgl/>'))
    uses = [("1", ""), ("2", ""), ("Mine", ""), ("1", numbered(0)), ("1", "")]
    blocks = (make.p("x", options=f'<w:pStyle w:val="{style}"/>{more}') for style, more in uses)
    text = docx_text(make.docx(*blocks, styles=styles, numbering=numbering + instance(1, 0)), "a")
    assert text.split("\n\n") == ["# 第一章 x", "## 1.1 x", "## 1.2 x", "# x", "# 第二章 x"]


def test_a_list_style_lends_its_definition(labels):
    styles = f'<w:style w:styleId="Legal"><w:pPr>{numbered(1)}</w:pPr></w:style>'
    borrowed = definition(1, '<w:numStyleLink w:val="Legal"/>')
    numbering = CLAUSES + borrowed + instance(1, 0) + instance(2, 1)
    assert labels(numbering, (2, 0), (2, 1), styles=styles) == ["1.", "1.1"]


def test_a_deleted_clause_takes_no_number(make):
    gone = make.p(
        f"<w:del>{make.run('b')}</w:del>", options=numbered(1) + "<w:rPr><w:del/></w:rPr>"
    )
    kept = make.p("a", options=numbered(1))
    text = docx_text(make.docx(kept, gone, kept, numbering=CLAUSES + instance(1, 0)), "a")
    assert text.split("\n\n") == ["1. a", "[Deleted: b]", "2. a"]


def test_a_bullet_is_kept_only_if_it_says_something(labels):
    font = '<w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr>'
    levels = (
        level(0, "\uf0a7", "bullet", font),
        level(1, "o", "bullet"),
        level(2, "\uf0fe", "bullet", font),
    )
    assert labels(definition(0, *levels) + instance(1, 0), (1, 0), (1, 1), (1, 2)) == [*"---☑"]


@pytest.mark.parametrize(
    ("form", "number", "expected"),
    [
        ("lowerLetter", 28, "bb"),
        ("upperRoman", 1994, "MCMXCIV"),
        ("upperRoman", 10**9, "1000000000"),
        ("chineseCounting", 10, "十"),
        ("chineseCounting", 21, "二十一"),
        ("chineseCountingThousand", 101, "一百零一"),
        ("chineseCountingThousand", 110, "一百一十"),
        ("chineseCountingThousand", 1005, "一千零五"),
        ("japaneseCounting", 12, "十二"),
        ("chineseLegalSimplified", 12, "壹拾贰"),
        ("ideographTraditional", 3, "丙"),
        ("ideographDigital", 20, "二〇"),
        ("decimalEnclosedCircle", 3, "③"),
        ("decimalEnclosedCircle", 21, "21"),
        ("ordinal", 112, "112th"),
        ("ordinal", 22, "22nd"),
        ("cardinalText", 42, "Forty-two"),
        ("ordinalText", 20, "Twentieth"),
        ("decimal", 0, "0"),
    ],
)
def test_number_formats(labels, form, number, expected):
    numbering = definition(0, level(0, "%1", form, start=number)) + instance(1, 0)
    assert labels(numbering, [1]) == [expected]


def test_random_lists_are_numbered_as_libreoffice_draws_them(make, program, tmp_path):
    chance = random.Random(1)
    forms = ["decimal", "lowerLetter", "upperLetter", "lowerRoman", "upperRoman", "decimalZero"]
    forms += ["chineseCountingThousand", "ideographTraditional"]
    definitions = (
        definition(
            key,
            *(
                level(depth, pattern, chance.choice(forms), start=chance.randint(1, 3))
                for depth, pattern in enumerate(["%1.", "%1.%2", "(%3)", "%2-%4)"])
            ),
        )
        for key in range(20)
    )
    numbering = "".join(definitions) + "".join(instance(key + 1, key) for key in range(20))
    items = (numbered(chance.randint(1, 20), chance.randrange(4)) for _ in range(200))
    blocks = (make.p(f"x{n}", options=each) + make.p("between") for n, each in enumerate(items))
    (path := tmp_path / "a.docx").write_bytes(make.docx(*blocks, numbering=numbering))
    command = [program("soffice"), f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"]
    command += ["--headless", "--convert-to", "txt:Text (encoded):UTF8", "--outdir", tmp_path, path]
    subprocess.run(command, check=True, capture_output=True)
    drawn = (tmp_path / "a.txt").read_text("utf-8-sig")
    assert docx_text(path.read_bytes(), "a.docx").split() == drawn.split()
