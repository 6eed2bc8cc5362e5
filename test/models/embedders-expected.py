"""Prints, as JSON by folder, the vectors and scores of sentence-transformers.

    embedders-expected.py LLAMA_CPP_SOURCE TASK_FILE

The task is { embed: { FOLDER: texts }, score: { FOLDER: [queries, texts] }, convert: [FOLDER, FILE] }.
It also writes that last FOLDER as the F16 GGUF file FILE, with llama.cpp's converter.
"""

import json
import sys
from pathlib import Path

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

source, task = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))
sys.path[:0] = [str(source), str(source / "gguf-py")]

import conversion  # noqa: E402
import gguf  # noqa: E402

results = {}
for path, texts in task["embed"].items():
    model = SentenceTransformer(path, device="cpu", local_files_only=True, model_kwargs={"dtype": torch.float32})
    # A folder with a chat template and no files of its own would have each text put through that.
    model[0].modality_config.pop("message", None)
    results[path] = model.encode(texts, batch_size=1).tolist()

for path, (queries, texts) in task["score"].items():
    model = CrossEncoder(path, device="cpu", local_files_only=True)
    results[path] = [model.predict([(query, text) for text in texts], batch_size=1).tolist() for query in queries]

folder, out = map(Path, task["convert"])
conversion.get_model_class("BertModel")(folder, gguf.LlamaFileType.MOSTLY_F16, out).write()
json.dump(results, sys.stdout)
