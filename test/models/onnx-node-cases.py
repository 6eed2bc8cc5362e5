"""Writes ONNX's own tests of single nodes to a folder: for each a model, and its inputs and outputs in cases.json."""

import base64
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases


def plain(value):
    """None for what is no tensor of numbers, which no test that we run may have."""
    array = onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
    if not isinstance(array, (np.ndarray, np.generic)) or array.dtype.kind in "OUS":
        return None
    return dict(type=array.dtype.name, dims=array.shape, base64=base64.b64encode(array.tobytes()).decode())


warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
cases = []
for case in collect_testcases(None):
    onnx.save(case.model, folder / f"{case.name}.onnx")
    inputs, outputs = ([plain(value) for value in values] for values in case.data_sets[0])
    operators = sorted({node.op_type for node in case.model.graph.node})
    cases.append(dict(name=case.name, operators=operators, inputs=inputs, outputs=outputs, rtol=case.rtol, atol=case.atol))
(folder / "cases.json").write_text(json.dumps(cases))
