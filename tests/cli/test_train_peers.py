"""Training against PyTorch, from the same weights and on the same batches."""

import json
import math
import subprocess

import pytest
from support.program import lines_of, text_of
from support.torch_training import next_token_loss, pretrained, torch_losses, train
from support.training import metrics

pytestmark = pytest.mark.peer

GPT2 = "openai-community/gpt2"
NO_DROPOUT = {"attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}


def shards_and_batches(tolka, folder, texts, steps, sequences, length):
    import torch

    program = tolka.program.with_name("print_windows")
    if not program.exists():
        pytest.skip(f"{program} is not built")
    assert tolka.run("tokenize", "-i", *texts, "-o", folder / "text").status == 0
    shards = folder / "text_train_*"
    printed = subprocess.check_output([program, shards, "1", str(length), str(steps * sequences)])
    return shards, torch.tensor([int(word) for word in printed.split()]).view(steps, sequences, length + 1)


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
