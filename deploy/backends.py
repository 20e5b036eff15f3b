"""A private Postgres and a private Redis: on loopback, each behind a password."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any

import psycopg
import redis
from processes import LaunchError, Program

from amanu.storage.postgres.url import parameters


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)


def _postgres_programs(cluster: Path) -> Path:
    """Debian keeps them off PATH, in a folder for each version."""
    version = cluster / "PG_VERSION"
    wanted = version.read_text().strip() if version.exists() else "[1-9][0-9]"
    found = sorted(Path("/usr/lib/postgresql").glob(f"{wanted}/bin/initdb"))
    if initdb := (found[-1] if found else shutil.which("initdb")):
        return Path(initdb).resolve().parent
    raise LaunchError(
        "Postgres is not installed. Install it (apt install postgresql), or set AMANU_DATABASE_URL."
    )


def _postgres_account() -> dict[str, Any]:
    """Options for `Popen`. Postgres refuses to run as root."""
    options = {"cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if os.geteuid() != 0:
        return options
    accounts = {each.pw_name: each for each in pwd.getpwall()}
    account = accounts.get("postgres") or accounts["nobody"]
    return {**options, "user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _create_cluster(programs: Path, folder: Path, account: dict[str, Any]) -> None:
    shutil.rmtree(folder / "new", ignore_errors=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    _write_private(folder / "password", secrets.token_hex(24))
    for path in (folder, folder / "password") if "user" in account else ():
        os.chown(path, account["user"], account["group"])
    command = [programs / "initdb", "--username=amanu", "--auth=scram-sha-256", "--encoding=UTF8"]
    command += [f"--pwfile={folder / 'password'}", folder / "new"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **account)
    if done.returncode:
        hint = "Under root it runs as another user, who must be able to reach that folder."
        raise LaunchError(
            f"Postgres cannot set up {folder}: {done.stderr.strip()}\n{hint * ('user' in account)}"
        )
    (folder / "new").rename(folder / "cluster")  # so that a half-made one is never used


def start_postgres(data: Path, connections: int) -> tuple[Program, str]:
    folder, port, account = data / "postgres", _free_port(), _postgres_account()
    cluster = folder / "cluster"
    programs = _postgres_programs(cluster)
    if not cluster.exists():
        _create_cluster(programs, folder, account)
    command = [str(programs / "postgres"), "-D", str(cluster), "-h", "127.0.0.1", "-p", str(port)]
    command += ["-N", str(connections), "-k", ""]  # no Unix socket
    program = Program("Postgres", command, data / "logs/postgres.log", signal.SIGINT, account)
    password = (folder / "password").read_text()
    return program.start(), f"postgresql://amanu:{password}@127.0.0.1:{port}/postgres"


def start_redis(data: Path) -> tuple[Program, str]:
    """It saves nothing: Aegra refills the queue from Postgres."""
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if not server:
        raise LaunchError(
            "Redis is not installed. Install it (apt install redis-server), or set AMANU_REDIS_URL."
        )
    port, password, config = _free_port(), secrets.token_hex(24), data / "redis.conf"
    _write_private(config, f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n')
    options = {"cwd": data, "env": {"LC_ALL": "C"}}
    program = Program("Redis", [server, str(config)], data / "logs/redis.log", options=options)
    return program.start(), f"redis://:{password}@127.0.0.1:{port}/0"


def postgres_problem(url: str) -> str | None:
    try:
        psycopg.connect(**{"connect_timeout": 10, **parameters(url)}).close()
    except psycopg.Error as error:
        return str(error).strip().partition("\n")[0]
    return None


def redis_problem(url: str) -> str | None:
    try:
        with redis.Redis.from_url(url, socket_connect_timeout=10, socket_timeout=10) as client:
            client.ping()
    except redis.RedisError as error:
        return str(error)
    except ValueError:
        return "it should look like redis://:password@host:6379/0"
    return None
