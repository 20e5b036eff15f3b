import threading

import pytest
from playwright.sync_api import expect

from amanu.testing import Failure, Reply, call

APPEND = call("run_shell", command="echo once >> log.txt")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def has_status(page, status):
    expect(page.locator("#status")).to_have_attribute("data-status", status)


@pytest.fixture
def gate():
    """A step that keeps the model silent until the test opens it."""
    opened = threading.Event()

    def step(reply):
        return lambda _: opened.wait(90) and reply

    step.open = opened.set
    yield step
    opened.set()


def test_a_table_goes_in_and_a_file_comes_back_and_can_be_undone(
    app, open_tab, endpoint, say, work
):
    endpoint.add(
        call("plan", steps=[{"step": "Add it up", "status": "done"}]),
        call("query_table", path="销售.csv", sql="SELECT SUM(n) FROM t"),
        call("write_file", path="total.csv", content="what,n\nall,5\n"),
        "The total is **5**. I saved it to total.csv.",
    )
    app.start()
    page = open_tab()
    table = {"name": "销售.csv", "mimeType": "text/csv", "buffer": b"n\n2\n3\n"}
    page.locator("#picker").set_input_files(table)
    say(page, "Add it up")
    has_status(page, "finished")
    expect(page.locator(".bubble")).to_have_text("You: Add it up 销售.csv")
    expect(page.locator(".reply strong")).to_have_text("5")
    expect(page.locator("#plan")).to_contain_text("1 / 1")
    expect(page.locator("#ending")).to_contain_text("Checks passed: files")
    expect(page.locator("#preview td")).to_have_text(["all", "5"])
    assert (work / "销售.csv").read_text() == "n\n2\n3\n"  # where the model's code will look
    assert "5" in endpoint.requests[2]["messages"][-1]["content"]
    with page.expect_download() as download:
        page.get_by_role("link", name="Download total.csv").click()
    assert download.value.path().read_text() == "what,n\nall,5\n"

    button(page, "Undo").click()
    expect(page.locator("#toast")).to_contain_text("Removed: 1")
    assert not (work / "total.csv").exists()
    button(page, "Redo").click()
    expect(button(page, "Undo")).to_be_visible()
    assert (work / "total.csv").exists()


def test_a_chinese_page_tells_of_undo_checks_and_errors_in_chinese(
    app, open_tab, make_agent, endpoint, work
):
    writes = [call("write_file", path=name, content="x") for name in ("a.txt", "b.txt")]
    make_agent(writes, *["I saved it to c.pdf."] * 2).run("Write", thread="t")
    (work / "b.txt").write_text("mine")
    app.start()
    page = open_tab("/thread?id=t", locale="zh-CN")
    expect(page.locator(".failed-check")).to_contain_text("c.pdf 不存在。")
    expect(page.locator(".totals")).to_contain_text("3 步 · 输入")
    button(page, "撤销").click()
    expect(page.locator("#toast")).to_contain_text("未改动（之后又被改过）：b.txt")
    expect(page.locator("#changes .line")).to_have_text(["a.txt"])
    endpoint.add(Failure(402, "No money"))
    page.locator("#message").fill("再来")
    button(page, "发送").click()
    expect(page.locator(".entry.error")).to_contain_text("返回了 402：No money。账户余额不足。")
    page.goto(f"{app.origin}/thread?id=missing")
    expect(page.locator("main")).to_contain_text("对话 'missing' 不存在。")


def test_two_tabs_a_reload_and_the_terminal_see_one_thread_and_it_is_answered_once(
    app, open_tab, endpoint, say, work, cli
):
    endpoint.add(Reply("I will note it.", [APPEND]), "Noted.")
    app.start()
    first = open_tab()
    say(first, "Note it")
    expect(first.locator(".question")).to_contain_text("echo once >> log.txt")
    second = open_tab(first.url.removeprefix(app.origin))
    first.reload()
    asked = first.locator("#status").get_attribute("data-question")
    (listed,) = cli.events("threads")
    assert listed["question"]["id"] == asked

    button(second, "Approve").click()
    for page in (first, second):
        expect(page.locator(".reply")).to_have_text(["I will note it.", "Noted."])
        expect(page.locator(".question")).to_have_count(0)
    late = app.do("answer", thread=listed["thread"], question=asked, answer="yes")
    assert (late.status_code, "already been answered" in late.text) == (400, True)
    assert (work / "log.txt").read_text() == "once\n"


def test_a_typed_ok_neither_refuses_nor_approves(app, make_agent):
    agent = make_agent(APPEND)
    asked = agent.run("Note it", thread="t").question
    app.start()
    for text in ("ok", "批准"):
        reply = app.do("send", thread="t", question=asked.id, text=text)
        assert (reply.status_code, "press Approve" in reply.text) == (400, True)
    assert agent.transcript("t").result.question.id == asked.id


def test_a_reply_streams_and_is_shown_once_to_a_tab_that_comes_late(app, open_tab, endpoint, say):
    endpoint.add(Reply("Looking.", [call("list_files")]), Reply("Half of it", stall=60))
    app.start()
    say(page := open_tab(), "Go")
    expect(page.locator("#writing")).to_contain_text("Half of it")
    page.reload()
    expect(page.locator(".reply")).to_have_text(["Looking.", "Half of it"])
    page.keyboard.press("Escape")
    expect(page.locator("#ending")).to_contain_text("It was cancelled.")
    endpoint.add("All of it.")
    button(page, "Resume").click()
    expect(page.locator(".reply")).to_have_text(["Looking.", "All of it."])


def test_a_task_outlives_its_tab_and_a_killed_server(app, open_tab, endpoint, say, work, wait_for):
    command = "echo once >> log.txt; echo begun; until [ -e killed ]; do sleep 0.5; done"
    endpoint.add(call("run_shell", command=command), "Done.")
    app.start("--mode", "trust")
    say(page := open_tab(), "Go")
    page.wait_for_url("**/thread?*")
    address = page.url.removeprefix(app.origin)
    page.close()
    wait_for((work / "log.txt").exists)
    page = open_tab(address)
    expect(page.locator("#terminal .tail")).to_have_text("begun")
    app.process.kill()
    app.process.wait()
    (work / "killed").touch()
    app.process.communicate()
    expect(page.locator("#cut-off")).to_be_visible()
    app.start()
    expect(page.locator("#ending")).to_contain_text("This task was interrupted")
    button(page, "Resume").click()
    button(page, "Skip it").click()
    has_status(page, "finished")
    assert (work / "log.txt").read_text() == "once\n"


def test_what_is_typed_during_a_task_steers_it(app, open_tab, endpoint, say, gate, work, wait_for):
    endpoint.add(gate(call("write_file", path="a.txt", content="x")), "As you wish.")
    app.start()
    say(page := open_tab(), "Write a file")
    has_status(page, "running")
    wait_for(lambda: endpoint.requests)
    say(page, "不要写了")
    expect(page.locator(".bubble p")).to_have_text(["Write a file", "不要写了"])
    gate.open()
    has_status(page, "finished")
    expect(page.locator(".bubble p")).to_have_text(["Write a file", "不要写了"])
    assert (endpoint.requests[1]["messages"][-1]["content"], [*work.iterdir()]) == ("不要写了", [])


def test_words_begun_before_a_question_do_not_answer_it(app, open_tab, endpoint, say, gate):
    endpoint.add(gate(call("ask_human", inquire="Which city?", options=["Oslo"])), "Fine.")
    app.start()
    say(page := open_tab(), "Go")
    has_status(page, "running")
    page.locator("#message").fill("Bergen")
    gate.open()
    expect(button(page, "Oslo")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#composer")).to_contain_text("The thread has moved on")
    page.keyboard.press("Enter")
    has_status(page, "finished")
    assert endpoint.requests[1]["messages"][-1]["content"] == "Bergen"


def test_an_approval_shows_its_diff_and_can_be_edited_or_widened(
    app, open_tab, endpoint, say, work
):
    for name in "abc":
        (work / name).write_text("old\n")
    endpoint.add(*(call("write_file", path=name, content="\nnew\n") for name in "abc"), "Done.")
    app.start()
    say(page := open_tab(), "Go")
    expect(page.locator(".question .removed").last).to_have_text("-old")
    page.get_by_text("Change it first").click()
    page.get_by_label("content").fill("mine\n")
    button(page, "Approve with my changes").click()
    expect(page.locator(".question p").first).to_contain_text(" b")
    button(page, "All edits in this workspace: Save for this workspace").click()
    has_status(page, "finished")
    assert [(work / name).read_text() for name in "abc"] == ["mine\n", "\nnew\n", "\nnew\n"]
    page.get_by_role("link", name="Settings").click()
    button(page, "Revoke").click()
    expect(page.get_by_text("An approval offers to save one.")).to_be_visible()


def test_a_secret_is_typed_unseen_and_never_shown(app, open_tab, endpoint, say):
    ask = call("ask_human", inquire="Password?", secret=True)
    endpoint.add(ask, call("run_shell", command="echo $SECRET_1; sleep 1"), "In.")
    app.start("--mode", "trust")
    say(page := open_tab(), "Log in")
    page.get_by_label("Secret").fill("correct-horse")
    page.keyboard.press("Enter")
    expect(page.locator("#terminal .tail")).to_contain_text("[hidden]")
    has_status(page, "finished")
    assert "correct-horse" not in page.content() + str(endpoint.requests)


def test_children_a_failed_check_and_an_error_are_shown(app, open_tab, endpoint, say, gate):
    lie = "I saved it to report.pdf."
    endpoint.add(
        call("delegate", tasks=["Look round"]), call("list_files"), gate("Empty."), lie, lie
    )
    app.start()
    say(page := open_tab(), "Go")
    expect(page.locator(".child > summary")).to_contain_text("Look through")
    gate.open()
    expect(page.locator(".failed-check")).to_contain_text("report.pdf")
    expect(page.locator(".withdrawn")).to_contain_text("An answer that a check sent back")
    expect(page.locator(".child").get_by_label("Finished")).to_be_visible()
    endpoint.add(Failure(400, "Out of credit."))
    say(page, "Again")
    expect(page.locator(".entry.error")).to_contain_text("Out of credit.")
    expect(button(page, "Resume")).to_be_visible()


def test_enter_does_not_send_while_chinese_is_being_composed(app, open_tab, endpoint):
    endpoint.add("好的。")
    app.start()
    page = open_tab(locale="zh-CN", viewport={"width": 380, "height": 700})
    keyboard = page.context.new_cdp_session(page)
    page.get_by_role("textbox", name="消息").focus()
    keyboard.send(
        "Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5}
    )
    keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    keyboard.send("Input.insertText", {"text": "你好"})
    page.keyboard.press("Enter")
    expect(page.locator(".reply")).to_have_text("好的。")
    assert [request["messages"][-1]["content"] for request in endpoint.requests] == ["你好"]
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    button(page, "对话和页面").click()
    expect(page.locator("#recent")).to_contain_text("你好")


def test_files_can_be_dropped_and_pasted_and_the_folder_and_mode_chosen(
    app, open_tab, endpoint, say, tmp_path
):
    endpoint.add(APPEND, "Done.")
    app.start()
    page = open_tab()
    page.evaluate("""() => {
        const holding = (name) => {
            const data = new DataTransfer();
            data.items.add(new File([`text of ${name}`], name));
            return data;
        };
        document.dispatchEvent(new DragEvent("drop", {dataTransfer: holding("dropped.txt")}));
        for (const name of ["pasted.txt", "wrong.txt"])
            message.dispatchEvent(new ClipboardEvent("paste", {clipboardData: holding(name)}));
    }""")
    button(page, "Remove wrong.txt").click()
    mouse = page.context.new_cdp_session(page)
    folder = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": kind, "x": 700, "y": 300, "data": folder})
    expect(page.locator("#composer")).to_contain_text("A folder cannot be attached")
    page.get_by_label("Workspace").fill(str(tmp_path / "no" / "such"))
    page.get_by_role("combobox", name="Mode", exact=True).select_option("trust")
    page.get_by_label("Profile").select_option("code")
    say(page, "Read these")
    expect(page.locator("#composer")).to_contain_text("There is no folder")
    page.get_by_label("Workspace").fill(str(tmp_path / "other"))
    button(page, "Send").click()
    has_status(page, "finished")
    sent = endpoint.requests[0]["messages"][-1]["content"]
    assert [f"{n}.txt" in sent for n in ("dropped", "pasted", "wrong")] == [True, True, False]
    assert (tmp_path / "other" / "pasted.txt").read_text() == "text of pasted.txt"
    assert (tmp_path / "other" / "log.txt").exists()
    assert "send_email" not in str(endpoint.requests[0]["tools"])


def test_a_long_thread_opens_at_its_end_and_earlier_steps_can_be_shown(app, open_tab, make_agent):
    steps = [call("write_file", path=f"{n}.txt", content="x") for n in range(70)]
    make_agent(*steps, "All written.", max_steps=100).run("Write many", thread="a/b c")
    app.start()
    page = open_tab("/thread?id=a/b c")
    expect(page.locator(".reply")).to_be_in_viewport()
    assert 20 < page.locator("#log details").count() < 70
    expect(page.locator("#files")).to_contain_text("20 more")
    button(page, "Show earlier steps").click()
    expect(page.locator(".entry .call code")).to_have_text([f"{n}.txt" for n in range(70)])
    expect(page.locator(".bubble")).to_have_count(1)


def test_the_browsers_page_and_a_plot_show_as_the_work_goes_on(
    app, open_tab, endpoint, say, gate, monkeypatch
):
    monkeypatch.setenv("AMANU_ALLOW_HOSTS", "127.0.0.1")
    plot = "import matplotlib.pyplot as plt; plt.plot([1, 2]); print('drawn')"
    look = call("browse", action="open", url=endpoint.url)  # any page of ours will do
    endpoint.add(look, call("run_python", code=plot), gate("Done."))
    app.start("--mode", "trust")
    say(page := open_tab(), "Go")
    for place in ("#browser", "#preview"):
        expect(page.locator(f"{place} img")).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("#terminal .tail")).to_contain_text("drawn")
    has_status(page, "running")
