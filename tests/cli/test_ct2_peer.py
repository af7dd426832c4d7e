"""Models from CTranslate2's converter, against CTranslate2."""

import json
import shutil
import wave
from pathlib import Path

import numpy as np
import pytest
from support.families import EXACT, embed
from support.models import character_pieces, edit_json, write_random_t5
from support.program import lines_of, text_of

pytestmark = pytest.mark.peer
ctranslate2 = pytest.importorskip("ctranslate2")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

FLOAT32 = ["--precision", "float32"]
WORDS = ["<s>", "<pad>", "</s>", "<unk>", *(f"w{i}" for i in range(60))]
SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
IDS = {"vocab_size": len(WORDS), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
BART = {"d_model": 32, "max_position_embeddings": 64, "decoder_start_token_id": 2} | {
    f"{side}_{key}": value
    for side in ("encoder", "decoder")
    for key, value in {"layers": 2, "attention_heads": 4, "ffn_dim": 48}.items()
}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 1}
LLAMA = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
LLAMA |= {"num_key_value_heads": 2}
LLAMA3 = {"rope_type": "llama3", "rope_theta": 100.0, "factor": 4.0, "original_max_position_embeddings": 16}
LLAMA3 |= {"low_freq_factor": 1.0, "high_freq_factor": 2.0}
TRANSLATORS = {
    "bart": ("BartForConditionalGeneration", BART | {"normalize_before": False}),
    "m2m": ("M2M100ForConditionalGeneration", BART),
    "t5": ("T5ForConditionalGeneration", T5),
    "gated-t5": ("T5ForConditionalGeneration", T5 | {"feed_forward_proj": "gated-gelu"}),
    "mt5": ("MT5ForConditionalGeneration", T5),
    "pegasus": (
        "PegasusForConditionalGeneration",
        BART | {"normalize_before": True, "normalize_embedding": False},
    ),
}
LANGUAGE_MODELS = {
    "gpt2": ("GPT2LMHeadModel", {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 64}),
    "llama": ("LlamaForCausalLM", LLAMA),
    "llama3": ("LlamaForCausalLM", LLAMA | {"rope_parameters": LLAMA3}),
    "mistral": ("MistralForCausalLM", LLAMA | {"sliding_window": 5}),
    "qwen2": ("Qwen2ForCausalLM", LLAMA),
    "qwen3": ("Qwen3ForCausalLM", LLAMA | {"head_dim": 16}),
    "gemma": ("GemmaForCausalLM", LLAMA | {"head_dim": 8}),
    "gemma2": ("Gemma2ForCausalLM", LLAMA | {"head_dim": 8}),
    "gemma3": (
        "Gemma3ForCausalLM",
        LLAMA | {"head_dim": 8, "layer_types": ["sliding_attention", "full_attention"]},
    ),
    "phi3": ("Phi3ForCausalLM", LLAMA),
}


def random_sentences(count, seed):
    chance = np.random.default_rng(seed)
    return [[str(word) for word in chance.choice(WORDS[4:], chance.integers(2, 12))] for _ in range(count)]


def joined(sentences):
    return [" ".join(sentence) for sentence in sentences]


def convert_random(folder, kind, options, edit=None, quantization=None):
    """`edit` changes the converter's description of the model before it is written."""
    from tokenizers import Tokenizer, models

    torch.manual_seed(1)
    model_class = getattr(transformers, kind)
    model = model_class(model_class.config_class(**IDS, **options))
    for name, values in model.named_parameters():
        is_gain = values.dim() == 1 and name.endswith("weight")
        torch.nn.init.normal_(values, float(is_gain), 0.25)
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, **SPECIAL)

    class Converter(ctranslate2.converters.TransformersConverter):
        def load_model(self, *arguments, **keywords):
            return model

        def load_tokenizer(self, *arguments, **keywords):
            return tokenizer

        def _load(self):
            spec = super()._load()
            if edit:
                edit(spec)
            return spec

    model.config.save_pretrained(folder / "original")
    return Converter(str(folder / "original")).convert(str(folder / "converted"), quantization=quantization)


def share_equal(ours, theirs):
    assert len(set(theirs)) > len(theirs) / 10, "the model says too little for a comparison"
    return np.mean([a == b for a, b in zip(ours, theirs, strict=True)])


def scores(tolka, model, folder, sources, targets):
    (folder / "targets").write_bytes(text_of(targets))
    flags = ["--source", "-", "--target", folder / "targets", *FLOAT32]
    return np.array(tolka.run("score", "-m", model, *flags, text=text_of(sources)).lines, float)


@pytest.mark.parametrize("family", TRANSLATORS)
def test_random_translators(tolka, tmp_path, family):
    model = convert_random(tmp_path, *TRANSLATORS[family])
    peer = ctranslate2.Translator(model, intra_threads=1)
    sources = [[*sentence, "</s>"] for sentence in random_sentences(100, seed=1)]
    targets = random_sentences(100, seed=2)
    expected = [sum(result.log_probs) for result in peer.score_batch(sources, targets)]
    assert scores(tolka, model, tmp_path, joined(sources), joined(targets)) == pytest.approx(
        expected, abs=1e-3
    )
    for beam in (1, 4):
        theirs = [
            r.hypotheses[0] for r in peer.translate_batch(sources, beam_size=beam, max_decoding_length=12)
        ]
        ours = tolka.translate_raw(model, joined(sources), "--beam", beam, "--max-length", 12, *FLOAT32).lines
        assert share_equal(ours, joined(theirs)) >= 0.99


def interleave(spec):
    for layer in spec.decoder.layer:
        layer.self_attention.rotary_interleave = True


@pytest.mark.parametrize(
    ("family", "edit"),
    [*((family, None) for family in LANGUAGE_MODELS), ("qwen2", interleave), ("qwen3", interleave)],
)
def test_random_language_models(tolka, tmp_path, family, edit):
    model = convert_random(tmp_path, *LANGUAGE_MODELS[family], edit)
    peer = ctranslate2.Generator(model, intra_threads=1)
    texts = random_sentences(20, seed=1)
    if family == "mistral":  # With so narrow a window, the peer fails on all but a step at a time.
        texts = [text[:1] for text in texts]
    else:
        expected = [sum(result.log_probs) for result in peer.score_batch([["<s>", *text] for text in texts])]
        ours = tolka.run("score", "-m", model, "--text", "-", *FLOAT32, text=text_of(joined(texts))).lines
        assert np.array(ours, float) == pytest.approx(expected, abs=1e-3)
    for text in texts[:3]:
        theirs = peer.generate_batch([text], max_length=10, include_prompt_in_result=False)[0].sequences[0]
        flags = ["-p", " ".join(text), "--max-length", 10, *FLOAT32]
        assert tolka.run("generate", "-m", model, *flags).lines[0].split() == theirs


@pytest.mark.parametrize(
    ("kind", "options", "name"),
    [
        ("BloomForCausalLM", {"hidden_size": 32, "n_layer": 1, "n_head": 4}, "alibi"),
        ("GPTJForCausalLM", {"n_embd": 32, "n_layer": 1, "n_head": 4, "rotary_dim": 4}, "shared_layer_norm"),
    ],
)
def test_other_networks_are_refused_by_name(tolka, tmp_path, kind, options, name):
    assert tolka.run("generate", "-m", convert_random(tmp_path, kind, options), "-p", "w1").failed(name)


def convert_real(shared, folder, quantization):
    converter = ctranslate2.converters.TransformersConverter(
        str(shared / "models/multi30k-en-de"), copy_files=["source.spm", "target.spm"]
    )
    return converter.convert(str(folder / quantization), quantization=quantization)


@pytest.fixture
def real(shared):
    """Sentences, and functions between text and the peer's tokens."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(shared / "models/multi30k-en-de")
    sources = lines_of((shared / "data/multi30k/test2016.en").read_bytes())[:200]
    return sources, lambda line: [*tokenizer.tokenize(line), "</s>"], tokenizer.convert_tokens_to_string


def test_a_real_translator(tolka, shared, real, tmp_path):
    sources, cut, join = real
    model = convert_real(shared, tmp_path, "float32")
    peer = ctranslate2.Translator(model, intra_threads=1)
    for options, flags in (
        ({}, []),
        ({"beam_size": 1}, ["--beam", 1]),
        ({"beam_size": 4}, ["--beam", 4]),
        ({"beam_size": 4, "coverage_penalty": 0.1}, ["--beam", 4, "--coverage-penalty", 0.1]),
        ({"repetition_penalty": 1.5}, ["--repetition-penalty", 1.5]),
        ({"no_repeat_ngram_size": 1}, ["--no-repeat-ngram", 1]),
    ):
        # In a batch, the peer's coverage of one line depends on another.
        results = peer.translate_batch([cut(line) for line in sources], max_batch_size=1, **options)
        theirs = [join(result.hypotheses[0]) for result in results]
        assert share_equal(tolka.translate_raw(model, sources, *flags, *FLOAT32).lines, theirs) >= 0.99, flags


@pytest.mark.parametrize(
    "quantization", ["int8", "int8_float16", "int8_bfloat16", "int16", "float16", "bfloat16"]
)
def test_every_stored_precision(tolka, tmp_path, quantization):
    model = convert_random(tmp_path, *TRANSLATORS["t5"], quantization=quantization)
    peer = ctranslate2.Translator(model, compute_type="float32", intra_threads=1)
    sources, targets = random_sentences(20, seed=1), random_sentences(20, seed=2)
    expected = [sum(result.log_probs) for result in peer.score_batch(sources, targets)]
    assert scores(tolka, model, tmp_path, joined(sources), joined(targets)) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("tokenizer_file", ["spiece.model", "tokenizer.json"])
def test_madlads_tag_goes_where_transformers_puts_it(tolka, tmp_path, tokenizer_file):
    original, converted = tmp_path / "original", tmp_path / "converted"
    original.mkdir()
    write_random_t5(original, tags=["<2de>", "<2zh_Hant>", "<2translate>"], decoder_start_token_id=2)
    edit_json(original / "tokenizer_config.json", tokenizer_class="T5Tokenizer", extra_ids=0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(original)
    ctranslate2.converters.TransformersConverter(str(original)).convert(str(converted))
    if tokenizer_file == "tokenizer.json":
        tokenizer.backend_tokenizer.save(str(original / tokenizer_file))
        (original / "spiece.model").unlink()
    shutil.copy(original / tokenizer_file, converted)

    def cut(text):
        return tokenizer.convert_ids_to_tokens(tokenizer.encode(text))

    peer = ctranslate2.Translator(str(converted), compute_type="float32", intra_threads=1)
    (result,) = peer.score_batch([cut("<2zh_Hant> A cat.")], [cut("Ja")[:-1]])
    (tmp_path / "target").write_text("Ja\n")
    flags = ["--source", "-", "--target", tmp_path / "target", "--to", "zh-TW", *FLOAT32]
    ours = [
        float(tolka.run("score", "-m", model, *flags, text=b"A cat.\n").lines[0])
        for model in (original, converted)
    ]
    assert ours[0] == pytest.approx(ours[1], abs=1e-3)
    assert ours[1] == pytest.approx(sum(result.log_probs), abs=1e-3)


def test_an_argos_package(tolka, shared, real, tmp_path):
    """With the options that Argos Translate passes."""
    sources, cut, join = real
    package = tmp_path / "packed/en_de"
    shutil.copytree(
        convert_real(shared, tmp_path, "int8"), package / "model", ignore=shutil.ignore_patterns("*.spm")
    )
    shutil.copy(shared / "models/multi30k-en-de/source.spm", package / "sentencepiece.model")
    (package / "metadata.json").write_text(json.dumps({"from_code": "en", "to_code": "de"}))
    config = package / "model/config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"add_source_eos": True}))
    # It now writes the unknown token for a dog, and reads a dog for what is unknown.
    vocabulary = package / "model/shared_vocabulary.json"
    swaps = {"▁Hund": "<unk>", "<unk>": "▁Hund"}
    vocabulary.write_text(
        json.dumps([swaps.get(piece, piece) for piece in json.loads(vocabulary.read_text())])
    )
    sources = [*sources[:50], "A dog runs.", "A brown 犬 runs."]
    archive = shutil.make_archive(tmp_path / "en_de", "zip", package.parent)
    peer = ctranslate2.Translator(str(package / "model"), compute_type="float32", intra_threads=1)
    results = peer.translate_batch(
        [cut(line)[:-1] for line in sources], beam_size=4, length_penalty=0.2, replace_unknowns=True
    )
    theirs = [join(result.hypotheses[0]) for result in results]
    assert tolka.translate_raw(archive, sources, *FLOAT32).lines == theirs
    assert tolka.translate(archive, sources[-2:-1], *FLOAT32).lines == theirs[-2:-1]


def convert_downloaded(name, folder):
    converter = ctranslate2.converters.TransformersConverter(name, copy_files=["tokenizer.json"])
    try:
        return converter.convert(str(folder / "converted"))
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


def test_an_encoder(tolka, tmp_path):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = convert_downloaded(name, tmp_path)
    texts = ["A man plays the guitar.", "Ünknown wörds, 42!"]
    peer = ctranslate2.Encoder(model, intra_threads=1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    assert tolka.run("embed", "-m", model, text=b"").failed("do not say how to pool", "--pooling", status=2)
    ids = [tokenizer(text).input_ids for text in texts]
    states = [np.array(peer.forward_batch([one]).last_hidden_state)[0] for one in ids]
    firsts = embed(tolka, model, texts, "--pooling", "cls", *EXACT)
    assert firsts == pytest.approx(np.array([rows[0] for rows in states]), abs=1e-4)
    modules = [
        {"path": path, "type": f"sentence_transformers.models.{kind}"}
        for path, kind in (("", "Transformer"), ("1_Pooling", "Pooling"))
    ]
    (tmp_path / "converted/modules.json").write_text(json.dumps(modules))
    (tmp_path / "converted/1_Pooling").mkdir()
    (tmp_path / "converted/1_Pooling/config.json").write_text('{"pooling_mode": "mean"}')
    assert embed(tolka, model, texts) == pytest.approx(np.array([rows.mean(0) for rows in states]), abs=1e-4)


def test_whisper(tolka, shared, tmp_path):
    name = "openai/whisper-tiny"
    model = convert_downloaded(name, tmp_path)
    clip = shared / "data/speech/jfk.wav"
    with wave.open(str(clip)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768
    processor = transformers.AutoProcessor.from_pretrained(name)
    features = processor(samples, sampling_rate=16000, return_tensors="np").input_features
    prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>"]
    peer = ctranslate2.models.Whisper(model, intra_threads=1)
    sound = ctranslate2.StorageView.from_array(np.ascontiguousarray(features))
    # The two differ by a comma.
    for ending, flags in ((["<|notimestamps|>"], []), ([], ["--format", "srt"])):
        (result,) = peer.generate(sound, [prompt + ending], beam_size=1)
        expected = processor.decode(result.sequences_ids[0], skip_special_tokens=True)
        ours = tolka.run("transcribe", "-m", model, clip, "--raw", "--device", "cpu", *flags, *FLOAT32).lines
        spoken = [line for line in ours if not line.isdigit() and " --> " not in line]
        assert " ".join(spoken).split() == expected.split()


def test_language_tokens_are_put_in_as_the_peers_callers_do(tolka, tmp_path):
    model = Path(convert_random(tmp_path, *TRANSLATORS["m2m"]))
    rules, pieces = character_pieces(eos_id=0, unk_id=1, vocab_size=60, hard_vocab_limit=False)
    (model / "sentencepiece.bpe.model").write_bytes(rules)
    (model / "shared_vocabulary.json").write_text(
        json.dumps([*WORDS[:4], *pieces[2:], "eng_Latn", "deu_Latn"])
    )
    peer = ctranslate2.Translator(str(model), intra_threads=1)
    (result,) = peer.score_batch([["eng_Latn", "▁", "A", "B", "</s>"]], [["deu_Latn", "▁", "C"]])
    (tmp_path / "target").write_text("C\n")
    flags = ["--source", "-", "--target", tmp_path / "target", "--from", "en", "--to", "de", *FLOAT32]
    (ours,) = tolka.run("score", "-m", model, *flags, text=b"AB\n").lines
    assert float(ours) == pytest.approx(sum(result.log_probs[1:]), abs=1e-3)
