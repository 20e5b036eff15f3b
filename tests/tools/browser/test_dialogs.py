DIALOGS = """<p id="out">Nothing</p><a href="/away">Away</a>
    <button onclick="alert('Hello')">Greet</button>
    <button onclick="out.innerText = 'Named ' + prompt('New name?', 'old')">Rename</button>
    <button onclick="if (confirm('Sure?') && confirm('Backups too?')) out.innerText = 'Deleted'"
        >Delete</button>
    <button onclick="if (confirm(`Pay ${++price}?`)) out.innerText = 'Paid'">Pay</button>
    <script>price = 0; onbeforeunload = event => event.preventDefault()</script>"""


def test_only_what_the_approval_covers_is_accepted(make_browser, site):
    site.pages["/away"] = "Elsewhere"
    browse = make_browser("ask")
    browse.show("Before", "/before")
    browse.show(DIALOGS)

    def click(name, **args):
        return browse("click", ref=name, **args), browse.approve()

    assert "[A dialog said: Hello]" in click("Greet")[1]
    assert "dialog set to the answer" in click("Rename")[1]
    asked, said = click("Rename", dialog="Q3")
    assert asked.endswith(', and answer "Q3" to "New name?"?')
    assert "Named Q3" in said

    assert "Sure? It was cancelled" in click("Delete", text="Delete")[1]
    asked, said = click("Delete", text="accept")
    assert asked.endswith(', and accept "Sure?"?')
    assert "Backups too? It was cancelled" in said
    asked, said = click("Delete", dialog="accept")
    assert asked.endswith(', and accept "Sure?", and accept "Backups too?"?')
    assert "Deleted" in said

    click("Pay")
    asked, said = click("Pay", dialog="accept")
    assert "Pay 1?" in asked
    assert "Pay 2? It was cancelled" in said

    assert "may not be saved. It was cancelled" in click("Away")[1]
    assert "may not be saved. It was cancelled" in browse("back")
    opened = browse("open", url=f"{site.url}/away")
    assert "in a new tab" in opened
    assert "Elsewhere" in opened
    assert "Deleted" in browse("tabs", text="1")
    asked, said = click("Away", dialog="accept")
    assert 'accept "Leave this page?' in asked
    assert "Elsewhere" in said
