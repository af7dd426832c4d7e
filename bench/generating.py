"""The rows of language models. GPT-2 124M adds exactly 256 tokens to a prompt of 32, greedily."""

import dataclasses
import functools
import sys
from collections.abc import Callable
from pathlib import Path

import limits
import llama_peer
import peer_libraries
import table
import workloads
from table import Engine, Measurement, Rival

PROMPT = (
    "The ferry left the harbour an hour before dawn, and by the time the sun rose over the hills, most of "
    "the people on board had gone back to sleep"
)
PROMPT_TOKENS, LENGTH = 32, 256


def cpu_limit(model: Path, cores: limits.Cores, tokens: int) -> float | None:
    weights = limits.weights_of(model)[1]
    return cores.limit(
        tokens, limits.Phase(weights, PROMPT_TOKENS, 1), limits.Phase(weights, tokens, tokens - 1)
    )


def rivals(model: Path, device: str, streams: int, build: Path, threads: int, has_peer: bool) -> list[Rival]:
    precision = "int8" if device == "cpu" else "float16"
    settings = {"prompt": PROMPT, "length": LENGTH, "streams": streams, "threads": threads}
    flags = [
        f"--{name}={value}" for name, value in (settings | {"device": device, "precision": precision}).items()
    ]
    own: Rival = ("", Engine([str(build / "bin/generate_speed"), f"--model={model}", *flags]).run)
    if not has_peer:
        return [own]
    script = [sys.executable, str(Path(__file__).with_name("ctranslate2_generate.py")), *flags]
    script.append(f"--model={workloads.for_ctranslate2(model, precision, build)}")
    peers: list[Rival] = [
        (f"CTranslate2, {name}", Engine(script, environment=variables).run)
        for name, variables in peer_libraries.on(device, build).items()
    ]
    if device == "cpu":
        peers += llama_peer.rivals(
            model, "Q8_0", [f"--{key}={settings[key]}" for key in ("prompt", "length", "threads")], build
        )
    return [own, table.fastest(peers)]


@dataclasses.dataclass(frozen=True)
class ChatJob:
    """A SmolLM2 with its default flags on a CPU, beside llama.cpp with the same weights."""

    size: str
    prompt_tokens: int
    length: int = 1  # With 1, the prompt's tokens are what is counted.
    kind: str = "BF16"

    def __str__(self) -> str:
        work = "1 stream" if self.length > 1 else f"prefill of {self.prompt_tokens:,}"
        return f"smollm2-{self.size.lower()}, {self.kind}, {work}"

    def rivals(self, shared: Path, build: Path, threads: int, has_peer: bool) -> list[Rival]:
        import tokenizers

        model = workloads.download(f"HuggingFaceTB/SmolLM2-{self.size}-Instruct")
        tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
        text = (shared / "data/shakespeare/input.txt").read_text()[: 10 * self.prompt_tokens]
        prompt = tokenizer.decode(tokenizer.encode(text).ids[: self.prompt_tokens])
        flags = [f"--prompt={prompt}", f"--length={self.length}", f"--threads={threads}"]
        ours = model if self.kind == "BF16" else llama_peer.gguf_file(model, self.kind, build)
        engine = Engine([str(build / "bin/generate_speed"), f"--model={ours}", "--device=cpu", *flags])

        def counted(run: Callable[[], Measurement]) -> Measurement:
            found = run()
            factor = self.prompt_tokens if self.length == 1 else 1
            return dataclasses.replace(found, tokens_per_second=found.tokens_per_second * factor)

        def own() -> Measurement:
            found = counted(engine.run)
            if self.length > 1:
                return found
            share = engine.run(["--score"]).tokens_per_second / found.tokens_per_second
            return dataclasses.replace(found, quality=f"{share:.2f} of scoring's time")

        if not has_peer:
            return [("", own)]
        peers = llama_peer.rivals(model, self.kind, flags, build)
        return [("", own), table.fastest([(name, functools.partial(counted, run)) for name, run in peers])]


CHAT_JOBS = [ChatJob("1.7B", 8, 128), ChatJob("1.7B", 512), ChatJob("135M", 4000)]
CHAT_JOBS += [ChatJob("1.7B", 8, 128, "Q4_K_M"), ChatJob("1.7B", 512, kind="Q4_K_M")]
