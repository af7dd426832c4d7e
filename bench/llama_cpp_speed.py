"""Times a loaded, warm llama.cpp, as generate_speed.cc times Tolka. It is not asked to choose tokens."""

import argparse

import harness


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--model", "--prompt"):
        parser.add_argument(name, required=True)
    for name in ("--threads", "--length"):
        parser.add_argument(name, type=int, required=True)
    parser.add_argument("--flash-attention", action="store_true")
    arguments = parser.parse_args()
    import llama_cpp

    prompt = llama_cpp.Llama(arguments.model, vocab_only=True, verbose=False).tokenize(
        arguments.prompt.encode(), add_bos=False
    )
    model = llama_cpp.Llama(
        arguments.model,
        n_ctx=len(prompt) + arguments.length,
        n_threads=arguments.threads,
        n_threads_batch=arguments.threads,
        flash_attn=arguments.flash_attention,
        verbose=False,
    )

    def generate(tokens: list[int], length: int) -> int:
        model.reset()
        model.eval(tokens)
        for _ in range(length - 1):
            model.eval(tokens[:1])
        return length

    generate(prompt[:8], 4)
    harness.report(lambda: generate(prompt, arguments.length))


if __name__ == "__main__":
    main()
