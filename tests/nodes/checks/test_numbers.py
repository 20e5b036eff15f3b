import pytest

from amanu.testing import call

READ = call("read_file", path="a.txt")


@pytest.fixture(autouse=True)
def figures(work):
    (work / "a.txt").write_text("mean 34.6459, total 1204000, share 0.256, p 1.2e-09, -0.8681")


@pytest.mark.parametrize(
    "answer",
    [
        "The mean is 34.65, or about 35.",
        "一共1,204,000元，占25.6%。",
        "p is 0.0000, and r is -0.868.",
        "None is over 250, in these 5 figures.",
        "See report_2031.txt of 2031-02-14, 18:45, version 3.14.15.",
        "Run this:\n```\nsleep 600\n```",
    ],
)
def test_a_figure_may_come_from_a_result_or_the_task(run, failed, answer):
    result = run(READ, answer, small=True, task="Is any over 250?")
    assert (result.answer, failed(result)) == (answer, {})


@pytest.mark.parametrize("figure", ["34.64", "1,240,000", "93"])
def test_any_other_goes_back_once_and_is_then_flagged(run, failed, endpoint, figure):
    result = run(READ, *[f"它是{figure}。"] * 2, small=True)
    assert figure in endpoint.requests[-1]["messages"][-1]["content"]
    assert failed(result) == {"numbers": f"No result of a call holds {figure}, even when rounded."}


def test_a_figure_that_is_then_worked_out_passes(run, failed):
    work_out = call("run_python", code="31 * 3")
    assert failed(run(READ, "It is 93.", work_out, "It is 93.", small=True)) == {}


def test_a_large_model_and_an_answer_from_memory_are_not_held_to_it(run, failed):
    assert failed(run(READ, "It is 93.")) == failed(run("In 1969.", small=True)) == {}
