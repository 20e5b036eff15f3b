"""The worked examples that a small model is shown. It follows these better than rules.

Every token here is read before the very first reply, which takes a CPU a twentieth of a second
each. After a change, run `benchmarks/tasks` and `scripts/check-local-model`.
"""

from typing import Any, NamedTuple


class Step(NamedTuple):
    need: str
    tool: str
    args: dict[str, Any]
    output: str
    failed: bool = False


class Example(NamedTuple):
    task: str
    files: list[str]
    steps: list[Step]
    answer: str


def _step(need: str, tool: str, output: str, **args: Any) -> Step:
    return Step(need, tool, args, output)


def _read(need: str, path: str, text: str) -> Step:
    return _step(need, "read_file", text, path=path)


def _write(need: str, path: str, content: str) -> Step:
    return _step(need, "write_file", f"Wrote {path}.", path=path, content=content)


# Its closing section shows a way to end. Without one, the model numbers sections for ever.
_GUIDE = (
    "# 泡茶入门\n\n## 一、准备\n- 茶叶：绿茶、红茶或乌龙茶\n- 茶具：先用热水温壶\n\n"
    "## 二、冲泡\n- 水温：绿茶 80 度，红茶 95 度\n- 时间：两到三分钟\n\n"
    "## 三、保存\n- 密封，避光\n- 远离有气味的食物\n\n## 总结\n多泡几次，就能找到喜欢的味道。\n"
)
_TABLE = (
    "import csv\nrows = list(csv.DictReader(open('trips.csv')))\n"
    "print(sum(float(r['km']) for r in rows if r['driver'] == 'Bo'))"
)
_REFUSED = "The user refused this call. It did not run."

# Each is shown only if its tools are offered.
# The mix matters: with more examples that ask, or one at the end, the model asks about everything.
EXAMPLES = [
    Example(
        "做一份泡茶指南，要 PDF。",
        [],
        [
            _step(
                "写一份文档",
                "generate_pdf",
                "Wrote 泡茶指南.pdf.",
                path="泡茶指南.pdf",
                content=_GUIDE,
            )
        ],
        "指南已经做好，保存在 泡茶指南.pdf。",
    ),
    Example(
        "Put my phone number in contact.txt.",
        [],
        [
            _step(
                "a fact that only the user knows", "ask_human", "555-0142", inquire="What is it?"
            ),
            _write("to save it", "contact.txt", "555-0142\n"),
        ],
        "I saved your phone number in contact.txt.",
    ),
    Example(
        "Who wrote https://blog.test/post?",
        [],
        [_step("the web page", "scrape", "# Moss\nBy Li Na", url="https://blog.test/post")],
        "Li Na wrote it.",
    ),
    Example(
        "How far did Bo drive?",
        ["trips.csv (columns: day,driver,km)"],
        [_step("to calculate from the table", "run_python", "412.0", code=_TABLE)],
        "Bo drove 412 km.",
    ),
    Example(
        "Empty the cache folder.",
        ["cache/a.tmp"],
        [Step("a command", "run_shell", {"command": "rm cache/*"}, _REFUSED, failed=True)],
        "I did not empty it, because you refused.",
    ),
    Example(
        "把 menu.txt 里汤的价格改成 15。",
        ["menu.txt"],
        [
            _read("先看文件", "menu.txt", "面 12\n汤 12"),
            _step(
                "只改一处",
                "edit_file",
                "Edited menu.txt.",
                path="menu.txt",
                old="汤 12",
                new="汤 15",
            ),
        ],
        "已把汤的价格改成 15。",
    ),
    Example("What is the largest ocean?", ["menu.txt"], [], "The Pacific."),
    Example(
        "Put Dee on the list in team.txt too.",
        ["team.txt"],
        [
            _step(
                "to add a line", "append_file", "Added to team.txt.", path="team.txt", content="Dee"
            )
        ],
        "I added Dee to team.txt.",
    ),
    Example(
        "会议是星期几？",
        ["agenda.txt", "team.txt"],
        [_read("先看文件", "agenda.txt", "Budget meeting on Tuesday")],
        "会议在星期二。",
    ),
    Example(
        "How many seconds are in 97 days?",
        [],
        [_step("to calculate", "run_python", "8380800", code="print(97 * 24 * 60 * 60)")],
        "There are 8380800 seconds.",
    ),
    Example(
        "Where did I write about the boiler, and when is it due?",
        ["home/a.md", "home/b.md"],
        [_step("to search", "list_files", "home/b.md:4: boiler due in May", contains="boiler")],
        "In home/b.md. It is due in May.",
    ),
    Example(
        "Save the last line of poem.txt in capitals as loud.txt.",
        ["poem.txt"],
        [
            _read("to see the file first", "poem.txt", "Rain falls\nLeaves turn"),
            _write("to save it", "loud.txt", "LEAVES TURN\n"),
        ],
        "I saved it in loud.txt.",
    ),
]
