"""The site that the web tasks visit, on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# The address is part of a prompt, so a fixed port keeps runs repeatable.
_USUAL_PORT = 8642
_FRAME = (
    "<!doctype html><html><head><title>Harbour Museum</title></head><body>"
    '<nav><a href="/hours.html">Hours</a> <a href="/about.html">About</a></nav>'
    "<main>{}</main></body></html>"
)
_PAGES = {
    "/hours.html": _FRAME.format(
        "<h1>Opening hours</h1><ul><li>Tuesday to Friday: 9:15 to 17:00</li>"
        "<li>Saturday: 10:45 to 16:00</li><li>Sunday and Monday: closed</li></ul>"
    ),
    "/about.html": _FRAME.format(
        "<h1>About us</h1><p>The museum opened in 1987 in the old customs house.</p>"
        "<p>Questions? Write to desk@harbour-museum.example.</p>"
    ),
    "/prices.csv": "ticket,price\nadult,14\nchild,6\n",
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path not in _PAGES:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", f"text/{self.path.rpartition('.')[2]}; charset=utf-8")
        self.end_headers()
        self.wfile.write(_PAGES[self.path].encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serving() -> Iterator[str]:
    """The site's host and port, while it is up."""
    try:
        server = ThreadingHTTPServer(("127.0.0.1", _USUAL_PORT), _Handler)
    except OSError:
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
