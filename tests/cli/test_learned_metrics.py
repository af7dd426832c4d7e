"""COMET and MetricX in `evaluate`, `translate` and `train`, on the samples that their peers scored."""

import csv
import json
import statistics
import zipfile

import pytest
from support import families
from support.learned_metrics import LINES, SAMPLES, copy_metric, line_scores
from support.models import edit_json
from support.program import text_of
from support.training import metrics, train

EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
SOURCES = ["the cat sat there", "more and then the rest"]


@pytest.mark.parametrize("case", EXPECTED)
def test_scores_are_the_peers(tolka, tmp_path, device, case):
    name, *without = case.split(" ", 1)
    metric, lines = copy_metric(name, tmp_path), [line[: 2 if without else 3] for line in LINES]
    flags = ("--device", device, "--precision", "float32")
    assert line_scores(tolka, metric, lines, tmp_path, *flags) == pytest.approx(EXPECTED[case], abs=2e-5)
    # The default is 16 bits on a GPU.
    for precision, share in {"auto": 0.03, "int8": 0.1}.items():
        found = line_scores(tolka, metric, lines, tmp_path, "--device", device, "--precision", precision)
        assert found == pytest.approx(EXPECTED[case], abs=share * max(1, *EXPECTED[case]))


@pytest.mark.parametrize("name", ["comet", "comet-qe", "kiwi", "metricx"])
def test_a_converted_metric_scores_the_same(tolka, tmp_path, name):
    model = copy_metric(name, tmp_path)
    assert tolka.run("convert", "-m", model, "-o", tmp_path / "own").status == 0
    found = line_scores(tolka, tmp_path / "own", LINES, tmp_path, *families.EXACT)
    assert found == pytest.approx(EXPECTED[name], abs=2e-5)
    assert tolka.run("convert", "-m", model, "-o", tmp_path / "hf", "--format", "hf").failed("learned metric")


def test_a_score_does_not_depend_on_its_neighbours_or_on_white_space(tolka, tmp_path):
    metric = copy_metric("comet", tmp_path)
    alone = line_scores(tolka, metric, LINES[:1], tmp_path, *families.EXACT)
    spaced = tuple(f" {text} \r" for text in LINES[0])
    assert line_scores(tolka, metric, [*LINES * 40, spaced], tmp_path, *families.EXACT)[::4] == alone * 41


def test_systems_share_the_encoding_of_equal_texts(tolka, tmp_path):
    metric = copy_metric("comet", tmp_path)
    line_scores(tolka, metric, LINES, tmp_path, *families.EXACT)
    command = ("evaluate", "--metric", metric, "--source", "source", "--json", "--stats", *families.EXACT)

    def run(*more):
        done = tolka.run(*command, *more, cwd=tmp_path)
        assert "line 4 is too long" in done.error
        return json.loads(done.lines[0]), json.loads(done.error.splitlines()[-1])["output_tokens"]

    one, tokens = run("-i", "input", "--reference", "reference")
    assert one[str(metric)] == pytest.approx(statistics.mean(EXPECTED["comet"]), abs=2e-5)
    several, as_many = run("-i", "input", "input", "source", "--reference", "reference")
    assert as_many == tokens and several["systems"][1][str(metric)] == one[str(metric)]
    other, _ = run("-i", "input", "--reference", "source")
    both, _ = run("-i", "input", "--reference", "reference", "source")
    assert both[str(metric)] == pytest.approx((one[str(metric)] + other[str(metric)]) / 2, abs=2e-6)


def edit_pickle(model, old, new):
    file = model / "checkpoints/model.ckpt"
    with zipfile.ZipFile(file) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in entries.items():
            assert old in data or not name.endswith("data.pkl")
            archive.writestr(name, data.replace(old, new, 1) if name.endswith("data.pkl") else data)


def pickled(text):
    return b"X" + len(text).to_bytes(4, "little") + text.encode()


def test_a_checkpoints_code_is_not_run(tolka, tmp_path):
    model, key = copy_metric("kiwi", tmp_path), pickled("state_dict")
    call = b"cos\nsystem\n" + pickled(f"touch {tmp_path}/ran") + b"\x85R"
    instance = b"cargparse\nNamespace\n)\x81}b"
    edit_pickle(model, key, pickled("a") + call + pickled("b") + instance + key)
    assert line_scores(tolka, model, LINES, tmp_path, *families.EXACT) == pytest.approx(
        EXPECTED["kiwi"], abs=2e-5
    )
    assert not (tmp_path / "ran").exists()


def test_a_patched_sparsemax_is_a_softmax(tolka, tmp_path):
    model = copy_metric("kiwi", tmp_path)
    edit_pickle(model, pickled("softmax"), pickled("sparsemax"))
    expected = pytest.approx(EXPECTED["kiwi"], abs=2e-5)
    assert line_scores(tolka, model, LINES, tmp_path, *families.EXACT) != expected
    (model / "hparams.yaml").write_text("layer_transformation: sparsemax_patch\n")
    assert line_scores(tolka, model / "checkpoints/model.ckpt", LINES, tmp_path, *families.EXACT) == expected


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("regression_metric", "xcomet_metric", "class_identifier"),
        ("XLM-RoBERTa", "XLM-RoBERTa-XL", "encoder_model"),
        ("avg", "max", "pool"),
        ("Tanh", "ReLU", "activations"),
        ("estimator.ff.3.bias", "other", "estimator.ff.3.bias"),
        ("state_dict", "other", "Lightning"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tolka, tmp_path, old, new, word):
    model = copy_metric("comet", tmp_path)
    edit_pickle(model, pickled(old), pickled(new))
    assert tolka.run("evaluate", "--metric", model, "--device", "cpu", text=b"a\n").failed(word)


def test_a_metric_and_another_model_are_not_taken_for_each_other(tolka, copier, tmp_path):
    model, text = copy_metric("comet", tmp_path), tmp_path / "text"
    text.write_text("a\n")
    evaluate = ("evaluate", "-i", text, "--device", "cpu", "--metric")
    assert tolka.run(*evaluate, model).failed("--source", status=2)
    assert tolka.run(*evaluate, model, "--source", text).failed("--reference", status=2)
    for other in (copier, families.SAMPLES / "bert", families.SAMPLES / "mt5"):
        assert tolka.run(*evaluate, other).failed("not a learned metric", status=2)
    for command in ("embed", "translate", "serve"):
        assert tolka.run(command, "-m", model, text=b"").failed("learned metric", "evaluate", status=2)
    plain = copy_metric("metricx", tmp_path)
    edit_json(plain / "config.json", architectures=["MT5ForConditionalGeneration"])
    assert line_scores(tolka, plain, LINES, tmp_path, *families.EXACT) == pytest.approx(
        EXPECTED["metricx"], abs=2e-5
    )


@pytest.mark.parametrize("name", ["kiwi", "comet", "metricx"])
@pytest.mark.parametrize(
    "search", [("--beam", 5), ("--temperature", 60, "--seed", 1)], ids=["beam", "samples"]
)
def test_reranking_takes_the_metrics_choice(tolka, copier, tmp_path, device, name, search):
    metric = copy_metric(name, tmp_path)
    exact = ("--device", device, "--precision", "float32")
    for source in SOURCES:

        def listed(*more, source=source):
            return json.loads(tolka.translate_raw(copier, [source], *exact, *search, *more).lines[0])

        texts = [one["text"] for one in listed("--n-best", 5)]
        others = [[j for j in range(5) if j != i] for i in range(5)]
        if name == "comet":
            lines = [(source, texts[i], texts[j]) for i in range(5) for j in others[i]]
        else:
            lines = [(source, text) for text in texts for _ in range(4)]
        scores = line_scores(tolka, metric, lines, tmp_path, *exact)
        means = {text: statistics.mean(scores[4 * i : 4 * i + 4]) for i, text in enumerate(texts)}
        found = listed("--rerank", metric, "--candidates", 5, "--n-best", 5)
        assert sorted(one["text"] for one in found) == sorted(texts) and len(means) > 1
        assert [one["ratings"][0] for one in found] == pytest.approx(
            [means[one["text"]] for one in found], abs=2e-5
        )
        whole = [one["ratings"][0] for one in found if "findings" not in one]
        assert whole == sorted(whole, reverse=name != "metricx")
        assert listed("--rerank", metric, "--candidates", 5, "--n-best", 1) == found[:1]


def test_the_review_ranks_a_documents_sentences(tolka, copier, tmp_path, device):
    metric = copy_metric("kiwi", tmp_path)
    page = "# The cat\n\nThe **rest** sat there. See `x = 1` and 42 more.\n\n```\ncode\n```\n"
    flags = ("translate", "-m", copier, "--device", device, "--precision", "float32", "--format", "markdown")
    flags += ("--rerank", metric, "--review", tmp_path / "review")
    assert tolka.run(*flags, "--candidates", 1, "--beam", 1, text=page.encode()).output.decode() == page
    rows = list(csv.DictReader((tmp_path / "review").open(), delimiter="\t"))
    assert sorted(row["line"] for row in rows) == ["1", "3", "3"]
    scores = [float(row["score"]) for row in rows]
    pairs = [(row["source"], row["translation"]) for row in rows]
    assert (
        scores
        == sorted(scores)
        == pytest.approx(line_scores(tolka, metric, pairs, tmp_path, *families.EXACT), abs=1e-4)
    )
    # Whatever the metric likes, a candidate with faults does not win.
    output = tolka.run(*flags, text=page.encode()).output.decode()
    assert "`x = 1`" in output and "42" in output and "```\ncode\n```" in output


def test_reranking_keeps_blank_lines_and_refuses_what_it_cannot_do(tolka, copier, tmp_path):
    metric = copy_metric("comet", tmp_path)
    for raw in ((), ("--raw",)):
        lines = tolka.translate(copier, ["", "the cat", " "] * 100, "--rerank", metric, *raw).lines
        assert [line.strip() for line in lines] == ["", lines[1], ""] * 100
    assert tolka.translate(copier, ["a"], "--candidates", 4).failed("--rerank", status=2)
    assert tolka.translate(copier, ["a"], "--rerank", metric, "--beam", 1).failed("from 2 to 32", status=2)
    assert tolka.translate(copier, ["a"], "--rerank", metric, "--alternatives", 2).failed(
        "reranked", status=2
    )


@pytest.mark.parametrize("name", ["ter", "metricx", "comet"])
def test_validation_keeps_the_best_model_by_any_metric(tolka, copier, tmp_path, device, name):
    metric, key = ("ter", "ter") if name == "ter" else (copy_metric(name, tmp_path), "metric")
    (tmp_path / "pairs").write_bytes(text_of(f"{line}\tthen {line}" for line in SOURCES))
    data = {"tsv": tmp_path / "pairs", "valid_tsv": tmp_path / "pairs", "device": device}
    recipe = {"steps": 6, "valid_every": 2, "learning_rate": 0.03, "warmup": 1, "average": 0}
    done = train(tolka, tmp_path / "run", from_model=copier, valid_metric=metric, **data, **recipe)
    scores = metrics(tmp_path / "run", f"valid_{key}")
    best = (max if name == "comet" else min)(scores, key=scores.get)
    assert len(set(scores.values())) > 1 and f"is that of step {best}" in done.error


def test_validation_cuts_chinese_as_evaluate_does(tolka, tmp_path):
    (tmp_path / "pairs").write_bytes(text_of(["a small cat\t一只很小的猫", "a large dog\t一只很大的狗"] * 8))
    shape = {
        "width": 64,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "dropout": 0,
        "steps": 150,
        "valid_every": 150,
    }
    train(tolka, tmp_path / "run", tsv=tmp_path / "pairs", valid_tsv=tmp_path / "pairs", **shape)
    assert metrics(tmp_path / "run", "valid_bleu")[150] > 50
    assert tolka.run("train", "-o", tmp_path / "no", "--tsv", "x", "--valid-metric", "blue").failed(
        "blue", status=2
    )
