"""What goes wrong gets a clear error and an exit status, and destroys nothing."""

import os
import random
import resource
import shutil
from pathlib import Path

import pytest
from support.models import edit_json
from support.program import SANITIZED

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 297928209\n"


@pytest.fixture
def model(copier, tmp_path):
    return Path(shutil.copytree(copier, tmp_path / "model"))


@pytest.mark.parametrize(
    "name", ["model.safetensors", "config.json", "vocab.json", "source.spm", "target.spm"]
)
def test_a_missing_truncated_or_pointer_file_is_named(tolka, model, name):
    whole = (model / name).read_bytes()
    for length in (0, 5, len(whole) // 2):
        (model / name).write_bytes(whole[:length])
        assert tolka.translate(model, ["a"]).failed(name)
    (model / name).write_text(LFS_POINTER)
    assert tolka.translate(model, ["a"]).failed(name, "Git LFS")
    (model / name).unlink()
    assert tolka.translate(model, ["a"]).failed(name)


@pytest.mark.parametrize(
    ("file", "change", "words"),
    [
        ("config.json", {"d_model": 128}, "has shape"),
        ("config.json", {"d_model": "wide"}, "d_model"),
        ("config.json", {"decoder_layers": 2}, "layers.1"),
        ("config.json", {"vocab_size": 10}, "config.json"),
        ("config.json", {"encoder_attention_heads": 3}, "encoder_attention_heads"),
        ("config.json", {"max_position_embeddings": 2**40}, "max_position_embeddings"),
        ("config.json", {"eos_token_id": 5000}, "eos_token_id"),
        ("config.json", {"model_type": "lstm"}, "lstm"),
        ("config.json", {"activation_function": "mish"}, "mish"),
        ("vocab.json", {"a": 5000}, "vocab.json"),
        ("generation_config.json", {"num_beam_groups": 2}, "num_beam_groups"),
        ("generation_config.json", {"bad_words_ids": [[3, 4000]]}, "bad_words_ids"),
    ],
)
def test_an_inconsistent_model_is_refused_by_name(tolka, model, file, change, words):
    edit_json(model / file, **change)
    assert tolka.translate(model, ["a"]).failed(words)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "vocab.json", "source.spm"])
def test_damaged_bytes_never_crash(tolka, model, name):
    generator = random.Random(name)
    whole = (model / name).read_bytes()
    for _ in range(15):
        damaged = bytearray(whole)
        damaged[generator.randrange(min(len(whole), 5000))] = generator.choice(b"019\x00\xff")
        (model / name).write_bytes(damaged)
        done = tolka.translate(model, ["ab"])
        assert len(done.lines) == 1 if done.status == 0 else done.failed()


def test_missing_paths_are_named(tolka, copier, tmp_path):
    absent = tmp_path / "absent"
    assert tolka.translate(absent, []).failed(str(absent))
    assert tolka.translate(copier, [], "-i", absent).failed(str(absent))
    assert tolka.translate(copier, [], "-o", absent / "output").failed(str(absent))


def test_a_full_disk_is_an_error(tolka, copier):
    assert tolka.translate(copier, ["a"], "-o", "/dev/full").failed("No space left")
    with Path("/dev/full").open("wb") as full:
        assert tolka.run("translate", "-m", copier, text=b"a\n", stdout=full).failed("No space left")


def test_a_cache_that_cannot_be_written_does_no_harm(tolka, model):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert tolka.run("translate", "-m", model, text=b"a\n", preexec_fn=limit).lines == ["a"]


@pytest.mark.skipif(SANITIZED, reason="the sanitizer needs a vast address space")
def test_too_little_memory_is_an_error_at_every_limit(tolka, copier):
    outcomes = set()
    for megabytes in range(4, 120, 4):

        def limit(size=megabytes << 20):
            resource.setrlimit(resource.RLIMIT_DATA, (size, size))

        done = tolka.run(
            "translate", "-m", copier, "--threads", 2, text=b"Some words.\n" * 50, preexec_fn=limit
        )
        assert done.lines == ["Some words."] * 50 if done.status == 0 else done.failed("not enough memory")
        outcomes.add(done.status)
    assert outcomes == {0, 1}


def test_the_output_never_destroys_an_input(tolka, model, tmp_path):
    text = tmp_path / "text"
    text.write_text("Keep me.\n")
    (tmp_path / "symbolic").symlink_to(text)
    os.link(text, tmp_path / "hard")
    for name in ("text", "symbolic", "hard"):
        assert tolka.translate(model, [], "-i", text, "-o", tmp_path / name).failed("also an input")
    with text.open("rb") as stream:
        assert tolka.run("translate", "-m", model, "-o", text, stdin=stream).failed("also an input")
    with text.open("ab") as stream:
        assert tolka.run("translate", "-m", model, "-i", text, stdout=stream).failed("also an input")
    assert tolka.run("score", "-m", model, "--source", "-", "--target", text, "-o", text).failed(
        "also an input"
    )
    assert tolka.translate(model, ["a"], "-o", model / "model.safetensors").failed("also an input")
    assert tolka.translate(model, [], "-i", text).lines == ["Keep me."]


def test_an_old_output_survives_a_failed_start_and_not_a_good_run(tolka, copier, tmp_path):
    output = tmp_path / "output"
    output.write_text("An earlier, longer result.\n")
    assert tolka.translate(tmp_path / "absent", ["a"], "-o", output).failed()
    assert output.read_text() == "An earlier, longer result.\n"
    assert tolka.translate(copier, ["a"], "-o", output).lines == []
    assert output.read_text() == "a\n"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--beam", 0], "beam is 0"),
        (["--beam", "wide"], "--beam"),
        (["--min-length", 9, "--max-length", 5], "minimum length"),
        (["--threads", -1], "threads"),
        (["--device", "tpu"], "tpu"),
        (["--precision", "float16"], "float16 is not supported on a CPU"),
        (["--precision", "fp8"], "fp8 is not supported on a CPU"),
        (["--encoding", "runes"], "runes"),
        (["--from", "fr"], "translates from en"),
        (["--unheard-of"], "--unheard-of"),
    ],
)
def test_wrong_usage_has_status_2(tolka, copier, flags, words):
    assert tolka.translate(copier, [], *flags).failed(words, status=2)


def test_without_a_gpu_auto_takes_the_cpu_and_cuda_says_why_not(tolka, copier):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    done = tolka.run("translate", "-m", copier, "--device", "auto", text=b"a\n", env=hidden)
    assert done.lines == ["a"]
    assert "running on CPU" in done.error
    assert tolka.run("translate", "-m", copier, "--device", "cuda", env=hidden).failed("NVIDIA driver")
