"""SmolLM's safetensors to a GGUF file, with numpy alone."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from ...core.errors import ModelError

DESCRIPTIONS = ("config.json", "tokenizer_config.json", "tokenizer.json")
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"
_TYPES = gguf.GGMLQuantizationType
# These suffer most from rounding. The last two are too small to slow the model down.
_KEPT_AT_8_BITS = ("token_embd", "output", "attn_k", "attn_v")
_ROWS_AT_ONCE = 4096
# SmolLM3's own template begins with today's date, which would outdate a saved prompt every night,
# and it leaves the system turn open. This is the same form, with thinking turned off.
_SMOLLM3_TEMPLATE = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}"
    "{% if m.role == 'system' %}{{ 'Reasoning Mode: /no_think\\n\\n' }}"
    "{% elif m.role == 'assistant' %}{{ '<think>\\n\\n</think>\\n' }}{% endif %}"
    "{{ m.content + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' }}"
    "{% endif %}"
)


@dataclass(frozen=True)
class Recipe:
    architecture: str
    splitter: str  # llama.cpp's name for the way in which text is split before it is tokenised
    precision: gguf.GGMLQuantizationType
    shrinks_to: float  # the size of the result, as a share of the 16-bit weights
    template: str | None = None


# By the model's type and the steps of its pre-tokenizer.
_RECIPES = {
    ("llama", "Digits", "ByteLevel"): Recipe("llama", "smollm", _TYPES.Q8_0, 0.54),
    ("smollm3", "Split", "ByteLevel"): Recipe(
        "smollm3", "smaug-bpe", _TYPES.Q4_0, 0.32, _SMOLLM3_TEMPLATE
    ),
}


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def recipe_for(files: dict[str, Path]) -> Recipe:
    """Other models are refused: they would convert without an error and then talk nonsense."""
    config = _json(files["config.json"])
    splitter = _json(files["tokenizer.json"]).get("pre_tokenizer") or {}
    steps = [step.get("type") for step in splitter.get("pretokenizers", [])]
    recipe = _RECIPES.get((config.get("model_type"), *steps))
    if not recipe or config.get("rope_scaling"):
        raise ModelError(
            "Amanu converts only SmolLM2 and SmolLM3 models. Name a repository with a GGUF file."
        )
    return recipe


def shards(index: Path) -> list[str]:
    return sorted(set(_json(index)["weight_map"].values()))


def to_gguf(files: dict[str, Path], target: Path, say: Callable[[str], None]) -> None:
    """It writes one tensor at a time, so that it needs less memory than running the model does."""
    config, recipe = _json(files["config.json"]), recipe_for(files)
    writer = gguf.GGUFWriter(target, recipe.architecture)
    _describe_model(writer, config, recipe)
    _describe_tokenizer(writer, config, recipe, files)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    tensors = []
    for name, stored in _tensors(files):
        name = names.get_name(name, try_suffixes=(".weight",)) or name
        role = name.split(".")[-2]
        precision = _TYPES.Q8_0 if role in _KEPT_AT_8_BITS else recipe.precision
        precision = precision if stored.ndim == 2 else _TYPES.F32
        shape = gguf.quant_shape_to_byte_shape(stored.shape, precision)
        writer.add_tensor_info(name, shape, np.dtype("u1"), int(np.prod(shape)), precision)
        tensors.append((stored, heads.get(role), precision))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (stored, head_count, precision) in enumerate(tensors, 1):
        rows = _interleave(stored, head_count) if head_count else stored
        parts = (rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE))
        rounded = [gguf.quantize(_to_float32(part), precision) for part in parts]
        writer.write_tensor_data(np.concatenate(rounded))
        if done * 4 // len(tensors) > (done - 1) * 4 // len(tensors):
            say(f"Converted {done * 100 // len(tensors)}%.")
    writer.close()


def _tensors(files: dict[str, Path]) -> Iterator[tuple[str, np.ndarray]]:
    """Each is a view of its file. numpy has no bfloat16, so those are given as integers."""
    for file in (path for name, path in files.items() if name.endswith(".safetensors")):
        data = np.asarray(np.memmap(file, mode="r"))
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        entries = json.loads(data[8:start].tobytes())
        entries.pop("__metadata__", None)
        for name, entry in entries.items():
            begin, end = entry["data_offsets"]
            kind = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}[entry["dtype"]]
            yield name, data[start + begin : start + end].view(kind).reshape(entry["shape"])


def _to_float32(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "u":  # a bfloat16 is the upper half of a float32
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.float32)


def _interleave(rows: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head; transformers pairs its two halves."""
    halves = rows.reshape(heads, 2, -1, rows.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(rows.shape)


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any], recipe: Recipe) -> None:
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{recipe.precision.name}"])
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
    writer: gguf.GGUFWriter, config: dict[str, Any], recipe: Recipe, files: dict[str, Path]
) -> None:
    tokenizer = _json(files["tokenizer.json"])
    added = tokenizer["added_tokens"]
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(ids, key=ids.get)
    # A control token is never printed, which would lose an ordinary one such as `<code>`.
    control, ordinary = gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED
    kinds = {t["content"]: control if t.get("special", True) else ordinary for t in added}
    merges = [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(recipe.splitter)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = recipe.template or _json(files["tokenizer_config.json"])["chat_template"]
    writer.add_chat_template(template)
