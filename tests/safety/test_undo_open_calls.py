import pytest

from amanu.core.scope import Scope
from amanu.safety.undo import journal as journals
from amanu.safety.undo.journal import Journal, records_in
from amanu.safety.workspace import Workspace


@pytest.mark.parametrize("has_died", [False, True])
def test_a_call_that_begins_leaves_earlier_changes_to_the_call_that_made_them(work, home, has_died):
    first, second = (Journal(Workspace(work, home), name, copy=True) for name in "ab")
    earlier, later = (Scope(name, "task", 1, path=(name,)) for name in "ab")
    others = set(journals._running)
    first.begin(earlier)
    (work / "a.txt").write_text("a")
    if has_died:
        [key] = journals._running.keys() - others
        journals._running.pop(key).close()
    second.begin(later)
    assert second.end(later) == ([], "")
    assert [list(each["changes"]) for each in records_in(first.folder)] == [["a.txt"]]
    assert records_in(second.folder) == []
    if not has_died:
        assert first.end(earlier) == ([str(work / "a.txt")], "")
    assert not (first.copies.folder / "calls.json").exists()
