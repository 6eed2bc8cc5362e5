"""Prints, as JSON, what transformers makes of the folders, texts, templates and chats in a JSON file."""

import json
import sys

from transformers import AutoTokenizer

with open(sys.argv[1], encoding="utf-8") as file:
    task = json.load(file)


def tokenized(folder, texts):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return {
        "ids": [" ".join(map(str, tokenizer.encode(text))) for text in texts],
        "named": tokenizer.special_tokens_map,
    }


def rendered(tokenizer, template, messages, variables):
    """None where the template fails."""
    try:
        variables = {"add_generation_prompt": True, **variables}
        return tokenizer.apply_chat_template(messages, chat_template=template, tokenize=False, **variables)
    except Exception:
        return None


renderer = AutoTokenizer.from_pretrained(task["renderer"])
json.dump(
    {
        "folders": {name: tokenized(folder, texts) for name, (folder, texts) in task["folders"].items()},
        "chats": [rendered(renderer, *chat) for chat in task["chats"]],
    },
    sys.stdout,
)
