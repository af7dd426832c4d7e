"""Training learns, repeats, and survives. Most runs fine-tune a very small model, to be quick."""

import csv
import gzip
import json
import resource
import shutil
import signal

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support.byte_pairs import write_tokenizer
from support.models import write_random_t5
from support.program import PATIENCE, ROOT, text_of
from support.training import flags, metrics

SOURCES = [f"{a}{b}" for a in "abcd" for b in "efgh"]
TARGETS = [f"{b.upper()}!{a.upper()}?z" for a, b in SOURCES]
# No character repeats, so each tells the next. The length is no multiple of a sequence's.
VERSE = "Blowzy night-frumps,vex'd_JACK\n"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "source").write_bytes(text_of(SOURCES))
    (folder / "target").write_bytes(text_of(TARGETS))
    (folder / "text").write_text(VERSE * 100)
    for name in ("t5", "tokenizer"):
        (folder / name).mkdir()
    # Larger weights saturate attention, and whether training then gets out depends on its rounding.
    write_random_t5(folder / "t5", deviation=0.1)
    write_tokenizer(folder / "tokenizer")
    return folder


@pytest.fixture
def tuning(data):
    return {
        "source": data / "source",
        "target": data / "target",
        "from_model": data / "t5",
        "batch_tokens": 100,
    }


@pytest.fixture
def validation(data):
    return {"valid_source": data / "source", "valid_target": data / "target"}


@pytest.fixture
def language(data):
    return {"text": data / "text", "tokenizer": data / "tokenizer", "max_length": 32, "batch_tokens": 128}


def command(folder, options):
    return ["train", "-o", folder, *flags(**({"device": "cpu"} | options))]


def train(tolka, folder, options, *more, **process_options):
    done = tolka.run(*command(folder, options), *more, **process_options)
    assert done.status == 0, done.error
    return done


def files_of(folder):
    return {file.stem: file.read_bytes() for file in folder.glob("*.safetensors")}


def test_a_translator_learns_and_the_best_is_kept(tolka, tmp_path, tuning, validation, device):
    options = {
        "device": device,
        "steps": 900,
        "learning_rate": 0.01,
        "dropout": 0,
        "valid_every": 50,
        "patience": 4,
    }
    done = train(tolka, tmp_path, tuning | validation | options | {"batch_tokens": 200})
    assert tolka.translate(tmp_path, SOURCES, "--precision", "float32").lines == TARGETS
    bleu = metrics(tmp_path, "valid_bleu")
    best = max(bleu, key=bleu.get)
    assert bleu[best] == pytest.approx(100) and metrics(tmp_path, "valid_chrf")[best] == pytest.approx(100)
    assert max(bleu) == best + 200
    assert (
        f"stopped early, after 4 validations with no gain; the model in {tmp_path} is that of step {best}"
        in done.error
    )


def test_raw_text_alone_gives_a_translator(tolka, tmp_path, data, device):
    options = {
        "source": data / "source",
        "target": data / "target",
        "device": device,
        "steps": 6,
        "log_every": 1,
    }
    done = train(tolka, tmp_path, options | {"batch_tokens": 32, "learning_rate": 1e-4}, "--stats")
    assert "the preset tiny on 16 pairs" in done.error
    assert json.loads(done.error.splitlines()[-1])["step"] == 6
    losses = metrics(tmp_path, "loss")
    assert losses[6] < losses[1]
    assert len(tolka.translate(tmp_path, SOURCES, "--max-length", 3).lines) == 16
    assert not load_file(tmp_path / "model.safetensors")["decoder.embedding.weight"][-1].any()
    assert "resumed after step 6" in train(tolka, tmp_path, options | {"steps": 7}).error


@pytest.mark.parametrize("precision", ["auto", "float16"])
def test_a_language_model_learns(tolka, tmp_path, language, device, precision):
    options = language | {
        "device": device,
        "precision": precision,
        "steps": 300,
        "dropout": 0,
        "valid_every": 300,
    }
    if (device, precision) == ("cpu", "float16"):
        assert tolka.run(*command(tmp_path, options)).failed("float16 is not supported on a CPU", status=2)
        return
    train(tolka, tmp_path, options)
    assert metrics(tmp_path, "valid_loss")[300] < 0.1
    assert metrics(tmp_path, "sample")[300]
    done = tolka.run("generate", "-m", tmp_path, "-p", VERSE[:5], "--temperature", 0, "--max-length", 20)
    assert done.output.decode().startswith(VERSE[5:24])


def start_and_await_reports(tolka, folder, options, count):
    """The small pipe holds under 80 more reports, so the run cannot get far ahead of the test."""
    process = tolka.start(*command(folder, options | {"log_every": 1}), bufsize=0, pipesize=4096)
    while count:
        line = process.stderr.readline()
        assert line
        count -= line.startswith(b"tolka: step")
    return process


@pytest.mark.parametrize("kind", ["translator", "language", "lora", "muon"])
def test_a_run_that_is_killed_and_resumed_equals_an_unbroken_one(
    tolka, tmp_path, tuning, validation, language, device, kind
):
    options = {
        "translator": tuning | validation,
        "language": language | {"batch_tokens": 32},
        "lora": tuning | validation | {"lora": 3},
        "muon": language | {"batch_tokens": 32, "preset": "qwen3-tiny", "width": 32, "hidden_width": 48},
    }[kind]
    options |= {
        "device": device,
        "steps": 360,
        "save_every": 17,
        "valid_every": 25,
        "patience": 0,
        "log_every": 1,
        "dropout": 0.2,
    }
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    train(tolka, whole, options)
    for reports, number in (
        (2, signal.SIGKILL),
        (3, signal.SIGINT),
        (30, signal.SIGKILL),
        (1, signal.SIGTERM),
    ):
        with start_and_await_reports(
            tolka, broken, options | {"threads": 1 + reports % 3}, reports
        ) as process:
            process.send_signal(number)
            error = process.communicate(timeout=PATIENCE)[1].decode()
        assert process.returncode == -number
        assert ("saved after step" in error) == (number != signal.SIGKILL)
    assert "resumed after step" in train(tolka, broken, options).error
    assert files_of(broken) == files_of(whole)
    for key in ("loss", "valid_loss"):
        assert metrics(broken, key) == metrics(whole, key)
    assert not list(broken.glob("*.tmp"))
    train(tolka, tmp_path / "other", options | {"seed": 2, "steps": 1})
    assert metrics(tmp_path / "other", "loss")[1] != metrics(whole, "loss")[1]


def test_a_checkpoint_of_format_version_1_resumes(tolka, tmp_path):
    samples = ROOT / "tests/formats/samples"
    (tmp_path / "checkpoint.safetensors").write_bytes(
        (ROOT / "tests/train/samples/version1.safetensors").read_bytes()
    )
    options = {
        "tsv": "-",
        "from_model": samples / "version1",
        "steps": 4,
        "warmup": 1,
        "learning_rate": 0.01,
        "log_every": 1,
    }
    done = train(tolka, tmp_path, options | {"batch_tokens": 8}, text=b"a b\tb a\nb\ta a\n")
    assert "resumed after step 2" in done.error
    assert metrics(tmp_path, "loss") == pytest.approx({3: 4.629911, 4: 4.457904}, rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "losses"), [("lora", {3: 4.865434, 4: 4.957272}), ("muon", {3: 4.737543, 4: 4.591761})]
)
def test_a_checkpoint_of_format_version_2_resumes(tolka, tmp_path, kind, losses):
    shutil.copy(
        ROOT / f"tests/train/samples/version2_{kind}.safetensors", tmp_path / "checkpoint.safetensors"
    )
    options = {"tsv": "-", "from_model": ROOT / "tests/formats/samples/version1", "steps": 4, "warmup": 1}
    options |= {"learning_rate": 0.01, "log_every": 1, "batch_tokens": 8} | (
        {"lora": 2} if kind == "lora" else {}
    )
    done = train(tolka, tmp_path, options, text=b"a b\tb a\nb\ta a\n")
    assert ("with Muon" in done.error) == (kind == "muon")
    assert metrics(tmp_path, "loss") == pytest.approx(losses, rel=1e-4)


def test_a_checkpoint_keeps_its_optimizer(tolka, tmp_path, language):
    options = language | {"preset": "qwen3-tiny", "steps": 1}
    assert "with Muon" in train(tolka, tmp_path / "muon", options).error
    train(tolka, tmp_path / "adamw", options | {"optimizer": "adamw"})
    assert "with Muon" not in train(tolka, tmp_path / "adamw", options | {"steps": 2}).error
    assert tolka.run(*command(tmp_path / "adamw", options | {"optimizer": "muon"})).failed("--optimizer")


def test_a_full_disk_leaves_the_last_checkpoint(tolka, tmp_path, tuning):
    train(tolka, tmp_path, tuning | {"steps": 2})
    before = files_of(tmp_path)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    assert tolka.run(*command(tmp_path, tuning | {"steps": 4}), preexec_fn=limit).failed("File too large")
    assert files_of(tmp_path) == before
    assert "resumed after step 2" in train(tolka, tmp_path, tuning | {"steps": 4}).error


def test_resuming_refuses_what_has_changed(tolka, tmp_path, language):
    folder = tmp_path / "run"
    train(tolka, folder, language | {"steps": 1})
    before = files_of(folder)
    (tmp_path / "other").write_text(VERSE.replace("night", "light") * 100)
    write_tokenizer(tmp_path, ())
    for change, words in [
        ({"text": tmp_path / "other"}, "the corpus"),
        ({"preset": "gpt2"}, "the model's shape"),
        ({"tokenizer": tmp_path}, "the vocabulary"),
        ({"seed": 5}, "--seed"),
    ]:
        assert tolka.run(*command(folder, language | change)).failed("cannot resume", words)
    assert files_of(folder) == before
    for length in (0, 100, len(before["checkpoint"]) - 1):
        (folder / "checkpoint.safetensors").write_bytes(before["checkpoint"][:length])
        assert tolka.run(*command(folder, language)).failed("checkpoint.safetensors")


def test_resuming_refuses_another_starting_model(tolka, tmp_path, data, tuning):
    folder = tmp_path / "run"
    train(tolka, folder, tuning | {"steps": 1})
    other = write_random_t5(tmp_path, deviation=0.2)
    assert tolka.run(*command(folder, tuning | {"from_model": other})).failed("cannot resume", "--from-model")
    moved = shutil.copytree(data / "t5", tmp_path / "moved")
    for step, start in enumerate([moved, folder, data / "t5"], 1):
        done = train(tolka, folder, tuning | {"from_model": start, "steps": step + 1})
        assert f"resumed after step {step}" in done.error


@pytest.fixture
def misled(tmp_path, tuning, validation):
    """A run that is validated on other targets than it learns, and so soon gets worse."""
    (tmp_path / "wrong").write_bytes(text_of(["qrstuvw" * 5] * len(SOURCES)))
    rest = {"valid_target": tmp_path / "wrong", "valid_metric": "loss", "valid_every": 10, "patience": 0}
    return tuning | validation | rest | {"learning_rate": 0.01, "steps": 20}


def test_fine_tuning_keeps_the_starting_model_unless_a_step_beats_it(tolka, tmp_path, data, misled):
    folder = tmp_path / "run"
    done = train(tolka, folder, misled)
    losses = metrics(folder, "valid_loss")
    assert losses[0] < min(losses[10], losses[20])
    assert "step 0, as no step did better than the starting model" in done.error
    assert tolka.run("convert", "-m", data / "t5", "-o", tmp_path / "start").status == 0
    assert files_of(folder)["model"] == (tmp_path / "start/model.safetensors").read_bytes()
    assert len(list(folder.glob("*.safetensors"))) == 2


def test_resuming_never_trades_the_best_model_for_a_worse_one(tolka, tmp_path, tuning, misled):
    folder = tmp_path / "run"
    train(tolka, folder, misled)
    before = files_of(folder)
    for options in (tuning, misled | {"valid_every": 0}):
        done = tolka.run(*command(folder, options | {"steps": 30}))
        assert done.failed("without validation", "step 0", status=2)
    assert files_of(folder) == before

    (tmp_path / "wrong").write_bytes(text_of(["wvutsrq" * 5] * len(SOURCES)))
    done = train(tolka, folder, misled | {"steps": 30, "save_every": 3})
    assert "the model of step 0 now has a loss of" in done.error
    assert files_of(folder)["model"] == before["model"]

    (folder / "model.safetensors").unlink()
    assert "is that of step 31" in train(tolka, folder, tuning | {"steps": 31}).error
    assert files_of(folder)["model"] != before["model"]


def test_resuming_keeps_edits_to_the_config(tolka, tmp_path, tuning):
    train(tolka, tmp_path, tuning | {"steps": 1})
    before = files_of(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    config["search"]["beam"] = 7
    (tmp_path / "config.json").write_text(json.dumps(config))
    train(tolka, tmp_path, tuning | {"steps": 2})
    assert files_of(tmp_path)["model"] != before["model"]
    assert json.loads((tmp_path / "config.json").read_text()) == config


@pytest.mark.parametrize(
    ("engine", "files"),
    [
        ("CTranslate2", {"model.bin": b"", "shared_vocabulary.txt": b"a\n"}),
        ("Marian", {"model.npz": b""}),
        ("llm.c", {"gpt2.bin": np.array([20240326, 3] + [0] * 254, "<i4").tobytes()}),
    ],
)
def test_a_folder_with_another_engines_model_is_refused(tolka, tmp_path, tuning, engine, files):
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    assert tolka.run(*command(tmp_path, tuning | {"steps": 1})).failed(f"holds a model of {engine}")
    assert {file.name for file in tmp_path.iterdir()} == files.keys()


def test_a_folder_that_is_in_use_or_holds_a_model_is_refused(tolka, tmp_path, data, tuning):
    with start_and_await_reports(tolka, tmp_path, tuning | {"steps": 10**9}, 1) as process:
        try:
            assert tolka.run(*command(tmp_path, tuning)).failed("another process is training")
        finally:
            process.terminate()
            process.communicate(timeout=PATIENCE)
    (tmp_path / "checkpoint.safetensors").unlink()
    assert tolka.run(*command(tmp_path, tuning)).failed("model.safetensors", "overwrite")
    assert tolka.run(*command(data / "t5", tuning)).failed("overwrite")


def test_every_form_of_a_corpus_trains_the_same_model(tolka, tmp_path, data, tuning):
    tsv = text_of(f"{source}\t{target}" for source, target in zip(SOURCES, TARGETS, strict=True))
    (tmp_path / "pairs.gz").write_bytes(gzip.compress(tsv.replace(b"\n", b"\r\n")))
    rest = {"from_model": data / "t5", "batch_tokens": 100, "steps": 5}
    train(tolka, tmp_path / "plain", tuning | rest)
    train(tolka, tmp_path / "gzip", rest | {"tsv": tmp_path / "pairs.gz"}, "--recompute")
    train(tolka, tmp_path / "pipe", rest | {"tsv": "-"}, text=tsv.decode().encode("utf-16"))
    assert files_of(tmp_path / "plain") == files_of(tmp_path / "gzip") == files_of(tmp_path / "pipe")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_spreadsheet_trains_the_same_model_as_its_text(tolka, tmp_path, tuning, quoting):
    sources = ['"ae"', 'a "f"', *SOURCES[2:]]
    (tmp_path / "source").write_bytes(text_of(sources))
    with (tmp_path / "table").open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, "excel-tab", quoting=quoting)
        writer.writerow(["id", "German", "French", "English"])
        writer.writerows(zip(range(16), TARGETS, TARGETS[::-1], sources, strict=True))
    rest = {"steps": 2, "from": "en", "to": "de", "valid_metric": "loss", "learning_rate": 0.01}
    sides = {"source": tmp_path / "source", "valid_source": tmp_path / "source"}
    train(tolka, tmp_path / "plain", tuning | rest | sides | {"valid_target": tuning["target"]})
    table = {key: tuning[key] for key in ("from_model", "batch_tokens")} | {"tsv": tmp_path / "table"}
    train(tolka, tmp_path / "sheet", table | rest | {"valid_tsv": tmp_path / "table"})
    assert files_of(tmp_path / "sheet") == files_of(tmp_path / "plain")
    assert tolka.run(*command(tmp_path / "open", table)).failed("table, line 1", "several languages", "--to")


def test_a_third_column_of_ids_is_refused(tolka, tmp_path, data):
    tsv = text_of(f"{source}\t{source}\t{number}" for number, source in enumerate(SOURCES))
    options = {"from_model": data / "t5", "tsv": "-", "steps": 1}
    assert tolka.run(*command(tmp_path, options), text=tsv).failed("may be ids or weights", "header")
    train(tolka, tmp_path, options, text=b"source\ttarget\tid\n" + tsv)


def test_shards_train_the_same_model_as_their_text(tolka, tmp_path, language):
    text = language.pop("text")
    assert (
        tolka.run(
            "tokenize", "-i", text, "-o", tmp_path / "verse", "--tokenizer", language["tokenizer"]
        ).status
        == 0
    )
    train(tolka, tmp_path / "a", language | {"steps": 3, "text": text})
    train(tolka, tmp_path / "b", language | {"steps": 3, "tokens": tmp_path / "verse_train_*"})
    assert files_of(tmp_path / "a")["model"] == files_of(tmp_path / "b")["model"]


def test_bad_pairs_are_counted_and_unequal_sides_refused(tolka, tmp_path, tuning):
    (tmp_path / "source").write_bytes(text_of(["a", "", "b", "c" * 50, "d"]))
    (tmp_path / "target").write_bytes(text_of(["a", "x", " ", "c", "d"]))
    options = tuning | {"source": tmp_path / "source", "max_length": 20, "steps": 1}
    assert tolka.run(*command(tmp_path / "run", options)).failed("5 lines", "16")
    done = train(tolka, tmp_path / "run", options | {"target": tmp_path / "target"})
    assert "on 2 pairs of 6 target tokens; skipped 2 empty pairs and 1 longer than 20 tokens" in done.error


def test_weights_multiply_the_loss(tolka, tmp_path, tuning):
    (tmp_path / "weights").write_text("0.5\n" * 16)
    train(tolka, tmp_path / "plain", tuning | {"steps": 1})
    train(tolka, tmp_path / "weighted", tuning | {"steps": 1, "weights": tmp_path / "weights"})
    for key in ("loss", "gradient_norm"):
        assert metrics(tmp_path / "weighted", key)[1] == pytest.approx(
            metrics(tmp_path / "plain", key)[1] / 2
        )


@pytest.mark.parametrize("steps", [10, 99])
def test_divergence_is_an_error_and_writes_no_model(tolka, tmp_path, tuning, validation, steps):
    weights = load_file(write_random_t5(tmp_path) / "model.safetensors")
    weights["decoder.final_layer_norm.weight"][0] = np.inf
    save_file(weights, tmp_path / "model.safetensors")
    options = tuning | {"from_model": tmp_path, "steps": steps, "save_every": 4}
    assert tolka.run(*command(tmp_path / "run", options | validation)).failed("weights are damaged")
    assert tolka.run(*command(tmp_path / "run", options)).failed("diverged")
    assert metrics(tmp_path / "run", "skipped_steps")[10] == 10
    assert not list(tmp_path.glob("run/*.safetensors"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"text": "words"}, "one kind of data"),
        ({"preset": "tiny"}, "--preset cannot go with --from-model"),
        ({"hellaswag": "items"}, "--hellaswag is for language models"),
        ({"valid_source": "lines"}, "--valid-target"),
        ({"valid_metric": "chrf"}, "needs a validation set"),
        ({"dropout": 1}, "--dropout is 1"),
        ({"learning_rate": "nan"}, "--learning-rate"),
        ({"final_rate": 0.1}, "a schedule that ends"),
        ({"max_length": 600}, "512 positions"),
        ({"precision": "int8"}, "int8"),
    ],
)
def test_wrong_usage_has_status_2(tolka, tmp_path, tuning, change, words):
    assert tolka.run(*command(tmp_path, tuning | change)).failed(words, status=2)


def test_t5_is_fine_tuned_in_float32_on_a_gpu_without_bfloat16(tolka, tuning, gpu_problem, tmp_path):
    if gpu_problem:
        pytest.skip(gpu_problem.strip())
    (tmp_path / "t5").mkdir()
    large = write_random_t5(tmp_path / "t5", deviation=0.1)
    weights = load_file(large / "model.safetensors")
    for name in [name for name in weights if "DenseReluDense" in name]:
        weights[name] *= 3000  # The outputs of the feed-forward layers then pass float16's range.
    save_file(weights, large / "model.safetensors")
    options = tuning | {"from_model": large, "device": "cuda", "steps": 4}
    older = {"TOLKA_CUDA_TIER": "turing"}
    done = tolka.run(*command(tmp_path / "default", options), env=older)
    assert done.status == 0 and "float32" in done.error, done.error
    assert tolka.run(*command(tmp_path / "half", options | {"precision": "float16"}), env=older).status == 1
