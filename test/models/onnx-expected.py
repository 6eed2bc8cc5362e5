"""Quantizes a model of several MatMuls with onnxruntime's own quantizer, and saves onnxruntime's output of each.

usage: onnx-expected.py FOLDER. For each variant it writes NAME.onnx and NAME.json, which holds inputs and outputs.
"""

import json
import logging
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.quantization.matmul_nbits_quantizer import DefaultWeightOnlyQuantConfig, HQQWeightOnlyQuantConfig, MatMulNBitsQuantizer

logging.disable(logging.WARNING)
onnxruntime.set_default_logger_severity(3)
folder = Path(sys.argv[1])
# K and N: whole blocks, an odd number of them, and a short last one.
SHAPES = [(256, 64), (96, 37), (200, 17)]
M = 5


def float_model(dtype):
    random = np.random.default_rng(1)
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    nodes, weights, inputs, outputs = [], [], [], []
    for i, (k, n) in enumerate(SHAPES):
        weights.append(numpy_helper.from_array(random.normal(0.02, 0.1, (k, n)).astype(dtype), f"w{i}"))
        weights.append(numpy_helper.from_array(random.normal(0, 1, n).astype(dtype), f"b{i}"))
        nodes.append(helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"p{i}"], name=f"matmul{i}"))
        nodes.append(helper.make_node("Add", [f"p{i}", f"b{i}"], [f"y{i}"]))
        inputs.append(helper.make_tensor_value_info(f"x{i}", kind, ["m", k]))
        outputs.append(helper.make_tensor_value_info(f"y{i}", kind, ["m", n]))
    graph = helper.make_graph(nodes, "layers", inputs, outputs, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def write(name, config, dtype=np.float32, external=False):
    quantizer = MatMulNBitsQuantizer(float_model(dtype), bits=config.bits, algo_config=config)
    quantizer.process()
    model = quantizer.model.model
    # Fold each Add into its node, as onnxruntime's optimizer does, so that the node's output is the graph's.
    for add in [node for node in model.graph.node if node.op_type == "Add"]:
        node = next(node for node in model.graph.node if node.output[0] == add.input[0])
        node.input.extend([""] * (5 - len(node.input)) + [add.input[1]])
        node.output[0] = add.output[0]
        model.graph.node.remove(add)
    path = folder / f"{name}.onnx"
    onnx.save(model, path, save_as_external_data=external, location=f"{name}.onnx_data", size_threshold=100)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    random = np.random.default_rng(2)
    feeds = {f"x{i}": random.normal(0, 1, (M, k)).astype(dtype) for i, (k, _) in enumerate(SHAPES)}
    pairs = zip(feeds.values(), session.run(None, feeds))
    (folder / f"{name}.json").write_text(json.dumps([{"x": x.ravel().tolist(), "y": y.ravel().tolist()} for x, y in pairs]))


Plain = DefaultWeightOnlyQuantConfig
write("symmetric", Plain(block_size=32, is_symmetric=True))
write("asymmetric-external", Plain(block_size=32), external=True)
write("level-4", Plain(block_size=32, accuracy_level=4))
write("8-bit", Plain(block_size=64, bits=8))
write("2-bit", Plain(block_size=16, bits=2))
write("half", Plain(block_size=128), np.float16, external=True)
write("float-zero-points", HQQWeightOnlyQuantConfig(block_size=32))
