import errno
import os
import re
from pathlib import Path

import pytest
from pydantic_core import PydanticKnownError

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
    folders = ("agent", "core", "display", "graph", "models", "nodes", "safety", "storage", "tools")
    source = "".join(path.read_text() for name in folders for path in (root / name).rglob("*.py"))
    source = re.sub(r"""["']\n *f?["']""", "", source)  # a string that goes on in the next line
    source += (root / "server" / "uploads.py").read_text()
    # The system and Pydantic word these.
    source += "".join(str(OSError(code, os.strerror(code))) for code in errno.errorcode)
    source += str(PydanticKnownError("greater_than", {"gt": 0}))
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
        (str(OSError(errno.EACCES, "Permission denied", "/a")), "没有权限：'/a'（错误码 13）"),
        ("Edit {0} changed since?", "编辑 {0} changed since？"),
        ("Nobody knows this. Nor this", "Nobody knows this. Nor this"),
        ("", ""),
    ],
)
def test_a_message_is_translated_by_sentence_and_its_names_and_body_are_kept(english, shown):
    assert (message_in("zh", english), message_in("en", english)) == (shown, english)


def test_slips_and_broken_files_are_told_of_in_chinese(app, home):
    (home / "skills" / "bare").mkdir(parents=True)
    (home / "skills" / "bare" / "SKILL.md").write_text("No front matter.")
    (home / "mcp.json").write_text('{"mcpServers": {"s": {"command": "no-such-program"}}}')
    app.start()

    def told(method, path, **fields):
        return app.request(method, path, {"Accept-Language": "zh"}, data=fields).text

    schedule = {"task": "Go", "cron": "0 8 * * *", "timezone": "UTC"}
    for slip, wanted in [
        ({"name": "?"}, "定时任务的名称最多"),
        ({"allow": "run_shell(ls"}, "的括号不配对"),
        ({"deny": "run_shel"}, "指定的工具不存在"),
        ({"cost_budget": "0"}, "必须大于 0"),
        ({"profile": "x"}, "角色 'x' 不存在"),
        ({"model": "openai:"}, "请在服务商后面写上模型名称"),
    ]:
        text = told("POST", "/do/schedule", **schedule, **slip)
        assert wanted in text
        assert not re.search("[a-z]+ [a-z]+ [a-z]+", text)
    assert "开头没有含 description 的元数据" in told("GET", "/settings")
    assert "找不到它的命令" in told("GET", "/servers")
    (home / "config.toml").write_text("model =")
    assert "不是有效的 TOML" in told("POST", "/do/send", text="Go")
