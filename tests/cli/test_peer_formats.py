"""The files of Marian, CTranslate2 and llm.c, with no need of those programs.

The expected results of the two samples are their own engines'; see make_peer_samples.py.
"""

import gzip
import json
import shutil

import numpy as np
import pytest
import sentencepiece
from safetensors.numpy import load_file, save_file
from support import byte_pairs, models, peer_files
from support.peer_files import SAMPLES
from support.program import text_of

FLOAT32 = ["--precision", "float32"]
EXPECTED = {name: json.loads((SAMPLES / name / "expected.json").read_text()) for name in ("marian", "ct2")}
SOURCES = EXPECTED["marian"]["sources"]


@pytest.fixture
def score(tolka, tmp_path):
    (tmp_path / "targets").write_bytes(text_of(EXPECTED["marian"]["targets"]))
    flags = ["--source", "-", "--target", tmp_path / "targets", *FLOAT32]
    return lambda model: [
        float(s) for s in tolka.run("score", "-m", model, *flags, text=text_of(SOURCES)).lines
    ]


@pytest.fixture
def marian(tmp_path):
    return shutil.copytree(SAMPLES / "marian", tmp_path / "marian")


@pytest.fixture
def ct2(tmp_path):
    return shutil.copytree(SAMPLES / "ct2", tmp_path / "ct2")


def scores_of(engine):
    return pytest.approx(EXPECTED[engine]["scores"], abs=1e-3)


def convert(tolka, model, folder, *flags):
    assert tolka.run("convert", "-m", model, "-o", folder, *flags).lines == []
    return folder


@pytest.mark.parametrize(
    "path",
    ["marian", "marian/model.npz", "marian/model.npz.decoder.yml", "ct2", "ct2/model.bin", "ct2/config.json"],
)
def test_a_sample_gives_its_engines_results(tolka, score, path):
    engine = path.split("/")[0]
    assert score(SAMPLES / path) == scores_of(engine)
    assert tolka.translate_raw(SAMPLES / path, SOURCES, *FLOAT32).lines == EXPECTED[engine]["translations"]


@pytest.mark.parametrize(("engine", "target"), [("marian", "tolka"), ("marian", "marian"), ("ct2", "tolka")])
def test_a_sample_survives_converting(tolka, score, tmp_path, engine, target):
    assert score(convert(tolka, SAMPLES / engine, tmp_path / "out", "--format", target)) == scores_of(engine)


def test_int8_is_smaller_and_still_copies(tolka, copier, tmp_path):
    folder = convert(tolka, copier, tmp_path / "out", "--precision", "int8")
    assert (folder / "model.safetensors").stat().st_size < (copier / "model.safetensors").stat().st_size / 3
    assert tolka.translate_raw(folder, ["a cat"]).lines == ["a cat"]


def test_marians_int8_needs_round_sizes(tolka, tmp_path):
    flags = ["-o", tmp_path, "--format", "marian", "--precision", "int8"]
    assert tolka.run("convert", "-m", SAMPLES / "marian", *flags).failed("multiple of 64")


def scaled_copier(folder):
    """Marian multiplies embeddings by the root of the width, 16."""
    weights = load_file(models.write_copier(folder) / "model.safetensors")
    save_file(
        weights | {"model.shared.weight": weights["model.shared.weight"] / 16}, folder / "model.safetensors"
    )
    models.edit_json(folder / "config.json", scale_embedding=True)
    return folder


def test_a_precision_that_the_format_lacks_is_refused(tolka, tmp_path):
    flags = ["-o", tmp_path, "--format", "hf", "--precision", "int8"]
    assert tolka.run("convert", "-m", SAMPLES / "ct2", *flags).failed("--precision", status=2)


def test_what_a_format_cannot_express_is_refused_with_the_reason(tolka, tmp_path):
    reciter = models.write_reciter(tmp_path / "reciter")
    for model, target, reason in [
        (reciter, "marian", "not a translator"),
        (scaled_copier(tmp_path / "copier"), "marian", "--approximate"),
        (reciter, "llmc", "four times"),
        (SAMPLES / "ct2", "llmc", "not a language model"),
        (models.write_random_t5(tmp_path), "marian", "positions"),
    ]:
        assert tolka.run("convert", "-m", model, "-o", tmp_path / "out", "--format", target).failed(reason)
        assert list((tmp_path / "out").iterdir()) == []


def test_marian_arrays_may_be_deflated_and_by_columns(marian, score):
    tensors = peer_files.load_npz(marian / "model.npz")
    np.savez_compressed(marian / "model.npz", **{name: np.asfortranarray(t) for name, t in tensors.items()})
    assert score(marian) == scores_of("marian")


def test_a_firefox_student(tolka, marian, score, tmp_path):
    """As Mozilla ships one: gzipped, with no config, and with a shortlist."""
    model, rounded = peer_files.firefox_model(peer_files.load_npz(marian / "model.npz"))
    np.savez(marian / "model.npz", **rounded)
    pieces, names = models.character_pieces(eos_id=0, unk_id=1, vocab_size=40, hard_vocab_limit=False)
    (marian / "vocab.spm").write_bytes(pieces)
    config = "models: [model.npz]\nvocabs: [vocab.spm, vocab.spm]\nbeam-size: 1\nmax-length-factor: 2\n"
    (marian / "model.npz.decoder.yml").write_text(config)
    shipped = tmp_path / "firefox"
    shipped.mkdir()
    files = {"model.xxyy.intgemm.alphas.bin": model, "srcvocab.xxyy.spm": pieces, "trgvocab.xxyy.spm": pieces}
    for name, data in files.items():
        (shipped / f"{name}.gz").write_bytes(gzip.compress(data))
    assert score(shipped) == pytest.approx(score(marian), abs=1e-3)
    free = tolka.translate_raw(shipped, SOURCES, *FLOAT32).lines
    assert free == tolka.translate_raw(marian, SOURCES, *FLOAT32).lines

    # Marian fills this up to eight tokens with the lowest.
    (shipped / "lex.50.50.xxyy.s2t.bin").write_bytes(peer_files.binary_shortlist(1, [[20, 21]] * len(names)))
    lines = [names[30], names[31] * 2]
    allowed = {" ", *names[:8], *names[20:22], *names[30:32]}
    assert not set("".join(tolka.translate_raw(marian, lines).lines)) <= allowed
    assert set("".join(tolka.translate_raw(shipped, lines).lines)) <= allowed


def test_marians_word_penalty_ranks_and_is_kept(tolka, marian, tmp_path):
    config = marian / "model.npz.decoder.yml"
    config.write_text(config.read_text().replace("word-penalty: 0", "word-penalty: -1"))
    own = convert(tolka, marian, tmp_path / "own")
    for model in (marian, own, convert(tolka, own, tmp_path / "back", "--format", "marian")):
        assert tolka.translate_raw(model, SOURCES[:1], "--beam", 2, *FLOAT32).lines == ["OAASL SÄT"]


def test_an_opus_mt_release(tolka, tmp_path):
    folder = convert(
        tolka, scaled_copier(tmp_path / "copier"), tmp_path / "opus", "--format", "marian", "--approximate"
    )
    # The ids of a release's SentencePiece models are not the model's.
    pieces = json.loads((tmp_path / "copier/vocab.json").read_text())
    entries = [f"{json.dumps(piece, ensure_ascii=False)}: {i}" for piece, i in pieces.items()]
    (folder / "opus.vocab.yml").write_bytes(text_of(entries))
    for side in ("source", "target"):
        (folder / f"{side}.spm").write_bytes(models.character_pieces(eos_id=2, unk_id=0)[0])
    (folder / "model.npz").rename(folder / "opus.best-perplexity.npz")
    config = (
        "relative-paths: true\nmodels:\n  - opus.best-perplexity.npz\nvocabs:\n" + "  - opus.vocab.yml\n" * 2
    )
    (folder / "decoder.yml").write_text(config + "beam-size: 1\nnormalize: 1\nword-penalty: 0\n")
    line = "It’s\u200b４２。日本、ok？"
    assert tolka.translate_raw(folder, ["日本。 ok"]).lines == ["日本。 ok"]
    (folder / "preprocess.sh").write_text("exit 1\n")
    for model in (folder, convert(tolka, folder, tmp_path / "own")):
        assert tolka.translate_raw(model, [line]).lines == ["It's 42. 日本,ok?"]


@pytest.mark.parametrize(
    "change",
    [
        {"type": "s2s"},
        {"right_left": True},
        {"transformer_ffn_depth": 3},
        {"transformer_postprocess": "dhn"},
        {"transformer_attention_mask": "alibi"},
        {"transformer_decoder_autoreg": "average-attention"},
        {"layer_normalization": True},
        {"transformer_ffn_activation": "gelu", "version": "v1.9.56 abc"},
        {"version": "v1.10.25", "transformer_preprocess": "n", "transformer_postprocess": "da"},
        {"enc_depth": 100000},
    ],
)
def test_marian_options_that_are_not_supported_are_refused_by_name(tolka, marian, change):
    np.savez(
        marian / "model.npz", **peer_files.with_options(peer_files.load_npz(marian / "model.npz"), **change)
    )
    assert tolka.translate_raw(marian, []).failed("model.npz", next(iter(change)).replace("_", "-"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("output-sampling: true", "output-sampling"),
        ("beam-size: many", "beam-size"),
        ("vocabs: [src.yml, gone.yml]", "gone.yml"),
        ("models: [model.npz, model.npz]", "one model"),
        ("shortlist: [src.yml]", "line 1"),
        ("a: [", "YAML"),
    ],
)
def test_a_bad_decoder_config(tolka, marian, line, words):
    config = marian / "model.npz.decoder.yml"
    config.write_text(f"{config.read_text()}\n{line}\n")
    assert tolka.translate_raw(config, []).failed(words)


def test_marian_tensors_must_fit_the_options(tolka, marian):
    tensors = peer_files.load_npz(marian / "model.npz")
    for name, shape in [("encoder_l2_self_Wq", (16, 16)), ("decoder_l1_rnn_Wf", (16, 8))]:
        np.savez(marian / "model.npz", **tensors | {name: np.ones(shape, np.float32)})
        assert tolka.translate_raw(marian, []).failed(name)
    (marian / "model.bin").write_bytes(peer_files.firefox_model(tensors, code=0x12001)[0])
    assert tolka.translate_raw(marian / "model.bin", []).failed("0x12001", "intgemm8")


def test_a_folder_of_several_marian_models(tolka, marian, score):
    shutil.copy(marian / "model.npz", marian / "model.iter5.npz")
    assert score(marian) == score(marian / "model.iter5.npz") == scores_of("marian")
    (marian / "model.npz").rename(marian / "model.iter9.npz")
    assert tolka.translate_raw(marian, []).failed("model.iter5.npz, model.iter9.npz")


@pytest.mark.parametrize("file", ["marian/model.npz", "ct2/model.bin"])
def test_a_failed_download_is_named(tolka, tmp_path, marian, ct2, file):
    whole = (tmp_path / file).read_bytes()
    for data, words in [
        (whole[:5000], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
    ]:
        (tmp_path / file).write_bytes(data)
        for model in (tmp_path / file, (tmp_path / file).parent):
            assert tolka.translate_raw(model, []).failed(file, words)


@pytest.mark.parametrize(("version", "revision"), [(3, 3), (4, 4), (5, 6)])
def test_ct2_versions_from_before_config_json(ct2, score, version, revision):
    variables = peer_files.read_ct2(ct2 / "model.bin") | {"with_source_eos": np.int8(1)}
    if revision < 5:
        for name in ("num_heads", "pre_norm", "activation"):
            variables[name] = variables.pop(f"encoder/{name}").astype(np.int8)
            del variables[f"decoder/{name}"]
        for name in ("decoder/alignment_layer", "decoder/alignment_heads"):
            variables[name.split("/")[1]] = variables.pop(name)
    (ct2 / "model.bin").write_bytes(peer_files.ct2_bytes(variables, version, revision=revision))
    (ct2 / "config.json").unlink()
    for file in list(ct2.glob("*_vocabulary.json")):
        file.with_suffix(".txt").write_text("".join(f"{token}\r\n" for token in json.loads(file.read_text())))
        file.unlink()
    assert score(ct2) == scores_of("ct2")


@pytest.mark.parametrize(
    ("change", "header", "words"),
    [
        ({"decoder/final_logit_softcapping": np.float32(30)}, {}, "final_logit_softcapping"),
        ({"decoder/activation": np.int8(5)}, {}, "activation"),
        ({"decoder/pre_norm": np.int8(1)}, {}, "pre_norm"),
        ({"encoder/num_heads": np.int16(0)}, {}, "num_heads"),
        ({"decoder/projection/bias": np.zeros(3, np.float32)}, {}, "projection/bias"),
        ({}, {"version": 7}, "version 7"),
        ({}, {"revision": 8}, "revision 8"),
        ({}, {"spec": "Wav2Vec2Spec"}, "Wav2Vec2Spec"),
    ],
)
def test_ct2_variables_that_are_not_supported_are_refused_by_name(tolka, ct2, change, header, words):
    (ct2 / "model.bin").write_bytes(
        peer_files.ct2_bytes(peer_files.read_ct2(ct2 / "model.bin") | change, **header)
    )
    assert tolka.translate_raw(ct2, []).failed("model.bin", words)


def test_a_model_that_adds_no_end_token_scores_pairs(tolka, tmp_path, ct2):
    def score(source):
        (tmp_path / "text").write_text("a\n")
        return tolka.run("score", "-m", ct2, "-", tmp_path / "text", *FLOAT32, text=source).lines

    expected = score(b"a\n")
    models.edit_json(ct2 / "config.json", add_source_eos=False)
    assert score(b"a </s>\n") == expected


def write_package(package):
    shutil.copytree(SAMPLES / "ct2", package / "model")
    rules, pieces = models.character_pieces(vocab_size=40, hard_vocab_limit=False, eos_id=0, unk_id=1)
    (package / "sentencepiece.model").write_bytes(rules)
    (package / "model/shared_vocabulary.json").write_text(json.dumps(pieces))
    models.edit_json(package / "metadata.json", from_code="sv", to_code="de")
    return package


def as_argos(tolka, model, tokens):
    flags = ["--beam_size", 4, "--length_penalty", 0.2, "--replace_unknowns"]
    (line,) = tolka.run("ct2-translator", "--model", model, *flags, text=text_of([tokens])).lines
    return line.replace(" ", "").replace("▁", " ").strip()


def test_an_argos_package_copies_the_source_for_unknown_tokens(tolka, tmp_path):
    package = write_package(tmp_path / "package")
    vocabulary = package / "model/shared_vocabulary.json"
    pieces = json.loads(vocabulary.read_text())
    written = pieces.index(as_argos(tolka, package / "model", "▁ a b c d e")[-1])
    pieces[1], pieces[written] = pieces[written], pieces[1]
    vocabulary.write_text(json.dumps(pieces))
    assert tolka.run("convert", "-m", package, "-o", tmp_path / "own").lines == []
    texts = ["BCDEF", "B C", "ЖЖ", "Ж BЯ", "BЖCЯDЮ", "Ж B Я C"]
    rules = sentencepiece.SentencePieceProcessor(model_file=str(package / "sentencepiece.model"))
    expected = [
        as_argos(tolka, package / "model", " ".join(cut)) for cut in rules.encode(texts, out_type=str)
    ]
    assert not all(line.isascii() for line in expected), expected
    for model in (package, tmp_path / "own"):
        assert tolka.translate_raw(model, texts, *FLOAT32).lines == expected


def test_an_argos_package_packed_or_not(tolka, tmp_path):
    package = write_package(tmp_path / "packed/xx_yy")
    archive = tmp_path / "sv_de.argosmodel"
    shutil.move(shutil.make_archive(tmp_path / "a", "zip", package.parent), archive)

    tokens = shutil.copytree(package / "model", tmp_path / "tokens")
    expected = as_argos(tolka, tokens, "▁ A B ▁ C")
    assert expected
    for model in (archive, package, package / "model"):
        assert tolka.translate_raw(model, ["AB C"], "--from", "sv").lines == [expected]
    assert tolka.translate_raw(archive, ["a"], "--to", "fr").failed("into de", status=2)


@pytest.fixture
def gpt2(tmp_path):
    """A random model in transformers' form whose values bfloat16 holds exactly, and its weights."""
    folder = tmp_path / "gpt2"
    folder.mkdir()
    count, width = len(byte_pairs.write_tokenizer(folder)), 16
    shapes = {
        "wte.weight": (count, width),
        "wpe.weight": (32, width),
        "ln_f.weight": (width,),
        "ln_f.bias": (width,),
    }
    parts = {
        "ln_1": (width,),
        "ln_2": (width,),
        "attn.c_attn": (width, 3 * width),
        "attn.c_proj": (width, width),
    }
    parts |= {"mlp.c_fc": (width, 4 * width), "mlp.c_proj": (4 * width, width)}
    for layer in range(2):
        for part, shape in parts.items():
            shapes |= {f"h.{layer}.{part}.weight": shape, f"h.{layer}.{part}.bias": shape[-1:]}
    chance = np.random.default_rng(4)
    weights = {
        name: (chance.integers(-64, 64, shape) / 128).astype(np.float32) for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors")
    models.edit_json(
        folder / "config.json", model_type="gpt2", vocab_size=count, n_embd=width, n_head=2, n_layer=2,
        n_positions=32, bos_token_id=count - 1, eos_token_id=count - 1,
    )  # fmt: skip
    return folder, weights


def text_scores(tolka, model):
    return tolka.run(
        "score", "-m", model, "--text", "-", *FLOAT32, text=text_of(["Hi there", "é日 the"])
    ).lines


@pytest.mark.parametrize("bfloat16", [False, True])
def test_an_llmc_checkpoint(tolka, tmp_path, gpt2, bfloat16):
    folder, weights = gpt2
    flags = ["--precision", "bfloat16"] if bfloat16 else []
    written = convert(tolka, folder, tmp_path / "run", "--format", "llmc", *flags)
    assert (written / "model.bin").read_bytes() == peer_files.llmc_checkpoint(weights, 2, bfloat16)
    tokens = byte_pairs.write_tokenizer(folder)
    assert (written / "gpt2_tokenizer.bin").read_bytes() == peer_files.llmc_tokenizer(tokens, len(tokens) - 1)
    scores = text_scores(tolka, written)
    # The weights are equal, but a CPU sums over 16-bit ones in another order.
    np.testing.assert_allclose(np.float64(scores), np.float64(text_scores(tolka, folder)), 1e-6 * bfloat16)

    log = written / "log"
    log.mkdir()
    (written / "model.bin").rename(log / "model_00000010.bin")
    (log / "model_00000020.bin").write_bytes(peer_files.llmc_header(20240326, 3, 32, 257, 2, 2, 16, 384))
    assert tolka.run("generate", "-m", log, "-p", "a").failed("several", "model_00000020.bin")
    assert tolka.run("generate", "-m", log / "model_00000020.bin", "-p", "a").failed("truncated")
    (log / "DONE_00000010").touch()
    assert text_scores(tolka, log) == scores
    (written / "gpt2_tokenizer.bin").unlink()
    assert tolka.run("generate", "-m", log, "-p", "a").failed("gpt2_tokenizer.bin")
