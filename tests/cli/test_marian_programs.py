"""Marian's programs, with no need of Marian. The expected lines are pymarian 1.12.42's."""

import gzip
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import peer_files
from support.marian_lines import differences
from support.program import PATIENCE, text_of

SOURCES = ["lsaao täs", "# oms"]
TARGETS = ["OAASL SÄT", "# SMO"]
TRANSLATIONS = ["OAASL", "#"]
FILES = ["-v", "src.yml", "trg.yml", "--cpu-threads", 1]


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(peer_files.SAMPLES / "marian", tmp_path / "marian")
    for name, lines in (("sources", SOURCES), ("targets", TARGETS), ("prefixes", ["SMO", ""])):
        (folder / name).write_bytes(text_of(lines))
    return folder


@pytest.fixture
def decoder(tolka, folder):
    def run(flags="", lines=SOURCES, model="model.npz", **options):
        arguments = [*FILES, "-m", model, *flags.split()]
        return tolka.run("marian-decoder", *arguments, text=text_of(lines), cwd=folder, **options)

    return run


@pytest.fixture
def scorer(tolka, folder):
    return lambda flags, lines=(): tolka.run(
        "marian-scorer", *FILES, *flags.split(), text=text_of(lines), cwd=folder
    )


@pytest.fixture
def dump(tolka, folder):
    """The options that were given, as a map from key to words."""

    def run(*flags, **options):
        done = tolka.run("marian-decoder", *flags, "--dump-config", "minimal", cwd=folder, **options)
        entries = (entry.split(":", 1) for entry in "\n".join(done.lines).replace("\n  -", "").splitlines())
        return {key: words.strip() for key, words in entries}

    return run


DECODED = {
    "-b 2 --n-best --word-scores --alignment hard -n 0.6 --word-penalty -0.5": """\
0 ||| OAASL ||| 0-0 1-1 ||| WordScores= -0.06954 -0.58179 ||| F0= -0.651325 ||| 0.23004
0 ||| OAASL SÄT ||| 0-0 1-1 2-2 ||| WordScores= -0.06954 -1.23561 -0.00395 ||| F0= -1.30909 ||| 0.0987538
1 ||| # ||| 0-0 2-1 ||| WordScores= -0.15312 -0.00670 ||| F0= -0.159816 ||| 0.554315
1 ||| EMI ||| 0-0 2-1 ||| WordScores= -3.50408 -0.09506 ||| F0= -3.59913 ||| -1.71479""",
    "-b 1 --alignment soft --skip-cost": """\
OAASL ||| 0.862837,0.137162,1.74575e-06 0.00237271,0.918691,0.0789369
# ||| 0.966502,0.0334977,3.25904e-07 0.000172219,0.105116,0.894712""",
    "-b 2 --n-best --force-decode -i stdin prefixes --word-scores": """\
0 ||| SMO ||| WordScores= -9.21395 -0.01134 ||| F0= -9.22529 ||| -9.22529
0 ||| SMO NLLNM ||| WordScores= -9.21395 -6.38115 -0.00506 ||| F0= -15.6002 ||| -15.6002
1 ||| # ||| WordScores= -0.15312 -0.00670 ||| F0= -0.159816 ||| -0.159816
1 ||| EMI ||| WordScores= -3.50408 -0.09506 ||| F0= -3.59913 ||| -3.59913""",
    "-b 2 --n-best -m model.npz --weights 0.3 0.6": """\
0 ||| OAASL ||| F0= -0.651325 F1= -0.651325 ||| -0.586193
0 ||| OAASL SÄT ||| F0= -1.30909 F1= -1.30909 ||| -1.17818
1 ||| # ||| F0= -0.159816 F1= -0.159816 ||| -0.143834
1 ||| EMI ||| F0= -3.59913 F1= -3.59913 ||| -3.23922""",
    "-b 1 --max-length 2 --max-length-crop --alignment 0.2 --max-length-factor 1": """\
OAASL ||| 0-0 1-1
# ||| 0-0 1-1""",
}
SCORED = {
    "-n --word-scores --alignment": """\
-0.436363 ||| 0-0 1-1 2-2 ||| WordScores= -0.06954 -1.23561 -0.00395
-2.269874 ||| 0-0 2-1 2-2 ||| WordScores= -0.15312 -6.64839 -0.00812""",
    "--summary": "4.05936",
    "--summary perplexity": "3.86947",
    "--summary ce-sum": "8.11871",
    "--summary ce-mean-words": "1.35312",
}


@pytest.mark.parametrize("flags", DECODED)
def test_the_decoders_lines(decoder, flags):
    assert differences(decoder(flags).lines, DECODED[flags].splitlines()) == []


@pytest.mark.parametrize("flags", SCORED)
def test_the_scorers_lines(scorer, flags):
    expected = SCORED[flags].splitlines()
    assert differences(scorer(f"-t sources targets {flags}").lines, expected) == []
    pairs = [f"{source}\t{target}" for source, target in zip(SOURCES, TARGETS, strict=True)]
    assert differences(scorer(f"-t stdin {flags}", pairs).lines, expected) == []


def test_rescoring_keeps_the_other_fields_of_a_list(scorer):
    entries = ["1 ||| # ||| 0-0 2-1 ||| F0= -9 ||| -1", "1 ||| EMI ||| F0= -8"]
    expected = ["1 ||| # ||| 0-0 2-1 ||| F0= -9 R= -0.159816 ||| -1", "1 ||| EMI ||| F0= -8 R= -3.59913"]
    done = scorer("-t sources stdin --n-best --n-best-feature R", entries)
    assert differences(done.lines, expected) == []


@pytest.mark.parametrize(
    ("flags", "lines", "words"),
    [
        ("-t sources stdin", ["a"], "ends after 1 lines"),
        ("--tsv", ["a\tb", "a\tb\tc"], "line 2: it has 3 fields"),
        ("--tsv", ["a\t" + "b " * 1024], "--max-length-crop"),
        ("--tsv --summary", [], "no pair"),
        ("-t sources stdin --n-best", ["a ||| b ||| c"], "NUMBER"),
        ("-t sources stdin --n-best", ["0 ||| b"], "NUMBER"),
        ("-t sources stdin --n-best", ["1 ||| b ||| c", "0 ||| b ||| c"], "must not fall"),
        ("-t sources stdin --n-best", ["2 ||| b ||| c"], "has only 2"),
        ("-t sources true|", [], "true|"),
    ],
)
def test_bad_input_to_the_scorer(scorer, flags, lines, words):
    assert scorer(flags, lines).failed(words)


def test_a_long_line_loses_nothing(decoder, scorer):
    done = decoder("-b 1 --max-length 3 --alignment hard --word-scores", [" ".join(SOURCES), SOURCES[1]])
    expected = [
        "OAASL # ||| 0-0 2-1 4-2 ||| WordScores= -0.06954 -0.15312 -0.58849",
        "# ||| 0-0 2-1 ||| WordScores= -0.15312 -0.00670",
    ]
    assert differences(done.lines, expected) == []
    assert "Line 1 has 5 tokens" in done.error
    broken = decoder("-b 1 --max-length-break 3", [" ".join(SOURCES)])
    assert broken.lines == ["OAASL #"] and "Line 1" not in broken.error
    assert len(decoder("-b 1 --max-length 100000", ["oms " * 5000]).lines) == 1
    assert scorer("-t sources targets --max-length 2").lines == scorer("-t sources targets").lines


def test_an_empty_line_fills_its_list(decoder):
    lines = decoder("-b 3 --n-best --alignment --word-scores", ["", SOURCES[0]]).lines
    assert lines[:3] == ["0 |||  ||| 0-0 ||| WordScores= 0.00000 ||| F0= 0 ||| 0"] * 3
    assert len(lines) == 6


def test_a_pipe_is_answered_line_by_line_and_its_last_line_needs_no_end(tolka, folder):
    with tolka.start("marian-decoder", *FILES, "-m", "model.npz", "--quiet", cwd=folder) as process:
        process.stdin.write(text_of(SOURCES[:1]))
        process.stdin.flush()
        assert process.stdout.readline() == b"OAASL\n"
        assert process.communicate(SOURCES[1].encode(), PATIENCE) == (b"#\n", b"")


def test_sampling(decoder):
    lines = SOURCES[:1] * 400
    first, again, other = (
        decoder(f"-b 1 --output-sampling --seed {seed}", lines).lines for seed in (1, 1, 2)
    )
    assert first == again != other
    # Its probability is exp(-0.651), and 0.1 is four standard deviations of the share.
    assert first.count("OAASL") / len(lines) == pytest.approx(0.521, abs=0.1)
    for method in ("topk 1 5", "nucleus 0.1", "full 0.01"):
        assert set(decoder(f"-b 1 --output-sampling {method}", lines[:40]).lines) == {"OAASL"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--right-left", "right-left"),
        ("--output-approx-knn 100 1024", "output-approx-knn"),
        ("--output-sampling", "--beam-size 1"),
        ("--skip-cost", "--beam-size 1"),
        ("-b 1 --output-sampling epsilon", "output-sampling"),
        ("-b 1 --output-sampling nucleus 0.9 2", "temperature of 1"),
        ("--no-such-option", "--no-such-option"),
        ("-b 33", "beam-size"),
        ("-b", "needs a value"),
        ("-b 1 2", '"2"'),
        ("--n-best perhaps", "true or false"),
        ("--weights 1 1", "weights"),
        ("--alignment 2", "alignment"),
        ("--force-decode", "two files"),
        ("--force-decode -i - stdin", "standard input"),
        ("--tsv --tsv-fields 3", "tsv-fields"),
        ("--dump-quantmult -m model.npz", "one model"),
        ("--gemm-precision int4", "gemm-precision"),
        ("--log-level loud", "log-level"),
        ("--interpolate-env-vars -i ${TOLKA_NO_SUCH}", "TOLKA_NO_SUCH"),
    ],
)
def test_wrong_usage(decoder, flags, words):
    assert decoder(flags).failed(words, status=2)


@pytest.mark.parametrize("name", ["sources", "model.npz", "trg.yml"])
def test_no_input_is_overwritten(decoder, folder, name):
    before = (folder / name).read_bytes()
    assert decoder(f"-i sources -o ./{name}").failed("also an input")
    assert (folder / name).read_bytes() == before


def test_flags_overrule_later_files_which_overrule_earlier_ones(dump, folder):
    (folder / "a.yml").write_text(
        "beam-size: 2\nnormalize: 0.5\nn-best: True\nweights: [1, 2]\nversion: v1\n"
    )
    (folder / "b.yml").write_text("beam-size: 3\nweights: 4\nright-left: false\nlog:\n")
    expected = {"beam-size": "3", "normalize": "1", "n-best": "true", "weights": "4", "right-left": "false"}
    assert dump("-n", "-c", "a.yml", "b.yml") == expected
    assert dump("-c", "a.yml", "--n-best=false", "-b5", "--word-penalty", "-1", "--weights", "[]") == {
        "beam-size": "5", "normalize": "0.5", "n-best": "false", "weights": "[]", "word-penalty": "-1"
    }  # fmt: skip


def test_a_preset_ranks_with_the_place_that_names_it(tolka, folder):
    def given(*flags):
        return tolka.run("marian", *flags, "--dump-config", "expand", cwd=folder)

    (folder / "a.yml").write_text("task: transformer-base-prenorm\ndim-emb: 8\n")
    assert {"dim-emb: 8", "transformer-heads: 8", "transformer-preprocess: n"} <= set(
        given("-c", "a.yml").lines
    )
    lines = given("-c", "a.yml", "--task", "transformer-big", "--enc-depth", 2).lines
    assert {"dim-emb: 1024", "enc-depth: 2", "dec-depth: 6"} <= set(lines)
    assert "transformer-postprocess-top: n" not in lines
    assert given("--task", "rnn").failed("transformer-base, ", status=2)


def test_paths(dump, folder):
    (folder / "in").mkdir()
    config = "models: ${STEM}.npz\nvocabs: [/v, w]\ninput: stdin\nshortlist: [lex, 50, false]\n"
    (folder / "in/a.yml").write_text(config + "relative-paths: true\ninterpolate-env-vars: true\n")
    given = dump("-c", "in/a.yml", "-o", "${STEM}.out", env={"STEM": "m"})
    inner = folder.resolve() / "in"
    assert given["models"] == f"{inner}/m.npz" and given["vocabs"] == f"/v {inner}/w"
    assert given["shortlist"] == f"{inner}/lex 50 false"
    assert given["input"] == "stdin" and given["output"] == "m.out"


def test_a_dumped_config_runs(tolka, decoder, folder):
    odd = 'a "b": \\#\x01'
    (folder / "dumped.yml").write_bytes(text_of(decoder("-b 1 --dump-config").lines))
    again = tolka.run("marian-decoder", "-c", "dumped.yml", "-o", odd, "--dump-config", cwd=folder)
    (folder / "dumped.yml").write_bytes(again.output)
    assert tolka.run("marian-decoder", "-c", "dumped.yml", text=text_of(SOURCES), cwd=folder).lines == []
    assert (folder / odd).read_bytes() == text_of(TRANSLATIONS)


@pytest.mark.parametrize(
    ("text", "words", "status"),
    [
        ("beam: 2", "no option beam", 2),
        ("beam-size: [1, 2]", "single value", 2),
        ("type: [a: b, c]", "single value", 2),
        ("alibi: true", "alibi", 2),
        ("config: bad.yml", "cannot name others", 2),
        ("a: [", "YAML", 1),
        pytest.param("#" * 300_000, "limit", 1, id="huge"),
    ],
)
def test_a_bad_config(decoder, folder, text, words, status):
    (folder / "bad.yml").write_text(text)
    assert decoder("-c bad.yml").failed("bad.yml", words, status=status)


def test_the_models_own_options_win_unless_they_are_ignored(decoder):
    assert decoder("--dim-emb 4 --type s2s").lines == TRANSLATIONS
    assert decoder("--ignore-model-config --type s2s").failed("only transformer")
    sizes = "--dim-emb 16 --transformer-dim-ffn 16 --transformer-heads 2 --tied-embeddings"
    flags = f"--type transformer {sizes} --transformer-decoder-autoreg rnn --dec-cell ssru"
    assert decoder(f"--ignore-model-config {flags}").lines == TRANSLATIONS


def test_the_log(decoder, folder):
    done = decoder("-w 99 --mini-batch 8 --log log")
    assert (folder / "log").read_text() == done.error
    assert all(re.match(r"\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\] ", line) for line in done.error.splitlines())
    for words in ("[config] beam-size: 12\n", "Best translation 1 : #\n", "Total time: "):
        assert words in done.error
    warnings = decoder("-w 99 --mini-batch 8 --log-level warn").error.splitlines()
    assert len(warnings) == 1 and warnings[0].endswith("no effect here: mini-batch, workspace")
    assert "Best" not in decoder("--quiet-translation").error
    assert decoder("--quiet --log log", model="gone.npz").failed("gone.npz")
    log = (folder / "log").read_text()
    assert log.startswith(done.error) and "Error: " in log.splitlines()[-1]


def test_an_opus_mt_config_takes_pieces_as_in_marian(tolka, folder):
    (folder / "source.spm").write_text("It is not read.")
    (folder / "decoder.yml").write_text(
        "relative-paths: true\nmodels:\n  - model.npz\nvocabs:\n  - src.yml\n  - trg.yml\nbeam-size: 6\n"
        "normalize: 1\nword-penalty: 0\nmini-batch: 1\nmaxi-batch: 1\nmaxi-batch-sort: src\n"
    )
    assert (
        tolka.run("marian-decoder", "-c", folder / "decoder.yml", text=text_of(SOURCES)).lines == TRANSLATIONS
    )


def test_a_browser_config(tolka, folder):
    model, _ = peer_files.firefox_model(peer_files.load_npz(folder / "model.npz"))
    (folder / "model.intgemm.alphas.bin").write_bytes(model)
    (folder / "lex.s2t.bin").write_bytes(peer_files.binary_shortlist(50, [[]] * 50))
    (folder / "config.yml").write_text(
        "models: [model.intgemm.alphas.bin]\nvocabs: [src.yml, trg.yml]\nshortlist: [lex.s2t.bin, false]\n"
        "beam-size: 1\nnormalize: 1.0\nword-penalty: 0\nmax-length-break: 128\nmini-batch-words: 1024\n"
        "workspace: 128\nmax-length-factor: 2.0\nskip-cost: true\ncpu-threads: 0\nquiet: true\n"
        "quiet-translation: true\ngemm-precision: int8shiftAlphaAll\nalignment: soft\n"
    )
    done = tolka.run("marian-decoder", "-c", "config.yml", "--log", "log", text=text_of(SOURCES), cwd=folder)
    assert [line.split(" ||| ")[0] for line in done.lines] == TRANSLATIONS
    assert done.error == "" and re.search("Running on .*int8", (folder / "log").read_text())


def test_vocab(tolka):
    text = 'b a : null\tx a\n"q  é - 1 <unk> </s> b a\n'.encode()
    expected = ["</s>: 0", "<unk>: 1", "a: 2", "b: 3", '"\\"q": 4', '"-": 5', "1: 6", '":": 7']
    assert tolka.run("marian-vocab", text=text).lines == [*expected, '"null\\tx": 8', "é: 9"]
    assert tolka.run("marian-vocab", "--max-size", 3, text=text).lines == expected[:3]


def test_vocab_escapes_what_yaml_takes_for_a_line_end_or_refuses(tolka):
    lines = tolka.run("marian-vocab", text='a\x85 b\u2028" c\u2029 d\x7f e\uffffé'.encode()).lines
    assert lines[2:] == [r'"a\x85": 2', r'"b\u2028\"": 3', r'"c\u2029": 4', r'"d\x7f": 5', r'"e\uffffé": 6']


@pytest.mark.parametrize("command", ["marian-decoder -m model.npz", "marian-scorer --tsv", "marian-vocab"])
def test_the_encoding_that_an_error_advises_is_taken(tolka, folder, command):
    def run(encoding, *flags):
        files = [] if command == "marian-vocab" else [*FILES, "--quiet"]
        text = f"{SOURCES[0]}\t{TARGETS[0]}\n".encode(encoding)
        return tolka.run(*command.split(), *files, *flags, text=text, cwd=folder)

    assert run("cp1252").failed("--encoding")
    assert run("cp1252", "--encoding", "windows-1252").lines == run("utf-8").lines != []


@pytest.mark.parametrize("program", ["marian", "marian-decoder", "marian-scorer"])
def test_build_info_is_on_standard_error(tolka, program):
    basic, full = (tolka.run(program, "--build-info", *level) for level in ([], ["all"]))
    assert basic.lines == full.lines == []
    assert (
        {"COMPILE_CPU=ON", "USE_SENTENCEPIECE=ON"}
        < set(basic.error.splitlines())
        < set(full.error.splitlines())
    )


def test_float16_on_a_cpu_is_float32_with_a_notice(tolka, decoder, scorer, folder):
    expected = decoder("--n-best").lines
    flags = ["-v", "src.yml", "trg.yml", "-m", "model.npz", "-i", "sources", "--n-best", "--fp16"]
    with_no_gpu = tolka.run("marian-decoder", *flags, cwd=folder, env={"CUDA_VISIBLE_DEVICES": ""})
    for done in (decoder("--n-best --fp16"), decoder("--n-best --precision float16"), with_no_gpu):
        assert done.lines == expected and "the CPU computes in float32" in done.error
    assert scorer("-t sources targets --fp16").lines == scorer("-t sources targets").lines


def test_conv(tolka, decoder, folder):
    def conv(flags):
        return tolka.run("marian-conv", *flags.split(), cwd=folder)

    assert conv("").lines == conv("-f model.bin -t back.npz").lines == []
    assert decoder("--n-best", model="model.bin").lines == decoder("--n-best").lines
    before, after = (peer_files.load_npz(folder / name) for name in ("model.npz", "back.npz"))
    assert before.keys() == after.keys()
    assert all(np.array_equal(before[name], after[name]) for name in before.keys() - {peer_files.OPTIONS})
    assert conv("-t ./model.npz").failed("also an input", status=2)
    assert conv("-g packed8avx2").failed("gemm-type", status=2)
    assert conv("-g intgemm8 -t int8.bin").failed("multiple of 64")
    assert not (folder / "int8.bin").exists()

    (folder / "lex.gz").write_bytes(gzip.compress("SÄT lsaao 0.5\nOAASL lsaao 0.1\n".encode()))
    assert conv("--shortlist lex.gz 2 1 0 --vocabs src.yml trg.yml -d lex.bin").lines == []
    listed = decoder("--n-best -b 2 --shortlist lex.bin false").lines
    assert listed == decoder("--n-best -b 2 --shortlist lex.gz 2 1 0").lines != decoder("--n-best -b 2").lines


def test_every_program_has_a_link_and_its_own_help(tolka):
    names = re.findall(r"^  (\S+)", "\n".join(tolka.run("--help").lines).split("peers' programs")[1], re.M)
    links = tolka.program.parent.parent / "libexec/tolka"
    assert "marian-decoder" in names and sorted(names) == sorted(link.name for link in links.iterdir())
    path = {"PATH": f"{links}:{os.environ['PATH']}"}
    for name in (name for name in names if name.startswith("marian")):
        done = subprocess.run([name, "--help"], env=os.environ | path, capture_output=True, check=True)
        assert done.stdout.startswith(f"Usage: tolka {name} ".encode())
