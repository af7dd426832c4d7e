"""The pipeline's own options and errors, mostly with the copier, whose translation is its source."""

import csv
import gzip
import json
import random
import shutil
import urllib.parse
from pathlib import Path

import pytest
from support import fronts, models
from support.package import import_package
from support.program import ROOT, text_of
from support.server import Server, wait_until

SAMPLES = sorted((ROOT / "tests/documents/samples").glob("*/*"))
PAGE = Path(__file__).parent / "cases/documents/page.html"
FRENCH = "Deux hommes sont assis dans le jardin et parlent du temps."


def test_any_text_comes_back_from_a_copier(front):
    chance = random.Random(4)
    parts = [
        "One",
        "two.",
        "Three",
        "(four)",
        "5",
        "{x}",
        "%s",
        "🐕",
        "Łódź",
        "<b>a</b>",
        "\n",
        "\t",
        "   ",
        "-",
        "a;b",
    ]
    text = " ".join(chance.choices(parts, k=600))
    assert front.translate("copier", text).text == text


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_copier_gives_a_document_back(tolka, copier, sample):
    """`rewrite_document` changes only the fields that must change; tests/documents checks which those are."""
    done = tolka.run("translate", "-m", copier, "--to", "de", "-i", sample)
    rewriter = type(tolka)(tolka.program.with_name("rewrite_document"), tolka.cache)
    expected = rewriter.run(sample, "de", "copy")
    assert (done.status, done.output) == (expected.status, expected.output), done.error


def test_raw_gives_the_model_each_line_as_it_is(tolka, copier, tmp_path):
    (tmp_path / "lines.json").write_bytes(text_of(["  Ab.  Cd", "12"]))
    done = tolka.run("translate", "-m", copier, "-i", tmp_path / "lines.json", "--raw", "--token-scores")
    assert [json.loads(line)[0]["tokens"].count("</s>") for line in done.lines] == [1, 1]
    assert tolka.run("translate", "-m", copier, "-i", PAGE, "--raw", "--format", "html").failed(
        "raw", status=2
    )


def test_a_model_that_follows_instructions_gets_the_whole_line(tolka, tmp_path):
    def count_sources(*flags):
        done = tolka.translate(
            models.write_random_t5(tmp_path), ["Ab. Cd. 12"], "--alignments", "--max-length", 2, *flags
        )
        return json.loads(done.lines[0])[0]["source_tokens"].count("</s>")

    assert (count_sources(), count_sources("--split-sentences"), count_sources("--to", "de")) == (1, 2, 2)
    assert tolka.run("translate", "-m", tmp_path, "-i", PAGE).failed("--to", status=2)


@pytest.mark.parametrize("name", ["a.pdf", "a.CSV", "a.xlsx", "a.yaml", "a.xml", "a.xml.gz"])
def test_other_structured_files_are_refused_by_name(tolka, copier, server, tmp_path, name):
    (tmp_path / name).write_text("a, b\n")
    kind = Path(name.removesuffix(".gz")).suffix.lower()
    assert tolka.run("translate", "-m", copier, "-i", tmp_path / name).failed(kind, "--format text", status=2)
    assert tolka.run("translate", "-m", copier, "-i", tmp_path / name, "--format", "text").lines == ["a, b"]
    upload = fronts.form(name.removesuffix(".gz"), b"a", model="en-de")
    assert server.send("POST", "/translate_file", *upload).refused(400, kind)


def test_the_format_is_named_or_goes_by_an_extension(tolka, copier, tmp_path):
    page = b'<p title="Ab">Cd</p>'
    (tmp_path / "terms").write_text("Cd\t<e>\n")
    (tmp_path / "page.htm.gz").write_bytes(gzip.compress(page))
    flags = ["translate", "-m", copier, "--glossary", tmp_path / "terms"]
    expected = page.replace(b"Cd", b"&lt;e&gt;")
    assert tolka.run(*flags, "--format", "html", text=page).output == expected
    assert tolka.run(*flags, "-i", tmp_path / "page.htm.gz").output == expected
    assert tolka.run(*flags, "-o", tmp_path / "out.html", text=page).status == 0
    assert (tmp_path / "out.html").read_bytes() == expected
    assert tolka.run(*flags, "-o", tmp_path / "out.tsv", text=b"Ab\tCd\n").status == 0
    assert tolka.run(*flags, "--format", "doc", text=page).failed("docx", status=2)
    assert tolka.run(*flags, "--format", "html", "--n-best", 2, text=page).failed("JSON", status=2)


def test_a_bad_document_is_named_and_costs_no_file(tolka, copier, tmp_path):
    (tmp_path / "bad.json").write_text('{"a": "b",\n"c": }')
    (tmp_path / "old.json").write_text("old")
    assert tolka.run(
        "translate", "-m", copier, "-i", tmp_path / "bad.json", "-o", tmp_path / "old.json"
    ).failed("bad.json", "line 2")
    package = import_package()
    with pytest.raises(package.Error, match=r"bad\.json.*line 2"):
        package.Translator(copier, device="cpu").translate_file(tmp_path / "bad.json", tmp_path / "old.json")
    with pytest.raises(package.Error, match="destroy"):
        package.Translator(copier, device="cpu").translate_file(tmp_path / "old.json", tmp_path / "old.json")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["bad.json", "old.json"]
    assert (tmp_path / "old.json").read_text() == "old"


def test_translate_file_spares_what_the_translator_has_read(copier, tmp_path):
    package = import_package()
    model = shutil.copytree(copier, tmp_path / "model")
    first, second, terms = tmp_path / "first.txt", tmp_path / "second.txt", tmp_path / "terms.tsv"
    first.write_text("a cat\n")
    terms.write_text("dog\thound\n")
    translator = package.Translator(model, device="cpu")
    for file in (model / "model.safetensors", model / "source.spm", terms):
        before = file.read_bytes()
        with pytest.raises(package.Error, match="destroy"):
            translator.translate_file(first, file, glossary=terms)
        assert file.read_bytes() == before

    (tmp_path / "link").symlink_to(first)
    translator.translate_file(first, second)
    second.write_text("a cow\n")
    translator.translate_file(second, tmp_path / "link")  # An earlier call's input is none of this one's.
    assert first.read_text() == "a cow\n"


def test_the_review_lists_what_is_still_wrong(tolka, copier, tmp_path):
    lines = ["Fine.", '-Take 25 "a".', "Fine.", *["Twelve 34 long words"] * 12]
    (tmp_path / "prefixes").write_bytes(text_of(["", "-Take 26", *[""] * 13]))
    flags = ["--prefixes", tmp_path / "prefixes", "--max-length", 20, "--review", tmp_path / "review.tsv"]
    done = tolka.translate(copier, lines, *flags)
    assert len(done.lines) == len(lines)
    assert "line 2: the number 25 is lost" in done.error and "more findings" in done.error
    with (tmp_path / "review.tsv").open(newline="") as review:
        first, *others = csv.DictReader(review, delimiter="\t")
    assert (first["line"], first["source"], first["translation"]) == (
        "2",
        "'" + lines[1],
        "'" + done.lines[1],
    )
    assert [int(row["line"]) for row in others if "maximum length" in row["reason"]] == list(range(4, 16))
    assert tolka.translate(copier, lines, "--review", tmp_path / "a", "-o", tmp_path / "a").failed("destroy")


def test_a_search_under_a_constraint_brings_a_number_back(front):
    result = front.translate("small", "A runner with the number 2017 on his shirt.")
    assert "2017" in result.text or result.reasons == [(1, "the number 2017 is lost or changed")]


def test_a_prefix_may_span_sentences_and_hold_what_is_protected(tolka, copier):
    assert tolka.translate(copier, ["Ab {x} cd. Ef gh. Ij."], "--prefix", "Xy {x} cd. Zz").lines == [
        "Xy {x} cd. Zz gh. Ij."
    ]


def test_several_models_meet_in_english(tolka, copier, reverse, detects):
    flags = ["-m", reverse, "-m", f"en-de={copier}", "--to", "de"]
    english = "Two men are sitting in the garden and talk about the weather."
    done = tolka.run("translate", *flags, "--from", "auto", "--n-best", 1, text=text_of([FRENCH, english]))
    assert [(best["text"], best["language"]) for [best] in map(json.loads, done.lines)] == [
        (FRENCH, "fr"),
        (english, "en"),
    ]
    assert tolka.run("translate", *flags, "--from", "es").failed("'es' to 'de'", status=2)
    translator = import_package().Translator(reverse, other_models=[f"en-de={copier}"], device="cpu")
    options = {"source_language": "fr", "target_language": "de", "glossary": {"chat": "Katz"}}
    assert translator.translate("Le chat {x}.", **options) == "Le Katz {x}."
    assert translator.translate_document("<b>Le</b> chat.", "html", **options).text == "<b>Le</b> Katz."


def test_a_translated_file_is_an_attachment_until_its_time_is_up(tolka, copier):
    flags = ["-m", f"en-de={copier}", "--keep-files", 3, "--max-file", 2000]
    with Server(tolka, *flags, env={"TOLKA_API_KEYS": "open"}) as server:

        def upload(name, contents, **fields):
            return server.send(
                "POST", "/translate_file", *fronts.form(name, contents, source="en", target="de", **fields)
            )

        url = upload("C:\\drafts/für;mich.html", b"<p>Ab</p>", api_key="open").json["translatedFileUrl"]
        path = urllib.parse.urlsplit(url).path
        answer = server.get(path)
        assert url.startswith(server.url) and answer.body == b"<p>Ab</p>"
        assert answer.headers.get_content_disposition() == "attachment"
        assert answer.headers.get_filename() == "für;mich.de.html"
        assert "sandbox" in answer.headers["Content-Security-Policy"]
        assert upload("a.html", b"a").refused(400, "key")
        assert upload("a.html", b"a" * 2000, api_key="open").refused(413)
        assert server.get("/download_file/0123/a.html").refused(404, "3 seconds")
        assert ".html" in server.get("/frontend/settings").json["supportedFilesFormat"]
        wait_until(lambda: server.get(path).status == 404)


def test_a_glossarys_columns_are_those_of_the_models_languages(tolka, reverse, tmp_path):
    (tmp_path / "terms.csv").write_text("English;German;French\neagle;Adler;aigle\n")
    assert tolka.translate(reverse, ["Un aigle."], "--glossary", tmp_path / "terms.csv").lines == [
        "Un eagle."
    ]
    translator = import_package().Translator(reverse, device="cpu")
    assert translator.translate("Un aigle.", glossary=tmp_path / "terms.csv") == "Un eagle."


def test_a_glossary_in_an_old_encoding_gets_advice_that_applies(tolka, copier, tmp_path):
    (tmp_path / "terms.csv").write_text("door;Tür\n", "cp1252")
    assert tolka.translate(copier, ["a"], "--glossary", tmp_path / "terms.csv").failed("line 1", "CSV UTF-8")
