import subprocess
import sys


def test_runs_killed_at_random_moments_repeat_and_lose_nothing(checkout):
    command = [sys.executable, checkout / "benchmarks" / "crashes.py", "6"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "killed runs: 6" in done.stdout
