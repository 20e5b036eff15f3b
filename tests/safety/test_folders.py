"""What undo and the sandbox remember of a workspace never hides a change to it."""

import mmap
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amanu.core.scope import Scope
from amanu.safety import folders
from amanu.safety.undo import copies, units
from amanu.safety.undo.index import Index
from amanu.safety.undo.journal import Journal
from amanu.safety.undo.undoing import undo
from amanu.safety.workspace import Workspace

CALL = Scope("t", "task", 1, path=("call",))


def settle():
    """What has changed within a tick of the clock is not remembered, and would prove nothing."""
    time.sleep(0.06)


@pytest.fixture
def journal(work, home):
    if work.stat().st_dev not in folders._disks_that_keep_times():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this disk's listings are not kept")
    for name in (f"{folder}/{file}" for folder in "abc" for file in "xyz"):
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text("old")
    journal = Journal(Workspace(work, home), "t", copy=True)
    settle()
    journal.begin(CALL)
    journal.end(CALL)
    return journal


def in_place_with_its_old_times(work):
    times = (work / "a/x").stat()
    (work / "a/x").write_text("new")
    os.utime(work / "a/x", ns=(times.st_atime_ns, times.st_mtime_ns))


def through_a_link_that_is_then_removed(work):
    os.link(work / "a/x", work.parent / "link")
    (work.parent / "link").write_text("new")
    (work.parent / "link").unlink()


def through_memory(work):
    with (work / "a/x").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = b"new"


def by_swapping_the_folder(work):
    shutil.copytree(work / "a", work.parent / "copy")
    (work.parent / "copy/x").write_text("new")
    (work / "a").rename(work.parent / "was")
    (work.parent / "copy").rename(work / "a")


@pytest.mark.parametrize(
    "edit",
    [
        in_place_with_its_old_times,
        through_a_link_that_is_then_removed,
        through_memory,
        by_swapping_the_folder,
    ],
)
def test_what_the_person_does_between_two_commands_is_theirs(journal, work, edit):
    edit(work)
    (work / "b/theirs").write_text("new")
    journal.begin(CALL)
    for name in ("a/x", "b/theirs", "c/made"):
        (work / name).write_text("command")
    journal.end(CALL)
    assert undo(journal, "task").removed == [str(work / "c/made")]
    assert [(work / name).read_text() for name in ("a/x", "b/theirs")] == ["new", "new"]


@pytest.mark.parametrize("is_trusted", [True, False])
def test_only_changed_folders_are_listed_again_if_the_disk_keeps_times(
    journal, work, monkeypatch, is_trusted
):
    if not is_trusted:
        folders._last_listing.cache_clear()
        monkeypatch.setattr(folders, "_disks_that_keep_times", set)
    journal.begin(CALL)
    (work / "b/made").touch()
    listed, scandir = set(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.add(Path(path)) or scandir(path))
    assert journal.end(CALL)[0] == [str(work / "b/made")]
    assert listed & set(work.iterdir()) == {work / name for name in ("b" if is_trusted else "abc")}


def test_a_workspace_that_has_shrunk_in_place_fits_again(journal, work, home, monkeypatch):
    monkeypatch.setattr(copies, "MAX_BYTES", 26)
    with pytest.raises(copies.TooLargeError):
        copies.check_size(work, home)
    (work / "a/x").write_text("")
    assert journal.begin(CALL) is copies.check_size(work, home) is None
    journal.end(CALL)


def test_a_small_change_adds_to_the_index_and_a_torn_line_loses_no_other(journal, work):
    file, whole = journal.copies.index, journal.copies.index.read_bytes()
    with file.open("ab") as opened:
        opened.write(b'\n{"a/y": [[1, 2')
    journal.begin(CALL)
    (work / "a/x").unlink()
    journal.end(CALL)
    assert file.read_bytes().startswith(whole)
    assert Index(file).read() == journal.copies.last_look()
    assert ("a/x" in Index(file).read(), "a/y" in Index(file).read()) == (False, True)


PARTS = st.sampled_from(["a", "db", "db-wal", ".git", "HEAD", "objects"])
NAMES = st.lists(PARTS, min_size=1, max_size=3).map(lambda parts: os.path.join(*parts))  # noqa: PTH118
MOVES = st.lists(
    st.tuples(st.sampled_from(["write", "write", "pipe", "remove"]), NAMES), max_size=6
)


@given(st.lists(st.tuples(st.sampled_from([0, 1]), MOVES), min_size=2, max_size=5))
def test_looks_by_two_processes_in_turn_find_what_a_first_look_would(tmp_path, rounds):
    root, home = (Path(tempfile.mkdtemp(dir=tmp_path)).resolve() for _ in "ab")
    (home / "objects").mkdir()
    both, before = [copies.Copies(root, home) for _ in "ab"], {}
    for number, (who, moves) in enumerate(rounds):
        for move, name in moves:
            with suppress(OSError):
                (path := root / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
                if move != "remove":
                    os.mkfifo(path) if move == "pipe" else path.write_text("x" * number)
        kept, was = both[who], both[who].last_look()
        changes = kept.changes(copies.scan(root, home), copy=True, cancelled=bool)
        everything = {str(path.relative_to(root)): path.lstat() for path in root.rglob("*")}
        now = kept.entries(everything, copy=True)
        assert changes == copies.between(before, now)
        described = units.describe_looks(changes, kept.last_look(), was)
        assert described == units.describe(changes, now, before)
        before = now
