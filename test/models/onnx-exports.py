"""Makes ONNX models as people make them, and keeps those that are there already.

    onnx-exports.py MODELS builder|optimum|smollm2-q8

The two exporters need different versions of transformers, so each has a Python of its own: see models-setup.sh.
MODELS/smollm2 is read, and folders in MODELS/onnx are written, laid out as transformers.js expects. The tiny models have
random weights, so that each architecture's graph is tested for a few seconds of work.
"""

import json
import logging
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import onnx
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

MODELS = Path(sys.argv[1])
SMOLLM2 = MODELS / "smollm2"
TOKENIZER_FILES = ["tokenizer.json", "tokenizer_config.json"]
TINY = dict(vocab_size=128, hidden_size=64, intermediate_size=96, num_hidden_layers=2, num_attention_heads=4,
            max_position_embeddings=96, pad_token_id=0, bos_token_id=1, eos_token_id=2)
DECODER = dict(TINY, num_key_value_heads=2, head_dim=16)
CONFIGS = {
    "llama": dict(DECODER, tie_word_embeddings=True),
    "qwen2": DECODER,
    "qwen3": DECODER,
    "gemma2": dict(DECODER, sliding_window=8, attn_logit_softcapping=2.0, query_pre_attn_scalar=16),
    "gpt2": dict(vocab_size=128, n_embd=64, n_layer=2, n_head=4, n_positions=96),
    "bert": TINY,
    "roberta": TINY,
    "mpnet": TINY,
    "distilbert": dict(vocab_size=128, dim=64, hidden_dim=96, n_layers=2, n_heads=4),
}


def tiny_model(family, auto_class, folder, **changes):
    torch.manual_seed(1)
    model = auto_class.from_config(transformers.AutoConfig.for_model(family, **CONFIGS[family] | changes))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.1)
    model.save_pretrained(folder)
    return folder


def int4(model, **options):
    quantizer = MatMulNBitsQuantizer(model, block_size=32, **options)
    quantizer.process()
    return quantizer.model.model


def halves(model):
    converted = OnnxModel(convert_float_to_float16(model, keep_io_types=True, disable_shape_infer=True))
    converted.topological_sort()
    return converted.model


def add_forms(folder, forms):
    """The files that transformers.js's conversion script derives from model.onnx, and int4 in QDQ form."""
    source = folder / "onnx/model.onnx"
    for form in forms:
        target = folder / f"onnx/model_{form}.onnx"
        model = onnx.load(source)
        if form == "quantized":
            options = dict(EnableSubgraph=True, MatMulConstBOnly=True)
            quantize_dynamic(model, target, weight_type=QuantType.QInt8, per_channel=True, extra_options=options)
        elif form == "uint8":
            quantize_dynamic(model, target, weight_type=QuantType.QUInt8, extra_options=dict(EnableSubgraph=True))
        elif form == "q4":
            onnx.save(int4(model, is_symmetric=True), target)
        elif form == "q4f16":
            onnx.save(halves(int4(model, is_symmetric=True)), target)
        elif form == "qdq":
            model = onnx.version_converter.convert_version(model, 21)
            onnx.save(int4(model, is_symmetric=False, quant_format=QuantFormat.QDQ), target)


def optimum(family, task, forms=(), changes={}):
    def make(folder, scratch):
        from optimum.exporters.onnx import main_export

        auto_class = {
            "text-generation-with-past": transformers.AutoModelForCausalLM,
            "feature-extraction": transformers.AutoModel,
            "text-classification": transformers.AutoModelForSequenceClassification,
        }[task]
        main_export(str(tiny_model(family, auto_class, scratch, **changes)), folder / "onnx", task, do_validation=False)
        shutil.move(folder / "onnx/config.json", folder)
        add_forms(folder, forms)

    return make


def merged(folder, scratch):
    """As Optimum exported decoders before 1.14, and still does Whisper's and T5's: an If chooses between two graphs."""
    from optimum.exporters.onnx import export
    from optimum.exporters.onnx.model_configs import LlamaOnnxConfig
    from optimum.onnx import merge_decoders

    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_model("llama", transformers.AutoModelForCausalLM, scratch))
    for name, has_past in ("first", False), ("later", True):
        config = LlamaOnnxConfig(model.config, "text-generation", use_past=True, use_past_in_inputs=has_past)
        export(model, config, scratch / f"{name}.onnx", disable_dynamic_axes_fix=True)
    merge_decoders(scratch / "first.onnx", scratch / "later.onnx", save_path=folder / "onnx/model.onnx", strict=False)
    shutil.copy(scratch / "config.json", folder)
    add_forms(folder, ["q4", "quantized"])


def build(source, folder, scratch, precision, device="cpu"):
    from onnxruntime_genai.models.builder import create_model, parse_extra_options

    name = "model.onnx" if precision == "fp32" else "model_q4.onnx" if device == "cpu" else "model_q4f16.onnx"
    arguments = None, str(source), str(folder / "onnx"), precision, device, str(scratch / "cache")
    create_model(*arguments, **parse_extra_options(*arguments, [f"filename={name}", "hf_token=false"]))
    # transformers.js looks for NAME_data, and feeds 0 for a dimension that has only a name.
    path = folder / "onnx" / name
    model = onnx.load(path)
    config = json.loads((source / "config.json").read_text())
    for value in [*model.graph.input, *model.graph.output]:
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param == "kv_cache_dim":
                dim.dim_value = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    Path(f"{path}.data").unlink()
    onnx.save(model, path, save_as_external_data=True, location=f"{name}_data")
    config["transformers.js_config"] = {"use_external_data_format": True}
    (folder / "config.json").write_text(json.dumps(config))


def builder(family, *settings):
    def make(folder, scratch):
        source = tiny_model(family, transformers.AutoModelForCausalLM, scratch / "model")
        for name in TOKENIZER_FILES:
            shutil.copy(SMOLLM2 / name, source)
        build(source, folder, scratch, *settings)

    return make


def smollm2(folder, scratch):
    build(SMOLLM2, folder, scratch, "int4")
    for name in [*TOKENIZER_FILES, "generation_config.json"]:
        shutil.copy(SMOLLM2 / name, folder)


def smollm2_q8(folder, scratch):
    """onnxruntime-web's quickest format, for the benchmark."""
    build(SMOLLM2, folder, scratch, "fp32")
    for name in TOKENIZER_FILES:
        shutil.copy(SMOLLM2 / name, folder)
    options = dict(DefaultTensorType=onnx.TensorProto.FLOAT, MatMulConstBOnly=True)
    quantize_dynamic(folder / "onnx/model.onnx", folder / "onnx/model_quantized.onnx", weight_type=QuantType.QInt8, extra_options=options)
    shutil.copy(SMOLLM2 / "config.json", folder)
    for path in folder.glob("onnx/model.onnx*"):
        path.unlink()


def minilm(folder, _):
    for name in [*TOKENIZER_FILES, "config.json", "onnx/model.onnx", "onnx/model_quantized.onnx"]:
        hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_dir=folder)
    add_forms(folder, ["q4"])


def classifier(folder, scratch):
    optimum("distilbert", "text-classification", ["quantized"], dict(vocab_size=30522))(folder, scratch)
    for name in TOKENIZER_FILES:
        shutil.copy(MODELS / "all-MiniLM-L6-v2" / name, folder)


GENERATE, EXTRACT = "text-generation-with-past", "feature-extraction"
ALL_FORMS = ["quantized", "uint8", "q4", "q4f16", "qdq"]
EXPORTS = {
    "builder": {
        "smollm2": smollm2,
        "builder-llama": builder("llama", "fp32"),
        "builder-half": builder("llama", "int4", "webgpu"),
        **{f"builder-{family}": builder(family, "int4") for family in ["qwen2", "qwen3", "gemma2"]},
    },
    "optimum": {
        "minilm": minilm,
        "classifier": classifier,
        "optimum-llama": optimum("llama", GENERATE, ALL_FORMS),
        "optimum-gpt2": optimum("gpt2", GENERATE, ["quantized"]),
        **{f"optimum-{family}": optimum(family, GENERATE) for family in ["qwen3", "gemma2"]},
        "optimum-merged": merged,
        "optimum-bert": optimum("bert", EXTRACT, ALL_FORMS),
        **{f"optimum-{family}": optimum(family, EXTRACT) for family in ["roberta", "mpnet"]},
    },
    "smollm2-q8": {"smollm2-q8": smollm2_q8},
}

warnings.simplefilter("ignore")
logging.disable(logging.WARNING)
for name, make in EXPORTS[sys.argv[2]].items():
    target = MODELS / "onnx" / name
    if not target.exists():
        with tempfile.TemporaryDirectory(dir=MODELS) as temporary:
            folder, scratch = Path(temporary, "export"), Path(temporary, "scratch")
            (folder / "onnx").mkdir(parents=True)
            scratch.mkdir()
            make(folder, scratch)
            target.parent.mkdir(exist_ok=True)
            folder.rename(target)
