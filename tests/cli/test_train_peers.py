"""Training against PyTorch, from the same weights and on the same batches."""

import json
import math
import struct
import subprocess

import pytest
from support import families
from support.drivers import find_driver
from support.models import edit_json
from support.program import lines_of, text_of
from support.training import flags, metrics

pytestmark = pytest.mark.peer

GPT2 = "openai-community/gpt2"
NO_DROPOUT = {"attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}


def pretrained(kind, name, **options):
    try:
        return kind.from_pretrained(name, **options)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")


def train(tolka, folder, **options):
    done = tolka.run(
        "train", "-o", folder, *flags(**({"device": "cpu", "log_every": 1} | options)), patience=3600
    )
    assert done.status == 0, done.error


def torch_losses(parameters, loss_of, rates, beta2, decay):
    import torch

    groups = [
        {"params": [p for p in parameters if (p.dim() == 2) == flag], "weight_decay": decay * flag}
        for flag in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, beta2), eps=1e-8, fused=True)
    losses = []
    for step, rate in enumerate(rates):
        for group in optimizer.param_groups:
            group["lr"] = rate
        loss = loss_of(step)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def shards_and_batches(tolka, folder, texts, steps, sequences, length):
    import torch

    program = tolka.program.with_name("print_windows")
    if not program.exists():
        pytest.skip(f"{program} is not built")
    assert tolka.run("tokenize", "-i", *texts, "-o", folder / "text").status == 0
    shards = folder / "text_train_*"
    printed = subprocess.check_output([program, shards, "1", str(length), str(steps * sequences)])
    return shards, torch.tensor([int(word) for word in printed.split()]).view(steps, sequences, length + 1)


def next_token_loss(model, tokens):
    import torch

    logits = model(tokens[:, :-1], use_cache=False).logits
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), tokens[:, 1:].flatten())


def test_ten_steps_from_gpt2(tolka, shared, tmp_path):
    import transformers

    model = pretrained(transformers.GPT2LMHeadModel, GPT2, **NO_DROPOUT)
    shards, batches = shards_and_batches(tolka, tmp_path, [shared / "data/shakespeare/input.txt"], 10, 4, 64)
    train(
        tolka,
        tmp_path / "run",
        from_model=GPT2,
        tokens=shards,
        steps=10,
        batch_tokens=256,
        max_length=64,
        valid_every=0,
        learning_rate=3e-4,
        schedule="linear",
        warmup=0,
        weight_decay=0.1,
        dropout=0,
    )
    rates = [3e-4 * (1 - step / 10) for step in range(10)]
    expected = torch_losses(
        list(model.parameters()), lambda step: next_token_loss(model, batches[step]), rates, 0.95, 0.1
    )
    losses = list(metrics(tmp_path / "run", "loss").values())
    print("largest difference:", max(abs(a - b) for a, b in zip(losses, expected, strict=True)))
    assert losses == pytest.approx(expected, abs=1e-3)


def test_ten_steps_from_a_translator(tolka, shared, tmp_path):
    import torch
    import transformers

    folder = shared / "models/multi30k-en-de"
    model = transformers.MarianMTModel.from_pretrained(folder, dtype=torch.float32, dropout=0.0)
    sides = [lines_of((shared / f"data/multi30k/val.{side}").read_bytes())[:40] for side in ("en", "de")]
    batch = transformers.MarianTokenizer.from_pretrained(folder)(
        sides[0], text_target=sides[1], padding=True, return_tensors="pt"
    )
    labels, pad = batch.pop("labels"), model.config.pad_token_id
    inputs = torch.nn.functional.pad(labels[:, :-1], (1, 0), value=pad)
    # As in Marian, the output bias is learnt, and there is no padding token to predict.
    bias = torch.nn.Parameter(model.final_logits_bias[0].clone())
    model.final_logits_bias.zero_()

    def loss_of(_):
        logits = (model(**batch, decoder_input_ids=inputs, use_cache=False).logits + bias)[..., :pad]
        return torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), labels.flatten(), ignore_index=pad, label_smoothing=0.1
        )

    parameters = [bias, *(p for name, p in model.named_parameters() if "embed_positions" not in name)]
    expected = torch_losses(
        parameters,
        loss_of,
        [5e-4 * min((step + 1) / 3, (3 / (step + 1)) ** 0.5) for step in range(10)],
        0.98,
        0.1,
    )
    # Each batch is the whole corpus, so the order does not matter.
    (tmp_path / "pairs").write_bytes(
        text_of(f"{source}\t{target}" for source, target in zip(*sides, strict=True))
    )
    train(
        tolka,
        tmp_path / "run",
        from_model=folder,
        tsv=tmp_path / "pairs",
        steps=10,
        batch_tokens=int((labels != pad).sum()),
        pass_tokens=300,
        learning_rate=5e-4,
        warmup=3,
        weight_decay=0.1,
        dropout=0,
    )
    losses = list(metrics(tmp_path / "run", "loss").values())
    print("largest difference:", max(abs(a - b) for a, b in zip(losses, expected, strict=True)))
    assert losses == pytest.approx(expected, abs=1e-3)


def saved_family(name, folder):
    """Returns transformers' model and tokenizer. Tolka would not train the embedding of a suppressed start."""
    from support import saved_families

    saved_families.save(name, folder, width=32)
    edit_json(folder / "generation_config.json", suppress_tokens=None)
    return saved_families.load(folder)


def assert_ten_steps_agree(tolka, folder, parameters, loss_of, beta2, **options):
    """The rate moves a random model's loss by far more than the tolerance."""
    rate = options.pop("learning_rate", 3e-3)
    recipe = {"schedule": "constant", "warmup": 0, "dropout": 0, "label_smoothing": 0, "valid_every": 0}
    train(tolka, folder, steps=10, learning_rate=rate, **recipe, **options)
    expected = torch_losses([p for p in parameters if p.requires_grad], loss_of, [rate] * 10, beta2, 0)
    assert expected[-1] < expected[0] - 0.1
    assert list(metrics(folder, "loss").values()) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", families.LANGUAGE_MODELS)
def test_ten_steps_from_each_family_of_language_models(tolka, tmp_path, name):
    import torch

    model, _ = saved_family(name, tmp_path / name)
    shard = tmp_path / "tokens.bin"
    shard.write_bytes(struct.pack("<3i1012x999H", 20240520, 1, 999, *(5 + i * i % 23 for i in range(999))))
    printed = subprocess.check_output([find_driver(tolka, "print_windows"), shard, "1", "20", "30"])
    batches = torch.tensor([int(word) for word in printed.split()]).view(10, 3, 21)
    assert_ten_steps_agree(
        tolka, tmp_path / "run", model.parameters(), lambda step: next_token_loss(model, batches[step]), 0.95,
        from_model=tmp_path / name, tokens=shard, max_length=20, batch_tokens=60,
    )  # fmt: skip
    assert tolka.run("convert", "-m", tmp_path / "run", "-o", tmp_path / "hf", "--format", "hf").lines == []


@pytest.mark.parametrize("name", families.TRANSLATORS)
def test_ten_steps_from_each_family_of_translators(tolka, tmp_path, name):
    import torch
    from support import saved_families

    model, tokenizer = saved_family(name, tmp_path / name)
    language = saved_families.choose_languages(tokenizer)
    pairs = [("Hello", "the café"), ("then 42 more.", "Hello then")]
    (tmp_path / "pairs").write_bytes(text_of("\t".join(pair) for pair in pairs))
    examples = []
    for source, target in pairs:
        labels = tokenizer(text_target=target).input_ids
        start = labels.pop() if name == "mbart" else model.generation_config.decoder_start_token_id
        examples.append([torch.tensor([ids]) for ids in (tokenizer(source).input_ids, [start, *labels])])
    count = sum(target.numel() - 1 for _, target in examples)
    # Tolka learns the output bias, which is a constant in transformers.
    biases = [model.final_logits_bias.requires_grad_()] if hasattr(model, "final_logits_bias") else []

    def loss_of(_):
        logits = [model(source, decoder_input_ids=target[:, :-1]).logits[0] for source, target in examples]
        return torch.nn.functional.cross_entropy(
            torch.cat(logits), torch.cat([target[0, 1:] for _, target in examples])
        )

    assert_ten_steps_agree(
        tolka, tmp_path / "run", [*model.parameters(), *biases], loss_of, 0.98, from_model=tmp_path / name,
        tsv=tmp_path / "pairs", batch_tokens=count, **({"from": "fr", "to": "de"} if language else {}),
    )  # fmt: skip


def test_ten_steps_of_smollm2_on_its_prompt_for_translating(tolka, shared, tmp_path):
    import torch
    import transformers

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = pretrained(transformers.AutoModelForCausalLM, name, dtype=torch.float32)
    tokenizer = pretrained(transformers.AutoTokenizer, name)
    sides = [lines_of((shared / f"data/multi30k/val.{side}").read_bytes())[:2] for side in ("en", "de")]
    (tmp_path / "pairs").write_bytes(text_of(map("\t".join, zip(*sides, strict=True))))
    examples = []
    for source, target in zip(*sides, strict=True):
        asked = [{"role": "user", "content": f"In German: {source}"}]
        prompt = tokenizer.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]
        examples.append((prompt, [*tokenizer.encode(target), tokenizer.eos_token_id]))

    def loss_of(_):
        logits = [
            model(torch.tensor([prompt + answer[:-1]]), logits_to_keep=len(answer)).logits[0]
            for prompt, answer in examples
        ]
        return torch.nn.functional.cross_entropy(
            torch.cat(logits), torch.tensor(examples[0][1] + examples[1][1])
        )

    assert_ten_steps_agree(
        tolka, tmp_path / "run", model.parameters(), loss_of, 0.98, from_model=name, tsv=tmp_path / "pairs", to="de",
        prompt="In {target}: {text}", batch_tokens=sum(len(a) + len(b) - 1 for a, b in examples), learning_rate=1e-5,
    )  # fmt: skip


def test_300_steps_of_gpt2_in_bfloat16(tolka, shared, tmp_path, gpu_problem):
    if gpu_problem:
        pytest.skip(gpu_problem.strip())
    import torch
    import transformers

    texts = [
        shared / "data" / name
        for name in ("shakespeare/input.txt", "wmt/news-train.en.gz", "wmt/news-train.de.gz")
    ]
    shards, batches = shards_and_batches(tolka, tmp_path, texts, 300, 16, 1024)
    options = {"device": "cuda", "tokens": shards, "valid_every": 0}
    train(tolka, tmp_path / "start", preset="gpt2", steps=0, **options)
    assert tolka.run("convert", "-m", tmp_path / "start", "-o", tmp_path / "hf", "--format", "hf").status == 0
    train(
        tolka,
        tmp_path / "run",
        preset="gpt2",
        steps=300,
        batch_tokens=16 * 1024,
        learning_rate=3e-4,
        warmup=100,
        dropout=0,
        **options,
    )
    model = transformers.GPT2LMHeadModel.from_pretrained(
        tmp_path / "hf", dtype=torch.float32, **NO_DROPOUT
    ).cuda()

    def loss_of(step):
        with torch.autocast("cuda", torch.bfloat16):
            return next_token_loss(model, batches[step].cuda())

    rates = [
        3e-4 * ((s + 1) / 100 if s < 100 else (1 + math.cos(math.pi * (s - 100) / 200)) / 2)
        for s in range(300)
    ]
    expected = torch_losses(list(model.parameters()), loss_of, rates, 0.95, 0.1)
    losses = list(metrics(tmp_path / "run", "loss").values())
    print([(round(losses[step], 4), round(expected[step], 4)) for step in (0, 49, 99, 199, 299)])
    assert losses[-1] == pytest.approx(expected[-1], rel=0.01)


def test_hellaswag_count(tolka, shared, tmp_path, device):
    import torch
    import transformers

    tokenizer = pretrained(transformers.AutoTokenizer, GPT2)
    model = pretrained(transformers.GPT2LMHeadModel, GPT2).to(device)
    items = shared / "data/hellaswag/hellaswag_val_1000.jsonl"
    right = 0
    for line in lines_of(items.read_bytes()):
        item = json.loads(line)
        context = tokenizer.encode(item["ctx"])
        endings = [tokenizer.encode(" " + ending) for ending in item["endings"]]
        labels = torch.nn.utils.rnn.pad_sequence([torch.tensor(ending) for ending in endings], True, -100).to(
            device
        )
        tokens = torch.cat([torch.tensor([context] * 4).to(device), labels.clamp(min=0)[:, :-1]], 1)
        with torch.no_grad():
            logits = model(tokens, logits_to_keep=labels.shape[1], use_cache=False).logits
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), labels.flatten(), reduction="none"
        ).view(4, -1)
        right += (losses.sum(1) / (labels >= 0).sum(1)).argmin().item() == int(item["label"])
    (tmp_path / "text").write_text("Some words to train on. " * 20)
    train(
        tolka,
        tmp_path / "run",
        from_model=GPT2,
        text=tmp_path / "text",
        max_length=8,
        steps=0,
        hellaswag=items,
        device=device,
    )
    count = metrics(tmp_path / "run", "valid_hellaswag")[0] * 10
    print(f"right answers: {count:.0f}, and {right} with transformers")
    assert abs(count - right) <= 3
