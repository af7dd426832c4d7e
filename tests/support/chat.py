"""Chat models whose tokens are single bytes and markers."""

import json

import numpy as np
from safetensors.numpy import load_file, save_file

from support import byte_pairs, models

CHATML = (
    "{% if messages[0].role != 'system' %}{{ '<|im_start|>system\\nBe brief.<|im_end|>\\n' }}{% endif %}"
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}"
    "{{ '<|im_start|>assistant\\n' }}"
)
_TURN = "{{{{ '<|start_header_id|>' + {} + '<|end_header_id|>\\n\\n' + {} }}}}"
_TURNS = (
    "{% for m in rest %}" + _TURN.format("m.role", "m.content | trim + '<|eot_id|>'") + "{% endfor %}"
    + _TURN.format("'assistant'", "''")
)  # fmt: skip
LLAMA3 = "<|begin_of_text|>{% set rest = messages %}" + _TURNS
LLAMA31 = (
    "<|begin_of_text|>{% set own = messages[0].role == 'system' %}"
    "{% set rest = messages[1:] if own else messages %}"
    + _TURN.format("'system'", "'Cutting Knowledge Date: December 2023\\nToday Date: 26 Jul 2024\\n\\n'")
    + "{{ messages[0].content | trim if own else '' }}<|eot_id|>" + _TURNS
)  # fmt: skip
MARKERS = [
    "<|im_start|>",
    "<|im_end|>",
    "<|begin_of_text|>",
    "<|start_header_id|>",
    "<|end_header_id|>",
    "<|eot_id|>",
]


def write_tokenizer(folder, template, markers):
    """The markers take the ids from 256 on."""
    byte_pairs.write_tokenizer(folder, merges=())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    del tokenizer["model"]["vocab"][byte_pairs.END]
    (end,) = tokenizer["added_tokens"]
    tokenizer["added_tokens"] = [end | {"id": 256 + i, "content": marker} for i, marker in enumerate(markers)]
    tokenizer["model"]["vocab"] |= {marker: 256 + i for i, marker in enumerate(markers)}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    if template is LLAMA31:
        (folder / "chat_template.jinja").write_text(template)
    else:
        models.edit_json(folder / "tokenizer_config.json", chat_template=template)


def write_speaker(folder, template, words, end="<|im_end|>", eos="<|im_end|>"):
    """After a line feed it writes `words` and `end`. Each is a marker or a byte, and none comes twice."""
    markers = ["<|im_start|>", "<|im_end|>", "<think>", "</think>", "<eos>"]
    models.write_reciter(folder)
    write_tokenizer(folder, template, markers)
    chain = [markers.index(word) + 256 if word in markers else ord(word) for word in ["\n", *words, end]]
    weights = load_file(folder / "model.safetensors")
    weights["lm_head.weight"][:] = 0
    weights["lm_head.weight"][chain[1:]] = weights["transformer.wte.weight"][chain[:-1]] / 2
    weights["transformer.wpe.weight"] = np.zeros((1024, 64), np.float32)
    save_file(weights, folder / "model.safetensors")
    token = markers.index(eos) + 256
    models.edit_json(folder / "config.json", bos_token_id=token, eos_token_id=token, n_positions=1024)
    return folder


THINKER = CHATML + "{{ '<think></think>:' if enable_thinking is false else '' }}"
THOUGHT = ["<think>", " ", "h", "m", "\t", "</think>", "\r", "1", ":", "Y", "e", "s"]
