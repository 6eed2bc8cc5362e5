#!/usr/bin/env bash
# The part of models-setup.sh that fills TARGET/models/onnx: exported models, and ONNX's own node tests.
# Each exporter has a venv over TARGET/py, since they need different versions of transformers.
set -euo pipefail
target=${1:?usage: models-setup-onnx.sh TARGET}
scripts=$(dirname "$0")/../models
export PYTHONWARNINGS=ignore

export_with() {
  local python=$target/py-$1/bin/python log=$target/py-$1/log
  [ -x "$python" ] || "$target/py/bin/python" -m venv --system-site-packages --without-pip "$target/py-$1"
  {
    "$python" -m pip install --quiet --no-compile --root-user-action=ignore "$2" &&
      "$python" "$scripts/onnx-exports.py" "$target/models" "$1"
  } >"$log" 2>&1 || { cat "$log" >&2 && return 1; }
}
export_with builder onnxruntime-genai==0.18.0
export_with optimum optimum-onnx==0.1.0

cases=$target/models/onnx/node-cases
[ -f "$cases/cases.json" ] || "$target/py/bin/python" "$scripts/onnx-node-cases.py" "$cases"
