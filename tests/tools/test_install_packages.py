import subprocess
import sys
import zipfile
from importlib.util import find_spec

import pytest

from amanu.testing import call


def wheel(folder, name, version, files, requires=()):
    about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": about + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        archive.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in files))


@pytest.fixture
def index(tmp_path, monkeypatch):
    """pip sees only these wheels."""
    (folder := tmp_path / "wheels").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    code = "def main(): print('tea', {})".format
    wheel(folder, "teapot", "1.0", {"teapot.py": code(1), "lid.py": ""}, ["pandas"])
    wheel(folder, "teapot", "2.0", {"teapot.py": code(2)})
    return folder


@pytest.mark.parametrize("required", [False, True])
def test_it_asks_and_then_serves_python_and_the_shell_in_the_sandbox(
    make_agent, endpoint, index, program, work, home, required
):
    program("bwrap")
    script = [
        call("run_python", code="kept = 7"),
        call("install_packages", names=["teapot==1.0"]),
        call("run_python", code="import teapot; teapot.main(); kept"),
        call("run_shell", command="python -c 'import teapot; teapot.main()'; teapot"),
        call("run_python", code="open(teapot.__file__, 'w')"),
    ]
    agent = make_agent(*script, "Done.", mode="auto", require_sandbox=required)
    assert "teapot==1.0" in agent.run("Go", thread="t").question.text
    assert not list(home.rglob("teapot*"))
    _, installed, in_python, in_shell, changing = agent.resume("t", "yes").calls
    assert installed.output.startswith("Installed teapot==1.0.")  # and no second pandas
    assert in_python.output == "tea 1\n7"
    assert in_shell.output == "tea 1\ntea 1\n[exit code 0]"
    assert "Read-only" in changing.error
    assert (list(work.iterdir()), find_spec("teapot")) == ([], None)
    endpoint.add("OK.")
    agent.run("Next")
    assert "teapot" in endpoint.requests[-1]["messages"][0]["content"]


def test_another_version_replaces_amanus_own_and_spares_the_interpreters(
    use_tool, index, tmp_path, home
):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (theirs := next((tmp_path / "env").glob("lib/*/site-packages"))).joinpath("x").touch()
    zipfile.ZipFile(index / "teapot-2.0-py3-none-any.whl").extractall(theirs)
    wheel(index, "teapot", "3.0", {"teapot.py": "", "spout.py": ""})
    wheel(index, "teapot", "4.0", {"teapot.py": "def main(): print(4)"})
    before = sorted(theirs.rglob("*"))
    options = {"python": {"interpreter": str(tmp_path / "env/bin/python")}}
    assert use_tool("install_packages", options, names="teapot").output.startswith("Already")
    for name in ("teapot==3.0", "teapot>3"):
        assert use_tool("install_packages", options, names=[name]).error is None
    assert sorted(theirs.rglob("*")) == before
    assert [each.name for each in home.rglob("*.dist-info")] == ["teapot-4.0.dist-info"]
    assert not list(home.rglob("spout.py"))
    assert use_tool("run_shell", options, command="teapot").output == "4\n[exit code 0]"


def test_a_package_that_does_not_exist_is_named(use_tool, index):
    assert "nonesuch" in use_tool("install_packages", names=["nonesuch"]).error


@pytest.mark.parametrize(
    "name", ["--index-url=x", "-e.", "./evil", "a @ file:///a", "git+file:///a", "a.tar.gz", ""]
)
def test_only_a_name_is_taken_and_nobody_is_asked_about_the_rest(make_agent, index, name):
    result = make_agent(call("install_packages", names=[name]), "OK.").run("Go")
    assert "not a package's name" in result.calls[0].error


@pytest.mark.parametrize("mode", ["auto", "trust"])
@pytest.mark.parametrize("is_active", [False, True])
def test_the_shell_and_run_python_have_one_python(
    make_agent, endpoint, program, tmp_path, monkeypatch, mode, is_active
):
    program("bwrap")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    if is_active:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "e"], check=True)
        monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "e"))
    code = "import sys; print(sys.prefix)"
    shell = call("run_shell", command=f"python -c '{code}'; python3 -c '{code}'")
    calls = make_agent(call("run_python", code=code), shell, "OK.", mode=mode).run("Go").calls
    prefix = str(tmp_path / "e") if is_active else sys.prefix
    assert [each.output for each in calls] == [prefix, f"{prefix}\n{prefix}\n[exit code 0]"]
    prompt = endpoint.requests[0]["messages"][0]["content"]
    named = [name in prompt for name in ("pandas", "matplotlib", "openpyxl", "docx")]
    assert named == [not is_active] * 4


def test_what_was_added_before_counts_as_installed(use_tool, index, home):
    wheel(index, "cup", "1.0", {"cup.py": ""}, ["teapot"])
    use_tool("install_packages", names=["teapot<2"])
    assert use_tool("install_packages", names=["cup"]).output.startswith("Installed cup==1.0.")
    assert use_tool("install_packages", names=["cup"]).output.startswith("Already")
    assert [each.name for each in home.rglob("teapot*.dist-info")] == ["teapot-1.0.dist-info"]
