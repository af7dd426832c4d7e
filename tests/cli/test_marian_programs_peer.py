"""The lines of Marian's programs, against pymarian's."""

import random
import shutil

import pytest
import sentencepiece
from support.marian_lines import differences
from support.marian_peer import pymarian, sentence_pairs, train
from support.program import lines_of, text_of

pytestmark = pytest.mark.peer
pytest.importorskip("pymarian")
yaml = pytest.importorskip("yaml")

JOINT = "--vocabs vocab.spm vocab.spm --tied-embeddings-all"
SSRU = "--transformer-decoder-autoreg rnn --dec-cell ssru --transformer-ffn-activation relu --after 600u"
SOURCES, TARGETS = sentence_pairs(40, seed=3)
SOURCES += [">>deu<< ta", "</s> <unk> 日本  aks ", "AT\tEK"]
TARGETS += ["AT", " 日 </s>", ""]
ONE_BY_ONE = "--mini-batch 1 --maxi-batch 1"  # Marian's length limit and shortlist are its batch's.


@pytest.fixture(scope="module")
def folder(request, tmp_path_factory):
    folder, cache = tmp_path_factory.mktemp("marian"), request.config.cache.mkdir("marian")
    for name, flags in (("plain", JOINT), ("ssru", f"{JOINT} {SSRU}")):
        shutil.copy(train(cache, flags) / "model.npz", folder / f"{name}.npz")
    shutil.copy(train(cache, JOINT) / "vocab.spm", folder)
    rules = sentencepiece.SentencePieceProcessor(str(folder / "vocab.spm"))
    names = rules.id_to_piece(list(range(258, len(rules))))
    chance = random.Random(1)
    prefixes = [" ".join(target.split()[: i % 3]) for i, target in enumerate(TARGETS)]
    for name, lines in {
        "sources": SOURCES,
        "targets": TARGETS,
        "prefixes": prefixes,
        "pieces": [" ".join(rules.encode(line, out_type=str)) for line in SOURCES],
        "prompts.tsv": [f"{a}\t{b}" for a, b in zip(SOURCES[:40], prefixes, strict=False)],
        "pairs.tsv": [f"{a}\t{b}" for a, b in zip(SOURCES[:40], TARGETS, strict=False)],
        "lex": [f"{b} {a} {chance.random():.7f}" for a in names for b in chance.sample(names, 30)],
    }.items():
        (folder / name).write_bytes(text_of(lines))
    return folder


@pytest.fixture
def compare(tolka, folder):
    def run(command, flags):
        flags = f"-v vocab.spm vocab.spm {flags}".split()
        ours = tolka.run(f"marian-{command.rstrip('e')}er", *flags, "--cpu-threads", 1, cwd=folder)
        return differences(ours.lines, pymarian(command, *flags, cwd=folder))

    return run


def decoder_flags(seed):
    chance = random.Random(seed)
    models = chance.choice(
        ["plain.npz", "ssru.npz", "plain.npz ssru.npz", "ssru.npz plain.npz --weights .7 .2"]
    )
    choices = [
        [f"-b {beam}" for beam in (1, 2, 5, 12)],
        ["", "-n", "-n 0.6"],
        ["", "", "--word-penalty 0.7", "--word-penalty -1"],
        ["", "--n-best"],
        ["", "--word-scores"],
        ["", "--alignment", "--alignment soft", "--alignment 0.3"],
        ["", "", "--max-length-factor 0.7", "--max-length 6 --max-length-crop"],
        ["", "", "--no-spm-decode", "--allow-unk --no-spm-decode --allow-special"],
        ["-i sources", "-i sources", "-i pieces --no-spm-encode"],
    ]
    return " ".join([f"-m {models}", *filter(None, map(chance.choice, choices))])


@pytest.mark.parametrize(
    "flags",
    [
        *map(decoder_flags, range(40)),
        "-m plain.npz -i sources prefixes --force-decode -b 4 -n --n-best --word-scores",
        "-m plain.npz ssru.npz -i prompts.tsv --tsv --tsv-fields 2 --force-decode -b 2 --n-best --alignment",
        "-m plain.npz -i sources -b 3 --n-best --word-scores --shortlist lex 20 8 0.1",
        "-m plain.npz ssru.npz -i sources -b 3 -n --word-scores --shortlist lex 20 8",
        "-m ssru.npz -i sources -b 1 --skip-cost --max-length-factor 2 --alignment soft",
        "-m ssru.npz -i sources -b 1 --output-sampling topk 1 --seed 1",
    ],
)
def test_decoder(compare, flags):
    assert compare("decode", f"{flags} {ONE_BY_ONE}") == []


@pytest.mark.parametrize("model", ["plain.npz", "ssru.npz"])
@pytest.mark.parametrize(
    "flags",
    [
        "-t sources targets",
        "-t sources targets -n --word-scores --alignment hard",
        "-t sources targets --max-length 5 --max-length-crop --alignment soft",
        "-t pairs.tsv --tsv --alignment 0.25",
        "-t sources targets --summary",
        "-t sources targets --summary ce-mean-words",
        "-t sources targets --summary ce-sum",
        "-t sources targets --summary perplexity",
    ],
)
def test_scorer(compare, model, flags):
    assert compare("score", f"-m {model} {flags}") == []


@pytest.mark.parametrize("flags", ["", "-n --n-best-feature R2L --word-scores --alignment hard"])
def test_rescoring(compare, folder, flags):
    listing = "-m plain.npz -v vocab.spm vocab.spm -i sources -b 3 --n-best"
    (folder / "list").write_bytes(text_of(pymarian("decode", *listing.split(), cwd=folder)))
    assert compare("score", f"-m ssru.npz -t sources list --n-best {flags}") == []


@pytest.mark.parametrize("flags", [[], ["--max-size", 30]])
def test_vocab(tolka, flags):
    lines = [*SOURCES[:40], *TARGETS[:40], "no ~ 1.5 [a] {b} &c *d !e |f >g %h @i `j k: \x01 a\x84b 日本"]
    assert tolka.run("marian-vocab", *flags, text=text_of(lines)).lines == pymarian(
        "vocab", *flags, lines=lines
    )


def test_marian_and_pyyaml_read_a_vocabulary_of_odd_characters(tolka, tmp_path):
    words = ["a\x85b", "\u2028", 'c\u2029"', "\x7f", "\uffff", "\x85" + "d" * 2000]
    done = tolka.run("marian-vocab", text=text_of([" ".join(words)]))
    assert set(yaml.safe_load(done.output)) == {"</s>", "<unk>", *words}
    (tmp_path / "vocab.yml").write_bytes(done.output)
    (tmp_path / "text").write_bytes(text_of(words))
    flags = ["-t", "text", "text", "-v", "vocab.yml", "vocab.yml", "--type", "transformer", "--dim-emb", 16]
    pymarian("train", *flags, "--after", "1u", cwd=tmp_path)
    flags = ["-c", "model.npz.decoder.yml", "-i", "text", "text", "--force-decode", "-b", 1]
    assert [line.split(" ")[0] for line in pymarian("decode", *flags, cwd=tmp_path)] == words


@pytest.mark.parametrize("gemm_type", ["float32", "intgemm8"])
def test_marian_runs_a_converted_model_as_its_own(tolka, folder, gemm_type):
    flags = ["-f", "ssru.npz", "--gemm-type", gemm_type]
    assert tolka.run("marian-conv", *flags, "-t", "ours.bin", cwd=folder).lines == []
    pymarian("convert", *flags, "-t", "theirs.bin", cwd=folder)
    flags = ["-v", "vocab.spm", "vocab.spm", "-i", "sources", "-b", 1, "--n-best"]
    ours, theirs = (pymarian("decode", "-m", name, *flags, cwd=folder) for name in ("ours.bin", "theirs.bin"))
    assert differences(ours, theirs) == []


def test_a_converted_shortlist_is_marians_byte_for_byte(tolka, folder):
    flags = ["--shortlist", "lex", 20, 8, 0.1, "--vocabs", "vocab.spm", "vocab.spm", "--dump-shortlist"]
    assert tolka.run("marian-conv", *flags, "ours.lex", cwd=folder).lines == []
    pymarian("convert", *flags, "theirs.lex", cwd=folder)
    assert (folder / "ours.lex").read_bytes() == (folder / "theirs.lex").read_bytes()


@pytest.mark.parametrize(("command", "program"), [("decode", "marian-decoder"), ("score", "marian-scorer")])
def test_each_reads_the_others_whole_config(tolka, folder, command, program):
    files = ["-i", "sources"] if command == "decode" else ["-t", "sources", "targets"]
    flags = ["-m", "plain.npz", "-v", "vocab.spm", "vocab.spm", *files]
    expected = pymarian(command, *flags, cwd=folder)
    (folder / "theirs.yml").write_bytes(
        text_of(pymarian(command, *flags, "--dump-config", "full", cwd=folder))
    )
    assert differences(tolka.run(program, "-c", "theirs.yml", cwd=folder).lines, expected) == []
    (folder / "ours.yml").write_bytes(tolka.run(program, *flags, "--dump-config", cwd=folder).output)
    assert pymarian(command, "-c", "ours.yml", cwd=folder) == expected


@pytest.mark.parametrize("task", ["base", "big", "base-prenorm", "big-prenorm"])
def test_presets(tolka, folder, task):
    flags = ["--task", f"transformer-{task}", "-t", "sources", "targets", "--dump-config", "expand"]
    theirs = yaml.safe_load("\n".join(pymarian("train", *flags, cwd=folder)))
    ours = tolka.run("marian", *flags, "--cpu-threads", 1, "--workspace", 128, cwd=folder).output
    assert yaml.safe_load(ours) == theirs | {"task": [f"transformer-{task}"]}


def test_an_opus_mt_config_with_a_real_model(tolka, shared, tmp_path):
    model, folder = shared / "models/multi30k-en-de", tmp_path / "opus"
    assert tolka.run("convert", "-m", model, "-o", folder, "--format", "marian", "--approximate").lines == []
    vocabularies = (folder / "decoder.yml").read_text().split("vocabs: ")[1].split("\n")[0]
    (folder / "decoder.yml").write_text(
        f"relative-paths: true\nmodels:\n  - model.npz\nvocabs: {vocabularies}\nbeam-size: 6\nnormalize: 1\n"
        "word-penalty: 0\nmini-batch: 1\nmaxi-batch: 1\nmaxi-batch-sort: src\n"
    )
    lines = lines_of((shared / "data/multi30k/test2016.en").read_bytes())[:50]
    if ".yml" in vocabularies:
        rules = sentencepiece.SentencePieceProcessor(str(folder / "source.spm"))
        lines = [" ".join(rules.encode(line, out_type=str)) for line in lines]
    ours = tolka.run("marian-decoder", "-c", folder / "decoder.yml", "--cpu-threads", 1, text=text_of(lines))
    assert ours.lines == pymarian("decode", "-c", folder / "decoder.yml", lines=lines)
