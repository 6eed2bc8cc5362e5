"""Prints, as JSON, the vectors of sentence-transformers: LLAMA_CPP_SOURCE '{ texts: { FOLDER: [...] }, convert: [FOLDER, FILE] }'.

It also writes that FOLDER as the F16 GGUF file FILE, with llama.cpp's converter.
"""

import json
import sys
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer

source, task = Path(sys.argv[1]), json.loads(sys.argv[2])
sys.path[:0] = [str(source), str(source / "gguf-py")]

import conversion  # noqa: E402
import gguf  # noqa: E402

vectors = {}
for path, texts in task["texts"].items():
    model = SentenceTransformer(path, device="cpu", model_kwargs={"dtype": torch.float32})
    # A folder with a chat template and no files of its own would have each text put through that.
    model[0].modality_config.pop("message", None)
    vectors[path] = model.encode(texts, batch_size=1).tolist()

folder, out = map(Path, task["convert"])
conversion.get_model_class("BertModel")(folder, gguf.LlamaFileType.MOSTLY_F16, out).write()
json.dump(vectors, sys.stdout)
