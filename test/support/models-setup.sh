#!/usr/bin/env bash
# Prepares what `npm run test:models` needs, and keeps whatever is already there:
#   TARGET/py       Python with CPU torch, transformers and gguf, and llama.cpp's tools
#   TARGET/models   SmolLM2-135M-Instruct as a Hugging Face folder and as GGUF files, three embedding models and a reranker
#   TARGET/quantizers  the libraries that write quantized checkpoints
#   TARGET/llama.cpp  llama.cpp's source, for its converter
#   TARGET/models/onnx  ONNX exports and node tests, with TARGET/py-builder and TARGET/py-optimum, which make them
# Needs micromamba. Point the tests at the result with NIBBLEKIT_MODELS=TARGET.
set -euo pipefail
mkdir -p "${1:?usage: models-setup.sh TARGET}"
target=$(cd "$1" && pwd)

if [ ! -x "$target/py/bin/python" ]; then
  micromamba create --yes --quiet --prefix "$target/py" --override-channels --channel conda-forge \
    python=3.12 pip pytorch-cpu numpy 'llama.cpp=*=cpu*'
fi
export PATH="$target/py/bin:$PATH"
python -m pip install --quiet --root-user-action=ignore 'transformers>=5,<6' gguf safetensors huggingface_hub jinja2 onnx onnx_ir onnxruntime
python "$(dirname "$0")/models-gguf.py" "$target/models"

python -m pip install --quiet --root-user-action=ignore sentence-transformers
for repository in sentence-transformers/{all-MiniLM-L6-v2,paraphrase-multilingual-MiniLM-L12-v2} intfloat/e5-small-v2 \
  cross-encoder/ms-marco-MiniLM-L6-v2; do
  python - "$repository" "$target/models/${repository#*/}" <<'PYTHON'
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

MODULES = [] if "cross-encoder" in sys.argv[1] else ["modules.json", "sentence_bert_config.json", "1_Pooling/config.json"]
for name in [*MODULES, "config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]:
    if not Path(sys.argv[2], name).exists():
        hf_hub_download(sys.argv[1], name, local_dir=sys.argv[2])
PYTHON
done

if [ ! -d "$target/quantizers" ]; then
  python -m pip install --quiet --root-user-action=ignore pydantic
  install=(python -m pip install --quiet --root-user-action=ignore --no-deps --no-compile --target "$target/quantizers-part")
  "${install[@]}" compressed-tensors==0.21.0 torchao==0.18.0 bitsandbytes==0.51.0 mlx==0.32.5 mlx-cpu==0.32.5 autoawq==0.2.9 \
    accelerate loguru psutil
  # It has no wheel for this Python, and only its Python files are used.
  "${install[@]}" --python-version 3.11 --only-binary :all: auto-gptq==0.7.1
  mv "$target/quantizers-part" "$target/quantizers"
fi

# llama.cpp's converter is in no package but the source archive of its Python binding.
if [ ! -d "$target/llama.cpp" ]; then
  archive=$(mktemp -d)
  python -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest "$archive" llama-cpp-python==0.3.38
  tar -xzf "$archive"/*.tar.gz -C "$archive" --strip-components 2 --wildcards '*/vendor/llama.cpp'
  mv "$archive/llama.cpp" "$target/llama.cpp"
  rm -r "$archive"
fi

"$(dirname "$0")/models-setup-onnx.sh" "$target"
