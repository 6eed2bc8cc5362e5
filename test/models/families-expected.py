"""Runs model folders through transformers, and some through llama.cpp's converter.

    families-expected.py LLAMA_CPP_SOURCE '{ "ids": [...], "folders": [...], "convert": [...] }'

Writes logits.f32 into each of `folders`, and converted.gguf into each of `convert`.
"""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, DynamicCache

source, task = Path(sys.argv[1]), json.loads(sys.argv[2])
sys.path[:0] = [str(source), str(source / "gguf-py")]

import conversion  # noqa: E402
import gguf  # noqa: E402


def convert(folder, model):
    # The converter goes by the name of the class, which a saved model has in its config.
    config = json.loads((folder / "config.json").read_text())
    name = type(model).__name__
    (folder / "config.json").write_text(json.dumps({**config, "architectures": [name]}))
    converter = conversion.get_model_class(name)(folder, gguf.LlamaFileType.ALL_F32, folder / "converted.gguf")
    converter = getattr(converter, "impl", converter)
    # It knows only published vocabularies, and the tiny one is plain byte-level BPE.
    ids = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    converter.get_vocab_base = lambda: (tokens, [gguf.TokenType.NORMAL] * len(tokens), "gpt-2")
    converter.set_vocab = converter._set_vocab_gpt2
    converter.write()


def logits_of(model, config):
    ids = torch.tensor([task["ids"]])
    if (config.get("rope_scaling") or {}).get("type") != "dynamic":
        return model(ids, use_cache=False).logits
    # Its base follows the length so far, so the tokens go in one by one, as they do when generated.
    cache = DynamicCache()
    return torch.cat([model(token, past_key_values=cache).logits for token in ids.split(1, dim=1)], dim=1)


for path in task["folders"]:
    config = json.loads(Path(path, "config.json").read_text())
    loader = AutoModelForImageTextToText if config["model_type"] == "mistral3" else AutoModelForCausalLM
    model = loader.from_pretrained(path, dtype=torch.float32, attn_implementation="eager")
    with torch.no_grad():
        logits_of(model, config).numpy().tofile(Path(path) / "logits.f32")
    if path in task["convert"]:
        convert(Path(path), model)
