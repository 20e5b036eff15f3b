"""The process that fetches the model and serves it. It reports as JSON lines on standard output.

It is a process so that Ctrl-C ends a download at once, and a crash in llama.cpp is only an error.
"""

import json
import os
import secrets
import sys
import threading
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...core.errors import ModelError
from ...core.text import one_line
from . import catalog
from .saved_prompts import ask


def main() -> None:
    reports = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever the libraries print goes to the log

    def report(**fields: Any) -> None:
        print(json.dumps(fields), file=reports)

    order = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent)
    watcher.start()
    try:
        from .fetch import model_file

        file = model_file(order["choice"], lambda text: report(notice=text))
        key = secrets.token_urlsafe(24)
        prompts = catalog.prompts_folder()
        server = _serve(file, key, order["window"], prompts)
        url = server.listening_address
        report(url=url, key=key, name=file.stem, prompts=str(prompts), **_abilities(file, url, key))
    except ModelError as error:
        report(error=str(error))
    except Exception as error:  # noqa: BLE001
        report(error=f"The local model could not start: {one_line(str(error)).rstrip('.')}.")
    watcher.join()


def _exit_with_parent() -> None:
    """The pipe closes however the parent ends, even by SIGKILL."""
    sys.stdin.read()
    os._exit(0)


def _serve(file: Path, key: str, window: int, prompts: Path) -> Any:
    import xllamacpp

    with file.open("rb") as opened:
        if opened.read(4) != b"GGUF":
            raise ModelError(f"{file} is not a GGUF model file.")
    llama: Any = xllamacpp
    params = llama.CommonParams()
    params.model.path = str(file)
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    params.ui = False
    params.n_ctx = window
    # Requests take turns. One that met a busy slot would get an empty one, and read all afresh.
    params.n_parallel = 1
    params.verbosity = 1  # errors only
    with suppress(OSError):  # a cache that cannot be written only makes each start slower
        prompts.mkdir(parents=True, exist_ok=True)
        params.slot_save_path = f"{prompts}{os.sep}"
    if [device["name"] for device in llama.get_device_info()] == ["CPU"]:
        # It is on by default, and on a CPU took more time than all the rest of the model.
        params.flash_attn_type = llama.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # On a CPU, thinking aloud would cost minutes a step.
    params.default_template_kwargs = {"enable_thinking": "false"}
    try:
        return llama.Server(params)
    except RuntimeError as error:
        raise ModelError(f"llama.cpp cannot load {file}. If it is damaged, delete it.") from error


def _abilities(file: Path, url: str, key: str) -> dict[str, Any]:
    properties, status = ask(url, key, "/props"), file.stat()
    # A template may list the tools and still drop the calls from the history, as SmolLM3's does.
    native = "tools" in properties.get("chat_template", "")
    identity = (file.resolve(), status.st_size, status.st_mtime_ns, version("xllamacpp"))
    return {
        "native": native and properties["chat_template_caps"]["supports_tool_calls"],
        "parameters": ask(url, key, "/v1/models")["data"][0]["meta"]["n_params"],
        "identity": repr(identity),
    }


if __name__ == "__main__":
    main()
