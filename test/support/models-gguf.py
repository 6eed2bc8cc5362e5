"""Downloads SmolLM2-135M-Instruct into FOLDER/smollm2 and writes FOLDER/smollm2-{f16,q4_0,q8_0,q4_k_m}.gguf.

    python test/support/models-gguf.py FOLDER [--360m] [TYPE...]

With --360m it is SmolLM2-360M-Instruct, and the names start with smollm2-360m.
Needs `pip install gguf safetensors huggingface_hub` and llama.cpp's llama-quantize on PATH. Existing files are kept.
"""

import json
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize

REPOSITORIES = {"smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct", "smollm2-360m": "HuggingFaceTB/SmolLM2-360M-Instruct"}
FILES = ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def add_sizes(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)


def add_vocabulary(writer, source):
    tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def interleave_halves(weight, heads):
    """llama.cpp rotates neighbouring elements of a head, where transformers rotates its two halves."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).transpose(0, 2, 1, 3).reshape(weight.shape)


def add_tensors(writer, source, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in sorted(deserialize((source / "model.safetensors").read_bytes())):
        assert stored["dtype"] == "BF16", name
        weight = (np.frombuffer(stored["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        weight = weight.reshape(stored["shape"])
        if heads := rotated.get(name.split(".")[-2]):
            weight = interleave_halves(weight, heads)
        writer.add_tensor(names.get_name(name, [".weight"]), weight.astype(np.float16) if weight.ndim == 2 else weight)


def write_f16(source, path):
    config = json.loads((source / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    add_sizes(writer, config)
    add_vocabulary(writer, source)
    add_tensors(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(folder, model, kinds):
    source = folder / model
    for name in FILES:
        if not (source / name).exists():
            hf_hub_download(REPOSITORIES[model], name, local_dir=source)
    for kind in ["f16", *kinds]:
        path = folder / f"{model}-{kind}.gguf"
        if path.exists():
            continue
        partial = path.with_suffix(".partial")
        if kind == "f16":
            write_f16(source, partial)
        else:
            command = ["llama-quantize", folder / f"{model}-f16.gguf", partial, kind]
            result = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if result.returncode:
                sys.exit(result.stderr)
        partial.rename(path)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    kinds = [word for word in sys.argv[2:] if word != "--360m"]
    main(Path(sys.argv[1]), "smollm2-360m" if "--360m" in sys.argv else "smollm2", kinds or ["q4_0", "q8_0", "q4_k_m"])
