import json

from support.program import PATIENCE


def metrics(folder, key):
    """By step."""
    records = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    steps = [record["step"] for record in records if key in record]
    assert steps == sorted(set(steps))
    return {record["step"]: record[key] for record in records if key in record}


def flags(**options):
    return [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]


def train(tolka, folder, *more, patience=PATIENCE, **options):
    given = flags(**({"device": "cpu", "log_every": 1} | options))
    done = tolka.run("train", "-o", folder, *given, *more, patience=patience)
    assert done.status == 0, done.error
    return done
