"""Fine-tuning against transformers and peft, from the same weights and on the same batches."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from support import families
from support.drivers import find_driver
from support.models import edit_json
from support.program import lines_of, text_of
from support.sound import chirp, read_wav, wav_of
from support.torch_training import next_token_loss, pretrained, torch_losses, train
from support.training import metrics

torch = pytest.importorskip("torch")
peft = pytest.importorskip("peft")
transformers = pytest.importorskip("transformers")
saved_families = pytest.importorskip("support.saved_families")
cross_entropy = torch.nn.functional.cross_entropy

pytestmark = pytest.mark.peer
with_and_without_lora = pytest.mark.parametrize("lora", [{}, {"lora": 4}], ids=["all", "lora"])

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
RECIPE = {
    "schedule": "constant",
    "warmup": 0,
    "dropout": 0,
    "label_smoothing": 0,
    "valid_every": 0,
    "average": 0,
}


def saved_family(name, folder):
    """Tolka would not train the embedding of a suppressed start, nor transformers that of its padding."""
    saved_families.save(name, folder, width=32)
    edit_json(folder / "generation_config.json", suppress_tokens=None)
    model, tokenizer = saved_families.load(folder)
    for module in model.modules():
        module.padding_idx = (
            None if isinstance(module, torch.nn.Embedding) else getattr(module, "padding_idx", None)
        )
        if "Sinusoidal" in type(module).__name__:
            module.requires_grad_(False)
    return model, tokenizer


def assert_ten_steps_agree(tolka, folder, model, loss_of, beta2, constants=(), learning_rate=3e-3, **options):
    """With LoRA, peft starts from the adapter that Tolka saves before any step."""
    options |= RECIPE | {"learning_rate": learning_rate}
    if "lora" in options:
        train(tolka, folder / "start", steps=0, **options)
        peft.PeftModel.from_pretrained(model, folder / "start", is_trainable=True).eval()
        constants = ()
    train(tolka, folder / "run", steps=10, **options)
    parameters = [p for p in model.parameters() if p.requires_grad] + [c.requires_grad_() for c in constants]
    expected = torch_losses(parameters, loss_of, [learning_rate] * 10, beta2, 0)
    assert expected[-1] < expected[0] - 0.05
    losses = list(metrics(folder / "run", "loss").values())
    assert losses == pytest.approx(expected, abs=1e-3)
    print("largest difference:", np.abs(np.subtract(losses, expected)).max())


def shard_and_batches(tolka, folder):
    shard = folder / "tokens.bin"
    shard.write_bytes(struct.pack("<3i1012x999H", 20240520, 1, 999, *(5 + i * i % 23 for i in range(999))))
    printed = subprocess.check_output([find_driver(tolka, "print_windows"), shard, "1", "20", "30"])
    options = {"tokens": shard, "max_length": 20, "batch_tokens": 60}
    return options, torch.tensor([int(word) for word in printed.split()]).view(10, 3, 21)


def loss_of_targets(model, examples):
    """Each example is the encoder's input and the decoder's tokens."""
    logits = [model(source, decoder_input_ids=torch.tensor([ids[:-1]])).logits[0] for source, ids in examples]
    return cross_entropy(torch.cat(logits), torch.tensor([label for _, ids in examples for label in ids[1:]]))


@with_and_without_lora
@pytest.mark.parametrize("name", families.LANGUAGE_MODELS)
def test_ten_steps_of_each_family_of_language_models(tolka, tmp_path, name, lora):
    model, _ = saved_family(name, tmp_path / name)
    data, batches = shard_and_batches(tolka, tmp_path)
    options = data | lora | {"from_model": tmp_path / name}
    assert_ten_steps_agree(
        tolka, tmp_path, model, lambda i: next_token_loss(model, batches[i]), 0.95, **options
    )
    assert tolka.run("convert", "-m", tmp_path / "run", "-o", tmp_path / "hf", "--format", "hf").lines == []


@with_and_without_lora
@pytest.mark.parametrize("name", families.TRANSLATORS)
def test_ten_steps_of_each_family_of_translators(tolka, tmp_path, name, lora):
    model, tokenizer = saved_family(name, tmp_path / name)
    languages = {"from": "fr", "to": "de"} if saved_families.choose_languages(tokenizer) else {}
    pairs = [("Hello", "the café"), ("then 42 more.", "Hello then")]
    (tmp_path / "pairs").write_bytes(text_of("\t".join(pair) for pair in pairs))
    examples = []
    for source, target in pairs:
        labels = tokenizer(text_target=target).input_ids
        start = labels.pop() if name == "mbart" else model.generation_config.decoder_start_token_id
        examples.append((torch.tensor([tokenizer(source).input_ids]), [start, *labels]))
    options = lora | languages | {"from_model": tmp_path / name, "tsv": tmp_path / "pairs"}
    options["batch_tokens"] = sum(len(ids) - 1 for _, ids in examples)
    # Tolka learns the output bias, which is a constant in transformers.
    options["constants"] = [model.final_logits_bias] if hasattr(model, "final_logits_bias") else []
    assert_ten_steps_agree(
        tolka, tmp_path, model, lambda _: loss_of_targets(model, examples), 0.98, **options
    )


def loss_of_answers(model, examples):
    """Each example is its tokens, and for each whether it is a label."""
    logits, labels = [], []
    for ids, scored in examples:
        places = torch.tensor(scored[1:]).nonzero()[:, 0]
        logits.append(model(torch.tensor([ids[:-1]]), logits_to_keep=places).logits[0])
        labels.append(torch.tensor(ids[1:])[places])
    return cross_entropy(torch.cat(logits), torch.cat(labels))


@with_and_without_lora
def test_ten_steps_of_smollm2_on_chats(tolka, shared, tmp_path, lora):
    model = pretrained(transformers.AutoModelForCausalLM, SMOLLM2, dtype=torch.float32)
    tokenizer = pretrained(transformers.AutoTokenizer, SMOLLM2)
    sides = [lines_of((shared / f"data/multi30k/val.{side}").read_bytes())[:3] for side in ("en", "de")]
    turns = [
        {"role": role, "content": text}
        for pair in zip(*sides, strict=True)
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    chats = [turns[:2], [{"role": "system", "content": "Translate."}, *turns[2:]]]
    (tmp_path / "chats").write_bytes(text_of(json.dumps({"messages": chat}) for chat in chats))
    examples = []
    for chat in chats:
        ids = tokenizer.apply_chat_template(chat)["input_ids"][:-1]  # Without the last line feed.
        scored = [False] * len(ids)
        for turn in (i for i, message in enumerate(chat) if message["role"] == "assistant"):
            first = len(tokenizer.apply_chat_template(chat[:turn], add_generation_prompt=True)["input_ids"])
            end = ids.index(tokenizer.eos_token_id, first) + 1
            scored[first:end] = [True] * (end - first)
        examples.append((ids, scored))
    options = lora | {
        "from_model": SMOLLM2,
        "chat": tmp_path / "chats",
        "learning_rate": 3e-4 if lora else 1e-5,
    }
    options["batch_tokens"] = sum(len(ids) - 1 for ids, _ in examples)
    assert_ten_steps_agree(
        tolka, tmp_path, model, lambda _: loss_of_answers(model, examples), 0.95, **options
    )


def test_ten_steps_of_smollm2_on_its_prompt_for_translating(tolka, shared, tmp_path):
    model = pretrained(transformers.AutoModelForCausalLM, SMOLLM2, dtype=torch.float32)
    tokenizer = pretrained(transformers.AutoTokenizer, SMOLLM2)
    sides = [lines_of((shared / f"data/multi30k/val.{side}").read_bytes())[:2] for side in ("en", "de")]
    (tmp_path / "pairs").write_bytes(text_of(map("\t".join, zip(*sides, strict=True))))
    examples = []
    for source, target in zip(*sides, strict=True):
        asked = [{"role": "user", "content": f"In German: {source}"}]
        prompt = tokenizer.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]
        answer = [*tokenizer.encode(target), tokenizer.eos_token_id]
        examples.append((prompt + answer, [False] * len(prompt) + [True] * len(answer)))
    options = {"from_model": SMOLLM2, "tsv": tmp_path / "pairs", "to": "de", "prompt": "In {target}: {text}"}
    options |= {"batch_tokens": sum(len(ids) - 1 for ids, _ in examples), "learning_rate": 1e-5}
    assert_ten_steps_agree(
        tolka, tmp_path, model, lambda _: loss_of_answers(model, examples), 0.95, **options
    )


@with_and_without_lora
@pytest.mark.parametrize("name", ["random", "openai/whisper-tiny"])
def test_ten_steps_of_whisper(tolka, shared, tmp_path, name, lora):
    if name == "random":
        model, tokenizer = saved_family("whisper", name := tmp_path / "whisper")
        (tmp_path / "a.wav").write_bytes(wav_of(chirp(0.04)))
        rate, extractor = (
            3e-3,
            transformers.WhisperFeatureExtractor(model.config.num_mel_bins, chunk_length=1),
        )
    else:
        model = pretrained(transformers.AutoModelForSpeechSeq2Seq, name, dtype=torch.float32)
        tokenizer = pretrained(transformers.AutoTokenizer, name)
        shutil.copy(shared / "data/speech/jfk.wav", tmp_path / "a.wav")
        rate, extractor = 3e-4 if lora else 1e-5, transformers.WhisperFeatureExtractor()
    model.model.encoder.embed_positions.requires_grad_(False)
    (tmp_path / "clips.tsv").write_text("a.wav\tFrag nicht, was dein Land tut\n")
    samples = read_wav(tmp_path / "a.wav")
    features = extractor(samples, sampling_rate=16000, return_tensors="pt").input_features
    *task, untimed, end = tokenizer.convert_tokens_to_ids(
        [f"<|{name}|>" for name in ("startoftranscript", "de", "transcribe", "notimestamps", "endoftext")]
    )
    words = tokenizer.encode(" Frag nicht, was dein Land tut", add_special_tokens=False)
    words = words[tokenizer.decode(words[:1]) == " " :]
    timed = [untimed + 1, *words, untimed + 1 + len(samples) // 320]
    examples = [(features, [*task, *body, end]) for body in ([untimed, *words], timed)]
    options = lora | {"from_model": name, "tsv": tmp_path / "clips.tsv", "from": "de", "learning_rate": rate}
    options["batch_tokens"] = sum(len(ids) - 1 for _, ids in examples)
    assert_ten_steps_agree(
        tolka, tmp_path, model, lambda _: loss_of_targets(model, examples), 0.95, **options
    )
    assert tolka.run("convert", "-m", tmp_path / "run", "-o", tmp_path / "hf", "--format", "hf").lines == []


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *(
            (name, {"target_modules": "all-linear"})
            for name in ("qwen3", "gemma3", "phi3", "gpt2", "nllb", "mt5")
        ),
        ("llama", {"use_rslora": True}),
        ("llama", {"rank_pattern": {"v_proj": 7}, "alpha_pattern": {"layers.1.self_attn.q_proj": 2}}),
        ("qwen2", {"target_modules": ["up_proj", "lm_head", "embed_tokens"]}),
        ("qwen2", {"modules_to_save": ["lm_head"]}),
    ],
)
def test_an_adapter_of_peft_gives_its_logits_apart_and_merged(tolka, tmp_path, name, settings):
    base, _ = saved_family(name, tmp_path / name)
    model = peft.get_peft_model(base, peft.LoraConfig(r=3, lora_alpha=5, **settings)).eval()
    with torch.no_grad():
        for parameter in (p for p in model.parameters() if p.requires_grad):
            parameter.normal_(0, 0.1)
    model.save_pretrained(tmp_path / "adapter")
    ids = {"source": [5, 9, 7, 2] * base.config.is_encoder_decoder, "target": [2, 8, 6, 11, 9]}
    inputs = [torch.tensor([side]) for side in ids.values() if side]
    names = ["input_ids", "decoder_input_ids"]
    expected = model(**dict(zip(names, inputs, strict=False))).logits[0].detach().numpy()
    assert tolka.run("convert", "-m", tmp_path / "adapter", "-o", tmp_path / "merged").lines == []
    for folder in ("adapter", "merged"):
        np.testing.assert_allclose(families.outputs_of(tolka, tmp_path / folder, ids), expected, 0, 1e-3)
    assert np.abs(families.outputs_of(tolka, tmp_path / name, ids) - expected).max() > 0.05


def test_muon_follows_that_of_pytorch(tolka, tmp_path):
    """PyTorch orthogonalises in bfloat16, which the tolerance is for. AdamW is far beyond it."""
    model, _ = saved_family("qwen3", tmp_path / "qwen3")
    data, batches = shard_and_batches(tolka, tmp_path)
    hidden = {p for name, p in model.named_parameters() if p.dim() == 2 and ".layers." in name}
    muon = torch.optim.Muon(list(hidden), 0.01, weight_decay=0, adjust_lr_fn="match_rms_adamw")
    adam = torch.optim.AdamW(list(set(model.parameters()) - hidden), 0.01, (0.9, 0.95), weight_decay=0)
    expected = []
    for batch in batches:
        loss = next_token_loss(model, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in (muon, adam):
            optimizer.step()
            optimizer.zero_grad()
        expected.append(loss.item())
    options = data | RECIPE | {"from_model": tmp_path / "qwen3", "steps": 10, "learning_rate": 0.01}
    for name, agrees in (("muon", True), ("adamw", False)):
        train(tolka, tmp_path / name, optimizer=name, **options)
        difference = np.abs(np.subtract(list(metrics(tmp_path / name, "loss").values()), expected)).max()
        assert difference < 5e-3 if agrees else difference > 0.1


def test_transformers_loads_a_new_qwen3(tolka, shared, tmp_path):
    text = shared / "data/shakespeare/input.txt"
    train(tolka, tmp_path / "run", text=text, preset="qwen3-tiny", steps=5, valid_every=0)
    assert tolka.run("convert", "-m", tmp_path / "run", "-o", tmp_path / "hf", "--format", "hf").lines == []
    model, tokenizer = saved_families.load(tmp_path / "hf")
    assert type(model).__name__ == "Qwen3ForCausalLM"
    ids = tokenizer("To be, or not").input_ids
    assert ids == [2514, 307, 11, 393, 407]
    ours = families.outputs_of(tolka, tmp_path / "run", {"source": [], "target": ids})
    np.testing.assert_allclose(ours, model(torch.tensor([ids])).logits[0].detach(), 0, 1e-3)
