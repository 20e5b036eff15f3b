import shlex

import pytest

from amanu.cli.parser import parse


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ("resume T --json -- x", {"thread": "T", "answer": "x", "json": True}),
        ("resume T --question Q -- -5", {"thread": "T", "answer": "-5", "question": "Q"}),
        ("resume T -v -- --json", {"answer": "--json", "json": False, "verbose": True}),
        ("resume --json -- -T --help", {"thread": "-T", "answer": "--help"}),
        ("resume T --json -- --", {"answer": "--"}),
        ("resume T --json -- -", {"answer": "-"}),
        ("resume T --json --", {"thread": "T", "answer": None}),
        ("resume T x --json --", {"thread": "T", "answer": "x"}),
        ("run -f a -- -x", {"task": "-x", "file": ["a"]}),
        ("memory add --json -- -a b", {"action": "add", "words": ["-a", "b"]}),
        ("memory -- add -a", {"action": "add", "words": ["-a"]}),
    ],
)
def test_the_words_after_two_dashes_are_never_options(typed, wanted):
    args = parse(shlex.split(typed))
    assert {name: getattr(args, name) for name in wanted} == wanted


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("resume T --json -- x -y", "unrecognized arguments: -y"),
        ("resume T --question -- x", "--question: expected one argument"),
    ],
)
def test_a_slip_beside_two_dashes_is_named(capsys, typed, told):
    with pytest.raises(SystemExit, match="2"):
        parse(shlex.split(typed))
    assert told in capsys.readouterr().err
