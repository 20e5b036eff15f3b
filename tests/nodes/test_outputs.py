import pytest

from amanu.testing import call


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({"context_window": 8000}, 4000),
        ({"context_window": 128_000}, 32_000),
        ({"context_window": 1_000_000}, 60_000),
        ({"context_window": 1_000_000, "max_output_chars": 8000}, 8000),
    ],
)
def test_an_outputs_size_follows_the_window_unless_it_is_set(use_tool, work, options, most):
    (work / "a.txt").write_text("a line of text\n" * 10_000)
    for name, args in [("read_file", {"path": "a.txt"}), ("run_shell", {"command": "cat a.txt"})]:
        assert 0.9 * most < len(use_tool(name, options, **args).output) <= most


def test_a_list_or_an_object_sent_as_json_text_is_read(make_agent):
    def keep(items: list[str], sizes: dict[str, int] | None, text: str) -> str:
        return repr((items, sizes, text))

    script = [
        call("keep", items='["Tea"]', sizes='{"a": 1}', text='["as typed"]'),
        call("keep", items='["Tea"', sizes=None, text=""),
        call("ask_human", inquire="Which?", options='["Tea", "咖啡"]'),
    ]
    result = make_agent(*script, tools=[keep]).run("Go")
    assert result.calls[0].output == repr((["Tea"], {"a": 1}, '["as typed"]'))
    assert "valid list" in result.calls[1].error
    assert result.question.options == ["Tea", "咖啡"]


@pytest.mark.parametrize(
    "frame", [r"\r\033[32m%s%%\033[0m", r"\033[2K\033[1G%s%%", r"\033[1A%s%%\n", r"\b\b\b\b\b%s%%"]
)
def test_a_progress_bar_is_shown_at_its_last_frame(use_tool, frame):
    gap = "echo;" if "1A" in frame else ""
    command = f"echo start; {gap} printf '{frame}' $(seq 3000); echo; echo end"
    lines = use_tool("run_shell", command=command).output.split()
    assert lines[:3] == ["start", "3000%", "end"]
    assert lines[3] in ("[2,999", "[3,000")


def test_a_stray_line_end_of_windows_hides_nothing(use_tool):
    output = use_tool("run_shell", command=r"printf 'a,b\r\n' | sed 's/$/,c/'").output
    assert output == "a,b\r,c\n[exit code 0]"


def test_what_the_person_wanted_comes_first_among_the_files(make_agent, work):
    install = "mkdir -p a/lib a/lib-1.dist-info; touch a/lib-1.dist-info/RECORD a/lib/{1..1200}.py"
    caches = "mkdir .pytest_cache .ruff_cache; touch .pytest_cache/x .ruff_cache/y"
    script = [
        call("run_shell", command=f"{install} z.png; {caches}"),
        call("run_shell", command="mkdir frames; touch frames/{1..30}.png"),
        call("write_file", path="out/report.md", content="x"),
    ]
    files = make_agent(*script, "OK.", mode="trust").run("Go").files
    assert files[:3] == [str(work / name) for name in ("z.png", "out/report.md", "frames/1.png")]
    assert not [file for file in files if "_cache" in file]
