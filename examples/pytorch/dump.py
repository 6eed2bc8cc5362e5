"""Dumps the steps of a transformers model under the names of a nibblekit trace.

    python dump.py MODEL trace.safetensors dump.safetensors [float32 | float16 | bfloat16]
    npx nibblekit compare-trace trace.safetensors dump.safetensors
"""

import sys

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM

# A layer's steps, by the module that gives them out or takes them in. What a family lacks is passed over.
OUTPUTS = {
    "attention_norm": "input_layernorm",
    "q": "self_attn.q_proj",
    "k": "self_attn.k_proj",
    "v": "self_attn.v_proj",
    "q_norm": "self_attn.q_norm",
    "k_norm": "self_attn.k_norm",
    "o": "self_attn.o_proj",
    "post_attention_norm": "post_attention_layernorm",
    "w1": "mlp.gate_proj",
    "w3": "mlp.up_proj",
    "w2": "mlp.down_proj",
    "post_ffn_norm": "post_feedforward_layernorm",
    "ffn_residual": "",
}
INPUTS = {"attention": "self_attn.o_proj", "ffn_norm": "mlp", "swiglu": "mlp.down_proj", "geglu": "mlp.down_proj"}


def dump_steps(model, trace_path):
    with safe_open(trace_path, "pt") as trace:
        names, steps = set(trace.keys()), {"ids": trace.get_tensor("ids").long()}
    modules = dict(model.named_modules())

    def watch(name, path, takes_input=False):
        def keep(_, inputs, output):
            values = inputs if takes_input else output
            steps[name] = (values[0] if isinstance(values, tuple) else values).contiguous().clone()

        if name in names and path in modules:
            modules[path].register_forward_hook(keep)

    # Gemma's embedding module also scales.
    watch("embedding_scale" if "embedding_scale" in names else "embedding", "model.embed_tokens")
    watch("final_norm", "model.norm")
    watch("lm_head", "lm_head")
    for layer in range(model.config.num_hidden_layers):
        for name, path in {**OUTPUTS, **INPUTS}.items():
            watch(f"layers.{layer}.{name}", f"model.layers.{layer}.{path}".rstrip("."), name in INPUTS)
    with torch.no_grad():
        model(steps["ids"][None])
    return steps


if __name__ == "__main__":
    source, trace_path, out, dtype = (*sys.argv[1:], "float32")[:4]
    model = AutoModelForCausalLM.from_pretrained(source, dtype=getattr(torch, dtype))
    save_file(dump_steps(model, trace_path), out)
