"""Writes checkpoints with the libraries that own each format, and beside each the weights that its library reads back.

Usage: checkpoints-expected.py OUT SMOLLM2 LIBRARIES. OUT/NAME is a checkpoint, and OUT/NAME/expected its float twin.
"""

import importlib.util
import json
import sys
from pathlib import Path

out, smollm2, libraries = map(Path, sys.argv[1:])
sys.path.append(str(libraries))

import torch  # First, as it needs a newer C++ library than the one that mlx would load.
import mlx.core as mx
import transformers as tf
from compressed_tensors.compressors import ModelCompressor
from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config
from compressed_tensors.quantization.lifecycle.forward import fake_quantize
from compressed_tensors.quantization.utils import calculate_qparams
from safetensors.torch import save_file
from torchao.quantization import IntxWeightOnlyConfig, MappingType, PerGroup

GROUP = 64
torch.manual_seed(0)
torch.set_grad_enabled(False)


def module_at(path):
    """AutoGPTQ and AutoAWQ no longer import as packages, but the files that pack and unpack do."""
    spec = importlib.util.spec_from_file_location(path, libraries / path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def linears(model):
    return [(name, m) for name, m in model.named_modules() if isinstance(m, torch.nn.Linear) and name != "lm_head"]


def save(folder, model, tensors, **config):
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({**model.config.to_dict(), "quantization_config": None, **config}))
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, folder / "model.safetensors")


def state_of(model):
    return {name: tensor for name, tensor in model.state_dict().items() if name != "lm_head.weight"}


def save_expected(name, model, weights):
    save(out / name / "expected", model, {**state_of(model), **{f"{n}.weight": w.float() for n, w in weights.items()}})


def fit(weight, bits, order):
    """Scales and zero points [N, G] for columns taken in `order`. No zero point is 0, which AutoGPTQ cannot write."""
    groups = weight[:, order].reshape(len(weight), -1, GROUP)
    low, high = groups.amin(2).clamp(max=0), groups.amax(2).clamp(min=0)
    scales = ((high - low) / (2**bits - 3)).half().float()
    return scales, (-low / scales).round() + 1


def by_layer(name, model, write, **config):
    tensors, weights = state_of(model), {}
    for stem, linear in linears(model):
        del tensors[f"{stem}.weight"]
        parts, weights[stem] = write(linear)
        tensors.update({f"{stem}.{ending}": part for ending, part in parts.items()})
    save(out / name, model, tensors, **config)
    save_expected(name, model, weights)


def gptq(name, model, bits):
    QuantLinear = module_at("auto_gptq/nn_modules/qlinear/qlinear_cuda.py").QuantLinear

    def write(linear):
        order = torch.randperm(linear.in_features)
        scales, zeros = fit(linear.weight, bits, order)
        layer = QuantLinear(bits, GROUP, linear.in_features, linear.out_features, bias=True)
        layer.pack(linear, scales, zeros, (order.argsort() // GROUP).int())
        parts = {key: value.clone() for key, value in layer.state_dict().items()}
        return parts, layer.float()(torch.eye(linear.in_features)).T

    settings = {"quant_method": "gptq", "bits": bits, "group_size": GROUP, "desc_act": True, "sym": False}
    by_layer(name, model, write, quantization_config=settings)


def awq(name, model):
    packing = module_at("awq/utils/packing_utils.py")
    sys.modules.update({"awq": None, "awq.utils": None, "awq.utils.packing_utils": packing})
    for helper in ["module", "utils"]:
        sys.modules[f"awq.utils.{helper}"] = module_at(f"awq/utils/{helper}.py")
    Gemm = module_at("awq/modules/linear/gemm.py").WQLinear_GEMM

    def write(linear):
        scales, zeros = fit(linear.weight, 4, torch.arange(linear.in_features))
        layer = Gemm.from_linear(linear, 4, GROUP, scales=scales.T.contiguous(), zeros=zeros.T.contiguous())
        return layer.state_dict(), packing.dequantize_gemm(layer.qweight, layer.qzeros, layer.scales.float(), 4, GROUP).T

    by_layer(name, model, write, quantization_config={"quant_method": "awq", "bits": 4, "group_size": GROUP, "version": "gemm"})


def mlx(name, model, bits):
    def write(linear):
        codes, scales, biases = mx.quantize(mx.array(linear.weight.numpy()).astype(mx.float16), GROUP, bits)
        weight = mx.dequantize(codes, scales.astype(mx.float32), biases.astype(mx.float32), GROUP, bits)
        parts = {"weight": codes, "scales": scales, "biases": biases}
        return {key: torch.from_dlpack(part) for key, part in parts.items()}, torch.from_dlpack(weight)

    by_layer(name, model, write, quantization={"group_size": GROUP, "bits": bits})


def compressed(name, source, format, **weights):
    model, plain = load(source), load(source)
    scheme = {"targets": ["Linear"], "weights": weights}
    apply_quantization_config(model, QuantizationConfig(config_groups={"all": scheme}, ignore=["lm_head"]), show_progress=False)
    expected = {}
    for stem, linear in linears(model):
        args = linear.quantization_scheme.weights
        groups = linear.weight.reshape(linear.out_features, -1, args.group_size or linear.in_features)
        scales, zeros = calculate_qparams(groups.amin(2), groups.amax(2), args)
        linear.weight_scale.copy_(scales)
        linear.weight_zero_point.copy_(zeros)
        expected[stem] = fake_quantize(linear.weight, linear.weight_scale, linear.weight_zero_point, args)
    compressor = ModelCompressor.from_pretrained_model(model, quantization_format=format)
    compressor.compress_model(model)
    model.save_pretrained(out / name)
    compressor.update_config(out / name)
    save_expected(name, plain, expected)


def by_transformers(name, source, config, dequantize):
    model = load(source, quantization_config=config, device_map="cpu")
    model.save_pretrained(out / name)
    save_expected(name, load(source), {stem: dequantize(linear.weight) for stem, linear in linears(model)})


def load(source, **options):
    return tf.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32, **options)


def nf4_weights(weight):
    import bitsandbytes

    return bitsandbytes.functional.dequantize_4bit(weight.data, weight.quant_state)


tiny = out / "float"
sizes = {"hidden_size": 128, "intermediate_size": 192, "num_attention_heads": 4, "num_hidden_layers": 2, "vocab_size": 256}
tf.LlamaForCausalLM(tf.LlamaConfig(**sizes, tie_word_embeddings=True)).save_pretrained(tiny)
for bits in [2, 3, 4, 8]:
    gptq(f"gptq-{bits}", load(tiny), bits)
awq("awq", load(tiny))
for bits in [2, 3, 4, 5, 6, 8]:
    mlx(f"mlx-{bits}", load(tiny), bits)
compressed("compressed-4", tiny, "pack-quantized", num_bits=4, symmetric=False, strategy="group", group_size=GROUP)
compressed("compressed-8", tiny, "pack-quantized", num_bits=8, strategy="channel")
compressed("compressed-fp8", tiny, "float-quantized", num_bits=8, type="float", strategy="channel")
for bits in [3, 4]:
    intx = IntxWeightOnlyConfig(getattr(torch, f"int{bits}"), PerGroup(32), MappingType.ASYMMETRIC)
    by_transformers(f"torchao-{bits}", tiny, tf.TorchAoConfig(intx), lambda weight: weight.dequantize())
for nested in [False, True]:
    config = tf.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=nested)
    by_transformers("nf4-nested" if nested else "nf4", tiny, config, nf4_weights)

compressed("smollm2-compressed", smollm2, "pack-quantized", num_bits=4, strategy="group", group_size=GROUP)
intx = IntxWeightOnlyConfig(torch.int4, PerGroup(32), MappingType.ASYMMETRIC)
by_transformers("smollm2-torchao", smollm2, tf.TorchAoConfig(intx), lambda weight: weight.dequantize())
