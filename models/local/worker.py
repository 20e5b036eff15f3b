"""The process that fetches the model and serves it. It reports as JSON lines on standard output.

It is a process so that Ctrl-C ends a download at once, and a crash in llama.cpp is only an error.
"""

import json
import os
import secrets
import sys
import threading
import urllib.request
from pathlib import Path
from typing import Any

from ...core.errors import ModelError
from ...core.text import one_line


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
        server = _serve(file, key, order["window"])
        url = server.listening_address
        report(url=url, key=key, name=file.stem, native=_calls_tools(url, key))
    except ModelError as error:
        report(error=str(error))
    except Exception as error:  # noqa: BLE001
        report(error=f"The local model could not start: {one_line(str(error)).rstrip('.')}.")
    watcher.join()


def _exit_with_parent() -> None:
    """The pipe closes however the parent ends, even by SIGKILL."""
    sys.stdin.read()
    os._exit(0)


def _serve(file: Path, key: str, window: int) -> Any:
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
    params.verbosity = 1  # errors only
    if [device["name"] for device in llama.get_device_info()] == ["CPU"]:
        # It is on by default, and on a CPU took more time than all the rest of the model.
        params.flash_attn_type = llama.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # On a CPU, thinking aloud would cost minutes a step.
    params.default_template_kwargs = {"enable_thinking": "false"}
    try:
        return llama.Server(params)
    except RuntimeError as error:
        raise ModelError(f"llama.cpp cannot load {file}. If it is damaged, delete it.") from error


def _calls_tools(url: str, key: str) -> bool:
    """Whether the model's chat template has a place for tools at all."""
    request = urllib.request.Request(f"{url}/props", headers={"Authorization": f"Bearer {key}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return "tools" in json.load(response).get("chat_template", "")


if __name__ == "__main__":
    main()
