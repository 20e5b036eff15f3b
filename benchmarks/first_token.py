"""How long a new process takes to give the embedded model's first token, with and without a saved
prompt. It uses the real model, which is downloaded first if this machine lacks it.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from amanu.models.local.fetch import model_file

# They differ, as do their folders, so that nothing but the fixed start of the prompt can be reused.
TASKS = ["Say hello.", "What is the capital of Peru?", "用一句话介绍你自己。", "Name a blue fruit."]


def seconds_to_first_token(task: str, model: Path, scratch: Path) -> float:
    """From starting `amanu run` to the first event that comes from the model."""
    command = [Path(sys.executable).with_name("amanu"), "run", task, "--json"]
    command += ["--model", f"local:{model}", "--workspace", tempfile.mkdtemp(dir=scratch)]
    places = {"AMANU_HOME": str(scratch / "home"), "HF_ASSETS_CACHE": str(scratch / "assets")}
    started = time.perf_counter()
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=os.environ | places
    ) as process:
        assert process.stdout
        first = next(e for e in map(json.loads, process.stdout) if e["type"] != "notice")
        seconds = time.perf_counter() - started
        process.terminate()
    if first["type"] == "done" and first["status"] == "error":
        sys.exit(f"The model did not reply: {first['reason']}")
    return seconds


def main(scratch: Path) -> None:
    model = model_file(sys.argv[1] if sys.argv[1:] else "", print)
    first, *later = (seconds_to_first_token(task, model, scratch) for task in TASKS)
    print(f"{model.stem}\nfirst run: {first:.1f} s")
    print(f"later runs: {', '.join(f'{each:.1f} s' for each in later)}")
    print(f"ratio of their median: {statistics.median(later) / first:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
