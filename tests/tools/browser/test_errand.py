import re

from amanu.testing import call

LOGIN = """<title>Expenses</title><form method="post" action="/login">
    <label>User <input name="user"></label>
    <label>Password <input name="password" type="password"></label><button>Log in</button></form>"""
CLAIM = """<title>New claim</title><main id="app">Loading…</main><template id="form">
    <form method="post" action="/claims" enctype="multipart/form-data">
    <label>Purpose <input name="purpose" required></label>
    <label>Date <input name="date" type="date"></label>
    <label>Kind <select name="kind"><option>Meals<option>Travel</select></label>
    <label><input type="checkbox" name="own"> Paid by me</label>
    <label>Receipt <input type="file" name="receipt" hidden></label><button>Submit</button></form>
    </template><script>setTimeout(() => app.replaceChildren(form.content), 400)</script>"""


def expenses(site):
    """A site that shows nothing without its cookie. Returns the list of the claims that it got."""
    claims = []

    def login(request):
        if request.form != {"user": ["ann"], "password": ["open sesame"]}:
            return LOGIN
        return request.reply(status=303, Location="/new", Set_Cookie="in=1; HttpOnly")

    def submit(request):
        claims.append(request.form)
        return "<title>Claims</title><p>Claim 1 received</p><a href='/export'>Export</a>"

    def export(request):
        rows = "".join(f"{each['date'][0]},{each['purpose'][0]}\n" for each in claims)
        request.reply(rows.encode(), "text/csv", save_as="claims.csv")

    def guarded(page):
        return lambda r: page(r) if r.headers["Cookie"] == "in=1" else r.reply(status=403)

    site.pages |= {"/login": login, "/new": guarded(lambda _: CLAIM)}
    site.pages |= {"/claims": guarded(submit), "/export": guarded(export)}
    return claims


def test_log_in_fill_a_form_upload_and_download(make_browser, site, endpoint, work):
    claims = expenses(site)
    (work / "receipt.pdf").write_bytes(b"%PDF-1.4 \xff")

    def reply(action, target, fields=()):
        """A model that takes its refs from the last result."""

        def make(request):
            page = request["messages"][-1]["content"]
            refs = dict(re.findall(r'"(.+?)".*?\[ref=(\w+)\]', page))
            given = {refs[label]: value for label, value in dict(fields).items()}
            return call("browse", action=action, ref=refs[target], fields=given)

        return make

    claim = {"Purpose": "Train to Lyon", "Date": "2026-03-04", "Kind": "Travel"}
    endpoint.add(
        call("browse", action="open", url=f"{site.url}/login"),
        reply("fill", "Log in", {"User": "ann", "Password": "open sesame"}),
        reply("fill", "Submit", {**claim, "Paid by me": True, "Receipt": "receipt.pdf"}),
        reply("click", "Export"),
        "Done.",
    )
    agent, asked = make_browser("ask").agent, []
    result = agent.run("File my claim, and get the export.", thread="t")
    while result.question:
        asked.append(result.question.text)
        result = agent.resume("t", "yes")

    assert len(asked) == 3
    assert 'button "Receipt": upload "receipt.pdf" (10 B)' in asked[1]
    assert claims == [
        {
            **{"purpose": ["Train to Lyon"], "date": ["2026-03-04"], "kind": ["Travel"]},
            **{"own": ["on"], "receipt": [("receipt.pdf", b"%PDF-1.4 \xff")]},
        }
    ]
    export = work / "downloads" / "claims.csv"
    assert result.files == [str(export)]
    assert export.read_text() == "2026-03-04,Train to Lyon\n"
    agent.undo("t")
    assert [path.name for path in work.iterdir()] == ["receipt.pdf"]
