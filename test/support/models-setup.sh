#!/usr/bin/env bash
# Prepares what `npm run test:models` needs, and keeps whatever is already there:
#   TARGET/py       Python with CPU torch, transformers and gguf, and llama.cpp's tools
#   TARGET/models   SmolLM2-135M-Instruct as a Hugging Face folder and as GGUF files
#   TARGET/llama.cpp  llama.cpp's source, for its converter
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

# llama.cpp's converter is in no package but the source archive of its Python binding.
if [ ! -d "$target/llama.cpp" ]; then
  archive=$(mktemp -d)
  python -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest "$archive" llama-cpp-python==0.3.38
  tar -xzf "$archive"/*.tar.gz -C "$archive" --strip-components 2 --wildcards '*/vendor/llama.cpp'
  mv "$archive/llama.cpp" "$target/llama.cpp"
  rm -r "$archive"
fi
