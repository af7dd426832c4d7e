"""The commands against a hub of the test's own. tests/formats/hub_test.cc has the protocol and the cache."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import peer_files
from support.families import EXACT, SAMPLES, copy_sample
from support.learned_metrics import SAMPLES as METRICS
from support.learned_metrics import copy_metric
from support.models import edit_json
from support.quantized import write_gguf
from support.training import train

COMMIT = "1" * 40


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        folder = self.server.folder
        if self.path.startswith("/api/"):
            revision = self.path.rpartition("/")[2]
            files = [{"rfilename": str(file.relative_to(folder))} for file in folder.rglob("*.*")]
            body = json.dumps({"siblings": files}).encode()
        else:
            *_, revision, name = self.path.split("/", 5)
            body = (folder / name).read_bytes() if (folder / name).is_file() else b""
        self.server.revisions.add(revision)
        is_refused = self.server.refusals > 0
        self.server.refusals -= 1
        self.send_response(429 if is_refused else 200 if body else 404)
        self.send_header("Retry-After", "0")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(body)))
        if body:
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tolka, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.refusals, server.revisions = 0, set()
        url = f"http://127.0.0.1:{server.server_port}"
        cache = tmp_path / "hub"
        env = {"HF_ENDPOINT": url, "HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "0", "no_proxy": "*"}

        def run(folder, *arguments):
            server.folder = folder
            return tolka.run(*arguments, text=b"a\n", env=env | {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"})

        server.run = run
        server.cached = lambda: {file.name for file in cache.glob("*/snapshots/*/**/*.*")}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("command", "name", "change", "words"),
    [
        (["embed"], "llama", {}, "is a language model"),
        (["generate", "-p", "a"], "whisper", {}, "is a speech recogniser"),
        (["embed"], "distilbert", {}, "reranker or classifier"),
        (["translate"], "bart", {"config.json": {"model_type": "longt5"}}, "model_type"),
        (["translate"], "bart", {"generation_config.json": {"num_beam_groups": 2}}, "num_beam_groups"),
        (["embed"], "bert", {"tokenizer.json": {"normalizer": {"type": "Nmt"}}}, "Nmt"),
    ],
)
def test_a_model_of_no_use_is_refused_before_its_weights(hub, tmp_path, command, name, change, words):
    model = copy_sample(name, tmp_path)
    for file, keys in change.items():
        edit_json(model / file, **keys)
    assert words in hub.run(model, *command, "-m", "owner/model").error
    assert "config.json" in hub.cached()
    assert "model.safetensors" not in hub.cached()


def test_a_model_that_cannot_be_trained_is_refused_before_its_weights(hub, tmp_path):
    (tmp_path / "text").write_text("a\n")
    flags = ["--from-model", "owner/model", "--text", tmp_path / "text", "-o", tmp_path / "run"]
    assert hub.run(SAMPLES / "bert", "train", *flags).failed("not trained", status=2)
    assert "model.safetensors" not in hub.cached()


@pytest.mark.parametrize("weights", ["model.safetensors", "model.bin"])
def test_the_other_formats_are_refused_before_their_weights(hub, weights):
    model = peer_files.SAMPLES / "ct2" if weights == "model.bin" else SAMPLES.parent / "version1"
    assert hub.run(model, "embed", "-m", "owner/model").failed("is a translator", status=2)
    assert weights not in hub.cached()
    assert len(hub.run(model, "translate", "-m", "owner/model", "--raw").lines) == 1
    assert weights in hub.cached()


def test_a_revision_is_fetched_and_a_wait_is_announced(hub, tolka):
    hub.refusals = 1
    done = hub.run(SAMPLES / "bert", "embed", "-m", "owner/model@v1.0", "--quiet", *EXACT)
    assert done.lines == tolka.run("embed", "-m", SAMPLES / "bert", *EXACT, text=b"a\n").lines
    assert done.error == "tolka: the hub is limiting requests; waiting 1 s\n"
    assert hub.revisions == {"v1.0", COMMIT}


def test_a_tag_fetches_only_its_gguf_file_or_the_parts_of_that(hub, tmp_path):
    files = tmp_path / "files"
    (files / "Q8_0").mkdir(parents=True)
    for name in ("m-Q4_K_M.gguf", "m-UD-Q4_K_M.gguf", "m.IQ4_K_M.gguf", "mmproj-Q4_K_M.gguf"):
        write_gguf(files / name)
    write_gguf(files / "Q8_0/m-Q8_0.gguf", split_max_tensors=6)

    def score(model):
        return hub.run(files, "score", "--text", "-", "-m", model)

    expected = score(files / "m-Q4_K_M.gguf").lines
    assert score("owner/model").failed("owner/name:Q4_K_M")
    assert score("owner/model:Q2_K").failed("Q2_K", "m-Q4_K_M.gguf")
    assert score("owner/model:q4_k_m").lines == expected
    assert hub.cached() == {"m-Q4_K_M.gguf"}
    assert score("owner/model:Q8_0").lines == expected
    assert hub.cached() == {"m-Q4_K_M.gguf", "m-Q8_0-00001-of-00002.gguf", "m-Q8_0-00002-of-00002.gguf"}
    hub.revisions.clear()
    assert score("owner/model:Q4_K_M").lines == expected
    assert not hub.revisions


def test_an_adapter_brings_only_its_own_files(tolka, hub, tmp_path):
    (tmp_path / "text").write_text("the cafe " * 50)
    adapter = tmp_path / "adapter"
    train(tolka, adapter, from_model=SAMPLES / "qwen3", text=tmp_path / "text", lora=2, steps=2, max_length=8)
    score = ("score", "--text", "-", *EXACT, "-m")
    assert hub.run(adapter, *score, "a/b").lines == tolka.run(*score, adapter, text=b"a\n").lines
    assert hub.cached() == {"adapter_config.json", "adapter_model.safetensors"}


def test_a_comet_model_brings_the_tokenizer_of_its_encoder(tolka, hub, tmp_path):
    (tmp_path / "text").write_text("the cat\n")
    command = ("evaluate", "--source", tmp_path / "text", "--device", "cpu", "--metric")
    expected = tolka.run(*command, copy_metric("kiwi", tmp_path), text=b"a\n").lines[0].split()[1]
    assert hub.run(METRICS / "kiwi", *command, METRICS / "kiwi").failed(
        "the tokenizer of samples/encoder", "copy"
    )
    shutil.rmtree(tmp_path / "hub")
    assert hub.run(METRICS / "encoder", *command, METRICS / "kiwi").lines[0].split()[1] == expected
    assert hub.run(METRICS / "kiwi", *command, "a/b").lines[0].split()[1] == expected
    assert hub.cached() == {"hparams.yaml", "model.ckpt", "config.json", "tokenizer.json"}
