"""Times faster-whisper, loaded and warm and with its default settings, on CTranslate2 or on Tolka."""

import argparse
from pathlib import Path

import harness


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--model", "--input", "--output"):
        parser.add_argument(name, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--on-tolka", action="store_true")
    parser.add_argument("--times", type=int, required=True)
    arguments = parser.parse_args()
    if arguments.on_tolka:
        import tolka.ctranslate2

        tolka.ctranslate2.stand_in()
    import faster_whisper

    model = faster_whisper.WhisperModel(
        arguments.model, "cpu", compute_type="int8", cpu_threads=arguments.threads
    )
    sound = faster_whisper.decode_audio(arguments.input)

    def transcribe() -> int:
        segments = list(model.transcribe(sound)[0])
        Path(arguments.output).write_text("".join(segment.text for segment in segments) + "\n")
        return sum(len(segment.tokens) for segment in segments)

    transcribe()
    harness.report(lambda: sum(transcribe() for _ in range(arguments.times)))


if __name__ == "__main__":
    main()
