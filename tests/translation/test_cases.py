"""Small inputs that translators are known to spoil, through the command, Python and the server."""

import json
import re
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"


def lines_in(name):
    return (CASES / name).read_text().splitlines()


def request(name):
    return json.loads((CASES / "requests" / f"{name}.json").read_text())


def count_sentences(text):
    return len(re.findall(r"[.?!](?: |$)", text))


def test_each_sentence_of_a_paragraph_comes_back(front):
    for line in lines_in("paragraphs.en"):
        assert count_sentences(front.translate("t5", line).text) == count_sentences(line)
    assert "Kindern" in front.translate("t5", lines_in("paragraphs.en")[2]).text


def test_a_letter_keeps_its_line_breaks(front):
    text = front.translate("t5", "Dear Anna,\n\nthe meeting is on Monday.\nPlease bring the report.").text
    assert re.fullmatch(r".*Anna.*\n\n.*Montag.*\n.*Bericht.*", text)


@pytest.mark.parametrize("model", ["t5", "small"])
def test_signs_and_placeholders_come_back_once(front, model):
    kept = [
        "{name}", "{count}", "{{user}}", "%s", "%1$d", "%2$d", "https://example.org/help?topic=sync&lang=en",
        "🎉", "✅", "<b>", "</b>", "C:\\Users\\Public", "~/backup", "Łódź", "< 5", "½", "10²", "東京", "5 µg",
        "±", "{count, plural, one {", "} other {", "#", "42", "---", "\t", "    ", "¥500", "₹300",
    ]  # fmt: skip
    sources = lines_in("strings.en")
    results = front.translate(model, "\n".join(sources)).text.split("\n")
    for source, result in zip(sources, results, strict=True):
        assert [result.count(span) for span in kept] == [source.count(span) for span in kept], result


def test_the_words_around_them_are_translated(front):
    expected = {
        "Hello {name}, you have {count} new messages.": "Hallo {name}, Sie haben {count} neue Nachrichten.",
        "{count, plural, one {# file} other {# files}}": "{count, plural, one {# Datei} other {# Dateien}}",
        "Keep the temperature < 5 °C.": "Halten Sie die Temperatur < 5 °C.",
        "The dose is 5 µg.": "Die Dosis beträgt 5 µg.",
        "It weighs 25\u00a0kg.": "Es wiegt 25\u00a0kg.",
        "Open the file": "Öffnen Sie die Datei",
    }
    assert front.translate("t5", "\n".join(expected)).text.split("\n") == list(expected.values())
    # The article depends on whether four shorter hypotheses end first, which rounding can tip.
    assert re.fullmatch("Öffnen Sie (die )?Datei", front.translate("t5", "Open file").text)


def test_a_letter_that_the_model_lacks_leaves_no_broken_word(front):
    text = front.translate("t5", "Oil is dear. Austria has good doctors. Save your changes.").text
    assert not re.search(r"\b(l|sterreich|Ästerreich|rzte|nderungen)\b", text), text


def test_what_has_no_letter_is_copied(front):
    text = "\n".join([*lines_in("no-letters.en"), *request("url")["q"]])
    assert front.translate("small", text).text == text


def test_lines_are_split_where_their_sentences_end(tolka, models):
    """Each sentence has an end token."""
    done = tolka.translate(models["t5"], lines_in("splitting.txt")[1:], "--to", "de", "--token-scores")
    assert [json.loads(line)[0]["tokens"].count("</s>") for line in done.lines] == [2, 2, 1]


def test_thai_is_split_at_its_spaces(front):
    """The copier cannot read it, and says so for each sentence."""
    result = front.translate("copier", thai := lines_in("splitting.txt")[0])
    assert result.text == thai
    assert result.reasons == [(1, "the model cannot read this script, so the text is copied")] * 3


def test_capitals_are_translated_in_normal_case(front):
    loud, normal = (front.translate("t5", text).text for text in request("caps")["q"])
    assert loud == normal.upper()
    assert re.match(
        r"WARNUNG: \w+ Sie .* KINDERN", front.translate("t5", "WARNING: keep away from CHILDREN.").text
    )


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("emoji", ["😀", "🐕"]),
        ("unknown-characters", ["北京", "Łódź", "שלום", "مرحبا", "/ˈwɔːtər/"]),
        ("placeholders", ["{{owner.name}}", "{{park.title}}", "{count}"]),
    ],
)
def test_nothing_of_a_request_is_lost(front, name, kept):
    source = "\n".join(request(name)["q"])
    result = front.translate("t5", source)
    assert [result.text.count(span) for span in kept] == [1] * len(kept)
    assert count_sentences(result.text.replace("\n", " ")) == count_sentences(source.replace("\n", " "))
    assert " the " not in result.text and result.reasons == []


def test_sentences_in_lower_case_all_come_back(front):
    text = front.translate("small", request("lower-case")["q"]).text
    assert re.fullmatch(r"Ein Hund .*\. Ein Mann .*\. Eine Frau .*\.", text)


@pytest.mark.parametrize(
    ("name", "model", "pattern"),
    [
        ("soft-hyphen", "t5", r"<p>Die Kinder spielen im Garten\.</p>"),
        ("entity-lost", "t5", r"<p>Das Ticket kostet &lt; 5 Euro\.</p>"),
        (
            "html-code",
            "t5",
            r"<p>Drücken Sie <kbd>Enter</kbd>,? um <code>main\.c</code> im Editor zu öffnen\.</p>",
        ),
        ("html-glued", "small", r"<p>.* <span [^<]*>Acme</span>\W.* <span [^<]*>Springfield</span>\W.*"),
    ],
)
def test_html(front, server, tmp_path, name, model, pattern):
    (tmp_path / "page.html").write_text(request(name)["q"])
    result = front.translate_file(model, tmp_path / "page.html").text.decode()
    assert re.fullmatch(pattern, result), result
    assert server.translate(**request(name) | {"model": model}) == result


def test_a_short_text_is_in_a_language_that_can_be_translated(front):
    expected = {
        request("auto-short")["q"]: "Hallo",
        "Login": front.translate("t5", "Login", source="en").text,  # Two translations nearly tie.
        "Delete": "Löschen",
        "Hi Anna": "Hallo Anna",
    }
    assert expected["Login"] != "Login"
    assert {text: front.translate("t5", text, source="auto").text for text in expected} == expected


def test_each_text_has_its_own_language(front, server, detects):
    english, spanish = request("auto-mixed")["q"]
    assert front.translate("t5", english, source="auto").text.startswith("Ein Mann")
    reply = server.post("/translate", **request("auto-mixed")).json
    assert [found["language"] for found in reply["detectedLanguage"]] == ["en", "es"]
    assert reply["translatedText"][1] == spanish
    assert [[finding["kind"] for finding in found] for found in reply["findings"]] == [[], ["untranslated"]]
    assert server.post("/translate", q=spanish, source="auto", target="de").refused(400, "'es' to 'de'")


def translate_document(front, name):
    return front.translate_file("t5", CASES / "documents" / name).text.decode()


def test_a_file_of_messages(front):
    result = translate_document(front, "app.json")
    assert json.loads(result) == {"greeting": "Hallo {name}!", "save": "Speichern Sie die Datei"}


def test_subtitles(front):
    cues = [cue.split("\n") for cue in translate_document(front, "film.srt").strip().split("\n\n")]
    source = [cue.split("\n") for cue in (CASES / "documents/film.srt").read_text().strip().split("\n\n")]
    assert [cue[:2] for cue in cues] == [cue[:2] for cue in source]
    assert re.fullmatch(r"Ich .* nie.*, dass .* Stadt zurück\w+ \w+\.", f"{cues[0][2]} {cues[1][2]}")
    assert cues[2][2:] == ["<i>Wo ist der Schlüssel?</i>"]


def test_a_page(front):
    result = translate_document(front, "page.html")
    tags = [re.findall(r"</?\w+", html) for html in (result, (CASES / "documents/page.html").read_text())]
    assert tags[0] == tags[1]
    for part in (
        'lang="de"',
        'alt="Eine rote Blume"',
        "<code>make</code>",
        ">{name}<",
        "&amp;",
        "Łódź",
        "5 µg",
        "🎉",
    ):
        assert part in result
    assert re.search(r'<a href="/terms">unsere [^<]*bedingungen</a>', result, re.IGNORECASE)
    assert "Search" not in result


def test_markdown(front):
    result = translate_document(front, "readme.md")
    for part in (
        "`pip install demo`",
        "](https://example.org/guide)",
        "```sh\ndemo run --output results\n```",
    ):
        assert part in result
    assert re.search(r"\nDieser Satz .*\n.*\.\n\n- \*\*Schnell\*\* und klein\n  - ", result)
    assert re.search(r"\n\| Name \| \w+ \|\n\|---\|---\|\n\| Größe \| .*Datei \|\n$", result)


def translate_with(front, model, terms, text):
    return front.translate(model, text, glossary=CASES / "glossaries" / terms).text


@pytest.mark.parametrize("terms", ["terms-header.tsv", "terms.csv", "terms-3col.tsv"])
def test_a_glossarys_header_and_notes_are_no_terms(front, terms):
    text = translate_with(front, "t5", terms, "She speaks English at work. She rides a bike.")
    assert "Englisch" in text and "Velo" in text and "German" not in text and "Swiss" not in text


@pytest.mark.parametrize("model", ["t5", "small"])
def test_a_term_that_the_model_cannot_spell_appears(front, model):
    assert re.search(
        r"\bÄnderungen\b", translate_with(front, model, "terms-umlaut.tsv", "Save your changes.")
    )


@pytest.mark.parametrize("model", ["t5", "small"])
def test_several_terms_make_one_ordinary_sentence(front, model):
    assert translate_with(front, model, "terms-four.tsv", "A woman walks a dog.").startswith("Eine Dame ")
    text = translate_with(front, model, "terms-four.tsv", "A man and a woman walk a dog on the street.")
    assert re.fullmatch(r"Ein Herr und eine Dame (\w+ ){1,2}Köter (\w+ ){1,2}Gasse( \w+)?\.", text), text
