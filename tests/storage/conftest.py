import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

PASSWORD = "s3cret/p@ss word"


def _binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if found := shutil.which("initdb") or (debian and debian[-1]):
        return Path(found).resolve().parent
    (pytest.fail if os.environ.get("CI") else pytest.skip)("Postgres is not installed")


class Postgres:
    """A real server, reached only through a socket in its own folder."""

    password = PASSWORD

    def __init__(self, folder):
        self.folder, self._binaries = folder, _binaries()
        self._options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # which Postgres refuses to be
            self._options["user"] = "nobody"
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        initdb = "-D data -U amanu --pwfile password -A password -E UTF8 --no-locale --no-sync"
        subprocess.run([self._binaries / "initdb", *initdb.split()], check=True, **self._options)

    def url(self, database, user="amanu"):
        return f"postgresql://{user}:{quote(PASSWORD, safe='')}@/{database}?host={self.folder}"

    def connect(self, url=None):
        import psycopg

        return psycopg.connect(url or self.url("postgres"), autocommit=True)

    def sql(self, query, url=None):
        with self.connect(url) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        import psycopg

        command = [self._binaries / "postgres", "-D", "data", "-F", "-h", "", "-k", self.folder]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._options)
        while self._process.poll() is None:
            with suppress(psycopg.OperationalError):
                return self.sql("SELECT 1")
            time.sleep(0.02)
        pytest.fail("Postgres did not start")

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def sessions(self):
        """The server's process for each of Amanu's connections."""
        rows = self.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'amanu'")
        return [pid for (pid,) in rows]

    def kill_sessions(self):
        for pid in self.sessions():
            self.sql(f"SELECT pg_terminate_backend({pid}, 60000)")

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        processes = [psutil.Process(pid) for pid in (*self.sessions(), self._process.pid)]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        try:
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()


@pytest.fixture(scope="session")
def postgres():
    # Not under pytest's folder, which another user cannot enter and is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="amanu-pg-") as folder:
        server = Postgres(Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture
def database_url(postgres, monkeypatch):
    """An empty database, which every agent and command of the test uses."""
    postgres.sql("DROP SCHEMA IF EXISTS amanu_threads, public CASCADE; CREATE SCHEMA public")
    monkeypatch.setenv("AMANU_DATABASE_URL", postgres.url("postgres"))
    return postgres.url("postgres")


@pytest.fixture(params=["sqlite", "postgres"])
def either_database(request):
    """Runs the test on both. It is the URL, or None for SQLite."""
    return request.getfixturevalue("database_url") if request.param == "postgres" else None
