"""The options of `web` and `serve`. It imports no library, so --help is quick."""

from argparse import ArgumentParser
from collections.abc import Callable


def add_web(command: Callable[[str, str], ArgumentParser]) -> None:
    web = command("web", "serve the web app, and run the schedules that are due")
    web.add_argument(
        "--port", type=int, metavar="N", help="its port (default: 8642, or a free one)"
    )
    web.add_argument("--no-open", action="store_true", help="do not open it in the browser")
    web.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="where it listens (default: 127.0.0.1)",
    )
    web.add_argument(
        "--host-name",
        action="append",
        default=[],
        metavar="NAME",
        help="another name that browsers use; repeatable",
    )


def add_serve(command: Callable[[str, str], ArgumentParser]) -> None:
    serve = command("serve", "let other agents call this one, over MCP or A2A")
    serve.epilog = (
        "Over HTTP, callers send the token in AMANU_SERVE_TOKEN, or else the one that is printed."
    )
    add = serve.add_argument
    add("protocol", choices=["mcp", "a2a"])
    add("--http", action="store_true", help="serve MCP over HTTP, not standard input")
    add(
        "--port",
        type=int,
        metavar="N",
        help="implies --http; 0 is any that is free (default: 8643 for mcp, 9999 for a2a)",
    )
    add("--host", metavar="ADDRESS", help="where it listens (default: 127.0.0.1)")
    add(
        "--host-name",
        action="append",
        default=[],
        metavar="NAME",
        help="another name that callers use; repeatable",
    )
    add("--public-url", metavar="URL", help="a2a: where callers reach it, if through a proxy")
    add(
        "--caller-approves",
        action="store_true",
        help="a2a: let the calling agent approve risky calls, which otherwise wait in your inbox",
    )
