import os
import subprocess
import sys

import pytest

from amanu.storage.locks import is_locked, locked

DIES_WITH_A_CHILD = """
import os, sys
from amanu.storage.locks import locked
with locked(sys.argv[1]):
    if not os.fork():
        print("forked", flush=True)
        sys.stdin.read()
    os._exit(0)
"""


def test_it_is_the_same_lock_that_filelock_takes(tmp_path):
    with locked(path := tmp_path / "a.lock"):
        assert is_locked(path)
    assert not is_locked(path)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It needs fork.")
def test_a_forked_child_does_not_keep_the_lock_of_a_parent_that_died(tmp_path):
    command = [sys.executable, "-c", DIES_WITH_A_CHILD, path := tmp_path / "a.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"forked\n"
        parent.wait()
        assert not is_locked(path)
