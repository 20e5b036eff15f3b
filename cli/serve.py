"""`amanu web` and `amanu serve`.

The servers are imported late, because no other command needs their libraries.
"""

from argparse import Namespace
from contextlib import suppress

from ..agent.agent import Agent
from ..core.errors import UsageError
from .output import report


def web(agent: Agent, args: Namespace) -> None:
    from ..server.web.serve import serve as serve_web

    with suppress(KeyboardInterrupt):  # that is how a server is meant to end
        serve_web(
            agent,
            args.host,
            args.port,
            names=args.host_name,
            opens=not args.no_open,
            announce=lambda url: report(args, [{"url": url}], [url]),
        )


def serve(agent: Agent, args: Namespace) -> None:
    from ..server.access import Address

    host = "127.0.0.1" if args.host is None else args.host
    address = Address(host, args.port, args.host_name, args.json)
    with suppress(KeyboardInterrupt):  # that is how a server is meant to end
        if args.protocol == "a2a":
            from ..server.a2a.serve import serve as serve_a2a

            return serve_a2a(
                agent, address, public_url=args.public_url, caller_approves=args.caller_approves
            )
        if args.caller_approves:
            raise UsageError("--caller-approves is for a2a. Over MCP only a person can approve.")
        if args.public_url:
            raise UsageError("--public-url is for a2a. For a proxy's name, give --host-name.")
        from ..server.mcp.serve import serve as serve_mcp

        over_http = args.http or args.port is not None or args.host is not None or args.host_name
        serve_mcp(agent, address if over_http else None)
