import json
import re
import sys
import tomllib

from playwright.sync_api import expect

from amanu import Agent
from amanu.testing import ScriptedEndpoint, call


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_first_screen_tests_a_key_before_it_keeps_it(app, open_tab, home, monkeypatch, say):
    monkeypatch.delenv("AMANU_MODEL")
    monkeypatch.delenv("AMANU_BASE_URL")
    home.mkdir()
    (home / "config.toml").write_text("# Mine.\nmax_steps = 7\n")
    with ScriptedEndpoint([call("echo", text="hello"), "Hello."], api_key="right-key") as hosted:
        app.start()
        page = open_tab()
        button(page, "Download the model").click()  # the tests keep the hub offline
        expect(button(page, "Try again")).to_be_visible()
        expect(page.locator("#download .problem")).not_to_be_empty()
        page.get_by_role("combobox", name="Provider").select_option("other")
        page.get_by_label("The model's name").fill("m")
        page.get_by_label("Address").fill(hosted.url)
        page.get_by_label("API key").fill("wrong-key")
        button(page, "Test and save").click()
        expect(page.locator(".problem").first).to_contain_text("401")
        expect(page.locator(".problem").first).not_to_contain_text("AMANU_API_KEY")
        assert "wrong-key" not in "".join(path.read_text() for path in home.glob("*.toml"))
        page.get_by_label("API key").fill("right-key")
        button(page, "Test and save").click()
        say(page, "Hi")
        expect(page.locator(".reply")).to_have_text("Hello.")
    text = (home / "config.toml").read_text()
    assert text.startswith("# Mine.\n") and tomllib.loads(text)["api_key"] == "right-key"
    assert (home / "config.toml").stat().st_mode & 0o077 == 0


def test_a_schedule_is_made_run_and_answered_from_the_inbox(app, open_tab, endpoint, cli):
    endpoint.add(call("ask_human", inquire="Which week?", options=["This one"]), "Done.")
    app.start()
    page = open_tab("/schedules", timezone_id="Asia/Shanghai")
    page.get_by_role("textbox", name="Task").fill("Weekly report")
    page.get_by_label("cron").fill("every day")
    expect(page.locator("#times")).to_contain_text("* *")
    page.get_by_label("cron").fill("30 9 1 1 *")
    expect(page.locator("#times")).to_contain_text("09:30")
    page.get_by_label("Name").fill("weekly")
    page.get_by_text("Rules, check and budget").click()
    page.get_by_label("Deny").fill("send_email\nrun_shell(rm *)")
    button(page, "Save").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("textbox", name="Task").fill("Weekly report, short")
    button(page, "Save").click()
    button(page, "Run now").click()
    page.wait_for_url("**/thread?*")
    (stored,) = cli.events("schedule", "list")
    assert (stored["timezone"], stored["task"]) == ("Asia/Shanghai", "Weekly report, short")
    assert stored["settings"]["deny"] == ["send_email", "run_shell(rm *)"]

    expect(page.locator("#unread")).to_have_text("1")
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("link", name="Answer").click()
    button(page, "This one").click()
    expect(page.locator(".reply")).to_have_text("Done.")
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator("#inbox")).to_contain_text("Nothing needs you")


def test_memory_is_edited_and_skills_and_servers_are_listed(app, open_tab, home):
    (home / "skills/tea").mkdir(parents=True)
    (home / "skills/tea/SKILL.md").write_text("---\nname: tea\ndescription: Brews tea.\n---\nBoil.")
    servers = {"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}}
    servers["gone"] = {"command": "no-such-program"}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    app.start()
    page = open_tab("/settings")
    for number, text in enumerate(["I like tea", "I like tea with milk"], 1):
        page.get_by_label("A new fact").fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_label(f"Fact {number}")).to_have_value(text)
    page.get_by_label("Fact 2").fill("我喜欢咖啡")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    button(page, "Forget").first.click()
    expect(page.get_by_label("Fact 1")).to_have_value("我喜欢咖啡")
    with Agent() as agent:
        assert [fact.text for fact in agent.memory.facts()] == ["我喜欢咖啡"]
    expect(page.get_by_text("Brews tea.")).to_be_visible()
    expect(page.locator("[data-load] li")).to_contain_text(["get_current_time", "no-such-program"])


def test_threads_are_searched_and_deleted_and_the_look_is_kept(app, open_tab, make_agent):
    agent = make_agent(*["Done."] * 45)
    for number in range(45):
        agent.run(f"Errand {number}" if number else "最早的 Task")
    app.start()
    page = open_tab()
    expect(page.locator("#recent a")).to_have_count(40)
    expect(page.locator("#recent a").first).to_contain_text("Errand 44")
    button(page, "Show more").click()
    expect(page.locator("#found a")).to_have_count(45)
    page.get_by_label("Search threads").fill("task 最早")
    expect(page.locator("#found a")).to_have_count(1)
    page.locator("#found a").click()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete the thread").click()
    page.wait_for_url(app.origin + "/")
    assert len(agent.threads()) == 44

    button(page, "Light or dark").click()
    button(page, "中文").click()
    expect(page.get_by_role("heading", name="有什么要我做的？")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_every_control_has_a_name_and_no_page_is_wider_than_a_phone(app, open_tab, make_agent):
    make_agent(call("run_shell", command=f"touch {'x' * 300}")).run("y" * 300, thread="t")
    app.start()
    page = open_tab(viewport={"width": 360, "height": 640})
    for path in ("/", "/thread?id=t", "/inbox", "/schedules", "/settings", "/model", "/nowhere"):
        page.goto(app.origin + path)
        outline = page.locator("body").aria_snapshot()
        assert not re.search(r"(?m)- (button|link|textbox|combobox|searchbox)(:|$)", outline), path
        widths = "[...document.querySelectorAll('html, .scroll')].map((e) => e.scrollWidth)"
        assert max(page.evaluate(widths)) <= 360, path


def test_the_drawers_of_a_phone_open_and_close(app, open_tab, make_agent):
    make_agent("Done.").run("Go", thread="t")
    app.start()
    page = open_tab("/thread?id=t", viewport={"width": 360, "height": 640})
    for name, drawer in (("Work", "#work"), ("Threads and pages", "#sidebar")):
        button(page, name).click()
        page.locator(drawer).get_by_role("button", name="Close").click()
        expect(page.locator(drawer)).to_be_hidden()
        expect(button(page, name)).to_be_focused()


def test_the_first_screen_speaks_of_its_own_form_without_the_embedded_model(
    app, open_tab, monkeypatch, tmp_path
):
    monkeypatch.delenv("AMANU_MODEL")
    monkeypatch.delenv("AMANU_BASE_URL")
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['xllamacpp'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    app.start()
    page = open_tab(locale="zh-CN")
    expect(page.locator("pre")).to_have_text('pip install ".[local]"')
    page.get_by_label("模型名称").fill("m")
    button(page, "测试并保存").click()
    expect(page.locator(".problem")).to_have_text("请粘贴 openai 的 API 密钥。")
