import re
from pathlib import Path

import pytest

import amanu.server.web
from amanu.server.web.words import chinese, message_in

BLANK = r"\{\w+\}"


def test_all_of_the_apps_own_words_have_their_chinese(make_agent):
    folder = Path(amanu.server.web.__file__).parent
    source = "".join(
        path.read_text() for path in (*folder.glob("*.py"), *folder.glob("templates/*"))
    )
    found = re.findall(r"""(?:\b_|\.translate)\(\s*(?:"([^"]*)"|'([^']*)')\s*\)""", source)
    profiles = {each.description for each in make_agent().profiles()}
    assert {"".join(each) for each in found} | profiles == chinese("zh.toml").keys()
    assert not re.findall(r"""Error\(\s*f?["']\w.*""", source), "an error that is not translated"


@pytest.mark.parametrize("file", ["zh.toml", "zh_messages.toml"])
def test_a_translation_has_the_blanks_of_its_english(file):
    for english, translated in chinese(file).items():
        assert set(re.findall(BLANK, english)) == set(re.findall(BLANK, translated)), english


def test_each_message_is_still_worded_so_in_the_code():
    root = Path(amanu.__file__).parent
    folders = ("agent", "core", "display", "models", "nodes", "safety", "storage", "tools")
    source = "".join(path.read_text() for name in folders for path in (root / name).rglob("*.py"))
    source = re.sub(r"""["']\n *f?["']""", "", source)  # a string that goes on in the next line
    reworded = [
        form
        for form in chinese("zh_messages.toml")
        if any(piece.strip(" .") not in source for piece in re.split(rf"{BLANK}|\|", form))
    ]
    assert reworded == []


def test_no_form_hides_another():
    for form, translated in chinese("zh_messages.toml").items():
        english = re.sub(BLANK, "7", form.replace("|", ""))
        assert message_in("zh", english) == re.sub(BLANK, "7", translated), form


@pytest.mark.parametrize(
    ("english", "shown"),
    [
        (
            "http://h/v1 answered 503: Busy. Come back. Trying again in 0.5 s (try 2).",
            "http://h/v1 返回了 503：Busy。Come back. 0.5 秒后重试（第 2 次）。",
        ),
        (
            "This cannot be undone: undo is off. Run this command?\nSend this email?",
            "这一步无法撤销：撤销已关闭。运行这条命令？\nSend this email?",
        ),
        ("Edit {0} changed since?", "编辑 {0} changed since？"),
        ("Nobody knows this. Nor this", "Nobody knows this. Nor this"),
        ("", ""),
    ],
)
def test_a_message_is_translated_by_sentence_and_its_names_and_body_are_kept(english, shown):
    assert (message_in("zh", english), message_in("en", english)) == (shown, english)
