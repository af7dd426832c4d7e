"""Runs llama.cpp's converter with a vocabulary of numbers, since it knows only published tokenizers.

Usage: convert_to_gguf.py LLAMA_CPP MODEL FILE
"""

import json
import runpy
import sys
from pathlib import Path

source, model, file = sys.argv[1:]
sys.path.insert(0, source)
config = json.loads(Path(model, "config.json").read_text())


def set_vocabulary(self):
    self.gguf_writer.add_tokenizer_model("llama")
    self.gguf_writer.add_token_list([str(i) for i in range(config["vocab_size"])])
    self.gguf_writer.add_eos_token_id(0)


converter = runpy.run_path(f"{source}/convert_hf_to_gguf.py")
converter["get_model_class"](config["architectures"][0]).set_vocab = set_vocabulary
sys.argv[1:] = [model, "--outfile", file, "--outtype", "f32"]
converter["main"]()
