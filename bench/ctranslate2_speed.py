"""Times a loaded, warm ctranslate2.Translator, text in and text out, as translate_speed.cc times Tolka."""

import argparse
import itertools
from pathlib import Path

import harness


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--model", "--input", "--output", "--device", "--precision"):
        parser.add_argument(name, required=True)
    for name in ("--workers", "--threads", "--batch-size", "--beam", "--max-length", "--warm-up-lines"):
        parser.add_argument(name, type=int, required=True)
    parser.add_argument("--one-at-a-time", action="store_true")
    arguments = parser.parse_args()

    import ctranslate2
    import sentencepiece

    source, target = (
        sentencepiece.SentencePieceProcessor(model_file=f"{arguments.model}/{side}.spm")
        for side in ("source", "target")
    )
    translator = ctranslate2.Translator(
        arguments.model,
        device=arguments.device,
        compute_type=arguments.precision,
        inter_threads=arguments.workers,
        intra_threads=arguments.threads,
    )

    def translate(lines: list[str]) -> list[tuple[str, int]]:
        if arguments.one_at_a_time and len(lines) > 1:
            return [result for line in lines for result in translate([line])]
        results = translator.translate_batch(
            [[*source.encode(line, out_type=str), "</s>"] for line in lines],
            max_batch_size=arguments.batch_size,
            beam_size=arguments.beam,
            max_decoding_length=arguments.max_length,
        )
        return [(target.decode(result.hypotheses[0]), len(result.hypotheses[0])) for result in results]

    lines = Path(arguments.input).read_text().removesuffix("\n").split("\n")
    translate(list(itertools.islice(itertools.cycle(lines), arguments.warm_up_lines)))
    results: list[tuple[str, int]] = []

    def work() -> int:
        results.extend(translate(lines))
        return sum(count for _, count in results)

    harness.report(work)
    Path(arguments.output).write_text("".join(text + "\n" for text, _ in results))


if __name__ == "__main__":
    main()
