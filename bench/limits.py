"""The most tokens a second that hardware allows. See docs/performance.md."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import table

# Estimates for an H100, from each work's operations and bytes.
H100 = {
    "base, float16, beam 4, whole file": 1_000_000,
    "base, float16, beam 4, one line at a time": 15_000,
    "gpt2, 1 stream": 12_000,
    "gpt2, 64 streams": 250_000,
    "train gpt2": 1_000_000,
    "train base": 2_200_000,
}


def on_gpu(name: str) -> table.Limit:
    is_h100 = "H100" in table.output_of(["nvidia-smi", "--id=0", "--query-gpu=name", "--format=csv"])
    return lambda _: H100.get(name) if is_h100 else None


@dataclass(frozen=True)
class Phase:
    """Passes through some int8 weights. Each reads them once, while it multiplies."""

    weights: int
    rows: float
    passes: float = 0  # None count if rows come in batches.
    float_operations: float = 0
    other_bytes: int = 0  # In each pass.


@dataclass(frozen=True)
class Cores:
    build: Path
    threads: int

    def limit(self, tokens: int, *phases: Phase) -> float | None:
        """The cores are measured now, on as many bytes as the last phase reads again and again."""
        size = phases[-1].weights + phases[-1].other_bytes
        words = table.output_of([self.build / "bin/cpu_limits", self.threads, size]).split()
        int8, floats, reading = map(float, words)
        print(
            f"  {int8 / 1e9:.0f} GOP/s in int8, {floats / 1e9:.0f} in float32; "
            f"{reading / 1e9:.1f} GB/s over {size / 1e6:.0f} MB",
            file=sys.stderr,
        )
        if int8 == 0:
            return None
        return tokens / sum(
            max(
                2 * phase.weights * phase.rows / int8 + phase.float_operations / floats,
                (phase.weights + phase.other_bytes) * phase.passes / reading,
            )
            for phase in phases
        )


def weights_of(model: Path) -> tuple[int, int]:
    """Those that a source token meets, and those that a target token meets."""
    config = json.loads((model / "config.json").read_text())

    def size(*keys: str) -> int:
        return next((int(config[key]) for key in keys if config.get(key)), 0)

    width = size("d_model", "n_embd")
    feed_forward = 2 * width * (size("d_ff", "decoder_ffn_dim") or 4 * width)
    encoder = size("encoder_layers", "num_layers")
    decoder = size("decoder_layers", "num_decoder_layers", "num_layers", "n_layer")
    cross = 2 * width**2 * (encoder > 0)  # On each side.
    layer = 4 * width**2 + feed_forward
    return encoder * layer + decoder * cross, decoder * (layer + cross) + width * size("vocab_size")
