"""`tolka distill` with a language model as its teacher, and a learned metric as its judge."""

import json
import shutil
import signal

import pytest
from support import byte_pairs
from support.distilling import command, distill, figures, kill_in, student_of
from support.learned_metrics import copy_metric, line_scores
from support.program import lines_of
from support.training import train

STAGES = """clean vocabulary decode student-corpus filter augment align student export teacher-beam
    student-greedy report"""
STAGES = STAGES.split()
PROMPT = "en: {text} es:"


def train_teacher(tolka, toy, folder):
    """Each of the toy's words is one token."""
    words = sorted(
        {" " + word for side in ("en", "es") for word in (toy / f"train.{side}").read_text().split()}
    )
    merges = dict.fromkeys((word[:end], word[end]) for word in words for end in range(1, len(word)))
    byte_pairs.write_tokenizer(folder, tuple(merges))
    shape = {"preset": "qwen3-tiny", "width": 64, "hidden_width": 128, "heads": 2, "decoder_layers": 2}
    train(tolka, folder / "blank", text=toy / "train.es", tokenizer=folder, steps=1, valid_every=0, **shape)
    pairs = {"source": toy / "train.en", "target": toy / "train.es", "prompt": PROMPT, "to": "es"}
    recipe = {"steps": 400, "batch_tokens": 256, "learning_rate": 5e-3, "optimizer": "muon", "dropout": 0}
    train(tolka, folder / "teacher", from_model=folder / "blank", label_smoothing=0, **pairs, **recipe)


@pytest.fixture(scope="module")
def config(tolka, toy, tmp_path_factory):
    folder = shutil.copytree(toy, tmp_path_factory.mktemp("judged") / "data")
    train_teacher(tolka, toy, folder)
    for name in ("kiwi", "comet"):
        copy_metric(name, folder)
    settings = {name: {"source": f"{name}.en", "target": f"{name}.es"} for name in ("train", "valid", "test")}
    shape = {"width": 64, "hidden-width": 64, "encoder-layers": 1, "decoder-layers": 1, "heads": 2}
    recipe = {"steps": 500, "batch-tokens": 256, "learning-rate": 0.005, "dropout": 0, "save-every": 30}
    settings |= {
        "from": "en",
        "to": "es",
        "vocabulary": {"size": 256},
        "teacher": {"model": "teacher", "prompt": PROMPT},
        "decode": {"samples": 3, "rerank": "kiwi"},
        "filter": {"metric": "kiwi", "drop": 0.1},
        "student": shape | recipe,
        "student-tuned": False,
        "measure": {"metric": ["comet", "ter"]},
    }
    (folder / "judged.yml").write_text(json.dumps(settings))
    return folder / "judged.yml"


@pytest.fixture(scope="module")
def judged(tolka, config):
    assert distill(tolka, config, config.parent / "out") == STAGES
    return config.parent / "out"


def pairs_of(folder, stage):
    sides = (
        lines_of((folder / "stages" / stage / name).read_bytes()) for name in ("source.txt", "target.txt")
    )
    return list(zip(*sides, strict=True))


def test_the_student_learns_from_what_the_metric_keeps(tolka, config, judged, tmp_path):
    assert figures(judged, "student-greedy")["bleu"] > 85
    given, kept = pairs_of(judged, "student-corpus"), pairs_of(judged, "filter")
    scores = dict(
        zip(
            given, line_scores(tolka, config.parent / "kiwi", given, tmp_path, "--device", "cpu"), strict=True
        )
    )
    assert len(kept) == pytest.approx(0.9 * len(given), abs=2)
    assert max(scores[pair] for pair in scores.keys() - kept) <= min(scores[pair] for pair in kept)

    summary, report = figures(judged, "filter")["scores"], (judged / "report.html").read_text()
    assert summary["mean before"] == pytest.approx(sum(scores.values()) / len(scores), abs=1e-5)
    *_, learned, ter = figures(judged, "student-greedy")["metrics"]
    assert all(f"<td>{value:.4f}</td>" in report for value in (summary["mean after"], learned["score"]))
    assert f"<td>TER</td><td>{ter['score']:.2f}</td>" in report


def test_the_metric_chooses_among_the_samples(tolka, config, tmp_path):
    data = config.parent

    def mean_score(*more):
        flags = ("-m", data / "teacher", "--prompt", PROMPT, "--to", "es", "--source", data / "test.en")
        flags += ("--samples", 6, "--temperature", 2, "--device", "cpu")
        assert tolka.run("stage", "decode", "-o", tmp_path / "stages/decode", *flags, *more).status == 0
        scores = line_scores(tolka, data / "kiwi", pairs_of(tmp_path, "decode"), tmp_path, "--device", "cpu")
        return sum(scores) / len(scores)

    assert mean_score("--rerank", data / "kiwi") > mean_score() != mean_score("--seed", 2)


def test_killed_and_resumed_it_gives_the_same_student(tolka, config, judged, tmp_path):
    for stage in ("decode", "filter", "augment", "student"):
        kill_in(tolka, config, tmp_path, judged, STAGES[STAGES.index(stage) :], signal.SIGKILL)
    distill(tolka, config, tmp_path)
    assert student_of(tmp_path) == student_of(judged)


def test_a_gpu_runs_it_too(tolka, config, tmp_path, gpu_problem):
    if gpu_problem:
        pytest.skip(gpu_problem.strip())
    done = tolka.run("distill", "--config", config, "-o", tmp_path, "--device", "cuda")
    assert done.status == 0, done.error
    assert figures(tmp_path, "student-greedy")["bleu"] > 85


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"filter": {"metric": "comet"}}, "needs references"),
        ({"decode": {"rerank": "teacher"}}, "not a learned metric"),
        ({"decode": {"samples": 2, "beam": 2}}, "not both"),
        ({"teacher": {"prompt": PROMPT}}, "teacher.prompt"),
        ({"teacher": {"model": "teacher"}}, "follows no instructions"),
        ({"teacher": {"model": "teacher", "prompt": "en: {txt} es:"}}, "must have {text}"),
        ({"measure": {"metric": "blue"}}, "blue"),
    ],
)
def test_a_mistake_is_found_before_any_work(tolka, config, tmp_path, change, words):
    edited = config.with_name("edited.yml")
    edited.write_text(json.dumps(json.loads(config.read_text()) | change))
    assert tolka.run(*command(edited, tmp_path / "out")).failed(words, status=2)
    assert not (tmp_path / "out").exists()
