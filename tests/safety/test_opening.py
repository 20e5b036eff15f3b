"""A link that takes the place of a file or a folder just after its path was checked."""

import pytest

from amanu.safety.workspace import Workspace


@pytest.mark.parametrize("swapped", ["sub", "sub/a.txt"])
@pytest.mark.parametrize(
    ("tool", "args", "checks"),
    [("read_file", {}, 1), ("write_file", {"content": "new"}, 3)],
)
def test_it_is_not_followed(use_tool, work, tmp_path, monkeypatch, swapped, tool, args, checks):
    for root, text in ((work, "inside"), (tmp_path, "private")):
        (root / "sub").mkdir()
        (root / "sub" / "a.txt").write_text(text)
    resolve, seen = Workspace.resolve, []

    def resolve_then_swap(self, path):
        real = resolve(self, path)
        seen.extend([path] if path == "sub/a.txt" else [])
        if len(seen) == checks and not (work / swapped).is_symlink():  # the call's last check
            (work / swapped).rename(work / "moved")
            (work / swapped).symlink_to(tmp_path / swapped)
        return real

    monkeypatch.setattr(Workspace, "resolve", resolve_then_swap)
    made = use_tool(tool, path="sub/a.txt", **args)
    assert (len(seen), (work / "moved").exists()) == (checks, True)
    assert "private" not in str(made)
    assert (tmp_path / "sub" / "a.txt").read_text() == "private"
