"""The worked examples that a small model is shown. It follows these better than rules.

Every token here is read before the very first reply, which takes a CPU a twentieth of a second
each. After a change, run `benchmarks/tasks` and `scripts/check-local-model`.
"""

from typing import Any, NamedTuple


class Step(NamedTuple):
    goal: str
    tool: str
    args: dict[str, Any]
    output: str
    failed: bool = False


class Example(NamedTuple):
    task: str
    files: list[str]
    steps: list[Step]
    answer: str


def _read(path: str, text: str) -> Step:
    return Step(f"read {path}", "read_file", {"path": path}, text)


def _write(path: str, content: str) -> Step:
    return Step(f"write {path}", "write_file", {"path": path, "content": content}, f"Wrote {path}.")


def _edit(path: str, old: str, new: str) -> Step:
    return Step("edit it", "edit_file", {"path": path, "old": old, "new": new}, f"Edited {path}.")


def _pdf(path: str, content: str) -> Step:
    args = {"path": path, "content": content}
    return Step("make the PDF", "generate_pdf", args, f"Wrote {path}: 1 page.")


def _python(code: str, output: str) -> Step:
    return Step("calculate", "run_python", {"code": code}, output)


# It names its sections first, and its lines are sentences. Otherwise the model lists bare words,
# and numbers sections for ever.
_GUIDE = (
    "# 泡茶入门\n\n本文分三个部分：准备、冲泡、保存。\n\n"
    "## 一、准备\n- **茶叶**：从绿茶开始，再试红茶和乌龙茶。\n"
    "- **茶具**：选盖碗，先用热水温一遍。\n- **用量**：三克茶叶配 150 毫升水。\n\n"
    "## 二、冲泡\n- **水温**：绿茶 80 度，红茶 95 度。\n- **时间**：两到三分钟，久了会苦。\n\n"
    "## 三、保存\n- **容器**：用密封罐，放在避光处。\n- **期限**：绿茶最好半年内喝完。\n\n"
    "## 总结\n多泡几次，就能找到喜欢的味道。"
)
_QUERY = {"path": "trips.csv", "sql": "SELECT SUM(km) FROM trips WHERE driver = 'Bo'"}
# Shown only sums in one line, the model uses a table without loading it.
_SPREAD = (
    "import pandas as pd\ndf = pd.read_csv('trips.csv')\n"
    "km = df['km'].dropna()\nprint(round(km.std(), 1), km.max())"
)
_ASK = {"inquire": "What is your phone number?"}
_REFUSED = "The user refused this call. It did not run."

# Each is shown only if its tools are offered.
# The mix matters: with more examples that ask, or one at the end, the model asks about everything.
EXAMPLES = [
    Example(
        "做一份泡茶指南，要 PDF。",
        [],
        [_pdf("泡茶指南.pdf", _GUIDE)],
        "指南已经做好，保存在 泡茶指南.pdf。",
    ),
    Example(
        "Put my phone number in contact.txt.",
        [],
        [Step("ask the user", "ask_human", _ASK, "555-0142"), _write("contact.txt", "555-0142")],
        "I saved your phone number in contact.txt.",
    ),
    Example(
        "How far did Bo drive?",
        ["trips.csv (columns: day,driver,km)"],
        [Step("query it", "query_table", _QUERY, "| SUM(km) |\n|---|\n| 412 |")],
        "Bo drove 412 km.",
    ),
    Example(
        "Empty the cache folder.",
        ["cache/a.tmp"],
        [Step("run a command", "run_shell", {"command": "rm cache/*"}, _REFUSED, failed=True)],
        "I did not empty it, because you refused.",
    ),
    Example(
        "把 menu.txt 里汤的价格改成 15。",
        ["menu.txt"],
        [_read("menu.txt", "面 12\n汤 12"), _edit("menu.txt", "汤 12", "汤 15")],
        "已把汤的价格改成 15。",
    ),
    Example("What is the largest ocean?", ["menu.txt"], [], "The Pacific."),
    Example(
        "Put Dee on the list in team.txt too.",
        ["team.txt"],
        [Step("add a line", "append_file", {"path": "team.txt", "content": "Dee"}, "Added.")],
        "I added Dee to team.txt.",
    ),
    Example(
        "I want a PDF of rules.txt.",
        ["rules.txt"],
        [_read("rules.txt", "No dogs.\nNo fires."), _pdf("rules.pdf", "No dogs.\n\nNo fires.")],
        "I made rules.pdf.",
    ),
    Example(
        "half.py gives the wrong result. Mend it and try it.",
        ["half.py"],
        [
            _read("half.py", "print(10 / 3)"),
            _edit("half.py", "10 / 3", "10 / 2"),
            Step("run it", "run_shell", {"command": "python3 half.py"}, "5.0"),
        ],
        "It divided by 3. Now it prints 5.0.",
    ),
    Example(
        "新建 sign.txt，内容是：小心地滑",
        [],
        [_write("sign.txt", "小心地滑")],
        "已写入 sign.txt。",
    ),
    Example(
        "How many seconds are in 97 days?",
        [],
        [_python("print(97 * 24 * 60 * 60)", "8380800")],
        "There are 8380800 seconds.",
    ),
    Example(
        "Find the standard deviation of km, to one decimal, and whether any trip is over 300 km. "
        "Reply like this: <spread=number> <long_trip=yes or no>",
        ["trips.csv (columns: day,driver,km)"],
        [_python(_SPREAD, "41.7 265")],
        "<spread=41.7> <long_trip=no>",
    ),
    Example(
        "Where did I write about the boiler?",
        ["home/a.md", "home/b.md"],
        [Step("search", "list_files", {"contains": "boiler"}, "home/b.md:4: boiler due in May")],
        "In home/b.md.",
    ),
    Example(
        "Who wrote https://blog.test/post?",
        [],
        [Step("read the page", "scrape", {"url": "https://blog.test/post"}, "# Moss\nBy Li Na")],
        "Li Na wrote it.",
    ),
    Example(
        "Work out the rise in rent.txt, and save it as rise.txt.",
        ["rent.txt"],
        [
            _read("rent.txt", "was 815\nnow 990"),
            _python("print(990 - 815)", "175"),
            _write("rise.txt", "175"),
        ],
        "It rose by 175. I saved that in rise.txt.",
    ),
    Example(
        "会议是星期几？",
        ["agenda.txt"],
        [_read("agenda.txt", "Budget meeting on Tuesday")],
        "会议在星期二。",
    ),
    Example(
        "Bo has left, so update team.txt.",
        ["team.txt"],
        [_read("team.txt", "Al\nBo\nCy"), _edit("team.txt", "Bo\n", "")],
        "I took Bo out of team.txt.",
    ),
]
