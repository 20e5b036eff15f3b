"""SmolLM2's safetensors to an 8-bit GGUF file, with numpy alone."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from ...core.errors import ModelError

FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")
_Q8 = gguf.GGMLQuantizationType.Q8_0


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def check(files: dict[str, Path]) -> None:
    """Other models would convert without an error and then talk nonsense."""
    config = _json(files["config.json"])
    splitter = _json(files["tokenizer.json"]).get("pre_tokenizer") or {}
    steps = [step.get("type") for step in splitter.get("pretokenizers", [])]
    plain_llama = config.get("model_type") == "llama" and not config.get("rope_scaling")
    if not plain_llama or steps != ["Digits", "ByteLevel"]:
        raise ModelError("Amanu converts only SmolLM2 models. Name a repository with a GGUF file.")


def to_gguf(files: dict[str, Path], target: Path, say: Callable[[str], None]) -> None:
    config = _json(files["config.json"])
    writer = gguf.GGUFWriter(target, "llama")
    _describe_model(writer, config)
    _describe_tokenizer(writer, config, files)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    weights = np.memmap(files["model.safetensors"], mode="r")
    start = 8 + int.from_bytes(weights[:8].tobytes(), "little")
    entries = json.loads(weights[8:start].tobytes())
    entries.pop("__metadata__", None)
    for done, (name, entry) in enumerate(entries.items(), 1):
        begin, end = entry["data_offsets"]
        tensor = _to_float32(weights[start + begin : start + end], entry)
        if name.endswith("q_proj.weight"):
            tensor = _interleave(tensor, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            tensor = _interleave(tensor, config["num_key_value_heads"])
        new_name = names.get_name(name, try_suffixes=(".weight",)) or name
        if tensor.ndim == 2:
            writer.add_tensor(new_name, gguf.quantize(tensor, _Q8), raw_dtype=_Q8)
        else:
            writer.add_tensor(new_name, tensor)
        if done * 4 // len(entries) > (done - 1) * 4 // len(entries):
            say(f"Converted {done * 100 // len(entries)}%.")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _to_float32(data: np.ndarray, entry: dict[str, Any]) -> np.ndarray:
    if entry["dtype"] == "BF16":  # the upper half of a float32
        values = (data.view("<u2").astype(np.uint32) << 16).view(np.float32)
    else:
        values = data.view({"F16": "<f2", "F32": "<f4"}[entry["dtype"]]).astype(np.float32)
    return np.asarray(values).reshape(entry["shape"])


def _interleave(rows: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head; transformers pairs its two halves."""
    halves = rows.reshape(heads, 2, -1, rows.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(rows.shape)


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], files: dict[str, Path]
) -> None:
    tokenizer = _json(files["tokenizer.json"])
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    kinds = [gguf.TokenType.CONTROL if t in added else gguf.TokenType.NORMAL for t in tokens]
    merges = [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_json(files["tokenizer_config.json"])["chat_template"])
