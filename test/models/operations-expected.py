"""Reads calls of nibblekit's operations as JSON, and prints what PyTorch gives for each in float32 and in float64."""
import json
import sys

import torch
import torch.nn.functional as F


def layer_norm(x, weight, eps, bias=None, residual=None):
    summed = x if residual is None else x + residual
    return F.layer_norm(summed.view(-1, len(weight)), weight.shape, weight, bias, eps)


def attention(q, k, v, heads, kvHeads, headDim, causal, window):
    q, k, v = (x.view(-1, count, headDim).transpose(0, 1) for x, count in [(q, heads), (k, kvHeads), (v, kvHeads)])
    keys = torch.arange(k.shape[1])
    age = keys[-q.shape[1] :, None] - keys
    return F.scaled_dot_product_attention(q, k, v, (age >= 0) & (age < window), enable_gqa=True).transpose(0, 1)


OPERATIONS = {
    "attention": attention,
    "layerNorm": layer_norm,
    "gelu": F.gelu,
    "geglu": lambda gate, up, approximate: F.gelu(gate, approximate=approximate) * up,
    "add": lambda a, b: a.view(-1, len(b)) + b,
    "mul": lambda a, b: a.view(-1, len(b)) * b,
}


def run(call, dtype):
    def read(value):
        return torch.tensor(value, dtype=dtype) if isinstance(value, list) else value

    options = {name: read(value) for name, value in call["options"].items()}
    return OPERATIONS[call["op"]](*map(read, call["args"]), **options).flatten().tolist()


json.dump([[run(call, torch.float32), run(call, torch.float64)] for call in json.load(sys.stdin)], sys.stdout)
