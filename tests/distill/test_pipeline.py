"""The whole of `tolka distill`, on a toy language."""

import json
import os
import re
import shutil
import signal
import subprocess
from html.parser import HTMLParser

import pytest
from support.distilling import command, distill, figures, kill_in, student_of
from support.program import lines_of

STAGES = """clean clean-source-text clean-target-text vocabulary backward back-translate teacher-corpus
    teacher teacher-tuned decode decode-text student-corpus filter augment align student student-tuned export
    teacher-beam teacher-greedy student-greedy report"""
STAGES = STAGES.split()


def edited(toy, folder, *changes):
    """A copy of the config and the corpora."""
    shutil.copytree(toy, folder, dirs_exist_ok=True)
    text = (folder / "toy.yml").read_text()
    for old, new in changes:
        text, count = re.subn(old, new, text)
        assert count == 1
    (folder / "toy.yml").write_text(text)
    return folder / "toy.yml"


@pytest.mark.parametrize("form", [".", "firefox"])
def test_the_student_translates(tolka, toy, distilled, form):
    assert sorted(folder.name for folder in (distilled / "stages").glob("*/")) == sorted(STAGES)
    sources, targets = (lines_of((toy / name).read_bytes()) for name in ("test.en", "test.es"))
    found = tolka.translate(distilled / form, sources).lines
    assert sum(map(str.__eq__, found, targets)) >= 0.9 * len(targets)
    config = json.loads((distilled / "config.json").read_text())
    assert config["architecture"]["recurrent"] and (distilled / "shortlist.json").exists()


def test_the_student_attends_to_what_it_translates(tolka, distilled):
    (line,) = tolka.translate(distilled, ["the red cat sees one old dog"], "--alignments").lines
    (best,) = json.loads(line)
    assert best["text"] == "el gato rojo ve un perro viejo"
    linked = [best["source_tokens"][place] for place in best["alignment"]]
    assert "".join(linked).replace("▁", " ") == " the cat red sees one dog old</s>"


def test_a_gpu_runs_every_stage(tolka, toy, tmp_path, gpu_problem):
    if gpu_problem:
        pytest.skip(gpu_problem.strip())
    done = tolka.run("distill", "--config", toy / "toy.yml", "-o", tmp_path, "--device", "cuda")
    assert done.status == 0, done.error
    assert "cuda" in figures(tmp_path, "teacher-beam")["device"]
    assert figures(tmp_path, "student-greedy")["bleu"] > 90


def test_the_report_has_the_stages_figures(distilled):
    class Page(HTMLParser):
        def __init__(self):
            super().__init__()
            self.rows, self.charts = [], []

        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "link", "img")
            if tag == "tr":
                self.rows.append([])
            if tag == "svg":
                self.charts.append(dict(attributes)["aria-label"])

        def handle_data(self, data):
            if self.lasttag == "td" and data.strip():
                self.rows[-1].append(data)

    page = Page()
    page.feed((distilled / "report.html").read_text())
    cleaned = figures(distilled, "clean")
    assert cleaned["dropped"]["duplicate"] > 0 and cleaned["dropped"]["held out"] > 0
    dropped = ", ".join(f"{name}: {count}" for name, count in sorted(cleaned["dropped"].items()))
    assert ["clean", "1200", dropped, str(cleaned["written"])] in page.rows
    for model in ("teacher-beam", "teacher-greedy", "student-greedy"):
        assert [model, f"{figures(distilled, model)['bleu']:.2f}"] in [row[:2] for row in page.rows]
    assert page.charts[:3] == [
        "BLEU against Lines a second",
        "BLEU against Weights, MB",
        "Validation BLEU against Step",
    ]


def test_killed_in_every_stage_it_gives_the_same_student(tolka, toy, distilled, tmp_path):
    others = {"teacher": signal.SIGINT, "student-tuned": signal.SIGTERM, "decode-text": signal.SIGTERM}
    for index, stage in enumerate(STAGES):
        kill_in(
            tolka, toy / "toy.yml", tmp_path, distilled, STAGES[index:], others.get(stage, signal.SIGKILL)
        )
    assert distill(tolka, toy / "toy.yml", tmp_path) == ["report"]
    assert student_of(tmp_path) == student_of(distilled)
    assert not [*tmp_path.glob("**/journal.txt"), *tmp_path.glob("stages/replaced")]


def test_only_what_a_change_affects_is_redone(tolka, toy, distilled, tmp_path):
    folder = shutil.copytree(distilled, tmp_path / "moved")
    place = tmp_path / "data"
    assert distill(tolka, edited(toy, place, ("log-every: 20", "log-every: 7")), folder) == []

    with (place / "train.en").open("a") as source, (place / "train.es").open("a") as target:
        print("one line that is dropped", file=source)
        print(file=target)
    assert distill(tolka, place / "toy.yml", folder) == ["clean", "report"]
    assert figures(folder, "clean")["dropped"]["empty"] == 1
    assert figures(folder, "replaced/clean.1")["dropped"]["empty"] == 0

    (folder / "stages/align/lex.s2t").unlink()
    (folder / "model.safetensors").unlink()
    assert distill(tolka, place / "toy.yml", folder) == ["align", "report"]
    assert student_of(folder) == student_of(distilled)

    with (place / "toy.yml").open("a") as config:
        print("export: {shortlist-size: 20}", file=config)
    assert distill(tolka, place / "toy.yml", folder) == ["export", "student-greedy", "report"]
    assert [file.name for file in folder.glob("firefox/lex*")] == ["lex.20.20.enes.s2t.bin"]


def test_the_printed_commands_do_the_same(tolka, toy, distilled, tmp_path):
    folder = tmp_path / "it's $(here)"
    script = tolka.run(*command(toy / "toy.yml", folder, "--dry-run", "--quiet")).lines
    assert len(script) == len(STAGES) and not folder.exists()
    path = {"PATH": f"{tolka.program.parent}:{os.environ['PATH']}", "TOLKA_CACHE": str(tolka.cache)}
    done = subprocess.run(
        ["sh", "-ec", "\n".join(script)], env=os.environ | path, capture_output=True, check=True
    )
    assert done.stderr == b""
    assert student_of(folder / "stages/export/tolka").items() <= student_of(distilled).items()


@pytest.mark.parametrize("teacher", ["given", "trained"])
def test_an_ensemble_teaches_with_no_optional_stage(tolka, toy, distilled, tmp_path, teacher):
    models = [str(distilled / "stages" / name) for name in ("teacher-tuned", "teacher")]
    config = edited(
        toy,
        tmp_path,
        ("monolingual:.*", "augment: false"),
        ("teacher-tuned:.*", ""),
        ("teacher: .*", f"teacher: {{model: {models}}}" if teacher == "given" else ""),
        ("student: .*", "student: {width: 64, encoder-layers: 1, steps: 5, originals: true}"),
        ("student-tuned:.*", "student-tuned: false"),
        ("backward: &model", "backward: false\n" + ("teacher:\n  count: 2" if teacher == "trained" else "")),
        *[(r"(?s)  width.*log-every: 20", "")] * (teacher == "given"),
    )
    teachers = ["teacher", "teacher-2"] if teacher == "trained" else []
    expected = ["clean", "vocabulary", *teachers, "decode", "student-corpus", "align", "student"]
    assert distill(tolka, config, tmp_path) == expected + STAGES[-5:]
    beam, greedy = (figures(tmp_path, name) for name in ("teacher-beam", "teacher-greedy"))
    assert beam["weight_bytes"] == 2 * greedy["weight_bytes"] and beam["bleu"] > 90
    assert figures(tmp_path, "student-corpus")["read"] == 2 * figures(tmp_path, "clean")["written"]


@pytest.mark.parametrize(
    ("old", "new", "words", "status"),
    [
        ("from: en", "", ["from is missing"], 2),
        ("from: en", "from: ../en", ["export", "code"], 2),
        ("beam: 4", "baem: 4", ["decode.baem", "beam, keep"], 2),
        ("decode:", "decoding:", ["decoding.beam", "decode, "], 2),
        ("beam: 4", "beam: wide", ["stage decode", "--beam"], 2),
        ("beam: 4", "beam: 4, keep: 5", ["--keep is 5"], 2),
        ("beam: 4", "beam: [1, 2]", ["single value"], 2),
        ("beam: 4", "beam: {a: 1}", ["decode.beam must be a word"], 2),
        ("beam: 4", "beam: 4, beam: 5", ["twice"], 2),
        ("beam: 4}", "beam: 4", ["not valid YAML at line"], 2),
        ("size: 256", "size: 250", ["multiple of 8"], 2),
        ("student: .*", "student: {width: 96}", ["stage student", "multiple of 64"], 2),
        ("student: .*", "student: {preset: tiny}", ["student-tiny"], 2),
        ("student-tuned: .*", "student-tuned: {dropout: 2}", ["student-tuned", "--dropout"], 2),
        ("student-tuned: .*", "student-tuned: {output: elsewhere}", ["student-tuned.output"], 2),
        ("teacher: .*", "teacher: {model: a}", ["monolingual.target"], 2),
        ("test.es", "missing.es", ["missing.es"], 1),
    ],
)
def test_a_mistake_is_found_before_any_work(tolka, toy, tmp_path, old, new, words, status):
    done = tolka.run(*command(edited(toy, tmp_path, (old, new)), tmp_path / "out"))
    assert done.failed(*words, status=status)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("model", "stage"), [("backward", "decode"), ("teacher", "filter")])
def test_a_model_of_the_other_direction_is_refused_at_once(tolka, toy, distilled, tmp_path, model, stage):
    given = f"{{model: {distilled / 'stages' / model}}}"
    config = edited(toy, tmp_path, ("(?s)monolingual:.*", f"backward: {given}\nteacher: {given}"))
    done = tolka.run(*command(config, tmp_path / "out"))
    assert done.failed(f"in the stage {stage}, this model translates from", status=2)
    assert not (tmp_path / "out").exists()


def test_a_folder_is_not_taken_over(tolka, toy, copier, tmp_path):
    assert tolka.run(*command(toy / "toy.yml", copier)).failed("would overwrite")
    with tolka.start(*command(toy / "toy.yml", tmp_path)) as first:
        first.stderr.readline()
        first.send_signal(signal.SIGSTOP)
        second = tolka.run(*command(toy / "toy.yml", tmp_path))
        first.kill()
    assert second.failed("another process is distilling")


def test_a_stage_that_fails_is_named(tolka, toy, tmp_path):
    config = edited(toy, tmp_path, ("train.es", "test.es"))
    assert tolka.run(*command(config, tmp_path / "out")).failed("1200 lines", "the stage clean has failed")


def test_a_finished_run_keeps_edits_to_the_students_config(tolka, toy, distilled, tmp_path):
    folder = shutil.copytree(distilled, tmp_path / "run")
    config = json.loads((folder / "config.json").read_text())
    config["search"]["beam"] = 3
    (folder / "config.json").write_text(json.dumps(config))
    distill(tolka, toy / "toy.yml", folder)
    assert json.loads((folder / "config.json").read_text()) == config


def test_a_folder_with_another_engines_model_is_refused(tolka, toy, tmp_path):
    (tmp_path / "model.npz").touch()
    assert tolka.run(*command(toy / "toy.yml", tmp_path)).failed("holds a model of Marian")
