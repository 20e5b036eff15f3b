"""How much code one `write_file` runs through, and how large the package is.

It counts the package's named functions that are entered, on any thread, from the start of `act`
to the start of the next `think`. It is the first call of the process, so no cache is warm.
"""

import argparse
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path
from types import FrameType
from typing import Any

import amanu
from amanu.testing import ScriptedEndpoint, call

ROOT = Path(amanu.__file__).parent
NOT_THE_PACKAGE = {"tests", "benchmarks", "deploy", "build", "workspace"}


def source_files() -> set[Path]:
    tops = [each for each in ROOT.iterdir() if each.name not in NOT_THE_PACKAGE]
    folders = [each for each in tops if (each / "__init__.py").exists()]
    return {ROOT / "__init__.py", *(file for each in folders for file in each.rglob("*.py"))}


def functions_entered(files: set[str]) -> list[tuple[str, str]]:
    entered: dict[tuple[str, str], None] = {}
    counting = False

    def watch(frame: FrameType, event: str, _: Any) -> None:
        nonlocal counting
        code = frame.f_code
        if event == "call" and code.co_filename in files and not code.co_name.startswith("<"):
            counting = {"act": True, "think": False}.get(code.co_qualname, counting)
            if counting:
                entered[str(Path(code.co_filename).relative_to(ROOT)), code.co_qualname] = None

    script = [call("write_file", path="a.txt", content="hello"), "Done."]
    with tempfile.TemporaryDirectory() as folder, ScriptedEndpoint(script) as endpoint:
        places = {"home": Path(folder, "home"), "workspace": Path(folder, "work")}
        threading.setprofile(watch)
        sys.setprofile(watch)
        with amanu.Agent("scripted", base_url=endpoint.url, **places) as agent:
            assert agent.run("Write a.txt").files
        sys.setprofile(None)
    return list(entered)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="name the functions")
    listing, sources = parser.parse_args().list, source_files()
    found = functions_entered(set(map(str, sources)))
    by_file = Counter(file for file, _ in found)
    for file in by_file if listing else ():
        print(f"{file}: {', '.join(name for where, name in found if where == file)}")
    lines = sum(file.read_bytes().count(b"\n") for file in sources)
    print(f"write_file: {len(found)} functions in {len(by_file)} files. Package: {lines:,} lines.")
