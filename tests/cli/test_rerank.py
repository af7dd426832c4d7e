"""tolka rerank and /v1/rerank, against the logits that transformers gave for the sample."""

import numpy as np
import pytest
from support.families import EXACT, SAMPLES, copy_sample, expected_of, rerank
from support.models import edit_json
from support.program import text_of
from support.server import Server

MODEL = SAMPLES / "reranker"
QUERY, PASSAGES, SCORES = (expected_of("reranker")[key] for key in ("query", "passages", "scores"))
ORDER = np.argsort(SCORES)[::-1].tolist()


def test_scores_are_those_of_transformers_also_once_converted(tolka, tmp_path):
    assert tolka.run("convert", "-m", MODEL, "-o", tmp_path / "own").lines == []
    for model in (MODEL, tmp_path / "own"):
        assert rerank(tolka, model, QUERY, PASSAGES) == pytest.approx(SCORES, abs=1e-4)


def test_the_default_precision_stays_close(tolka, device):
    assert rerank(tolka, MODEL, QUERY, PASSAGES, "--device", device) == pytest.approx(SCORES, abs=5e-3)


def test_the_best_lines_come_first_with_their_numbers(tolka):
    text = b"\xef\xbb\xbf \r\n" + text_of(PASSAGES * 3).replace(b"\n", b"\r\n")
    done = tolka.run("rerank", "-m", MODEL, "--query", QUERY, "--top", 4, *EXACT, text=text)
    best = [ORDER[0] + len(PASSAGES) * i for i in range(3)] + [ORDER[1]]
    assert [line.split("\t")[::2] for line in done.lines] == [[str(i + 2), (PASSAGES * 3)[i]] for i in best]
    assert f"line {len(PASSAGES) + 1}: the model reads only" in done.error
    assert tolka.run("rerank", "-m", MODEL, "--query", QUERY, text=b"").lines == []


def test_a_model_or_an_option_of_no_use_is_refused(tolka, tmp_path):
    def attempt(model, *flags):
        return tolka.run("rerank", "-m", model, "--query", "a", *flags, text=b"a\n")

    assert attempt(MODEL, "--top", 0).failed("--top", status=2)
    assert attempt(SAMPLES / "bert").failed("is no reranker", status=2)
    assert tolka.run("embed", "-m", MODEL, text=b"a\n").failed("tolka rerank", status=2)
    model = copy_sample("reranker", tmp_path)
    edit_json(model / "config.json", id2label={"0": "a", "1": "b", "2": "c"})
    assert attempt(model).failed("this has 3", status=2)


def test_the_server_orders_documents(tolka):
    with Server(tolka, "-m", MODEL, "-m", SAMPLES / "bert") as server:
        results = server.post("/v1/rerank", query=QUERY, documents=PASSAGES).json["results"]
        assert [result["index"] for result in results] == ORDER
        assert [result["relevance_score"] for result in results] == pytest.approx(
            sorted(SCORES)[::-1], abs=1e-4
        )
        assert [result["index"] for result in results if "truncated" in result] == [len(PASSAGES) - 1]
        documents = [{"text": passage} for passage in PASSAGES]
        answer = server.post("/v1/rerank", query=QUERY, documents=documents, top_n=1, return_documents=True)
        assert [result["document"] for result in answer.json["results"]] == [documents[ORDER[0]]]
        assert server.post("/v1/rerank", query=QUERY, documents=[]).json["results"] == []
        assert server.post("/v1/rerank", query=QUERY, documents=[3]).refused(400, "text")
        assert server.post("/v1/rerank", query=QUERY).refused(400, "documents")
        assert server.post("/v1/rerank", query=QUERY, documents=[], rank_fields=["a"]).refused(
            400, "rank_fields"
        )
