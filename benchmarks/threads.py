"""One Agent serves many threads that each run Python, with at most 1,024 open files.

Usage: python benchmarks/threads.py [THREADS] [AT_ONCE]. The model is scripted.
"""

import asyncio
import resource
import sys
import tempfile
from pathlib import Path
from typing import Any

import psutil

from amanu import Agent
from amanu.testing import ScriptedEndpoint, call


def script(request: dict[str, Any]) -> Any:
    last = request["messages"][-1]
    return last["content"] if last["role"] == "tool" else call("run_python", code="6 * 7")


async def main(threads: int, at_once: int, folder: Path) -> int:
    me, turns, done, wrong = psutil.Process(), asyncio.Semaphore(at_once), 0, []

    async def one() -> None:
        nonlocal done
        async with turns:
            if (answer := (await agent.arun("Go")).answer) != "42":
                wrong.append(answer)
        if (done := done + 1) % (threads // 10) == 0:
            memory, children = me.memory_info().rss / 1e6, len(me.children(recursive=True))
            print(f"{done} threads: {memory:.0f} MB, {me.num_fds()} files, {children} processes")

    with ScriptedEndpoint(script, keep_requests=False) as endpoint:
        places = {"home": folder / "home", "workspace": folder / "work"}
        async with Agent("scripted", base_url=endpoint.url, mode="trust", **places) as agent:
            await asyncio.gather(*(one() for _ in range(threads)))
    print(f"wrong answers: {len(wrong)}", *wrong[:3], sep="\n")
    print(f"processes left after closing: {len(me.children(recursive=True))}")
    return len(wrong)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    threads, at_once = (
        int(value) for value in [*sys.argv[1:], *["1000", "4"][len(sys.argv) - 1 :]]
    )
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(threads, at_once, Path(scratch))) > 0)
