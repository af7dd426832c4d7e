"""Small tokenizers with the stages of published ones, trained on given lines by the tokenizers package."""

import io
import json
from functools import partial

ENDINGS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
MARKS_AND_SPACES = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def trained(tokenizer, trainer, lines):
    from tokenizers import AddedToken

    tokenizer.train_from_iterator(lines, trainer)
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True, special=True), "eng_Latn"])
    tokenizer.add_tokens([AddedToken("<think>", normalized=False, rstrip=True)])
    tokenizer.add_tokens([AddedToken("<word>", single_word=True)])
    return tokenizer


def framed(tokenizer, template):
    from tokenizers import processors

    tokens = [(token, tokenizer.token_to_id(token)) for token in template.split() if token != "$A"]
    return processors.TemplateProcessing(single=template, special_tokens=tokens)


def edited(tokenizer, edit):
    content = json.loads(tokenizer.to_str())
    edit(content["model"])
    return type(tokenizer).from_str(json.dumps(content))


def byte_level(lines, is_llama):
    from tokenizers import (
        Regex,
        Tokenizer,
        decoders,
        models,
        normalizers,
        pre_tokenizers,
        processors,
        trainers,
    )

    tokenizer = Tokenizer(models.BPE(ignore_merges=is_llama))
    pattern = ENDINGS + (r"\p{N}{1,3}" if is_llama else r"\p{N}") + MARKS_AND_SPACES
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(pattern), "isolated"), to_bytes]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=6000, initial_alphabet=to_bytes.alphabet(), special_tokens=["<s>"], show_progress=False
    )
    trained(tokenizer, trainer, lines)
    if not is_llama:
        tokenizer.normalizer = normalizers.NFC()
        return tokenizer
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), framed(tokenizer, "<s> $A")])
    # Leaves pieces that only whole words become.
    return edited(tokenizer, lambda model: model.update(merges=model["merges"][:3000]))


def byte_fallback(lines, has_normalizer):
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = trainers.BpeTrainer(
        vocab_size=4000, limit_alphabet=700, special_tokens=pieces, show_progress=False
    )
    content = json.loads(trained(tokenizer, trainer, lines).to_str())
    content["added_tokens"] = [token for token in content["added_tokens"] if "0x" not in token["content"]]
    tokenizer = Tokenizer.from_str(json.dumps(content))
    if has_normalizer:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
        tokenizer.pre_tokenizer = None
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    tokenizer.post_processor = framed(tokenizer, "<s> $A")
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    )
    return tokenizer


def character_map():
    import sentencepiece
    from sentencepiece import sentencepiece_model_pb2

    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["a b"]), model_writer=written, model_type="char", minloglevel=2
    )
    return sentencepiece_model_pb2.ModelProto.FromString(
        written.getvalue()
    ).normalizer_spec.precompiled_charsmap


def converted_sentencepiece(lines, is_unigram):
    from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.Unigram() if is_unigram else models.BPE(unk_token="<unk>", fuse_unk=True))
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.Precompiled(character_map()),
            normalizers.Strip(left=False, right=True),
            normalizers.Replace(Regex(" {2,}"), "▁" if is_unigram else " "),
        ]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    trainer = partial(trainers.UnigramTrainer, unk_token="<unk>") if is_unigram else trainers.BpeTrainer
    trained(
        tokenizer,
        trainer(vocab_size=4000, special_tokens=["<s>", "</s>", "<unk>"], show_progress=False),
        lines,
    )
    tokenizer.post_processor = framed(tokenizer, "$A </s> eng_Latn" if is_unigram else "eng_Latn $A </s>")
    return tokenizer


def other_stages(lines):
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase(), normalizers.NFKC()]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Punctuation("contiguous"), pre_tokenizers.Digits()]
    )
    return trained(
        tokenizer, trainers.BpeTrainer(vocab_size=4000, special_tokens=["<unk>"], show_progress=False), lines
    )


SHAPES = {
    "llama-2": partial(byte_fallback, has_normalizer=True),
    "mistral": partial(byte_fallback, has_normalizer=False),
    "llama-3": partial(byte_level, is_llama=True),
    "qwen": partial(byte_level, is_llama=False),
    "mbart": partial(converted_sentencepiece, is_unigram=True),
    "nllb": partial(converted_sentencepiece, is_unigram=False),
    "other": other_stages,
}
