import shutil
import subprocess
import sys
import zipfile

NOT_SHIPPED = {
    "tests",
    "benchmarks",
    "scripts",
    "notebooks",
    "docs",
    "deploy",
    "workspace",
    "build",
}


def test_the_wheel_holds_every_source_file_and_no_other(checkout, tmp_path):
    source = tmp_path / "source"
    junk = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "workspace")
    shutil.copytree(checkout, source, ignore=junk)
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    expected = {
        f"amanu/{path.as_posix()}"
        for path in files
        if path.parts[0] not in NOT_SHIPPED
        and not path.parts[0].endswith(".egg-info")
        and (len(path.parts) > 1 or path.name in ("__init__.py", "py.typed"))
    }
    assert shipped == expected
