"""The worked examples that a prompted model is shown. Small ones follow these better than rules.

Every token here is read before the first reply, which takes a CPU a twentieth of a second each.
After a change, run `benchmarks/tasks` and `scripts/check-local-model`.
"""

from typing import Any, NamedTuple


class Step(NamedTuple):
    need: str
    tool: str
    args: dict[str, Any]
    output: str


class Example(NamedTuple):
    task: str
    steps: list[Step]
    answer: str


def _read(path: str, text: str) -> Step:
    return Step(f"the file {path}", "read_file", {"path": path}, text)


def _write(need: str, path: str, content: str) -> Step:
    args = {"path": path, "content": content}
    return Step(need, "write_file", args, f"Wrote {len(content)} B to {path}.")


def _ask(fact: str, reply: str) -> Step:
    return Step(f"the user's {fact}", "ask_human", {"inquire": f"What is your {fact}?"}, reply)


def _python(code: str, output: str) -> Step:
    return Step("to calculate", "run_python", {"code": code}, output)


# Its closing section shows a way to end. Without one, the model numbers sections for ever.
_GUIDE = (
    "# Brewing tea\n\n## 1. Prepare\n- Boil fresh water\n- Warm the pot\n\n"
    "## 2. Steep\n- Use one spoon a cup\n- Wait three minutes\n\n## Conclusion\nEnjoy it.\n"
)
_TEA = {"path": "tea.pdf", "content": _GUIDE}
_FOUND = "src/a.c: TODO test\n[exit code 0]"

# Each is shown only if its tools are offered.
# The mix matters: with more examples that ask, or one at the end, the model asks about everything.
EXAMPLES = [
    Example(
        "Make a guide to brewing tea as a PDF.",
        [Step("a document", "generate_pdf", _TEA, "Wrote tea.pdf: 1 page.")],
        "I made the guide, tea.pdf.",
    ),
    Example(
        "Who wrote https://blog.test/post?",
        [Step("the web page", "scrape", {"url": "https://blog.test/post"}, "# Moss\nBy Li Na")],
        "Li Na wrote it.",
    ),
    Example(
        "How many seconds are in 97 days?",
        [_python("print(97 * 24 * 60 * 60)", "8380800")],
        "The result is 8380800.",
    ),
    Example(
        "Find every TODO under src.",
        [Step("a command", "run_shell", {"command": "grep -r TODO src"}, _FOUND)],
        "There is one, in src/a.c.",
    ),
    Example("What is the largest ocean?", [], "The Pacific."),
    Example(
        "By how much did the rent in rent.csv rise?",
        [_read("rent.csv", "year,rent\n1,815\n2,990"), _python("print(990 - 815)", "175")],
        "It rose by 175.",
    ),
    Example(
        "Put my phone number in contact.txt.",
        [_ask("phone number", "555-0142"), _write("to save it", "contact.txt", "555-0142\n")],
        "I saved your phone number in contact.txt.",
    ),
    Example(
        "Which day is the meeting in agenda.txt?",
        [_read("agenda.txt", "Budget meeting on Tuesday")],
        "The meeting is on Tuesday.",
    ),
    Example(
        "Take Bo out of team.txt.",
        [_read("team.txt", "Al\nBo\nCy"), _write("to save it", "team.txt", "Al\nCy\n")],
        "I changed team.txt.",
    ),
    Example(
        "Write a sign with my surname on it to sign.txt.",
        [_ask("surname", "Okafor"), _write("to save it", "sign.txt", "The Okafor family\n")],
        "I saved the sign in sign.txt.",
    ),
    Example(
        "Write a list of two tips for sleep to tips.md.",
        [_write("two tips", "tips.md", "- Keep the room dark.\n- Skip late coffee.\n")],
        "I saved two tips in tips.md.",
    ),
]
