import io
from collections import Counter

import docx
import pytest
from support.archives import (
    SAMPLES,
    SEEDS,
    capitals,
    local_name,
    output_of,
    sample_entries,
    select,
    unzipped,
    xml_of,
    zipped,
)

ENTRIES = sample_entries("docx")
WORD = zipped(ENTRIES)
LIBREOFFICE = (SAMPLES / "docx/garden.docx").read_bytes()
BODY = "word/document.xml"


def styled_characters(data):
    document = docx.Document(io.BytesIO(data))
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
    for story in (document, document.sections[0].header, *cells, *document.comments):
        for paragraph in story.paragraphs:
            for item in paragraph.iter_inner_content():
                for run in getattr(item, "runs", [item]):
                    style = (
                        run.bold,
                        run.italic,
                        run.underline,
                        getattr(item, "url", ""),
                        paragraph.alignment,
                    )
                    yield from ((character, *style) for character in run.text)


def marks(body):
    loose = {"r", "t", "noBreakHyphen", "proofErr", "lastRenderedPageBreak"}
    nodes = select(body, "//*[not(ancestor-or-self::w:rPr)]")
    return Counter(local_name(node) for node in nodes if local_name(node) not in loose)


def test_finds_sentences_in_words_markup(passages):
    assert passages("a.docx", WORD) == [
        "First chapter",
        "Words are cut & «bold».",
        "Mostly in italics, «not» all.",
        "See «the site» or «this page».",
        "Opens a page",
        "On ‹May 1› in ‹yes› with ‹x› and ‹›¤.",
        "A ¤marked ¤word¤ here¤¤ and¤ more.",
        "We ¤«often»¤ agree.",
        *("Name", "Well‑known", "Next line", "Next page"),
        "Title: «the report» of ‹June 2›",
        *("Before ¤after.", "A box", "In the box", "In the box"),
        *("The end.", "Enter «a name»¤ by ¤‹1.5.› please.", " An endnote.", "A comment."),
    ]


def test_finds_the_text_of_every_part(passages):
    found = passages("a.docx", LIBREOFFICE)
    for text in (
        "News from the community garden",
        "Page ‹1› of ‹1›",
        "A lost key costs 15 euros.",
        "Saturday",
    ):
        assert text in found


@pytest.mark.parametrize("source", [WORD, LIBREOFFICE], ids=["word", "libreoffice"])
def test_a_copy_changes_only_the_language(rewrite, source):
    assert output_of(rewrite("a.docx", source, "copy", target="")) == source
    copy = output_of(rewrite("a.docx", source, "copy"))
    assert list(styled_characters(copy)) == list(styled_characters(source))


def test_capitals_keep_each_characters_style(rewrite):
    result = output_of(rewrite("a.docx", LIBREOFFICE))
    expected = [(capitals(character), *style) for character, *style in styled_characters(LIBREOFFICE)]
    assert list(styled_characters(result)) == expected


def test_only_text_for_readers_changes(rewrite):
    result = output_of(rewrite("a.docx", WORD))
    styles = [[style for _, *style in styled_characters(data)] for data in (WORD, result)]
    assert styles[0] == styles[1]
    body = xml_of(result, BODY)
    unchanged = [text for text in select(body, "//w:t/text() | //w:delText/text()") if text != capitals(text)]
    assert unchanged == ["May 1", "yes", "never", "secret", "June 2", "First source", "Second source"]
    assert select(body, "//wp:docPr/@descr") == ["A BOX"]


def test_a_translated_control_is_no_longer_filled_from_its_data(rewrite):
    for mode, count in (("copy", 1), ("capitals", 0)):
        assert len(select(xml_of(output_of(rewrite("a.docx", WORD, mode)), BODY), "//w:dataBinding")) == count


@pytest.mark.parametrize("seed", SEEDS)
def test_any_translation_keeps_the_marks(rewrite, seed):
    for source in (LIBREOFFICE, WORD):
        result = output_of(rewrite("a.docx", source, seed))
        assert list(styled_characters(result))
        before, after = xml_of(source, BODY), xml_of(result, BODY)
        assert marks(after) == marks(before) - Counter(["dataBinding"])
        assert sorted(select(after, "//w:instrText/text()")) == sorted(select(before, "//w:instrText/text()"))
    for number in (1, 4, 5):
        assert select(after, f"//w:bookmarkStart[@w:id={number}]/following::w:bookmarkEnd[@w:id={number}]")
    assert select(after, "//w:commentRangeStart/following::w:commentRangeEnd/following::w:commentReference")
    fields = "".join(kind[0] for kind in select(after, "//w:fldChar/@w:fldCharType"))
    while "bse" in fields or "be" in fields:
        fields = fields.replace("bse", "").replace("be", "")
    assert fields == ""


@pytest.mark.parametrize(("target", "attribute"), [("pt-BR", "val"), ("ja", "eastAsia"), ("ar", "bidi")])
def test_sets_the_proofing_language(rewrite, target, attribute):
    result = output_of(rewrite("a.docx", WORD, "copy", target=target))
    assert select(xml_of(result, "word/styles.xml"), f"//w:rPrDefault/w:rPr/w:lang/@w:{attribute}") == [
        target
    ]
    assert set(select(xml_of(result, BODY), f"//w:lang/@w:{attribute}")) == {target}


@pytest.mark.parametrize("prefix", ["ns0", "_w", ""])
def test_any_prefix_and_utf16_will_do(rewrite, prefix):
    uri = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = f'<?xml version="1.0" encoding="UTF-16"?><w:document xmlns:w="{uri}"><w:body><w:p><w:r><w:t>Café'
    body += "</w:t></w:r></w:p></w:body></w:document>"
    body = body.replace("w:", prefix and f"{prefix}:").replace(":w=", f":{prefix}=" if prefix else "=")
    result = output_of(rewrite("a.docx", zipped(ENTRIES | {BODY: body.encode("utf-16")})))
    assert docx.Document(io.BytesIO(result)).paragraphs[0].text == "CAFé"
    assert b'encoding="UTF-8"' in unzipped(result)[BODY]
