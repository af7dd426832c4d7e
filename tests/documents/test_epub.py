import io

import pytest
from ebooklib import epub
from lxml import etree
from support.archives import SAMPLES, SEEDS, output_of, sample_entries, select, unzipped, xml_of, zipped

ENTRIES = sample_entries("epub")
BOOK = zipped(ENTRIES)
LIBREOFFICE = (SAMPLES / "epub/garden.epub").read_bytes()


def encrypted_with(algorithm):
    data = '<EncryptedData xmlns="http://www.w3.org/2001/04/xmlenc#">'
    data += f'<EncryptionMethod Algorithm="{algorithm}"/>'
    return zipped(ENTRIES | {"META-INF/encryption.xml": f"<encryption>{data}</EncryptedData></encryption>"})


def test_reads_the_spine_in_order(passages):
    assert [text.strip("«»") for text in passages("a.epub", BOOK)] == [
        *("Salt & sea", "A short book.", "Start"),
        *("The ship left «at night» with no lights.", "The ship came home."),
        *("Leaving", "Salt & sea", "Leaving"),
    ]


@pytest.mark.parametrize("ignore_ncx", [False, True])
def test_a_reader_sees_the_translation(rewrite, ignore_ncx):
    book = epub.read_epub(io.BytesIO(output_of(rewrite("a.epub", BOOK))), {"ignore_ncx": ignore_ncx})
    metadata = [
        book.get_metadata("DC", name)[0][0] for name in ("title", "description", "creator", "language")
    ]
    assert metadata == ["SALT & SEA", "A SHORT BOOK.", "Anonymous", "de"]
    assert [(link.title, link.href) for link in book.toc] == [("LEAVING", "text/first.xhtml")]
    assert b"<p>THE SHIP LEFT <em>AT NIGHT</em> WITH NO LIGHTS.</p>" in book.get_item_with_id("b").content


def test_a_copy_is_the_same_file(rewrite):
    assert output_of(rewrite("a.epub", LIBREOFFICE, "copy", target="")) == LIBREOFFICE


def test_adds_a_missing_language(rewrite):
    name = "book/package.opf"
    source = zipped(ENTRIES | {name: ENTRIES[name].replace("<dc:language>en</dc:language>", "")})
    assert select(xml_of(output_of(rewrite("a.epub", source)), name)[0], "dc:language/text()") == ["de"]


@pytest.mark.parametrize("seed", SEEDS)
def test_any_translation_keeps_the_elements(rewrite, seed):
    def elements(data):
        entries = [
            contents for name, contents in unzipped(data).items() if name.endswith(("ml", "opf", "ncx"))
        ]
        return [sorted(node.tag for node in etree.fromstring(entry).iter("{*}*")) for entry in entries]

    for source in (BOOK, LIBREOFFICE):
        assert elements(output_of(rewrite("a.epub", source, seed))) == elements(source)


def test_refuses_drm_but_not_obfuscated_fonts(rewrite):
    assert rewrite("a.epub", encrypted_with("http://www.w3.org/2001/04/xmlenc#aes128-cbc")).failed("DRM")
    assert rewrite("a.epub", encrypted_with("http://www.idpf.org/2008/embedding")).status == 0
