"""What the comparisons of training with PyTorch share."""

import functools

import pytest

from support import training

train = functools.partial(training.train, patience=3600)


def pretrained(kind, name, **options):
    try:
        return kind.from_pretrained(name, **options)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")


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


def next_token_loss(model, tokens):
    import torch

    logits = model(tokens[:, :-1], use_cache=False).logits
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), tokens[:, 1:].flatten())
