"""What all zipped formats share."""

import io
import struct
import zipfile

import pytest
from support.archives import SAMPLES, output_of, sample_entries, zipped

ENTRIES = sample_entries("docx")
BODY = "word/document.xml"
LIMIT = 512 << 20


def with_last_entrys(offset, value, data):
    """Changes a field in the central directory."""
    data = bytearray(data)
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + offset, value)
    return bytes(data)


@pytest.mark.parametrize("name", ["docx/garden.docx", "odt/garden.odt", "epub/garden.epub"])
def test_entries_keep_their_order_and_packing(rewrite, name):
    source = (SAMPLES / name).read_bytes()
    result = output_of(rewrite(name.partition("/")[2], source))
    before, after = (zipfile.ZipFile(io.BytesIO(data)) for data in (source, result))
    assert after.testzip() is None
    assert after.namelist() == before.namelist()
    for old, new in zip(before.infolist(), after.infolist(), strict=True):
        assert new.date_time == old.date_time
        if not old.filename.endswith(("ml", "opf", "ncx")):
            assert (new.CRC, new.compress_type, new.compress_size) == (
                old.CRC,
                old.compress_type,
                old.compress_size,
            )
    if "mimetype" in before.namelist():
        assert result[30:50] == b"mimetypeapplication/"


def test_refuses_what_unpacks_past_the_limit(rewrite):
    source = zipped(ENTRIES | {"word/media/a.bin": bytes(1 << 20)})
    assert rewrite("a.docx", with_last_entrys(24, LIMIT, source)).failed("unpacks to more", str(LIMIT))
    assert rewrite("a.docx", with_last_entrys(24, 100, source)).failed("a.bin", "100 bytes", str(LIMIT))


def test_refuses_too_many_entries(rewrite):
    assert rewrite("a.odt", zipped(dict.fromkeys(map(str, range(50_001)), b""))).failed("50001", "50000")


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "empty"),
        (b"{\\rtf1 Hello}", "not DOCX"),
        (zipped(ENTRIES)[:-100], "damaged"),
        (with_last_entrys(16, 0, zipped(ENTRIES)), "word/document.xml is damaged"),
        (with_last_entrys(8, 8 << 16 | 1, zipped(ENTRIES)), "encrypted"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "old binary Office format"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        (zipped(sample_entries("odt")), "not DOCX"),
        (zipped(sample_entries("pptx")), "not DOCX"),
        (zipped(ENTRIES | {BODY: "<a>\n<b></a>"}), "word/document.xml: line 2: the XML is not well-formed"),
        (zipped(ENTRIES | {BODY: "<a>" * 100_000 + "</a>" * 100_000}), "nested more than 256 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_what_is_wrong_with_a_file(rewrite, contents, words):
    assert rewrite("a.docx", contents).failed(words)
