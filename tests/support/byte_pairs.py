"""A tiny byte-level BPE tokenizer, as Hugging Face writes one. A byte's id is its value."""

import json
from pathlib import Path

END = "<|endoftext|>"
MERGES = ((" ", "t"), ("h", "e"), (" t", "he"), ("i", "n"), (" ", "a"), ("e", "r"), ("\n", "\n"))


def spell(data: bytes) -> str:
    hidden = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
    return "".join(chr(256 + hidden.index(byte) if byte in hidden else byte) for byte in data)


def write_tokenizer(folder: Path, merges: tuple[tuple[str, str], ...] = MERGES) -> list[bytes]:
    """Writes tokenizer.json. Returns each id's bytes: 256 single ones, one for each merge, then END."""
    pieces = [bytes([byte]) for byte in range(256)]
    pieces += [(left + right).encode() for left, right in merges] + [END.encode()]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    switches = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [{"id": len(pieces) - 1, "content": END, "special": True} | switches],
        "normalizer": None,
        "pre_tokenizer": byte_level,
        "post_processor": byte_level,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {spell(piece): index for index, piece in enumerate(pieces)},
            "merges": [[spell(side.encode()) for side in merge] for merge in merges],
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return pieces
