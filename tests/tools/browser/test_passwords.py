import base64
import io
import re

from PIL import Image

LOGIN = """<form action="/done"><input type="password" name="pin" value="918">
    <input type="password" name="p" id="p" placeholder="Password" value='it&apos;s  "s3cr3t"'>
    <button type="button" onclick="p.type = 'text'; echo.innerText = p.value">Show</button>
    <p id="echo"></p><input aria-label="Town" value="Paris"><button>Go</button></form>
    <input type="password" value="n0-ref" style="pointer-events: none">
    <iframe srcdoc="<input type=password value=fr4med>"></iframe>"""


def test_passwords_never_reach_the_model(make_browser, site, endpoint, ref):
    browse = make_browser(vision=True)
    page = browse.show(LOGIN)
    assert "Paris" in page
    assert "[hidden]" in browse("click", ref=ref(page, "Show"))
    shown = browse("snapshot")
    assert shown.count("[hidden]") == 5
    assert "no line holds that" in browse("snapshot", text="s3c")
    assert browse("screenshot").startswith("Screenshot of")
    sent = re.search(r"data:image/\w+;base64,([\w+/=]+)", str(endpoint.requests[-1]))[1]
    pixels = Image.open(io.BytesIO(base64.b64decode(sent))).convert("RGB")
    red, green, blue = pixels.getpixel((250, 18))  # the revealed field, under a pink mask
    assert green < 50 < min(red, blue)
    assert not re.search(r": 918|fr4med|n0-ref", page + shown)
    site.seen.clear()
    pressed = browse("press", ref=ref(shown, "Town"), text="Enter")
    assert "pin=[hidden]&p=[hidden]" in pressed
    assert any("s3cr3t" in path for path in site.seen)
    assert "s3cr3t" not in str(endpoint.requests)

    browse.show(LOGIN)
    sent = browse("fill", fields={"Password": "typed & sent"}, ref="Go")
    assert "p=[hidden]" in sent
