"""Runs faster-whisper in int8 with its VAD, loaded and warm, and prints its time and words as JSON."""

import argparse
import json
import time

import faster_whisper


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--input", required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--beam", type=int, required=True)
    parser.add_argument("--batch-size", type=int, help="takes the batched pipeline")
    parser.add_argument("--word-timestamps", action="store_true")
    arguments = parser.parse_args()
    engine = faster_whisper.WhisperModel(
        arguments.model, "cpu", compute_type="int8", cpu_threads=arguments.threads
    )
    options = {"beam_size": arguments.beam, "vad_filter": True, "word_timestamps": arguments.word_timestamps}
    if arguments.batch_size:
        engine = faster_whisper.BatchedInferencePipeline(engine)
        options["batch_size"] = arguments.batch_size
    list(engine.transcribe(faster_whisper.decode_audio(arguments.input)[: 10 * 16000], **options)[0])

    start = time.perf_counter()
    segments = list(engine.transcribe(arguments.input, **options)[0])
    seconds = time.perf_counter() - start
    words = [(word.word, word.start, word.end) for segment in segments for word in segment.words or []]
    print(json.dumps({"seconds": seconds, "text": "".join(s.text for s in segments), "words": words}))


if __name__ == "__main__":
    main()
