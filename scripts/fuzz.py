"""Runs the libFuzzer targets of tests/fuzz, each from seeds that are made of the tests' samples."""

import argparse
import ast
import gzip
import io
import json
import os
import signal
import struct
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
MAX_SEED_BYTES = 64 << 10
TEXT = "Zwei Männer,  5 ｃats.\r\n<s>猫\n"


def bundle(files: dict[str, bytes]) -> bytes:
    """As files_in() of tests/fuzz/fuzz.h reads it."""
    return b"".join(f"\n==> {name}\n".encode() + data for name, data in files.items())


def wav(encoding: int, channels: int, bits: int, rate: int, size: int = 1200) -> bytes:
    frame = channels * bits // 8
    form = struct.pack("<HHIIHH8xH14x", encoding, channels, rate, rate * frame, frame, bits, 1)
    body = b"WAVEfmt " + struct.pack("<I", len(form)) + form + b"data" + struct.pack("<I", size)
    return b"RIFF" + struct.pack("<I", len(body) + 1200) + body + bytes(range(60)) * 20


def shard(magic: int, version: int, code: str) -> bytes:
    return struct.pack(f"<3i1012x5{code}", magic, version, 5, *range(5))


def without_tensors(checkpoint: bytes) -> bytes:
    (size,) = struct.unpack_from("<Q", checkpoint)
    header = json.dumps({"__metadata__": json.loads(checkpoint[8 : 8 + size])["__metadata__"]}).encode()
    return struct.pack("<Q", len(header)) + header


def zipped(files: dict[str, bytes], method: int) -> bytes:
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return result.getvalue()


def marian_binary(npz: Path) -> bytes:
    """The same tensors in Marian's .bin form."""
    headers = names = shapes = contents = b""
    with zipfile.ZipFile(npz) as archive:
        for entry in archive.namelist():
            header, _, data = archive.read(entry)[10:].partition(b"\n")
            array = ast.literal_eval(header.decode())
            name = entry.removesuffix(".npy").encode() + b"\0"
            kind = 0x404 if array["descr"] == "<f4" else 0x101
            headers += struct.pack("<4Q", len(name), kind, len(array["shape"]), len(data))
            names += name
            shapes += struct.pack(f"<{len(array['shape'])}i", *array["shape"])
            contents += data
        return struct.pack("<2Q", 1, len(archive.namelist())) + headers + names + shapes + bytes(8) + contents


def marian_optimizer(npz: Path) -> bytes:
    """One whose vectors all hold that model's tensors."""
    flat = b""
    with zipfile.ZipFile(npz) as archive:
        for entry in sorted(archive.namelist(), key=lambda name: name.removesuffix(".npy")):
            if not entry.startswith("special:"):
                flat += archive.read(entry)[10:].partition(b"\n")[2]
                flat += bytes(-len(flat) % 256)
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': (1, {len(flat) // 4})}}\n".encode()
    array = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + flat
    names = ("master_parameters.npy", "adam_mt.npy", "adam_vt.npy")
    return zipped(dict.fromkeys(names, array), zipfile.ZIP_STORED)


def marian_shortlist() -> bytes:
    body = struct.pack("<4Q29Q2I", 2, 2, 29, 2, 0, 1, *[2] * 27, 5, 6)
    checksum = 0
    for (word,) in struct.iter_unpack("<Q", body):
        checksum ^= (word + 0x9E3779B9 + (checksum << 6) + (checksum >> 2)) % 2**64
    return struct.pack("<2Q", 0xF11A48D5013417F5, checksum) + body


def gguf(architecture: str, tokenizer: str, type_id: int, block_bytes: int) -> bytes:
    """A whole model of width 32, whose matrices have blocks of 32."""

    def text(value: str) -> bytes:
        return struct.pack("<Q", len(value.encode())) + value.encode()

    def encoded(value: int | str | list[str]) -> bytes:
        if isinstance(value, list):
            return struct.pack("<IIQ", 9, 8, len(value)) + b"".join(map(text, value))
        return struct.pack("<I", 8) + text(value) if isinstance(value, str) else struct.pack("<2I", 4, value)

    sizes = {"embedding_length": 32, "feed_forward_length": 32, "context_length": 16, "block_count": 1}
    sizes |= {"attention.head_count": 2, "attention.sliding_window": 4, "rope.dimension_count": 8}
    tokens: dict[str, int | str | list[str]] = {"model": tokenizer, "pre": "qwen2", "eos_token_id": 0}
    tokens |= {
        "tokens": ["</s>", "a", "b", "ab"],
        "merges": ["a b"],
        "bos_token_id": 0,
        "unknown_token_id": 0,
    }
    keys = {"general.architecture": architecture} | {f"tokenizer.ggml.{k}": v for k, v in tokens.items()}
    keys |= {f"{architecture}.{key}": value for key, value in sizes.items()}
    norms = ["attn_norm", "ffn_norm", *["post_attention_norm", "post_ffw_norm"] * (architecture == "gemma3")]
    matrices = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    shapes = {"token_embd": [32, 4], "output_norm": [32]} | {f"blk.0.{name}": [32] for name in norms}
    shapes |= {f"blk.0.{name}": [32, 32] for name in matrices}
    header = b"GGUF" + struct.pack("<I2Q", 3, len(shapes), len(keys))
    header += b"".join(text(key) + encoded(value) for key, value in keys.items())
    offset = 0
    for name, shape in shapes.items():
        kind, size = (type_id, shape[1] * block_bytes) if len(shape) == 2 else (0, 128)
        header += text(f"{name}.weight") + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, offset)
        offset += size
    return header + bytes(-len(header) % 32 + offset)


def peer_seeds() -> dict[str, list[bytes]]:
    samples = TESTS / "formats/samples"
    package = {f"a/model/{file.name}": file.read_bytes() for file in (samples / "peers/ct2").iterdir()}
    package["a/metadata.json"] = b'{"from_code": "en", "to_code": "de"}'
    package["a/sentencepiece.model"] = (samples / "version1/source.spm").read_bytes()
    npz = samples / "peers/marian/model.npz"
    return {
        "argos_package": [zipped(package, zipfile.ZIP_STORED), zipped(package, zipfile.ZIP_DEFLATED)],
        "gguf": [gguf("llama", "llama", 2, 18), gguf("gemma3", "llama", 7, 24), gguf("phi3", "gpt2", 8, 34)],
        "llmc_checkpoint": [
            struct.pack("<8i992x", 20240326, version, 8, 5, 1, 1, 4, 8) + bytes(316 * width)
            for version, width in ((3, 4), (5, 2))
        ],
        "llmc_state": [struct.pack("<5i1004x", 20240527, 1, 1, 0, 1) + bytes(12 * 796)],
        "marian_config": [
            b"task: transformer-base\nafter: 2ku,5e\nvocabs: [a.spm, '${HOME}/b']\nrelative-paths: true\n"
            b"interpolate-env-vars: true\nlr-warmup: 10Mt\n"
        ],
        "marian_progress": [
            b"epochs: 2\nbatches: 9\nlabels-total: 70\n"
            b"validators:\n  bleu:\n    last-best: 1.5\n    stalled: 1\n"
        ],
        "marian_optimizer": [bundle({"model": npz.read_bytes(), "optimizer": marian_optimizer(npz)})],
        "llmc_tokenizer": [struct.pack("<4i1008x", 20240328, 2, 4, 3) + b"\1a\1b\2ab\3abb"],
        "marian_model": [npz.read_bytes(), marian_binary(npz)],
        "shortlist": [b"x m 0.5\ny m 0.1\n", b"\tq\na b\tx y\n", marian_shortlist()],
    }


def make_seeds(name: str) -> Iterable[bytes]:
    if name.endswith("_document"):
        return [
            file.read_bytes() for file in (TESTS / "documents/samples" / name.partition("_")[0]).iterdir()
        ]
    samples = sorted(file for file in TESTS.glob("*/samples/**/*") if file.is_file() and file.suffix != ".py")
    folders = [
        {file.name: file.read_bytes() for file in config.parent.iterdir() if file.is_file()}
        for config in samples
        if config.name == "config.json"
    ]
    for files in folders:
        for unused in ("model.safetensors", "model.bin", "expected.json"):
            files.pop(unused, None)
    text = {"text": TEXT.encode()}
    lines = [TEXT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")]
    pieces = {
        "source_pieces.json": b'["</s>", "<unk>", "a", null, [195]]',
        "source_replacements.json": b'{"a": "b"}',
    }
    older = {
        "vocab.json": b'{"<s>": 0, "<pad>": 1, "</s>": 2, "a": 3, "b": 4, "ab": 5}',
        "merges.txt": b"#version: 0.2\na b\n",
        "added_tokens.json": b'{"<think>": 6}',
        "special_tokens_map.json": b'{"pad_token": {"content": "<pad>"}, "additional_special_tokens": ["b"]}',
        "tokenizer_config.json": b'{"added_tokens_decoder": {"7": {"content": "x", "special": true}}}',
    }
    tokenizers = [{"tokenizer.json": file.read_bytes()} for file in (TESTS / "text/samples").glob("*.json")]
    seeds = peer_seeds() | {
        "checkpoint": [without_tensors((TESTS / "train/samples/version1.safetensors").read_bytes())],
        "distill_config": [(TESTS / "distill/toy.yml").read_bytes()],
        "glossary": [
            'young man\tJüngling\n\n"a ""b"""\t"c"\r\nİß\tx\n'.encode(),
            b'sep=;\nTerms\nID;de-CH;English (US);fr;Note\n1;Velo;bike;;"a\nb"\n',
            b"target_text,Source (sr_RS@latin)\nVelo,bike,,\n",
        ],
        "gzip": [gzip.compress(line) + gzip.compress(line * 9) for line in lines],
        "hellaswag": [
            json.dumps({"ctx": "a b", "endings": list("abcd"), "label": 1}).encode(),
            struct.pack("<4i1008x", 20240522, 1, 1, 30)
            + struct.pack("<15H", 65535, 30, 0, 1, 4, 1, 9, 1, 5, 1, 6, 1, 7, 1, 8),
        ],
        "passage": [
            *(file.read_bytes() for file in (TESTS / "translation/cases").glob("*.en")),
            "A «b ‹c› D¶E» ¤ a b. «c» d. {n, plural, one {# <b>a</b>} other {[b](c) 1,000.5}}".encode(),
        ],
        "request_body": [
            b'application/json\n{"q": ["a"], "n": 2, "p": 0.5, "stream": true, "glossary": {"a": "b"}}',
            b"\nq=a+%C3%A4&n=2&stream=True&glossary={}&file=",
            b'multipart/form-data; boundary="x"\n--x\r\nContent-Disposition: form-data; name="file"\r\n'
            b"\r\na\r\n--x--",
        ],
        "jinja": (TESTS / "text/samples/templates.jinja").read_bytes().split(b"\n====\n"),
        "line_reader": [*lines, *map(gzip.compress, lines)],
        "model_folder": [bundle(files) for files in folders],
        "piece_list": [
            bundle(files | text) for files in [pieces, *folders, *(pieces | files for files in folders)]
        ],
        "token_shard": [shard(20240520, 1, "H"), shard(20240801, 7, "I")],
        "tokenizer_json": [bundle(files | text) for files in [older, *tokenizers, *folders]],
        "sound": [
            wav(1, 1, 16, 16000),
            wav(3, 2, 32, 44100),
            wav(0xFFFE, 2, 24, 8000),
            wav(7, 1, 8, 1000, 0xFFFFFFFF),
        ],
    }
    # libFuzzer keeps only the seeds that reach new code, so any other target can be given every sample.
    plain = [file.read_bytes() for file in samples if file.stat().st_size <= MAX_SEED_BYTES]
    return seeds.get(name, plain + [gzip.compress(data) for data in plain if "gzip" in name])


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run(build: Path, name: str, seconds: int) -> bool:
    """What a run finds stays in its corpus for the next."""
    folder = build / "fuzz" / name
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(make_seeds(name)):
        (corpus / f"seed-{index}").write_bytes(seed)
    command = [str(build / "bin" / f"{name}_fuzz"), str(corpus), f"-artifact_prefix={folder}/"]
    command += ["-timeout=20", "-malloc_limit_mb=512"]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        # libFuzzer's own limit goes by the clock, which says little on a busy machine.
        while process.poll() is None and (used := processor_seconds(process.pid)) < seconds:
            time.sleep(1)
        process.send_signal(signal.SIGUSR1)
    passed = process.returncode == 0
    verdict = f"passed {used:.0f} s of a core" if passed else f"FAILED; see {folder / 'log'}"
    print(f"{name}: {verdict}\n", end="", flush=True)  # One write, so that threads do not mix their lines.
    return passed


def main() -> None:
    known = sorted(file.name.removesuffix("_fuzz.cc") for file in (TESTS / "fuzz").glob("*_fuzz.cc"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="any of: " + ", ".join(known))
    parser.add_argument("--build", type=Path, required=True, help="a build with TOLKA_FUZZ on")
    parser.add_argument("--seconds", type=int, default=60, help="of a core, for each target")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.names) - set(known)):
        parser.error(f"there is no target {unknown[0]}; they are: {', '.join(known)}")
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")
    with ThreadPoolExecutor(int(os.environ.get("JOBS") or len(os.sched_getaffinity(0)))) as pool:
        results = pool.map(
            lambda name: run(arguments.build, name, arguments.seconds), arguments.names or known
        )
        sys.exit(0 if all(list(results)) else 1)


if __name__ == "__main__":
    main()
