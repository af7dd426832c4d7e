"""Measures what a long prompt costs a server's other clients, and what prefix caching saves."""

import argparse
import http.client
import itertools
import json
import threading
import time
from typing import Any

import serving


def post(server: serving.Server, prompt: str, **fields: Any) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", "/v1/completions", json.dumps({"prompt": prompt, "max_tokens": 1} | fields))
    return connection


def ask(server: serving.Server, prompt: str, **fields: Any) -> tuple[float, int]:
    """The seconds, and the prompt's tokens."""
    start = time.perf_counter()
    reply = json.load(post(server, prompt, **fields).getresponse())
    return time.perf_counter() - start, reply["usage"]["prompt_tokens"]


def longest_gap(server: serving.Server, prompt: str) -> tuple[float, float]:
    """A stream's longest wait while the prompt is read, and how long the reading takes."""
    arrivals: list[float] = []
    has_begun, is_read = threading.Event(), threading.Event()

    def listen() -> None:
        stream = post(server, "1, 2, 3, 4, 5, 6, 7,", max_tokens=2000, temperature=0, stream=True)
        for line in stream.getresponse():
            if line.startswith(b"data:"):
                arrivals.append(time.perf_counter())
                has_begun.set()
                if is_read.is_set():
                    break
        stream.close()

    listener = threading.Thread(target=listen)
    listener.start()
    has_begun.wait()
    seconds, _ = ask(server, prompt)
    end = time.perf_counter()
    is_read.set()
    listener.join()
    if arrivals[-1] < end:
        raise SystemExit("The stream ended before the prompt was read.")
    return max(later - earlier for earlier, later in itertools.pairwise(arrivals)), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    serving.add_folders(parser)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--characters", type=int, default=18000, help="of the prompt")
    arguments, flags = parser.parse_known_args()
    news = (arguments.shared / "data/wmt/newstest2014.en").read_text()
    size = arguments.characters
    texts = (f"Text {number}. {news[:size]}" for number in itertools.count())
    with serving.serving(arguments.build, f"--model={arguments.model}", *flags) as server:
        longest_gap(server, next(texts))  # A GPU compiles its kernels.
        ask(server, next(texts), n=32)
        text = next(texts)
        alone, tokens = ask(server, text + " Who is it about?")
        again, _ = ask(server, text + " Where does it happen?")
        choices, _ = ask(server, next(texts), n=32)
        gap, shared = longest_gap(server, next(texts))
        abandoned = post(server, next(texts))
        time.sleep(alone / 2)
        abandoned.close()
        freed, _ = ask(server, next(texts)[:20])
    print(f"| A prompt of {tokens:,} tokens | Seconds |\n|---|---|")
    for name, seconds in {
        "Reading it": alone,
        "Reading it beside a stream": shared,
        "That stream's longest gap": gap,
        "The next request, once its connection is closed": freed,
        "A second question on it": again,
        "Reading it for 32 choices": choices,
    }.items():
        print(f"| {name} | {seconds:.3g} |")


if __name__ == "__main__":
    main()
