import json
import runpy

import pytest
from playwright.sync_api import expect


@pytest.fixture
def hosted(checkout, home):
    with runpy.run_path(str(checkout / "tests/tools/mcp/sign_in/hosted.py"))["Hosted"]() as server:
        home.mkdir()
        (home / "mcp.json").write_text(json.dumps({"mcpServers": {"<n>": {"url": server.url}}}))
        yield server


def test_signing_in_and_out_of_an_mcp_server(app, open_tab, hosted):
    app.start()
    page = open_tab("/settings")
    row = page.get_by_role("listitem").filter(has_text="<n>")
    expect(row).to_contain_text("Needs a sign-in")
    for hosted.consents, outcome in ((False, "access_denied"), (True, "Connected")):
        row.get_by_role("button", name="Sign in").click()
        with page.context.expect_page():
            row.get_by_role("link", name="Continue at 127.0.0.1").click()
        expect(row).to_contain_text(outcome)
    row.get_by_role("button", name="Sign out").click()
    expect(row).to_contain_text("Needs a sign-in")
    assert hosted.access == {}

    page = open_tab("/settings", locale="zh-CN")
    row = page.get_by_role("listitem").filter(has_text="<n>")
    row.get_by_role("button", name="登录").click()
    row.get_by_role("button", name="取消").click()
    row.get_by_role("button", name="登录").click()
    back = hosted.consent(row.get_by_role("link").get_attribute("href"))
    for address, outcome in ((f"{back}x", "state 不一致"), (back, "退出登录")):
        row.get_by_role("textbox").fill(address)
        page.keyboard.press("Enter")
        expect(row).to_contain_text(outcome)
    assert all(token not in page.content() for token in hosted.issued)
