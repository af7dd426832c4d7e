"""LibreTranslate's API and Marian's. The copier's translation is its source."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from libretranslatepy import LibreTranslateAPI
from openapi_spec_validator import validate
from support import families, models
from support.server import Server
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

FRENCH = "Deux hommes sont assis dans le jardin et parlent du temps."


@pytest.fixture
def detects(server):
    answer = server.post("/detect", q=FRENCH)
    if answer.status == 501:
        assert answer.refused(501, "CLD2")
        pytest.skip("this build has no CLD2")


def test_a_libretranslate_client(server):
    client = LibreTranslateAPI(server.url)
    assert client.translate("Grüße, 日本語!", "EN", "de") == "Grüße, 日本語!"
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": []},
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "fr", "name": "French", "targets": ["de", "en"]},
    ]


def test_languages_are_detected(server, detects):
    assert LibreTranslateAPI(server.url).detect(FRENCH)[0]["language"] == "fr"
    for text, language in {
        "Собака бежит по зелёной траве.": "ru",
        "犬が公園を走っています。": "ja",
        "\0\x7f 12": "en",
    }.items():
        assert server.post("/detect", q=text).json[0]["language"] == language
    answer = server.post("/translate", q=[FRENCH, "Oui."], source="auto", target="de").json
    assert answer["translatedText"] == [FRENCH, "Oui."]
    assert [each["language"] for each in answer["detectedLanguage"]] == ["fr", "fr"]
    assert answer["detectedLanguage"][0]["confidence"] > 80
    html = f'<p class="the quick brown fox jumps over the lazy dog and then it runs away">{FRENCH}</p>'
    answer = server.post("/translate", q=html, source="auto", target="de", format="html").json
    assert answer["detectedLanguage"]["language"] == "fr"


def test_paragraphs_and_white_space_are_kept(server):
    text = (
        "\n  One.  Two!\r\n\r\n\tThree\tfour\u00a0\n---\n🙂 12\n\n"
        + "A long line goes on, " * 300
        + "and ends. "
    )
    assert server.translate(text) == text
    assert server.translate(["", " ", "a"]) == ["", " ", "a"]


def test_a_missing_pair_goes_through_english(server):
    before = [server.metric(f'tolka_model_tokens_total{{model="{name}"') for name in ("reverse", "en-de")]
    assert server.translate("abc", "fra", "de-DE") == "abc"
    after = [server.metric(f'tolka_model_tokens_total{{model="{name}"') for name in ("reverse", "en-de")]
    assert after == [count + 4 for count in before]
    assert server.translate("abc", "fr", "fr") == "abc"
    assert server.post("/translate", q="a", source="de", target="fr").refused(400, "'de' to 'fr'")


def test_a_model_is_chosen_by_name(server):
    assert server.post("/translate", q="a", model="reverse").json == {"translatedText": "a"}
    assert server.post("/translate", q="a", model="en-de", source="en", target="fr").refused(400, "en-de")
    assert server.post("/translate", q="a", model="bert").refused(400, "an encoder")
    assert server.post("/translate", q="a", model="/etc").refused(404, "no model")


def test_a_models_tags_are_its_targets(tolka, tmp_path):
    model = models.write_copier(tmp_path / "many", tags=[">>deu<<", ">>cmn_Hant<<", ">>pt_BR<<"])
    with Server(tolka, "-m", model) as server:
        listed = {language["code"]: language["targets"] for language in server.get("/languages").json}
        assert listed["en"] == ["de", "pt-BR", "zh-Hant"]
        for target in ("de", "pb", "zt", "ZH-hant"):
            assert server.translate("abc", "en", target).endswith("abc")


@pytest.mark.parametrize("family", ["nllb", "m2m-100", "mbart", "mbart-50"])
def test_a_model_of_many_languages_has_every_pair(tolka, family):
    model = families.SAMPLES / family
    with Server(tolka, "-m", model) as server:
        listed = {language["code"]: language["targets"] for language in server.get("/languages").json}
        assert "de" in listed["en"] and "en" in listed["de"]
        assert [server.translate("abc", "de", "en")] == tolka.translate(
            model, ["abc"], "--from", "de", "--to", "en"
        ).lines


@pytest.mark.parametrize("source", ["en", "fr"])
def test_a_glossarys_term_appears(server, source):
    assert "xy" in server.translate("a cat", source, glossary={"cat": "xy"})


@pytest.mark.parametrize(
    ("fields", "word"),
    [
        ({"q": ""}, "'q'"),
        ({"q": []}, "'q'"),
        ({"q": [1]}, "'q' must be text"),
        ({"q": ["a"] * 5000}, "4096"),
        ({"target": None}, "'target'"),
        ({"format": "pdf"}, "'format'"),
        ({"alternatives": 17}, "'alternatives'"),
        ({"alternatives": "two"}, "'alternatives'"),
        ({"glossary": ["a"]}, "'glossary'"),
        ({"glossary": {"a": " "}}, "blank"),
        ({"formality": "more"}, "'formality' is not supported"),
    ],
)
def test_bad_fields_are_named(server, fields, word):
    assert server.post("/translate", **({"q": "a", "source": "en", "target": "de"} | fields)).refused(
        400, word
    )


def test_forms(server):
    body = "q=a+b%C3%A4&source=en&target=de&alternatives=&api_key=&glossary=%7B%7D"
    assert server.send("POST", "/translate", body).json == {"translatedText": "a bä"}
    parts = [f'--x\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n' for name, value in
             {"q": "a\r\n--y", "source": "en", "target": "de"}.items()]  # fmt: skip
    kind = {"Content-Type": 'multipart/form-data; charset=utf-8; boundary="x"'}
    assert server.send("POST", "/translate", "".join(parts) + "--x--", kind).json == {
        "translatedText": "a\r\n--y"
    }
    assert server.send("POST", "/translate", "".join(parts), kind).refused(400, "cut short")
    for bad, word in {"q=%ff&source=en&target=de": "UTF-8", "q=a&q=b": "twice"}.items():
        assert server.send("POST", "/translate", bad).refused(400, word)


def test_fields_as_libretranslates_clients_send_them(server):
    assert server.send("POST", "/translate?q=a+b&source=en&target=de&format=text").json == {
        "translatedText": "a b"
    }
    assert server.post("/translate?target=de&q=b", q="a", source="en").json == {"translatedText": "a"}
    answer = server.post("/translate", q="a", source="en", target="de", alternatives="1", secret="x").json
    assert len(answer["alternatives"]) == 1


def test_a_list_is_detected_as_one_text(server, detects):
    assert server.post("/detect", q=["Oui.", FRENCH]).json[0]["language"] == "fr"


def test_what_gnome_dialect_asks_first(server):
    description = server.get("/spec").json
    validate(description)
    assert description["info"]["title"] == "LibreTranslate"
    assert "/translate" in description["paths"] and "/v1/models" not in description["paths"]
    settings = server.get("/frontend/settings").json
    assert (settings["charLimit"], settings["keyRequired"], settings["suggestions"]) == (-1, False, False)


@pytest.mark.peer
def test_deep_translator(server):
    from deep_translator import LibreTranslator

    client = LibreTranslator(source="en", target="de", api_key="any", custom_url=server.url + "/")
    assert client.translate_batch(["Grüße, Welt!", "Two. Three"]) == ["Grüße, Welt!", "Two. Three"]


def test_marians_websocket(server):
    with connect(server.websocket_url("/")) as socket:
        for message, reply in {"One. Two\n\nb": "One. Two\n\nb\n", "a\n": "a\n", "": ""}.items():
            socket.send(message)
            assert socket.recv() == reply
        for word in ("a", "b", "c", "d"):
            socket.send([word, word])  # In two fragments, and without waiting.
        assert [socket.recv() for _ in range(4)] == ["aa\n", "bb\n", "cc\n", "dd\n"]
    with connect(server.websocket_url("?source=fr&target=de")) as socket:
        socket.send("abc")
        assert socket.recv() == "abc\n"


@pytest.mark.parametrize(
    ("query", "message", "reason"),
    [("?model=none", "a", "no model"), ("", b"\xff", "UTF-8"), ("", "a" * 20000, "line 1")],
    ids=["model", "encoding", "length"],
)
def test_a_websockets_error_is_its_reason_for_closing(server, query, message, reason):
    with connect(server.websocket_url(query)) as socket:
        socket.send(message)
        with pytest.raises(ConnectionClosed, match=f"1008.*{reason}"):
            socket.recv()


def test_alternatives(real):
    sentence = "A man is riding a bike down the street."
    answer = real.post("/translate", q=sentence, source="en", target="de", alternatives=2).json
    assert len({answer["translatedText"], *answer["alternatives"]}) == 3
    others = real.post("/alternatives", q=sentence, source="en", target="de", prefix="Ein Mann").json[
        "alternatives"
    ]
    assert len(set(others)) == 5
    assert all(other.startswith("Ein Mann") for other in others)


def test_64_clients_get_what_each_gets_alone(tolka, real, shared):
    lines = (shared / "data/multi30k/test2016.en").read_text().splitlines()[:256]
    alone = [real.translate(line) for line in lines]
    with ThreadPoolExecutor(64) as clients:
        assert list(clients.map(real.translate, lines)) == alone
    assert alone == tolka.translate(shared / "models/multi30k-en-de", lines).lines
    with connect(real.websocket_url()) as socket:
        socket.send("\n".join(lines))
        assert (
            socket.recv().splitlines() == tolka.translate_raw(shared / "models/multi30k-en-de", lines).lines
        )
