"""Refusing a confined process the guarded files, at the moment when it tries to write one.

A mount protects a file that exists, but cannot forbid a new name. Cleaning up afterwards will not
do either: by then nobody can tell the process's `.env` from one that the person has just saved.
So Linux is asked, through seccomp, to stop each system call that writes by name until a thread of
Amanu's has looked at the name. `man 2 seccomp_unotify` describes the mechanism.

The check adds about half a millisecond to each such call, for as long as the process lives. Code
that swaps a name at the instant of the check can still make a new guarded file. Those that exist
are also mounted read-only. 32-bit programs and io_uring would get round the filter, so they do not
work in the sandbox.
"""

import ctypes
import errno
import os
import platform
import re
import select
import struct
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from .workspace import Workspace

T = TypeVar("T")

# For each processor: its column below, its seccomp id, and the number of `seccomp` itself.
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}
# Each call's number on each processor, and a letter for each argument: d is an open folder, p a
# path, f flags, h the address of openat2's flags, and - anything else.
_CALLS = {
    "open": ((2, None), "pf"),
    "openat": ((257, 56), "dpf"),
    "openat2": ((437, 437), "dph"),
    "creat": ((85, None), "p"),
    "truncate": ((76, 45), "p"),
    "mkdir": ((83, None), "p"),
    "mkdirat": ((258, 34), "dp"),
    "mknod": ((133, None), "p"),
    "mknodat": ((259, 33), "dp"),
    "rmdir": ((84, None), "p"),
    "unlink": ((87, None), "p"),
    "unlinkat": ((263, 35), "dp"),
    "rename": ((82, None), "pp"),
    "renameat": ((264, 38), "dpdp"),
    "renameat2": ((316, 276), "dpdp"),
    "link": ((86, None), "pp"),
    "linkat": ((265, 37), "dpdp"),
    "symlink": ((88, None), "-p"),
    "symlinkat": ((266, 36), "-dp"),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_IO_URING_SETUP, _FIRST_X32_CALL = 425, 0x40000000  # other ways in, which are shut
# The instructions of a BPF filter, its verdicts, and the two requests that a listener takes.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _ASK, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x50000 | errno.ENOSYS
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
# It is printed after the file's name, among the process's own output.
REFUSAL = (
    "needs an approval. "
    "The sandbox cannot change it: use write_file, or run_shell with unconfined=true."
)


def guarded(start: Callable[[], T], workspace: Workspace, tell: Callable[[bytes], None]) -> T:
    """Call `start`, which starts a process. `tell` gets a line for each write that is refused."""
    # A filter holds for good, for one thread and what it starts. So that thread is a new one.
    with ThreadPoolExecutor(1) as thread:
        listener = thread.submit(_install_filter).result()
        threading.Thread(target=_answer, args=(listener, workspace, tell), daemon=True).start()
        return thread.submit(start).result()


def _install_filter() -> int:
    """Returns the descriptor on which the stopped calls arrive."""
    if platform.machine() not in _MACHINES:
        raise OSError("it needs an x86-64 or Arm64 processor")
    column, machine, seccomp = _MACHINES[platform.machine()]
    # Each step is a code, how many steps to skip if true and if false, and a value.
    shut, ask, allow = ((_RETURN, 0, 0, each) for each in (_NO_SUCH_CALL, _ASK, _ALLOW))
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, machine), shut, (_LOAD, 0, 0, 0)]
    steps += [(_IF_AT_LEAST, 1, 0, _FIRST_X32_CALL), (_IF_EQUAL, 0, 1, _IO_URING_SETUP), shut]
    for numbers, shape in _CALLS.values():
        then = [ask]
        if "f" in shape:  # opening a file only to read it is not stopped
            flags = 16 + 8 * shape.index("f")
            then = [(_LOAD, 0, 0, flags), (_IF_ANY_BIT, 0, 1, _WRITING), ask, allow]
        if number := numbers[column]:
            steps += [(_IF_EQUAL, 0, len(then), number), *then]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in [*steps, allow]))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS, without which only root may set a filter
    program = struct.pack("HP", len(steps) + 1, ctypes.addressof(code))
    if (listener := libc.syscall(seccomp, 1, 8, program)) < 0:  # SET_MODE_FILTER, NEW_LISTENER
        raise OSError(f"Linux refuses a seccomp listener: {os.strerror(ctypes.get_errno())}")
    return listener


def _answer(listener: int, workspace: Workspace, tell: Callable[[bytes], None]) -> None:
    """Allow or refuse each stopped call, until the last confined process has ended."""
    import fcntl  # Windows has none

    column, waiting = _MACHINES[platform.machine()][0], select.poll()
    names = {numbers[column]: name for name, (numbers, _) in _CALLS.items()}
    is_guarded = partial(workspace.is_guarded, places=workspace.guarded_places())
    made, told = set(), None  # the folders that the process has made, and the last refusal

    def refuses(call: str, path: Path) -> bool:
        fresh = not made.isdisjoint(path.parents)
        if workspace.root not in path.parents or ("mkdir" in call and path.exists()):
            return False  # the mounts decide, or `mkdir -p` is to hear that it exists
        if "mkdir" in call and not fresh and not is_guarded(path, as_folder=True):
            made.add(path)
        return is_guarded(path, as_folder=call.startswith(("rename", "symlink")), fresh=fresh)

    waiting.register(listener, select.POLLIN)
    with open(listener, "rb", buffering=0):
        while not waiting.poll()[0][1] & select.POLLHUP:
            with suppress(OSError):  # the process was killed while it waited
                stopped = fcntl.ioctl(listener, _RECEIVE, bytes(80))
                ticket, pid, _, number, _, _, *args = struct.unpack("QIIiIQ6Q", stopped)
                call, error = names[number], errno.EFAULT
                with suppress(OSError, OverflowError):  # a bad address, or a process that has gone
                    refused = [path for path in _paths(call, pid, args) if refuses(call, path)]
                    error = errno.EACCES if refused else 0
                    if refused and refused[0] != told:  # a program may try again and again
                        told = refused[0]
                        tell(os.fsencode(f"[{workspace.name(told)} {REFUSAL}]\n"))
                fcntl.ioctl(listener, _SEND, struct.pack("QqiI", ticket, 0, -error, not error))


def _paths(name: str, pid: int, args: list[int]) -> list[Path]:
    """Where the stopped call would write."""
    found, folder = [], "cwd"
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        for kind, value in zip(_CALLS[name][1], args, strict=False):
            if kind == "d":
                folder = "cwd" if (fd := ctypes.c_int(value).value) < 0 else f"fd/{fd}"
            elif kind == "p":
                path = os.fsdecode(os.pread(memory.fileno(), 4096, value).partition(b"\0")[0])
                follow = name.startswith(("open", "creat", "truncate"))
                found.append(_resolve(pid, Path("/proc/self", folder, path), follow))
            elif kind == "h":
                flags = int.from_bytes(os.pread(memory.fileno(), 8, value), "little")
                if not flags & _WRITING:
                    return []
    return found


def _resolve(pid: int, path: Path, follow_last: bool) -> Path:
    """`os.path.realpath` as the process would see it, which has its own /tmp and /proc."""
    done, rest, links = "/", list(path.parts), 0
    while rest and links < 50:
        step = os.path.normpath(os.path.join(done, rest.pop(0))).replace("//", "/")  # noqa: PTH118
        seen, is_own = re.subn("^/proc/(thread-)?self", f"/proc/{pid}", step)
        seen = seen if is_own else f"/proc/{pid}/root{step}"
        if (rest or follow_last) and os.path.islink(seen):  # noqa: PTH114
            rest, links = [*Path(seen).readlink().parts, *rest], links + 1
        else:
            done = step
    return Path(done)
