"""Several models within a memory budget."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from support import families
from support.models import RECITAL, edit_json
from support.server import Server

MEGABYTE = 1 << 20


def test_models_take_turns_within_the_budget(tolka, copier, device):
    flags = [f"--model={name}={copier}" for name in ("en-de", "en-es", "en-it")] + [
        "--device",
        device,
        "--batch-size",
        8,
    ]
    with Server(tolka, *flags) as server:
        size = server.metric("tolka_model_bytes")
        assert server.metric("tolka_model_loads_total") == 1
    with Server(tolka, *flags, "--memory", int(2.5 * size / MEGABYTE)) as server:
        for target in ("es", "de", "it"):
            assert server.translate("abc", "en", target) == "abc"
        assert [server.metric(f'tolka_model_bytes{{model="en-{code}"') for code in ("de", "es", "it")] == [
            size,
            0,
            size,
        ]

        def ask(index):
            assert (
                server.translate(f"Line {index}. " * 5, "en", ("de", "es", "it")[index % 3])
                == f"Line {index}. " * 5
            )
            return server.metric("tolka_model_bytes")

        with ThreadPoolExecutor(12) as clients:
            assert max(clients.map(ask, range(36))) == 2 * size
    assert tolka.run("serve", *flags, "--port", 0, "--memory", 1).failed("raise --memory")


def test_16_bit_weights_count_at_their_own_size_on_a_cpu(tolka, tmp_path):
    folder = tmp_path / "model"
    flags = ("-o", folder, "--format", "llmc", "--precision", "bfloat16")
    assert tolka.run("convert", "-m", families.SAMPLES / "gpt2", *flags).lines == []
    sizes = []
    for precision in ("float32", "int8"):
        with Server(tolka, "-m", folder, "--device", "cpu", "--precision", precision) as server:
            sizes.append(server.metric("tolka_model_bytes"))
    assert sizes[0] == 2 * sizes[1]


def test_a_model_that_has_gone_fails_alone_and_may_return(tolka, copier, tmp_path):
    folder = shutil.copytree(copier, tmp_path / "model")
    with Server(tolka, "-m", f"en-de={copier}", "-m", f"en-es={folder}") as server:
        folder.rename(tmp_path / "away")
        answer = server.post("/translate", q="a", source="en", target="es")
        assert answer.refused(503, "en-es")
        assert str(tmp_path).encode() not in answer.body
        assert server.translate("a") == "a"
        (tmp_path / "away").rename(folder)
        assert server.translate("a", "en", "es") == "a"
    assert "cannot load en-es" in server.log


def test_requests_wait_for_room_in_the_batch(tolka, reciter, device):
    with Server(tolka, "-m", reciter, "--device", device, "--batch-size", 16) as server:

        def ask(_):
            reply = server.post("/v1/completions", prompt="x" * 40 + RECITAL[0], n=16, max_tokens=20).json
            return {choice["text"] for choice in reply["choices"]}

        with ThreadPoolExecutor(16) as clients:
            (texts,) = {frozenset(each) for each in clients.map(ask, range(16))}
        assert texts == {RECITAL[1:]}


def test_requests_wait_when_the_cache_is_full(tolka, tmp_path):
    """The cache has 256 positions for each place in the batch, and every request here needs over 500."""
    model = families.copy_sample("llama", tmp_path)
    edit_json(model / "config.json", max_position_embeddings=1024)
    request = {"prompt": "xyz" * 170, "max_tokens": 20, "temperature": 0}
    with Server(tolka, "-m", model, "--batch-size", 64) as server:
        alone = server.post("/v1/completions", **request).json
        assert alone["usage"]["prompt_tokens"] > 500
        # Each starts differently, or they would share their pages.
        prompts = [f"{i:02}" + request["prompt"] for i in range(63)] + [request["prompt"]]
        together = server.post("/v1/completions", **(request | {"prompt": prompts})).json["choices"]
        assert together[-1]["text"] == alone["choices"][0]["text"]
