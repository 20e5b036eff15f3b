"""One worker: Aegra, on a socket that the launcher keeps open across restarts."""

import socket
import sys

import uvicorn

config = uvicorn.Config(
    "aegra_api.main:app", lifespan="on", log_config=None, timeout_graceful_shutdown=2
)
uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
