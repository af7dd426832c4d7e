"""Zipped documents for the tests of their formats."""

import io
import zipfile

from lxml import etree

from support.program import ROOT

SAMPLES = ROOT / "tests/documents/samples"
SEEDS = range(12)


def sample_entries(name):
    """The entries of samples/NAME/entries.txt, each of which follows a line "==> NAME"."""
    entries = (SAMPLES / name / "entries.txt").read_text().split("\n==> ")[1:]
    return dict(entry.split("\n", 1) for entry in entries)


def zipped(entries):
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for name, contents in entries.items():
            archive.writestr(
                name, contents, zipfile.ZIP_STORED if name == "mimetype" else zipfile.ZIP_DEFLATED
            )
    return result.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def output_of(done):
    assert done.status == 0, done.error
    return done.output


def xml_of(data, name):
    return etree.fromstring(unzipped(data)[name])


def select(node, path):
    return node.xpath(path, namespaces={prefix: uri for prefix, uri in node.nsmap.items() if prefix})


def local_name(node):
    return etree.QName(node).localname


def capitals(text):
    return text.encode().upper().decode()
