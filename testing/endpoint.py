"""The HTTP server that plays a script."""

import json
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

from . import completions, responses, strict
from .replies import Failure, Reply, as_reply, prompt_tokens

Request = dict[str, Any]


class Api(NamedTuple):
    """What an API refuses, and how it sends a reply: in one piece, or as a stream."""

    objections: Callable[[Request], Iterator[str]]
    whole: Callable[[Reply, Request], dict[str, Any]]
    events: Callable[[Reply, Request, Callable[[float], object]], Iterator[Mapping[str, Any]]]


_CHAT = Api(strict.objections, completions.whole, completions.events)
_RESPONSES = Api(responses.objections, responses.whole, responses.events)


class ScriptedEndpoint:
    """Serves a script on loopback, and refuses what hosted APIs refuse.

    The script is a list with one step a request, or a function from a request to a step. A step
    is a string, a call, a list of calls, a `Reply`, a `Failure`, or such a function.
    `requests` holds every request's body, unless `keep_requests` is off, and `refusals` why any
    were refused. A request of more than `window` tokens gets OpenAI's overflow error, uses up no
    step, and is counted in `overflows`.

    One script serves both Chat Completions and Responses. A request to the first has `messages`,
    and one to the second has `input`.
    """

    _apis = {"/v1/chat/completions": _CHAT, "/v1/responses": _RESPONSES}  # by the path's end

    def __init__(
        self,
        script: Iterable[Any] | Callable[[Request], Any] = (),
        *,
        api_key: str | None = None,
        window: int | None = None,
        keep_requests: bool = True,
    ) -> None:
        self.requests: list[Request] = []
        self.refusals: list[str] = []
        self.overflows = 0
        self.api_key = api_key
        self.window = window
        self._keep_requests = keep_requests
        self._always = script if callable(script) else None
        self._steps = deque(() if callable(script) else script)
        self._closed = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def add(self, *steps: Any) -> None:
        """Append steps to the script."""
        self._steps.extend(steps)

    def answer(
        self, request: Request, authorization: str | None, api: Api = _CHAT
    ) -> Reply | Failure:
        """What a request gets: a refusal, or the script's next step."""
        if self._keep_requests:
            self.requests.append(request)
        if self.api_key and authorization != f"Bearer {self.api_key}":
            return Failure(401, "Incorrect API key provided.")
        problems = list(api.objections(request))
        if not problems and self.window and (size := prompt_tokens(request)) > self.window:
            self.overflows += 1
            return _overflow(size, self.window)
        if not problems and not self._steps and not self._always:
            problems = ["the script has no more steps"]
        if problems:
            self.refusals += problems
            return Failure(400, "; ".join(problems))
        step = self._steps.popleft() if self._steps else self._always
        reply = as_reply(step(request) if callable(step) else step)
        self.sleep(getattr(reply, "delay", 0))
        return reply

    def sleep(self, seconds: float) -> None:
        """Wait, but no longer than the endpoint is open."""
        self._closed.wait(seconds)

    def close(self) -> None:
        """Stop serving, and cut short any delay."""
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _overflow(size: int, window: int) -> Failure:
    message = (
        f"This model's maximum context length is {window} tokens. However, your messages "
        f"resulted in {size} tokens. Please reduce the length of the messages."
    )
    error = {"message": message, "type": "invalid_request_error", "param": "messages"}
    return Failure(400, {"error": {**error, "code": "context_length_exceeded"}})


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    endpoint: ScriptedEndpoint


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        assert isinstance(self.server, _Server)
        with suppress(ConnectionError):  # the client may have been cancelled or killed
            length = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(length)
            if len(body) < length:
                return
            endpoint, path = self.server.endpoint, self.path.partition("?")[0]
            api = next((api for end, api in endpoint._apis.items() if path.endswith(end)), None)
            if api is None:
                return self._send_json(404, f"No such path: {self.path}", {})
            request = json.loads(body)
            reply = endpoint.answer(request, self.headers.get("Authorization"), api)
            if isinstance(reply, Failure):
                self._send_json(reply.status, reply.body, reply.headers)
            elif request.get("stream"):
                self._stream(reply.raw or api.events(reply, request, endpoint.sleep), api, reply)
            else:
                self._send_json(200, api.whole(reply, request), {})

    def _start(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, status: int, body: Any, headers: Mapping[str, str]) -> None:
        self._start(status, {"Content-Type": "application/json", **headers})
        whole = {"error": {"message": body}} if isinstance(body, str) else body
        self.wfile.write(json.dumps(whole).encode())

    def _stream(self, events: Iterable[Any], api: Api, reply: Reply) -> None:
        self._start(200, {"Content-Type": "text/event-stream"})
        for event in events:
            name = "" if api is _CHAT else f"event: {event.get('type')}\n"
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if api is _CHAT and not reply.cut:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, format: str, *args: Any) -> None:
        pass
