"""A small random model of each family, which transformers saves, and what transformers makes of a folder."""

import io
import json

import numpy as np
import sentencepiece
import torch
import transformers

from support import byte_pairs
from support.families import STEPS, TEXTS, sound_for
from support.models import edit_json

FAIRSEQ = ["<s>", "<pad>", "</s>", "<unk>"]
LETTERS = sorted(set("".join(TEXTS) + "abcdefghijklmnopqrstuvwxyz") - {" "})
BYTES = [byte_pairs.spell(bytes([byte])) for byte in range(256)]


def _ids(pieces):
    return {piece: i for i, piece in enumerate(pieces)}


def _byte_level(kind, folder, first=(), last=(), **options):
    merges = [("Ġ", "t"), ("h", "e")]
    vocabulary = _ids([*first, *BYTES, *map("".join, merges), *last])
    getattr(transformers, kind)(vocab=vocabulary, merges=merges, **options).save_pretrained(folder)


def _fairseq_pieces(kind, folder, **options):
    """Only the SentencePiece model, as the first releases of these families have it."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(LETTERS), *TEXTS]), model_writer=model, vocab_size=len(LETTERS) + 6,
        character_coverage=1.0, minloglevel=2, hard_vocab_limit=False,
    )  # fmt: skip
    (folder / "sentencepiece.bpe.model").write_bytes(model.getvalue())
    edit_json(folder / "tokenizer_config.json", tokenizer_class=kind, **options)


def _write_tokenizer(name, folder):
    word_pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "the",
        *LETTERS,
        *("##" + c for c in LETTERS),
    ]
    if name in ("bart", "roberta"):
        _byte_level("RobertaTokenizer", folder, FAIRSEQ, ["<mask>"])
    elif name in ("gpt2", "qwen2", "qwen3", "hunyuan"):
        _byte_level("GPT2Tokenizer" if name == "gpt2" else "Qwen2Tokenizer", folder, [byte_pairs.END])
    elif name == "whisper":
        words = "startoftranscript en de translate transcribe startoflm startofprev nospeech notimestamps"
        special = [f"<|{word}|>" for word in words.split()]
        _byte_level("WhisperTokenizer", folder, (), [byte_pairs.END, *special], extra_special_tokens=special)
    elif name.startswith("gemma"):
        vocabulary = _ids(["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "▁", "he", *LETTERS])
        transformers.GemmaTokenizer(vocabulary, [("h", "e")], add_bos_token=True).save_pretrained(folder)
    elif name == "pegasus":
        vocabulary = [
            (piece, -float(piece != "<unk>"))
            for piece in ("<pad>", "</s>", "<mask_1>", "<mask_2>", "<unk>", "▁", "he", *LETTERS)
        ]
        transformers.PegasusTokenizer(vocabulary, offset=2).save_pretrained(folder)
    elif name == "camembert":
        vocabulary = [
            (piece, -1.0)
            for piece in (
                "<s>NOTUSED",
                "<pad>",
                "</s>NOTUSED",
                "<unk>",
                "<s>",
                "</s>",
                "▁",
                "he",
                *LETTERS,
                "<mask>",
            )
        ]
        transformers.CamembertTokenizer(vocab=vocabulary).save_pretrained(folder)
    elif name == "mpnet":
        transformers.MPNetTokenizer(_ids([*FAIRSEQ, "<mask>", *word_pieces])).save_pretrained(folder)
    elif name in ("llama", "mistral", "phi3"):
        vocabulary = _ids(["<unk>", "<s>", "</s>", "▁", "he", *LETTERS])
        transformers.LlamaTokenizer(vocabulary, [("h", "e")], add_bos_token=True).save_pretrained(folder)
    elif name == "nllb":
        languages = ["eng_Latn", "deu_Latn", "fra_Latn", "zho_Hans", "zho_Hant"]
        vocabulary = _ids([*FAIRSEQ, "▁", "he", *LETTERS, *languages, "<mask>"])
        transformers.NllbTokenizer(vocabulary, [("h", "e")], extra_special_tokens=languages).save_pretrained(
            folder
        )
    elif name.endswith("t5"):
        vocabulary = [(piece, -1.0) for piece in ("<pad>", "</s>", "<unk>", "▁", "he", *LETTERS)]
        transformers.T5Tokenizer(vocabulary, extra_ids=2).save_pretrained(folder)
    elif name == "bert":
        transformers.BertTokenizer(_ids(word_pieces), do_lower_case=False).save_pretrained(folder)
    elif name == "distilbert":
        (folder / "vocab.txt").write_text("".join(piece + "\n" for piece in word_pieces))
        edit_json(folder / "tokenizer_config.json", tokenizer_class="DistilBertTokenizer")
    elif name == "m2m-100":
        codes = transformers.models.m2m_100.tokenization_m2m_100.FAIRSEQ_LANGUAGE_CODES["m2m100"]
        _fairseq_pieces(
            "M2M100Tokenizer", folder, additional_special_tokens=[f"__{code}__" for code in codes]
        )
        pieces = sentencepiece.SentencePieceProcessor(str(folder / "sentencepiece.bpe.model"))
        edit_json(
            folder / "vocab.json", **_ids([*FAIRSEQ, *map(pieces.id_to_piece, range(len(pieces) - 1, 2, -1))])
        )
    else:
        kinds = {"mbart": "MBart", "mbart-50": "MBart50", "xlm-roberta": "XLMRoberta"}
        _fairseq_pieces(kinds[name] + "Tokenizer", folder)


def _configs(width):
    """The class and the settings of each family's model. They differ where a family allows it."""
    hidden = width * 3 // 2
    bart = {
        "d_model": width, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": hidden,
        "decoder_ffn_dim": width, "encoder_attention_heads": 2, "decoder_attention_heads": 4,
    }  # fmt: skip
    text = bart | {"max_position_embeddings": 48}
    bert = {
        "hidden_size": width, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": hidden,
        "max_position_embeddings": 48,
    }  # fmt: skip
    llama = bert | {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 1 << 17}
    llama3 = {
        "rope_type": "llama3", "rope_theta": 50.0, "factor": 8.0, "low_freq_factor": 1.0,
        "high_freq_factor": 4.0, "original_max_position_embeddings": 32,
    }  # fmt: skip
    linear = {"rope_type": "linear", "rope_theta": 1e6, "factor": 2.0}
    ends = {"bos_token_id": 0, "eos_token_id": 0}
    t5 = {
        "d_model": width, "d_kv": width // 4, "num_heads": 3, "d_ff": hidden, "num_layers": 1,
        "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "decoder_start_token_id": 0,
    }  # fmt: skip
    # The smallest samples leave out the heads of 256.
    gemma = llama | {"head_dim": 256 if width > 16 else 8}
    windowed = gemma | {"sliding_window": 5, "query_pre_attn_scalar": gemma["head_dim"] + 4}
    gemma3 = windowed | {
        "layer_types": ["sliding_attention", "full_attention"],
        "rope_parameters": {
            "full_attention": linear, "sliding_attention": {"rope_type": "default", "rope_theta": 30.0},
        },
    }  # fmt: skip
    # The first text grows past the short positions as it is continued, and the second starts beyond them.
    long_rope = {
        "rope_type": "longrope", "rope_theta": 100.0, "partial_rotary_factor": 0.5,
        "short_factor": [1 + i / 4 for i in range(width // 16)],
        "long_factor": [3.0 + i for i in range(width // 16)],
    }  # fmt: skip
    return {
        "flan-t5": ("T5ForConditionalGeneration", t5),
        "mt5": ("MT5ForConditionalGeneration", t5),
        "umt5": ("UMT5ForConditionalGeneration", t5 | {"num_layers": 2}),
        "pegasus": ("PegasusForConditionalGeneration", text | {"scale_embedding": True}),
        "gemma": ("GemmaForCausalLM", gemma | {"num_key_value_heads": 1}),
        "gemma2": ("Gemma2ForCausalLM", windowed | {
            "attn_logit_softcapping": 1.5, "final_logit_softcapping": 2.5,
        }),
        "gemma3": ("Gemma3ForCausalLM", gemma3),
        "hunyuan": ("HunYuanDenseV1ForCausalLM", llama | ends | {
            "head_dim": width // 2,
            "rope_parameters": {"rope_type": "dynamic", "alpha": 9.0, "factor": 1.0, "rope_theta": 20.0},
        }),
        "phi3": ("Phi3ForCausalLM", llama | {
            "rope_parameters": long_rope, "original_max_position_embeddings": 12,
            "eos_token_id": 2, "pad_token_id": 0,
        }),
        "camembert": ("CamembertModel", bert),
        "mpnet": ("MPNetModel", bert),
        "bart": ("BartForConditionalGeneration", text),
        "mbart": ("MBartForConditionalGeneration", text | {"scale_embedding": True}),
        "mbart-50": ("MBartForConditionalGeneration", text | {
            "decoder_start_token_id": 2, "tie_word_embeddings": False,
        }),
        "m2m-100": ("M2M100ForConditionalGeneration", text),
        "nllb": ("M2M100ForConditionalGeneration", text | {"scale_embedding": False}),
        "gpt2": ("GPT2LMHeadModel", {"n_embd": width, "n_layer": 1, "n_head": 2, "n_positions": 48} | ends),
        "llama": ("LlamaForCausalLM", llama | {
            "rope_parameters": llama3, "head_dim": width // 2, "attention_bias": True,
        }),
        "mistral": ("MistralForCausalLM", llama | {"sliding_window": 5}),
        "qwen2": ("Qwen2ForCausalLM", llama | ends | {
            "rope_parameters": linear, "tie_word_embeddings": True,
        }),
        "qwen3": ("Qwen3ForCausalLM", llama | ends | {"head_dim": width // 2}),
        "bert": ("BertForMaskedLM", bert),
        "roberta": ("RobertaModel", bert | {"type_vocab_size": 1, "layer_norm_eps": 1e-5}),
        "xlm-roberta": ("XLMRobertaForMaskedLM", bert | {"hidden_act": "gelu_new"}),
        "distilbert": ("DistilBertForSequenceClassification", {
            "dim": width, "n_layers": 2, "n_heads": 2, "hidden_dim": hidden, "max_position_embeddings": 48,
        }),
        "whisper": ("WhisperForConditionalGeneration", bart | {
            "num_mel_bins": 8, "max_source_positions": 50, "max_target_positions": 48, "pad_token_id": 258,
            "bos_token_id": 258, "eos_token_id": 258, "decoder_start_token_id": 259,
            "begin_suppress_tokens": [32],
        }),
    }  # fmt: skip


GENERATION = {
    "bart": {"forced_bos_token_id": 0, "no_repeat_ngram_size": 2, "min_length": 6, "max_length": 30},
    "mbart": {"min_length": 6, "max_length": 30},
    "mbart-50": {"max_length": 30},
    "pegasus": {"max_length": 30},
    "llama": {"repetition_penalty": 1.3},
    "gpt2": {"bad_words_ids": [[76, 76, 76]], "begin_suppress_tokens": [76]},
    "qwen2": {"no_repeat_ngram_size": 1},
}


def save(name, folder, width, dtype=torch.float32, labels=0, **saving):
    """Returns the model. With `labels`, an encoder gets a head for sequence classification."""
    folder.mkdir(exist_ok=True, parents=True)
    _write_tokenizer(name, folder)
    class_name, settings = _configs(width)[name]
    kind = getattr(transformers, class_name)
    if labels:
        kind = transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING[kind.config_class]
        settings = settings | {"num_labels": labels}
    tokenizer_class = json.loads((folder / "tokenizer_config.json").read_text())["tokenizer_class"]
    tokenizer = getattr(transformers, tokenizer_class).from_pretrained(folder)
    size = len(tokenizer) + 3
    torch.manual_seed(1)
    model = kind(kind.config_class(vocab_size=size, **settings))
    if name.endswith("t5"):  # transformers ties the output layer of every new T5.
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    with torch.no_grad():
        for key, values in [*model.named_parameters(), *model.named_buffers()]:
            if "norm" in key.lower() or "ln_" in key:
                values.normal_(key.endswith("weight") and not name.startswith("gemma"), 0.2)
            elif key.endswith(("weight", "bias")) and not (name == "pegasus" and "positions" in key):
                values.normal_(0, values[0].numel() ** -0.5 if values.dim() > 1 and len(values) > 1 else 0.1)
        if name.endswith("t5"):  # Its attention has no scale.
            for key, values in model.named_parameters():
                values *= (width / 4) ** -0.5 if key.endswith(".q.weight") else 1
    if model.can_generate():
        # So that results are text, whose bytes the two libraries need not repair.
        plain = [
            i for i in range(len(tokenizer)) if tokenizer.decode([i], skip_special_tokens=True).isalnum()
        ]
        others = set(range(size)) - {*plain, model.config.eos_token_id}
        forced = {0 if name == "bart" else choose_languages(tokenizer)}
        model.generation_config.update(suppress_tokens=sorted(others - forced), **GENERATION.get(name, {}))
    if name == "pegasus":  # Tolka computes the sinusoids, which 16 bits would round.
        model._keys_to_ignore_on_save = {key for key in model.state_dict() if "embed_positions" in key}
    model.to(dtype).save_pretrained(folder, **saving)
    return model


def load(folder):
    config = transformers.AutoConfig.from_pretrained(folder)
    if config.model_type == "whisper":
        kind = transformers.AutoModelForSpeechSeq2Seq
    elif config.is_encoder_decoder:
        kind = transformers.AutoModelForSeq2SeqLM
    else:
        is_encoder = "bert" in config.model_type or config.model_type == "mpnet"
        kind = transformers.AutoModel if is_encoder else transformers.AutoModelForCausalLM
    # Only the eager attention has a soft cap.
    options = {"attn_implementation": "eager"} if config.model_type == "gemma2" else {}
    model, report = kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True, **options)
    optional = "embed_positions" if config.model_type == "pegasus" else "pooler"
    missing = [key for key in report["missing_keys"] if optional not in key]
    assert not missing and not report["mismatched_keys"], report
    return model.eval(), transformers.AutoTokenizer.from_pretrained(folder)


def choose_languages(tokenizer):
    """Sets a tokenizer that has language tokens to French and German. Returns the latter's id, or None."""
    codes = {"MBart": ("fr_XX", "de_DE"), "M2M10": ("fr", "de"), "NllbT": ("fra_Latn", "deu_Latn")}
    if (family := type(tokenizer).__name__[:5]) not in codes:
        return None
    tokenizer.src_lang, tokenizer.tgt_lang = codes[family]
    (language,) = set(tokenizer(text_target="")["input_ids"]) - {tokenizer.eos_token_id}
    return language


def _translator_results(model, tokenizer, texts):
    options = {}
    if language := choose_languages(tokenizer):
        starts = type(tokenizer).__name__ == "MBartTokenizer"
        options["decoder_start_token_id" if starts else "forced_bos_token_id"] = language
    forced_start = options.get("forced_bos_token_id", model.generation_config.forced_bos_token_id) is not None
    forced_end = model.generation_config.forced_eos_token_id is not None
    results = {"flags": ["--from", "fr", "--to", "de"] if language else [], "scores": [], "continuations": []}
    for text in texts:
        inputs = tokenizer(text, return_tensors="pt")
        ids = model.generate(**inputs, num_beams=1, max_new_tokens=STEPS + forced_end, **options)[0]
        results["continuations"].append(tokenizer.decode(ids, skip_special_tokens=True))
        labels = tokenizer(text_target=text)["input_ids"]
        if "decoder_start_token_id" in options:
            labels.pop()
        target = [ids[0].item(), *labels[:-1]]
        logits = model(**inputs, decoder_input_ids=torch.tensor([target])).logits[0]
        scores = logits.log_softmax(-1)[range(len(labels)), labels]
        results["scores"].append(scores[int(forced_start) :].sum().item())
    return results | {"source": inputs["input_ids"][0].tolist(), "target": target, "outputs": logits}


def _language_model_results(model, tokenizer, texts):
    results = {"scores": [], "continuations": []}
    for text in texts:
        prompt = tokenizer(text, return_tensors="pt")["input_ids"]
        ids = model.generate(prompt, max_new_tokens=STEPS, do_sample=False, use_cache=False)[0]
        whole, start = (tokenizer.decode(part, skip_special_tokens=True) for part in (ids, prompt[0]))
        results["continuations"].append(whole.removeprefix(start))
        target = [model.config.bos_token_id, *tokenizer(text, add_special_tokens=False)["input_ids"]]
        logits = model(torch.tensor([target])).logits[0]
        results["scores"].append(logits.log_softmax(-1)[range(len(target) - 1), target[1:]].sum().item())
    return results | {"source": [], "target": target, "outputs": logits}


def _encoder_results(model, tokenizer, texts):
    means = []
    for text in texts:
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        states = model(ids).last_hidden_state[0]
        means.append(states.mean(0).tolist())
    return {"source": ids[0].tolist(), "target": [], "outputs": states, "means": means}


def _whisper_results(model, tokenizer, texts):
    shape = [2 * model.config.max_source_positions, model.config.num_mel_bins]
    target = [
        model.config.decoder_start_token_id,
        *tokenizer(texts[-1], add_special_tokens=False)["input_ids"],
    ]
    features = torch.tensor(sound_for(shape).T[None])
    logits = model(features, decoder_input_ids=torch.tensor([target])).logits[0]
    return {"sound": shape, "target": target, "outputs": logits}


def results_of(folder, texts=TEXTS):
    """What support.families.check() expects. The ids and the outputs are those of the last text."""
    model, tokenizer = load(folder)
    if model.config.model_type == "whisper":
        compute = _whisper_results
    elif model.config.is_encoder_decoder:
        compute = _translator_results
    else:
        compute = _language_model_results if model.can_generate() else _encoder_results
    with torch.no_grad():
        results = compute(model, tokenizer, texts)
    return results | {"texts": list(texts), "outputs": np.array(results["outputs"].tolist())}


def relevance_of(folder, query="which cafe?", passages=(*TEXTS, "a cafe", "so long a text " * 60)):
    """The pairs are cut to the model's positions."""
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    most = model.config.max_position_embeddings - 2 * (model.config.model_type not in ("bert", "distilbert"))
    with torch.no_grad():
        pairs = [
            tokenizer(query, text, truncation=True, max_length=most, return_tensors="pt") for text in passages
        ]
        logits = torch.cat([model(**pair).logits for pair in pairs])
    scores = logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(1)
    return {"query": query, "passages": list(passages), "scores": scores[:, -1].tolist()}
