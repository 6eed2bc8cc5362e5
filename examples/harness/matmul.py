"""A harness for `nibblekit cases`: answers the 4-bit matmul cases with NumPy. Put your own kernel in `matmul`.

    nibblekit cases --op matmul --out cases
    python matmul.py cases
    nibblekit compare cases --allow-missing
"""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file


def nibbles(packed):
    return np.stack([packed & 15, packed >> 4], axis=-1).reshape(*packed.shape[:-1], -1).astype(np.float32)


def matmul(x, w, options):
    """Returns None for a case that this kernel does not support."""
    if w.get("bits") != 4 or options["activations"] != "f32" or "offsets" in w or "groupIndex" in w:
        return None
    scales = w["scales"].astype(np.float32)
    zero_points = w.get("zeroPoints", np.full_like(scales, 8))
    if zero_points.dtype == np.uint8:
        zero_points = nibbles(zero_points)[:, : scales.shape[1]]
    weights = (nibbles(w["data"]) - zero_points[..., None]) * scales[..., None]
    return x @ weights.reshape(w["rows"], -1)[:, : w["cols"]].T + options.get("bias", 0)


def with_tensors(node, tensors):
    if not isinstance(node, dict):
        return node
    if "tensor" in node:
        return tensors[node["tensor"]]
    return {key: with_tensors(child, tensors) for key, child in node.items()}


folder = Path(sys.argv[1])
index = json.loads((folder / "index.json").read_text())
for case in index["cases"]:
    if case["op"] == "matmul":
        output = matmul(**with_tensors(case["arguments"], load_file(folder / case["file"])))
        if output is not None:
            stored = output.astype(np.float16 if index["precision"] == "f16" else np.float32, order="C")
            save_file({"output": stored}, folder / case["outputFile"])
