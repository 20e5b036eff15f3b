"""Which new files need an approval: those that other programs run or obey, and no others."""

import pytest

from amanu.safety.workspace import Workspace
from amanu.testing import call

OBEYED = """
    AGENTS.md sub/claude.md .env .envrc .git/hooks/pre-commit .husky/pre-push .GIT/config
    .vscode/tasks.json .idea/workspace.xml app.code-workspace .devcontainer/devcontainer.json
    .github/workflows/ci.yml .gitlab-ci.yml Jenkinsfile .pre-commit-config.yaml .npmrc .mcp.json
    .ssh/authorized_keys .bash_profile .zshrc .cargo/config.toml sitecustomize.py
    .env.production.local AGENTS.override.md .github/instructions/a.md .windsurf/rules/a.md
""".split()  # noqa: SIM905
IN_THE_HOME = """
    .config/autostart/x.desktop .config/systemd/user/x.service .xinitrc .local/bin/ls bin/ls
    Library/LaunchAgents/x.plist
""".split()  # noqa: SIM905
ORDINARY = """
    notes.md src/agents.py .gitignore .env.example .github/ISSUE_TEMPLATE/bug.md environment.yml
    docs/.nojekyll profile.txt node_modules/x/.vscode/settings.json project/bin/run
""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", OBEYED + IN_THE_HOME + ORDINARY)
@pytest.mark.parametrize("is_home", [False, True])
def test_what_is_guarded(work, home, tmp_path, monkeypatch, name, is_home):
    monkeypatch.setenv("HOME", str(work if is_home else tmp_path))
    hidden = is_home and (name in IN_THE_HOME or name.startswith("."))
    assert Workspace(work, home).is_guarded(work / name) == (name in OBEYED or hidden)


@pytest.mark.parametrize("path", [".git/hooks/x", ".vscode/tasks.json", "user/.config/git/config"])
def test_a_workspace_inside_a_guarded_folder_is_guarded(work, home, monkeypatch, path):
    monkeypatch.setenv("HOME", str(work / "user"))
    assert Workspace((work / path).parent, home).is_guarded(work / path)


@pytest.mark.parametrize("mode", ["ask", "auto"])
@pytest.mark.parametrize(
    "write",
    [
        call("write_file", path=".ssh/authorized_keys", content="key"),
        call("write_file", path="~/.bash_profile", content="x"),
        call("write_file", path="dotfiles/rc", content="x"),
        call("download", url="http://127.0.0.1:9/x", path=".envrc"),
    ],
)
def test_a_new_guarded_file_asks_and_offers_no_always(make_agent, work, monkeypatch, write, mode):
    monkeypatch.setenv("HOME", str(work))
    (work / ".zshrc").symlink_to("dotfiles/rc")
    assert make_agent(write, mode=mode).run("Go").question.options == ["yes", "no"]
    assert [path.name for path in work.iterdir()] == [".zshrc"]
