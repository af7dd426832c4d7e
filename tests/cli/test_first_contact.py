"""What a newcomer types either works, or is answered with what would."""

import shlex

import pytest
from support import families
from support.peer_files import SAMPLES
from support.sound import chirp, wav_of

FAMILIES = SAMPLES.parent / "families"
NLLB = "facebook/nllb-200-distilled-600M"


@pytest.mark.parametrize(
    ("typed", "advised"),
    [
        ("translate --from fr --to en 'my text'", "Helsinki-NLP/opus-mt-fr-en --from fr --to en 'my text'"),
        ("translate --from English --to spa", "Helsinki-NLP/opus-mt-en-es --from English --to spa"),
        ("translate", "Helsinki-NLP/opus-mt-en-de --from en --to de"),
        ("translate --from sv", "Helsinki-NLP/opus-mt-sv-en --to en --from sv"),
        ("translate --from sw --to ja", f"{NLLB} --from sw --to ja"),
        ("translate --to en", f"{NLLB} --from auto --to en"),
        ("score a b --to fr", "Helsinki-NLP/opus-mt-en-fr --from en a b --to fr"),
        ("score --text a", "HuggingFaceTB/SmolLM2-135M-Instruct --text a"),
        ("generate", "HuggingFaceTB/SmolLM2-135M-Instruct -p 'Why is the sky blue?'"),
        ('generate -p "it\'s $5"', 'HuggingFaceTB/SmolLM2-135M-Instruct -p "it\'s $5"'),
        ("embed", "sentence-transformers/all-MiniLM-L6-v2"),
        ("transcribe talk.wav", "openai/whisper-small talk.wav"),
        ("serve --port 0", "Helsinki-NLP/opus-mt-en-de --port 0"),
    ],
)
def test_without_a_model_a_command_to_paste_names_one(tolka, typed, advised):
    words = shlex.split(typed)
    done = tolka.run(*words)
    assert done.failed("--model is required", status=2)
    line = done.error.strip().splitlines()[-1].removesuffix(" --device cpu")
    assert shlex.split(line) == ["tolka", words[0], "-m", *shlex.split(advised)]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("tranlsate -m x", "did you mean translate?"),
        ("Translate", "did you mean translate?"),
        ("eval", "did you mean evaluate?"),
        ("marian-decode", "did you mean marian-decoder?"),
        ("stage claen", "did you mean clean?"),
        ("help serv", "did you mean serve?"),
        ("hlep", "did you mean help?"),
        ("xyzzy", "no command 'xyzzy'; see tolka help"),
        ("--verison", "did you mean --version?"),
        ("translate --modle x", "did you mean --model?"),
        ("translate -m x --beam_size=4", "no flag --beam_size; did you mean --beam?"),
        ("translate -m x --max-len 4", "did you mean --max-length?"),
        ("translate -m x -output y", "did you mean --output?"),
        ("translate -m x --xyzzy", "no flag --xyzzy; see --help"),
        ("translate --to klingonese", "'klingonese' is no language"),
        ("stage clean -o x --exlude y", "did you mean --exclude?"),
        ("ct2-translator --model x --beam-size 2", "did you mean --beam_size?"),
        ("marian-decoder --beam-sise 2", "did you mean --beam-size?"),
    ],
)
def test_a_mistyped_word_gets_the_nearest(tolka, typed, words):
    assert tolka.run(*typed.split()).failed(words, status=2)


@pytest.mark.parametrize("command", ["", "translate", "stage", "stage clean", "marian-decoder", "train_gpt2"])
def test_help_is_a_command(tolka, command):
    lines = tolka.run("help", *command.split()).lines
    assert len(lines) > 5
    assert lines == tolka.run(*command.split(), "--help").lines


def test_an_input_may_be_a_plain_argument(tolka, copier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "score").write_text("a cat\n")  # A command's name is a good file name too.
    (tmp_path / "sound").write_bytes(wav_of(chirp(0.5)))
    whisper = families.copy_short_whisper(tmp_path)
    for start, plain, flagged in [
        (["translate", "-m", copier], "score", "-i score"),
        (
            ["translate", "-m", f"en-fr={copier}", "--to", "de", "-m", f"en-de={copier}", "--from", "en"],
            "score",
            "-i score",
        ),
        (["score", "-m", copier], "score score", "--source score --target score"),
        (["score", "-m", FAMILIES / "gpt2"], "score", "--text score"),
        (["embed", "-m", FAMILIES / "bert"], "score", "-i score"),
        (["transcribe", "-m", whisper], "sound", "-i sound"),
        (["evaluate"], "score --reference score score", "--reference score score -i score"),
    ]:
        lines = tolka.run(*start, *plain.split()).lines
        assert lines and lines == tolka.run(*start, *flagged.split()).lines

    for name, words in {"plain": ["score", "score"], "flagged": ["-i", "score", "score"]}.items():
        assert tolka.run("tokenize", "--tokenizer", FAMILIES / "gpt2", *words, "-o", name).lines == []
    shards = [(tmp_path / f"{name}_train_000000.bin").read_bytes() for name in ("plain", "flagged")]
    assert shards[0] == shards[1]

    assert tolka.run("translate", "score", "-m", copier, "--ensemble", copier, copier).lines == ["a cat"]
    assert tolka.run("translate", "-m", copier, "-", "--prefix", "", text=b"b\n").lines == ["b"]
    assert tolka.run("translate", "-m", copier, "score", "sound").failed("sound", status=2)
    assert tolka.run("translate", "-m", copier, "score", "-i", "sound").failed("--input", status=2)
