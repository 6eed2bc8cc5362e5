"""Dumps a model with the example script: right in half precision, and with faults planted.

usage: trace-dumps.py MODEL TRACE FOLDER [OTHER_MODEL ...]
Each other model's folder holds its trace.safetensors, and gets a dump.safetensors.
"""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parents[2] / "examples" / "pytorch"))
from dump import dump_steps

source, trace, folder, *others = sys.argv[1:]


def write(name, dtype, plant=None, **settings):
    model = AutoModelForCausalLM.from_pretrained(source, dtype=dtype, **settings)
    if plant:
        with torch.no_grad():
            plant(model.model.layers)
    save_file(dump_steps(model, trace), f"{folder}/{name}.safetensors")


write("f16", torch.float16)
write("f16-eager", torch.float16, attn_implementation="eager")
write("bf16", torch.bfloat16)
write("f32-eps", torch.float32, lambda layers: setattr(layers[2].post_attention_layernorm, "variance_epsilon", 1e-3))
write("f32-one-row", torch.float32, lambda layers: layers[25].mlp.up_proj.weight[100].mul_(1.5))
write("f16-scale", torch.float16, lambda layers: setattr(layers[17].self_attn, "scaling", 1 / 9))
write("f16-tail", torch.float16, lambda layers: layers[7].mlp.down_proj.weight[:, -32:].zero_())

for other in others:
    steps = dump_steps(AutoModelForCausalLM.from_pretrained(other, dtype=torch.float32), f"{other}/trace.safetensors")
    save_file(steps, f"{other}/dump.safetensors")
