import json

import jsonschema
import pytest

from amanu.testing import call

TOTAL = "Add them up. Reply in this format: Total: <amount>, Count: <number>"


@pytest.mark.parametrize(
    ("task", "answer", "form"),
    [
        (TOTAL, "The total is 9.", "Total: <amount> Count: <number>"),
        (TOTAL, "Total: 9", "Total: <amount> Count: <number>"),
        ("Is it late? Answer like this:\nlate[yes or no]", "late no", "late[yes or no]"),
        ("一共多少？回答格式：合计：{金额}", "一共九元。", "合计：{金额}"),
    ],
)
def test_an_answer_in_another_form_goes_back_once(run, failed, endpoint, task, answer, form):
    result = run(answer, answer, task=task, small=True)
    assert f"{form}\nUse no tool." in endpoint.requests[-1]["messages"][-1]["content"]
    assert failed(result) == {
        "form": f"The answer is not in the form that the task asks for: {form}"
    }


@pytest.mark.parametrize(
    ("task", "script"),
    [
        (TOTAL, ["**total:** 9, Count : 2"]),
        (TOTAL, ["I could not find the numbers."]),
        ("Answer like this: late[yes or no], n={count}", ["late[no], n = 3"]),
        ("回答格式：合计：{金额}", ["合计: 9"]),
        ("Explain this format: name[index]", ["It takes one item."]),
        ("Answer in the form of a poem.\n\nWhat does argv[index] hold?", ["A word."]),
        (
            "Log your answer in the format Day: <name>",
            [call("write_file", path="a", content="x"), "Done."],
        ),
    ],
)
def test_other_answers_pass(run, failed, task, script):
    assert failed(run(*script, task=task, small=True)) == {}


@pytest.mark.parametrize(
    ("task", "right", "wrong"),
    [
        (TOTAL, "Total: 9.5, Count: 2", "Total 9.5"),
        ("Format: $km[x]\n$late[y], such as $km[1]", "$km[3] $late[no]", "$km[3] $late no"),
        ("按这个格式回答：合计：<元>；人数：<个>", "合计：9；人数：2", "合计：9"),
    ],
)
def test_a_prompted_model_can_then_only_fill_in_the_form(run, failed, endpoint, task, right, wrong):
    first, second = ({"need": "nothing", "answer": each} for each in (wrong, right))
    script = map(json.dumps, (first, second))
    result = run(*script, task=task, small=True, tool_calling="prompted")
    schema = endpoint.requests[-1]["response_format"]["json_schema"]["schema"]
    use = {"need": "to look", "tool": "list_files", "args": {}}
    fits = jsonschema.Draft202012Validator(schema).is_valid
    assert [fits(second), fits(first), fits(use)] == [True, False, False]
    assert (result.answer, failed(result)) == (right, {})


def test_a_large_model_is_not_held_to_it(run, failed):
    assert failed(run("It is 9.", task=TOTAL)) == {}
