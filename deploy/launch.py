"""Serve Amanu on Aegra until Ctrl-C or SIGTERM.

The model and the other settings come from AMANU_* variables and SHARED/home/config.toml.
Postgres and Redis are started here, unless AMANU_DATABASE_URL and AMANU_REDIS_URL name yours.
Redis need not save anything. DATA has logs/, and the workers' URLs and pids in running.json.

Other variables:
  EXTRAS               more of Amanu's extras to install, as in EXTRAS=browser,ocr
  PYTHON               the interpreter for a new deploy/.venv
  BG_JOB_TIMEOUT_SECS  the longest run that Aegra allows (default: 3600)
  LOG_LEVEL            how much Aegra logs (default: WARNING)

To sign in to an MCP server, run `amanu mcp login NAME` with AMANU_HOME=SHARED/home. Machines must
share that folder on a disk with file locks: copies would spend each other's refresh tokens.

A shorter --lease takes over sooner, but may take runs from a worker that is only overloaded.
That repeats nothing, but a user may be asked whether to retry a call.
"""

import argparse
import fcntl
import json
import os
import signal
import socket
import sys
import time
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import backends
from processes import LaunchError, Program, stop

from amanu import AmanuError
from amanu.core.settings import Settings
from amanu.graph.build import Services
from amanu.models.pool import check_model
from amanu.safety.sandbox import is_visible, missing_sandbox
from amanu.safety.secrets import Secrets
from amanu.server.aegra.factory import thread_settings
from amanu.server.aegra.users import Users
from amanu.server.files import MAX_UPLOAD_BYTES
from amanu.storage.postgres.url import passwords

HERE = Path(__file__).resolve().parent
DRAIN_SECONDS = 10  # then a stopping worker puts its runs back in the queue
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
POOL_SIZE = 10
CONNECTIONS_A_WORKER = 2 * POOL_SIZE + 1  # Aegra's two pools, and the holds


def parse() -> argparse.Namespace:
    data = Path("/var/lib/amanu" if os.geteuid() == 0 else "~/.amanu-server")
    parser = argparse.ArgumentParser(
        "deploy/serve", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--data", type=Path, default=data, help=f"this machine's folder (default: {data})")
    add("--shared", type=Path, help="workspaces, snapshots and tokens (default: DATA/shared)")
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    for flag, default, low, high, meaning in [
        ("--port", 2026, 0, 65000, "the first worker's; the others follow; 0 takes free ones"),
        ("--workers", 2, 1, 256, "processes"),
        ("--jobs", 10, 1, 1000, "runs at once in each worker"),
        ("--lease", 30, 3, 3600, "seconds of silence before a worker's runs are taken over"),
        ("--idle", 900, 0, 10**6, "seconds that a thread's Python, browser and jobs outlive a run"),
        ("--max-upload", MAX_UPLOAD_BYTES // 10**6, 1, 10**5, "megabytes in one uploaded file"),
    ]:
        number = partial(_number, low, high)
        add(flag, type=number, default=default, metavar="N", help=f"{meaning} (default: {default})")
    add("--add-user", metavar="NAME", help="print this user's token, made if need be, and exit")
    options = parser.parse_args()
    options.data = options.data.expanduser().resolve()
    options.shared = (options.shared or options.data / "shared").expanduser().resolve()
    return options


def _number(low: int, high: int, text: str) -> int:
    if not text.isdecimal() or not low <= int(text) <= high:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {low} to {high}")
    return int(text)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def make_folders(options: argparse.Namespace) -> None:
    options.data.mkdir(mode=0o711, parents=True, exist_ok=True)  # Postgres's user passes through
    options.shared.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in (options.data / "logs", options.shared / "home", options.shared / "workspaces"):
        folder.mkdir(mode=0o700, exist_ok=True)


def checked_settings(options: argparse.Namespace) -> Settings:
    """Whatever would fail every run should stop the start instead."""
    os.environ["AMANU_HOME"] = str(options.shared / "home")
    os.environ["AMANU_WORKSPACE"] = str(options.shared / "workspaces")
    settings = thread_settings(Services.create({}).settings, "any")
    if settings.model is None:
        raise LaunchError(f"Name a model, in AMANU_MODEL or in {settings.config_file}.")
    check_model(settings)
    if settings.require_sandbox and is_visible(options.data):
        raise LaunchError(
            f"Commands in the sandbox could read the passwords in {options.data}. "
            "Give --data a folder under /var/lib, /srv or a home."
        )
    if reason := missing_sandbox(settings):
        say(f"Shell and Python are off: {reason}.")
    elif not settings.require_sandbox:
        say("require_sandbox is off: a user's commands can reach every other user's data.")
    return settings


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise LaunchError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_up(listener: socket.socket) -> bool:
    connection = HTTPConnection(*listener.getsockname()[:2], timeout=1)
    try:
        connection.request("GET", "/live")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def worker_environment(options: argparse.Namespace, postgres: str, redis: str) -> dict[str, str]:
    defaults = {"LOG_LEVEL": "WARNING", "ENV_MODE": "PRODUCTION"}
    ours = {
        "AEGRA_CONFIG": HERE / "aegra.json",
        "AEGRA_CHECKPOINT_DURABILITY": "sync",
        "AMANU_DATABASE_URL": postgres,
        "DATABASE_URL": postgres,
        "REDIS_URL": redis,
        "REDIS_PASSWORD": urlsplit(redis).password or "",  # so that Amanu knows to hide it
        "REDIS_BROKER_ENABLED": True,
        # Both start runs that would skip the checks in server/aegra/auth.py.
        "CRON_ENABLED": False,
        "FF_V2_EVENT_STREAMING": False,
        "WORKER_COUNT": 1,
        "N_JOBS_PER_WORKER": options.jobs,
        "WORKER_DRAIN_TIMEOUT": DRAIN_SECONDS,
        "LEASE_DURATION_SECONDS": options.lease,
        "HEARTBEAT_INTERVAL_SECONDS": max(options.lease // 4, 1),
        "REAPER_INTERVAL_SECONDS": max(options.lease // 6, 1),
        "STUCK_PENDING_THRESHOLD_SECONDS": options.lease,
        "SQLALCHEMY_POOL_SIZE": POOL_SIZE,
        "SQLALCHEMY_MAX_OVERFLOW": 0,
        "LANGGRAPH_MIN_POOL_SIZE": 2,
        "LANGGRAPH_MAX_POOL_SIZE": POOL_SIZE,
        "IDLE_SECONDS": options.idle,
        "MAX_UPLOAD_MB": options.max_upload,
    }
    return {**defaults, **os.environ, **{name: str(value) for name, value in ours.items()}}


def start_backends(
    options: argparse.Namespace, postgres: str | None, redis: str | None, started: list[Program]
) -> tuple[str, str]:
    """Their URLs. Those that are started here are added to `started`."""
    if postgres:
        if problem := backends.postgres_problem(postgres):
            raise LaunchError(f"Cannot use the Postgres in AMANU_DATABASE_URL: {problem}")
    else:
        connections = options.workers * CONNECTIONS_A_WORKER + 20
        program, postgres = backends.start_postgres(options.data, connections)
        started.append(program)
        program.wait_until(lambda: not backends.postgres_problem(postgres), Secrets(()))
    if redis:
        if problem := backends.redis_problem(redis):
            raise LaunchError(f"Cannot use the Redis in AMANU_REDIS_URL: {problem}")
    else:
        program, redis = backends.start_redis(options.data)
        started.append(program)
        program.wait_until(lambda: not backends.redis_problem(redis), Secrets(()))
    return postgres, redis


def serve(options: argparse.Namespace, stack: ExitStack) -> None:
    given_redis = os.environ.pop("AMANU_REDIS_URL", None)
    settings = checked_settings(options)
    lock = stack.enter_context((options.data / "lock").open("w"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise LaunchError(f"A server is already running in {options.data}.") from None
    ports = [options.port and options.port + index for index in range(options.workers)]
    listeners = [stack.enter_context(listen(options.host, port)) for port in ports]

    services: list[Program] = []
    workers: list[Program] = []
    status = options.data / "running.json"
    status.unlink(missing_ok=True)  # that of a launcher that was killed
    stack.callback(status.unlink, missing_ok=True)
    stack.callback(stop, services, 30)
    stack.callback(stop, workers, DRAIN_SECONDS + 20)
    given_postgres = settings.database_url and settings.database_url.get_secret_value()
    postgres, redis = start_backends(options, given_postgres or None, given_redis, services)
    hidden = Secrets.hiding([*passwords(postgres), urlsplit(redis).password or ""])

    environment = worker_environment(options, postgres, redis)
    for number, listener in enumerate(listeners, 1):
        command = [sys.executable, "-P", str(HERE / "worker.py"), str(listener.fileno())]
        log = options.data / f"logs/worker-{number}.log"
        inherited = {"env": environment, "pass_fds": [listener.fileno()]}
        workers.append(Program(f"Worker {number}", command, log, options=inherited).start())
        if number == 1:  # alone, since it creates the tables
            workers[0].wait_until(partial(is_up, listener), hidden)
    for worker, listener in zip(workers, listeners, strict=True):
        worker.wait_until(partial(is_up, listener), hidden)

    users, urls = Users(settings.home), [url_of(listener) for listener in listeners]
    if not users.tokens.exists():
        users.add("default")
    say(f"Amanu is serving at {' and '.join(urls)}. Tokens are in {users.tokens}.")
    supervise(services, workers, urls, status, hidden)


def supervise(
    services: list[Program], workers: list[Program], urls: list[str], status: Path, hidden: Secrets
) -> None:
    """Replace a worker that ends. Returns only by an exception."""
    while True:
        pids = {program.name: program.process.pid for program in (*services, *workers)}
        status.with_suffix(".new").write_text(json.dumps({"urls": urls, "pids": pids}))
        status.with_suffix(".new").replace(status)
        while not any(program.has_ended for program in (*services, *workers)):
            time.sleep(0.5)
        if ended := next((program for program in services if program.has_ended), None):
            raise ended.failure("has ended", hidden)
        time.sleep(2)  # one that cannot start must not take a core
        for worker in (each for each in workers if each.has_ended):
            say(f"{worker.name} ended with status {worker.process.returncode}. Starting it again.")
            worker.start()


def _interrupt(*_: object) -> None:
    for number in STOP_SIGNALS:  # a second one must not cut the shutdown short
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> int:
    options = parse()
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, _interrupt)
    try:
        make_folders(options)
        if options.add_user is not None:
            print(Users(options.shared / "home").add(options.add_user))
            return 0
        with ExitStack() as stack:
            serve(options, stack)
    except KeyboardInterrupt:
        say("Stopped.")
    except (AmanuError, OSError) as error:
        say(f"amanu: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
