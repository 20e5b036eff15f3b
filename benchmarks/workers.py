"""Runs many threads on two workers, kills one midway, and counts lost and repeated effects.

Usage: python benchmarks/workers.py [THREADS]. It starts deploy/serve with its defaults. The model
is scripted. Each thread makes three effects in the sandbox and asks one question. An uncertain
call is answered as a careful person would: `skip` if its effect shows, and `retry` if not.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg

from amanu.testing import ScriptedEndpoint, call

SERVE = Path(__file__).resolve().parents[1] / "deploy" / "serve"
CLIENTS = 20  # as many as two workers run at once
EFFECTS = {f"echo {name} >> effects; sleep 0.3": name for name in "abc"}
A, B, C = (call("run_shell", command=command) for command in EFFECTS)
STEPS = [A, call("ask_human", inquire="Go on?"), B, C, "Done."]
MB = 1_000_000


class Deployment:
    def __init__(self, data: Path) -> None:
        status = json.loads((data / "running.json").read_text())
        self.data, self.urls = data, status["urls"]
        self.processes = {name: psutil.Process(pid) for name, pid in status["pids"].items()}
        token = (data / "shared/home/tokens/default").read_text().strip()
        self.http = httpx.Client(headers={"X-Api-Key": token}, timeout=300)
        port = (data / "postgres/cluster/postmaster.pid").read_text().splitlines()[3]
        password = (data / "postgres/password").read_text()
        url = f"postgresql://amanu:{password}@127.0.0.1:{port}/postgres"
        self.database = psycopg.connect(url, autocommit=True)

    def column(self, query: Any, *values: Any) -> list[Any]:
        return [row[0] for row in self.database.execute(query, values)]

    def runs_of(self, worker: psutil.Process) -> list[str]:
        query = "SELECT run_id FROM runs WHERE status = 'running' AND claimed_by LIKE %s"
        return self.column(query, f"%-{worker.pid}-worker-%")

    def effects(self, thread: str) -> list[str]:
        path = self.data / "shared/workspaces" / thread / "effects"
        return path.read_text().split() if path.exists() else []

    def cpu_seconds(self) -> Counter[str]:
        """By kind of process, with their children, living or not."""
        used: Counter[str] = Counter()
        for name, parent in self.processes.items():
            for process in (parent, *parent.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    used[name.split()[0]] += sum(process.cpu_times()[:4])
        return used


def drive(server: Deployment, number: int) -> Counter[str]:
    """Bring one thread to its end, as a client that changes worker with each run."""
    thread, seen = str(uuid.uuid4()), Counter[str]()
    deadline = time.monotonic() + 900
    while not seen["finished"] and time.monotonic() < deadline:
        number += 1
        with suppress(httpx.TransportError):
            seen += advance(server, server.urls[number % 2], thread)
    made = Counter(server.effects(thread))
    seen["lost effects"] = sum(not made[name] for name in EFFECTS.values())
    seen["repeated effects"] = made.total() - len(made)
    return seen


def advance(server: Deployment, url: str, thread: str) -> Counter[str]:
    """Look at the thread, and make the run that it needs."""
    found = server.http.post(
        f"{url}/threads", json={"thread_id": thread, "if_exists": "do_nothing"}
    )
    if found.json()["status"] == "busy":
        time.sleep(1)
        return Counter()
    state = server.http.get(f"{url}/threads/{thread}/state").json()
    kind, run = "started", {"input": {"messages": ["Make the effects"]}}
    if state["interrupts"]:
        id_, question = state["interrupts"][0]["id"], state["interrupts"][0]["value"]
        kind, answer = question["kind"], "yes"
        if kind == "uncertain":
            shows = EFFECTS[question["call"]["args"]["command"]] in server.effects(thread)
            answer = "skip" if shows else "retry"
        run = {"command": {"resume": {id_: answer}}}
    elif (state["values"].get("outcome") or {}).get("status") == "finished":
        return Counter(["finished"])
    elif state["values"]:
        kind, run = "errors", {"input": {"carry_on": True}}
    options = {"assistant_id": "amanu", "stream_mode": "custom", "on_disconnect": "continue"}
    server.http.post(f"{url}/threads/{thread}/runs/stream", json=options | run)
    return Counter([kind])


def is_in_an_effect(worker: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return any(child.name() == "sleep" for child in worker.children(recursive=True))
    return False


def measure(server: Deployment, threads: int, steps: Callable[[], int]) -> Counter[str]:
    victim, survivor = server.processes["Worker 1"], server.processes["Worker 2"]
    clients = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
    size = "SELECT pg_database_size(current_database())"
    memory, connections, [empty] = [survivor.memory_info().rss], [], server.column(size)

    def until(condition: Callable[[], Any]) -> Any:
        while not (value := condition()):
            memory.append(survivor.memory_info().rss)
            connections.extend(server.column(clients))
            time.sleep(0.25)
        return value

    with ThreadPoolExecutor(CLIENTS) as pool:
        jobs: list[Future[Counter[str]]] = [pool.submit(drive, server, n) for n in range(threads)]
        until(lambda: sum(job.done() for job in jobs) >= threads // 10)  # past the first imports
        cpu_before, steps_before, started = server.cpu_seconds(), steps(), time.monotonic()
        until(lambda: sum(job.done() for job in jobs) >= threads // 2)
        cpu, taken = server.cpu_seconds() - cpu_before, steps() - steps_before
        seconds = time.monotonic() - started
        until(lambda: is_in_an_effect(victim) or all(job.done() for job in jobs))
        victim.kill()
        killed = time.monotonic()
        orphans = server.runs_of(victim)
        waiting = "SELECT run_id FROM runs WHERE run_id = ANY(%s) AND status = 'pending'"
        until(lambda: not server.runs_of(victim) and not server.column(waiting, orphans))
        print(f"takeover: {len(orphans)} runs in {time.monotonic() - killed:.0f} s")
        until(lambda: all(job.done() for job in jobs))

    each = ", ".join(f"{name} {1000 * used / taken:.0f} ms" for name, used in cpu.items())
    print(f"CPU a step, over {taken} steps before the kill: {each}")
    print(f"steps a second: {taken / seconds:.1f}, at a load of {os.getloadavg()[1]:.1f}")
    print(f"memory a worker: {memory[0] // MB} MB at the start, {max(memory) // MB} MB at most")
    print(f"connections to Postgres: {max(connections)} at most")
    print(f"database: {(server.column(size)[0] - empty) / threads / 1000:.0f} kB a thread")
    totals: Counter[str] = Counter()
    for job in jobs:
        totals.update(job.result())
    return totals


def main(threads: int) -> int:
    asked: list[int] = []

    def script(request: dict[str, Any]) -> Any:
        asked.append(step := sum(m["role"] == "assistant" for m in request["messages"]))
        return STEPS[step]

    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedEndpoint(script, keep_requests=False) as endpoint,
    ):
        data = Path(folder).resolve()
        data.chmod(0o711)  # under root, Postgres runs as another user
        variables = {k: v for k, v in os.environ.items() if not k.startswith("AMANU_")}
        variables.update(AMANU_MODEL="scripted", AMANU_BASE_URL=endpoint.url, AMANU_MODE="auto")
        with subprocess.Popen([SERVE, "--data", data, "--port", "0"], env=variables) as launcher:
            try:
                while not (data / "running.json").exists():
                    if launcher.poll() is not None:
                        return 1
                    time.sleep(0.2)
                totals = measure(Deployment(data), threads, asked.__len__)
            finally:
                launcher.terminate()
    totals["lost threads"] = threads - totals["finished"]
    faults = ["lost threads", "lost effects", "repeated effects"]
    for name in ["finished", "uncertain", "errors", *faults]:
        print(f"{name}: {totals[name]}")
    return int(any(totals[name] for name in faults))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
