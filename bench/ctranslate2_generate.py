"""Times a loaded, warm ctranslate2.Generator, as generate_speed.cc times Tolka."""

import argparse

import harness


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--model", "--prompt", "--device", "--precision"):
        parser.add_argument(name, required=True)
    for name in ("--threads", "--streams", "--length"):
        parser.add_argument(name, type=int, required=True)
    arguments = parser.parse_args()
    import ctranslate2
    import tokenizers

    generator = ctranslate2.Generator(
        arguments.model,
        device=arguments.device,
        compute_type=arguments.precision,
        intra_threads=arguments.threads,
    )
    prompt = (
        tokenizers.Tokenizer.from_file(f"{arguments.model}/tokenizer.json").encode(arguments.prompt).tokens
    )

    def generate(length: int) -> int:
        results = generator.generate_batch(
            [prompt] * arguments.streams, min_length=length, max_length=length, include_prompt_in_result=False
        )
        return sum(len(result.sequences_ids[0]) for result in results)

    generate(16)
    harness.report(lambda: generate(arguments.length))


if __name__ == "__main__":
    main()
