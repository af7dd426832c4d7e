import json


def metrics(folder, key):
    """By step."""
    records = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    steps = [record["step"] for record in records if key in record]
    assert steps == sorted(set(steps))
    return {record["step"]: record[key] for record in records if key in record}


def flags(**options):
    return [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]
