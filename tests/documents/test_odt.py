import io
from collections import Counter

import odfdo
import pytest
from support.archives import SAMPLES, SEEDS, local_name, output_of, sample_entries, select, xml_of, zipped

ENTRIES = sample_entries("odt")
EDITED = zipped(ENTRIES)
LIBREOFFICE = (SAMPLES / "odt/garden.odt").read_bytes()


def styled_texts(data):
    body = odfdo.Document(io.BytesIO(data)).body
    paragraphs = [(paragraph.inner_text, paragraph.style) for paragraph in (*body.headers, *body.paragraphs)]
    spans = [(span.inner_text, span.style) for span in body.spans]
    return paragraphs + spans + [(link.inner_text, link.url) for link in body.get_links()]


def marks(content):
    loose = {"span", "s", "tab", "line-break", "soft-page-break"}
    return Counter(local_name(node) for node in content.iter() if local_name(node) not in loose)


def test_finds_sentences_in_edited_markup(passages):
    assert passages("a.odt", EDITED) == [
        "Words are «bold» here.",
        "Two  spaces, a tab\tand a\n  break",
        *("See «the site» on ‹May 1›.", "Opens a page"),
        *("A ¤marked ¤word¤ here¤ and¤ there¤ too.", "A comment.", "A note."),
        *("Left", "right"),
    ]


def test_finds_headers_frames_and_titles(passages):
    found = passages("a.odt", LIBREOFFICE)
    assert "News from the community garden\tSpring 2027" in found
    assert "Tomatoes need «a lot of sun» and very little rain." in found
    assert "A green tree stands under the sun." in found


def test_copies_and_capitals_keep_the_styles(rewrite):
    assert output_of(rewrite("a.odt", LIBREOFFICE, "copy", target="")) == LIBREOFFICE
    source = styled_texts(LIBREOFFICE)
    assert styled_texts(output_of(rewrite("a.odt", LIBREOFFICE, "copy"))) == source
    result = styled_texts(output_of(rewrite("a.odt", LIBREOFFICE)))
    assert [(text.lower(), style) for text, style in result] == [
        (text.lower(), style) for text, style in source
    ]
    assert ("THE RULES OF THE HOUSE", "https://example.org/rules") in result


def test_white_space_comes_back(rewrite):
    result = output_of(rewrite("a.odt", EDITED))
    texts = [text for text, _ in styled_texts(result)]
    assert {"TWO  SPACES, A TAB\tAND A\n  BREAK", "LEFT" + " " * 40 + "RIGHT", "never"} <= set(texts)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_translation_keeps_the_marks(rewrite, seed):
    for source in (LIBREOFFICE, EDITED):
        content = xml_of(output_of(rewrite("a.odt", source, seed)), "content.xml")
        assert marks(content) == marks(xml_of(source, "content.xml"))
        assert select(content, "//text:bookmark-start/following::text:bookmark-end")
        assert select(content, "//office:annotation/following::office:annotation-end")


def test_sets_the_proofing_language(rewrite):
    result = output_of(rewrite("a.odt", EDITED, target="pt-BR"))
    path = "//@fo:language | //@fo:country"
    assert select(xml_of(result, "styles.xml"), path) == ["pt", "BR", "zxx", "none"]
    assert select(xml_of(result, "content.xml"), path) == ["pt", "BR"]
    styles = xml_of(output_of(rewrite("a.odt", LIBREOFFICE, target="ja")), "styles.xml")
    assert select(styles, "//style:default-style[@style:family='paragraph']//@style:language-asian") == ["ja"]


def test_refuses_an_encrypted_file(rewrite):
    name = "META-INF/manifest.xml"
    manifest = ENTRIES[name].replace(
        '"text/xml"/>', '"text/xml"><manifest:encryption-data/></manifest:file-entry>'
    )
    assert rewrite("a.odt", zipped(ENTRIES | {name: manifest})).failed("encrypted", "password")
