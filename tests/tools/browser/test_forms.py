import pytest

from amanu.tools.browser.browse import browse

EVERY_KIND = """<form method="post" action="/sent">
    <label>Name * <input name="name" required maxlength="9"></label>
    <label>Mail <input name="mail" type="email"></label>
    <label>Note <textarea name="note"></textarea></label>
    <label>Day <input name="day" type="date"></label>
    <label>Count <input name="count" type="number"></label>
    <label>Locked <input name="locked" disabled></label>
    <select name="land" aria-label="Land" onchange="fetch('/towns').then(() =>
        setTimeout(() => town.outerHTML = town.outerHTML.replace('>-', '>Lyon'), 100))">
        <option>Peru<option value="fr">France</select>
    <select name="town" id="town" aria-label="Town"><option>-</select>
    <select name="tags" aria-label="Tags" multiple><option>a<option>b<option>c</select>
    <label><input type="checkbox" name="news" checked> News</label>
    <label><input type="checkbox" name="terms" hidden> Terms</label>
    <fieldset><legend>Member</legend><label><input type="radio" name="member" value="n">No</label>
        <label><input type="radio" name="member" value="y">Yes</label></fieldset>
    <div role="switch" aria-label="Urgent" aria-checked="false"
        onclick="setTimeout(() => this.ariaChecked = urgent.value = true, 200)"
        >On <input type="checkbox" hidden></div><input type="hidden" name="urgent" id="urgent">
    <div role="combobox" aria-label="Size" onclick="sizes.hidden = false">Choose</div>
    <div id="sizes" role="listbox" hidden onclick="size.value = event.target.innerText">
        <p role="option">Large</p></div><input type="hidden" name="size" id="size">
    <button>Send</button></form>"""
UPLOADS = """<script>const send = (path, files) => {
        const body = new FormData();
        for (const file of files) body.append('f', file);
        fetch(path, {method: 'POST', body});
    }</script>
    <form method="post" action="/sent" enctype="multipart/form-data">
    <label>CV <input type="file" name="cv" accept=".txt"></label>
    <p><label for="m">Attachments</label><input type="file" id="m" name="more" multiple hidden>
    <button>Send</button></form>
    <button onclick="Object.assign(document.createElement('input'), {type: 'file',
        onchange() { send('/picked', this.files) }}).click()">Pick</button>
    <p ondragover="return false" ondrop="send('/dropped', event.dataTransfer.files); return false"
        >Drop here</p>"""


def test_a_form_of_every_kind_of_field_is_one_call(make_browser, site, ref):
    browse = make_browser("ask")
    page = browse.show(EVERY_KIND)
    assert "[type=date]" in page
    browse("click", ref="Send")
    assert "[Invalid fields: Name *: Please fill" in browse.approve()

    wrong = {"Name": "Bartholomew", "Mail": "ann", "Day": "3/4/2026", "Locked": "x"}
    wrong |= {"Land": "Mars", "News": "maybe", "e999": "x", "Count": 3}
    assert "then click" not in browse("fill", fields=wrong, ref="Send")
    said = browse.approve()
    assert said.startswith("ERROR 7 of 8 fields failed, so")
    causes = (
        "only 9",
        "'@'",
        "as 2026-01-31",
        "disabled",
        "Peru, France",
        "true or",
        "e999 is not",
    )
    assert [cause for cause in causes if cause not in said] == []
    assert "/sent" not in site.seen

    fields = {ref(page, '"Name'): "小明", "mail": "a@b.co", "Note": "one\ntwo", "Day": "2026-03-04"}
    fields |= {"Land": "france", "Town": "Lyon", "Tags": ["a", "c"], "News": False, "Terms": True}
    fields |= {"Member": "Yes", "Size": "Large", "Urgent": "on"}
    asked = browse("fill", fields=fields, ref=ref(page, '"Send"'))
    assert asked.startswith(f'Fill in the form on {site.url}/, then click button "Send"?\n')
    assert '\n  textbox "Name *": "小明"\n' in asked
    assert browse.approve().startswith("Filled 12 fields, and clicked")
    assert site.seen["/sent"].form == {
        **{"name": ["小明"], "mail": ["a@b.co"], "note": ["one\r\ntwo"], "day": ["2026-03-04"]},
        **{"count": ["3"], "land": ["fr"], "town": ["Lyon"], "tags": ["a", "c"]},
        **{"terms": ["on"], "member": ["y"], "size": ["Large"], "urgent": ["true"]},
    }


def test_uploads_send_what_was_approved(make_browser, make_site, site, work, ref, tmp_path):
    for name in ("a.txt", "简历.txt"):
        (work / name).write_text("first")
    (tmp_path / "outside.txt").write_text("private")
    (work / "link.txt").symlink_to(tmp_path / "outside.txt")
    other = make_site()
    other.pages["/"] = "<input type='file' aria-label='Photo'>"
    browse = make_browser("ask", others=[other])
    page = browse.show(f"{UPLOADS}<iframe src='{other.url}'></iframe>")
    cv, more = ref(page, '"CV"'), ref(page, "[multiple]")
    for path in ("../outside.txt", "link.txt"):
        assert "outside the workspace" in browse("upload", ref=cv, paths=[path])
        assert "outside the workspace" in browse("type", ref=cv, text=path)
        assert "outside the workspace" in browse("fill", fields={cv: path})
    assert "does not exist" in browse("upload", ref=cv, paths=["none.txt"])
    assert f"{cv} or {more}" in browse("upload", paths=["a.txt"])
    assert f"in a frame from {other.url} on" in browse("upload", ref="Photo", path="a.txt")
    browse.approve()

    asked = browse("upload", ref=cv, paths=["a.txt"])
    assert asked == f'Upload "a.txt" (5 B) with button "CV" on {site.url}/?'
    (work / "a.txt").write_text("again")
    assert browse.approve() == asked  # the same words and size, but another content
    assert "[accept=.txt]: a.txt" in browse.approve()
    both = [("a.txt", b"again"), ("简历.txt", b"first")]
    browse("fill", fields={more: ["a.txt", "简历.txt"]})
    browse.approve()
    browse("click", ref="Pick")
    assert "Use upload" in browse.approve()
    browse("upload", ref="Pick", paths=["a.txt", "简历.txt"])
    assert "only one file" in browse.approve()
    for target, path in ((ref(page, "Pick"), "/picked"), (ref(page, "Drop here"), "/dropped")):
        browse("upload", ref=target, paths=["a.txt"])
        assert "Use upload" not in browse.approve()
        assert site.seen[path].form == {"f": both[:1]}

    (work / "a.txt").write_text("changed after the approval")
    browse("click", ref="Send")
    browse.approve()
    assert site.seen["/sent"].form == {"cv": both[:1], "more": both}


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"action": "fill", "fields": '{"e1": "a"}'}, {"fields": {"e1": "a"}}),
        ({"action": "fill", "text": '{"e1": "a"}'}, {"fields": {"e1": "a"}}),
        ({"action": "fill_form", "fields": [{"ref": "e1", "value": 2}]}, {"fields": {"e1": 2}}),
        ({"action": "upload", "text": "a.txt"}, {"paths": ["a.txt"]}),
        ({"action": "upload", "files": '["a", "b"]'}, {"paths": ["a", "b"]}),
        ({"action": "upload", "path": "[1] notes.txt"}, {"paths": ["[1] notes.txt"]}),
        ({"action": "type", "value": 7, "paths": "", "fields": []}, {"text": "7"}),
        ({"action": "click", "dialog": True}, {"dialog": "true"}),
    ],
)
def test_arguments_are_read_as_they_were_meant(given, meant):
    read = {key: value for key, value in browse.validate(given).items() if value is not None}
    assert read == {"action": given["action"].removesuffix("_form"), **meant}
