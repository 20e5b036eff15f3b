"""The embedded model, with a hub on loopback and a tiny model of random weights."""

import hashlib
import json
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import numpy as np
import psutil
import pytest

from amanu import Agent

SMOL, QWEN = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "Qwen/Qwen3-4B-GGUF"
WIDTH = 64
TEMPLATE = "{% for m in messages %}{{ m['content'][:20] }}<|im_end|>{% endfor %}"


def tiny_weights(vocabulary):
    shapes = {"embed_tokens": (vocabulary, WIDTH), "norm": (WIDTH,)}
    for name in ("input_layernorm", "post_attention_layernorm"):
        shapes[f"layers.0.{name}"] = (WIDTH,)
    for name in [f"self_attn.{x}" for x in "qkvo"] + ["mlp.gate", "mlp.up", "mlp.down"]:
        shapes[f"layers.0.{name}_proj"] = (WIDTH, WIDTH)
    random = np.random.default_rng(0)
    return {f"model.{k}.weight": random.normal(size=v).astype("f4") for k, v in shapes.items()}


def tiny_repository():
    tokens = ["<|endoftext|>", "<|im_end|>", *gguf.vocab.bytes_to_unicode().values(), "ab"]
    header, data = {}, b""
    for name, values in tiny_weights(len(tokens)).items():
        raw = (values.view("u4") >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        data += raw
    head = json.dumps(header).encode()
    documents = {
        "config.json": {
            "model_type": "llama",
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "max_position_embeddings": 8192,
            "rms_norm_eps": 1e-5,
            "rope_theta": 10000,
            "bos_token_id": 0,
            "eos_token_id": 1,
        },
        "tokenizer_config.json": {"chat_template": TEMPLATE},
        "tokenizer.json": {
            "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
            "added_tokens": [{"content": token, "id": n} for n, token in enumerate(tokens[:2])],
            "model": {"vocab": {token: n for n, token in enumerate(tokens)}, "merges": ["a b"]},
        },
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return files | {"model.safetensors": len(head).to_bytes(8, "little") + head + data}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.respond()

    def do_GET(self):
        body = self.respond()
        if self.path.endswith(".safetensors"):
            self.server.ranges.append(self.headers.get("Range"))
            body = self.server.tamper(body)
        self.wfile.write(body)

    def respond(self):
        repository, _, name = self.path[1:].partition("/resolve/main/")
        data = self.server.repositories.get(repository, {}).get(name)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(403 if data is None else 206 if start else 200)
        data = data or b""
        self.send_header("Content-Length", str(len(data) - start))
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return data[start:]

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.repositories, server.ranges = {SMOL: tiny_repository()}, []
        server.tamper = lambda body: body
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("AMANU_MAX_TOKENS", "4")
        monkeypatch.setenv("AMANU_MAX_STEPS", "1")
        yield server
        server.shutdown()


def run(**options):
    with Agent(**options) as agent:
        events = list(agent.stream("Go"))
    return "\n".join(event.text for event in events if event.type == "notice"), events[-1]


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [child for child in children if "amanu.models.local.worker" in child.cmdline()]


def test_the_first_model_served_is_fetched_converted_once_and_used(hub, tmp_path):
    said, done = run()
    for expected in (f"Downloading {SMOL} (", "100%", "Converting", "For a stronger model"):
        assert expected in said
    assert done.usage.output_tokens > 0
    assert workers() == []

    (file,) = (tmp_path / "hf").rglob("*.gguf")
    assert list(file.parent.iterdir()) == [file]
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(file).tensors}
    query = tensors["blk.0.attn_q.weight"]
    original = tiny_weights(259)["model.layers.0.self_attn.q_proj.weight"]
    rows = gguf.dequantize(query.data, query.tensor_type)[:4]
    assert np.allclose(rows, original[[0, 16, 1, 17]], atol=0.05)

    hub.repositories = {QWEN: {"Qwen3-4B-Q4_K_M.gguf": file.read_bytes()}, SMOL: {}}
    assert "Downloading" not in run()[0]
    assert f"Using the local model {file.stem}" in run(model=f"local:{file}")[0]
    file.unlink()
    assert "Using the local model Qwen3-4B-Q4_K_M" in run()[0]


def test_an_interrupted_download_and_conversion_are_taken_up_again(hub, tmp_path):
    hub.tamper = lambda body: body[:30_000] if len(hub.ranges) == 1 else b""
    assert "The download stopped at 30 KB" in run()[1].reason
    (sources,) = (tmp_path / "hf").rglob("sources")
    (sources.parent / "SmolLM2-1.7B-Instruct-Q8_0.part").write_bytes(b"half a conversion")
    hub.tamper = lambda body: body
    said, done = run()
    assert (hub.ranges[-1], "from 30 KB on" in said) == ("bytes=30000-", True)
    assert done.usage.output_tokens > 0


def test_a_damaged_download_is_discarded(hub, tmp_path):
    hub.tamper = lambda body: body[:-1] + b"?"
    assert "damaged" in run()[1].reason
    assert list((tmp_path / "hf").rglob("model.safetensors*")) == []


def test_a_hub_that_serves_nothing_and_a_file_that_is_no_model_are_errors(hub, work):
    hub.repositories = {}
    assert f"does not serve {QWEN} (HTTP 403) or {SMOL} (HTTP 403)" in run()[1].reason
    (work / "bad.gguf").write_bytes(b"GGUF and then nonsense")
    assert "cannot load" in run(model="local:bad.gguf")[1].reason
    assert workers() == []


def test_the_server_is_on_loopback_and_needs_its_key(hub):
    with Agent() as agent:
        agent.run("Go")
        (worker,) = workers()
        (address,) = [c.laddr for c in worker.net_connections() if c.status == "LISTEN"]
        assert address.ip == "127.0.0.1"
        with pytest.raises(urllib.error.HTTPError, match="401") as refused:
            urllib.request.urlopen(f"http://127.0.0.1:{address.port}/v1/chat/completions", b"{}")
        refused.value.close()


def test_the_worker_ends_when_its_parent_is_killed(hub, cli, monkeypatch, wait_for, is_gone):
    release = threading.Event()
    hub.tamper = lambda body: release.wait() and b""
    process = cli.start("run", "Go", "--model", "local")
    wait_for(lambda: hub.ranges)
    (worker,) = workers(process.pid)
    process.kill()
    wait_for(lambda: is_gone(worker.pid))
    release.set()
