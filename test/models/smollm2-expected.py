"""Prints, as JSON, what transformers makes of a model folder: FOLDER '{ texts, chat, prompt, count }'."""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

folder, task = sys.argv[1], json.loads(sys.argv[2])
# This class follows tokenizer.json. AutoTokenizer in transformers 5 rebuilds GPT-2's and loses the splitting of digits.
tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
prompt = torch.tensor([tokenizer.encode(task["prompt"])])
with torch.no_grad():
    logits = model(prompt).logits[0]
    greedy = model.generate(prompt, do_sample=False, max_new_tokens=task["count"])[0, prompt.shape[1] :]

json.dump(
    {
        "texts": [tokenizer.encode(text) for text in task["texts"]],
        "chat": tokenizer.apply_chat_template(task["chat"], add_generation_prompt=True, return_dict=False),
        "prompt": prompt[0].tolist(),
        "logits": logits.flatten().tolist(),
        "greedy": greedy.tolist(),
        "continuation": tokenizer.decode(greedy),
    },
    sys.stdout,
)
