"""Language models: tolka generate, and tolka score --text."""

import json

import pytest
from support.models import POSITIONS, RECITAL, edit_json, write_reciter
from support.program import text_of


@pytest.fixture
def reciter(tmp_path):
    return write_reciter(tmp_path / "reciter")


@pytest.fixture
def generate(tolka, reciter):
    return lambda prompt, *flags, **options: tolka.run(
        "generate", "-m", reciter, "-p", prompt, *flags, **options
    )


def text_from(done):
    return "\n".join(done.lines)


@pytest.mark.parametrize("prefix", ["transformer.", ""])
def test_only_the_continuation_is_written(generate, reciter, device, prefix):
    write_reciter(reciter, prefix)
    assert text_from(generate("Say Hi", "--device", device)) == RECITAL.removeprefix("Hi")
    assert text_from(generate("", "--device", device)) == RECITAL
    assert text_from(generate("!", "--device", device)) == ""


def test_a_character_that_is_cut_short_is_replaced(generate):
    done = generate("", "--max-length", 7, "--stats")
    assert text_from(done) == "Hi,\né\ufffd"
    assert json.loads(done.error.splitlines()[-1])["output_tokens"] == 7


def test_a_cpu_does_not_quantise_unless_asked(generate):
    assert "float32" in generate("").error
    assert text_from(generate("", "--precision", "int8")) == RECITAL


def test_a_seed_repeats_a_sample(generate, device):
    def sample(*flags):
        return text_from(generate("a", "--temperature", 100, "--device", device, *flags))

    assert sample("--seed", 1) == sample("--seed", 1) != sample("--seed", 2)
    assert len({sample(), sample(), sample()}) > 1


@pytest.mark.parametrize("flags", [("--top-k", 1), ("--top-p", 0.001)])
def test_the_narrowest_sample_is_the_greedy_one(generate, device, flags):
    assert text_from(generate("", "--temperature", 100, "--device", device, *flags)) == RECITAL


def test_the_models_files_give_the_defaults(generate, reciter):
    settings = reciter / "generation_config.json"
    edit_json(settings, do_sample=True, temperature=100, top_k=0, max_new_tokens=3)
    assert text_from(generate("", "--seed", 1)) != "Hi,"
    assert text_from(generate("", "--temperature", 0)) == "Hi,"
    edit_json(settings, do_sample=False, num_beams=3, max_new_tokens=None)
    assert text_from(generate("")) == RECITAL


def test_a_prompt_may_fill_the_model_but_not_outgrow_it(generate):
    done = generate("H" * POSITIONS, "--max-length", 5000)
    assert text_from(done) == "i"
    assert "limit" in done.error
    assert generate("H" * (POSITIONS + 1)).failed(f"{POSITIONS + 1} tokens", f"at most {POSITIONS}")


@pytest.mark.parametrize(
    "flags",
    [("--temperature", -1), ("--temperature", "nan"), ("--top-k", -1), ("--top-p", 1.5), ("--max-length", 0)],
)
def test_a_value_out_of_range_is_wrong_usage(generate, flags):
    assert generate("a", *flags).failed(f"is {flags[1]}", status=2)


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("config.json", {"scale_attn_by_inverse_layer_idx": True}),
        ("config.json", {"add_cross_attention": True}),
        ("config.json", {"n_head": 5}),
        ("config.json", {"n_positions": 2**40}),
        ("generation_config.json", {"stop_strings": ["."]}),
        ("generation_config.json", {"typical_p": 0.5, "do_sample": True}),
    ],
)
def test_what_would_change_the_result_is_refused_by_name(generate, reciter, file, change):
    edit_json(reciter / file, **change)
    assert generate("a").failed(file, next(iter(change)))


def test_a_full_disk_ends_the_stream(generate):
    assert generate("", "-o", "/dev/full").failed("/dev/full")


def test_each_line_gets_its_score(tolka, reciter, device):
    def score(lines):
        return tolka.run("score", "-m", reciter, "--text", "-", "--device", device, text=text_of(lines))

    recited, blank, other, longest = map(float, score(["Hi,", "", "iH,", "H" * POSITIONS]).lines)
    assert longest < other < -20 < -0.01 < recited <= blank == 0
    assert score(["a", "H" * (POSITIONS + 1)]).failed("line 2", "tokens")


def test_the_wrong_kind_of_model_names_the_right_command(tolka, reciter, copier):
    pair = ["--source", "/dev/null", "--target", "/dev/null"]
    assert tolka.translate(reciter, ["a"]).failed("tolka generate", status=2)
    lines = [reciter / "config.json"] * 2
    assert tolka.run("score", "-m", reciter, *lines).failed("score --text", status=2)
    assert tolka.run("generate", "-m", copier, "-p", "a").failed("tolka translate", status=2)
    assert tolka.run("score", "-m", copier, "--text", "/dev/null").failed("--source --target", status=2)
    assert tolka.run("score", "-m", copier, "--text", "/dev/null", *pair).failed("--text", status=2)
    assert tolka.run("score", "-m", copier).failed("--source", "--text", status=2)
