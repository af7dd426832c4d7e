import re
from collections import Counter

import pytest
from lxml import etree
from support.archives import SAMPLES, SEEDS, local_name, output_of
from translate.storage import poxliff, xliff, xliff2

VERSION_1 = (SAMPLES / "xliff/version1.xlf").read_text()
VERSION_2 = (SAMPLES / "xliff/version2.xlf").read_text()
REVIEW = ' state="needs-review-translation" state-qualifier="mt-suggestion"'


def file_with(units, attributes=' target-language="de"', prolog=""):
    file = f'<file source-language="en"{attributes}><body>{units}</body></file>'
    return f'{prolog}<xliff version="1.2">{file}</xliff>'


def unit_with(source):
    return f'<trans-unit id="a"><source>{source}</source></trans-unit>'


def test_reads_the_sources_that_lack_a_translation(passages):
    assert passages("a.xlf", VERSION_1) == [
        *("Save & close", "a < b", "Open"),
        "Press «the key» ‹{{key}}› or «click» ‹%d› times in ‹Tolka›.",
        "One «two ¤three» four¤ five",
        "A sentence on¶two lines",
        *("First.", "Second.", "Fourth.", "One file", "%d files"),
    ]
    expected = ["Press «the key» ‹%d› times «now».", "Open", "Start ‹Tolka› or ‹Marian›.", "Lose nothing"]
    assert passages("a.xliff", VERSION_2) == expected


def test_fills_version_1_for_review(rewrite):
    store = xliff.xlifffile.parsestring(output_of(rewrite("a.xlf", VERSION_1)))
    units = {unit.xmlelement.get("id"): unit for unit in store.units}
    assert store.gettargetlanguage() == "de"
    expected = {"missing": "SAVE & CLOSE", "empty": "A < B", "new": "OPEN", "done": "Drucken", "brand": None}
    expected |= {"segments": "FIRST. SECOND.", "half": "Drittens. FOURTH."}
    assert {name: units[name].target for name in expected} == expected
    assert [name for name, unit in units.items() if not unit.isreview()] == ["done", "brand"]
    assert not units["empty"].isapproved()


def test_fills_version_2_for_review(rewrite):
    result = output_of(rewrite("a.xlf", VERSION_2))
    targets = [unit.target for unit in xliff2.Xliff2File.parsestring(result).units]
    assert {"Drucken", "OPEN", "START Tolka OR Marian.", "LOSE NOTHING"} <= set(targets)
    root = etree.fromstring(result)
    assert root.get("trgLang") == "de"
    states = [segment.get("state") for segment in root.iter("{*}segment")]
    assert states == ["translated", "reviewed", "translated", "translated", None, "translated"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_all_else_comes_back_byte_for_byte(rewrite, line_end):
    source = "<source>a\nb &#65;</source>"
    unit = f"\n <trans-unit id='a'  >\n  {source}%s\n </trans-unit><!-- <x> --><?note a?>\n"
    for mode, text in (("copy", "a\nb &#65;"), ("capitals", "A\nB A")):
        before, after = (
            file_with(unit % target, prolog="\ufeff").replace("\n", line_end)
            for target in ("", f"\n  <target{REVIEW}>{text}</target>")
        )
        assert output_of(rewrite("a.xlf", before, mode)).decode() == after


@pytest.mark.parametrize("source", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_second_run_changes_nothing(rewrite, source):
    result = output_of(rewrite("a.xlf", source))
    assert output_of(rewrite("a.xlf", result, 1)) == result


@pytest.mark.parametrize("seed", SEEDS)
def test_any_translation_keeps_the_codes(rewrite, seed):
    def codes(content):
        return Counter((local_name(code), *code.items()) for code in content.iterdescendants())

    for source in (VERSION_1, VERSION_2):
        root = etree.fromstring(output_of(rewrite("a.xlf", source, seed)))
        for target in root.iter("{*}target"):
            assert codes(target) == codes(target.getprevious())
            started = set()
            for code in target.iter("{*}bx", "{*}ex"):
                assert (code.get("rid") in started) == (local_name(code) == "ex")
                started.add(code.get("rid"))


@pytest.mark.parametrize(
    ("target", "forms"),
    [
        ("de", ["ONE FILE", "%D FILES"]),
        ("pl", ["ONE FILE", "%D FILES", "%D FILES"]),
        ("ru", ["%D FILES"] * 3),
        ("ar", ["%D FILES", "ONE FILE", *["%D FILES"] * 4]),
    ],
)
def test_fills_each_plural_form_of_the_language(rewrite, target, forms):
    store = poxliff.PoXliffFile.parsestring(output_of(rewrite("a.xlf", VERSION_1, target=target)))
    (group,) = (unit for unit in store.units if unit.hasplural())
    assert [str(form) for form in group.target.strings] == forms
    assert [unit.xmlelement.get("id") for unit in group.units] == [f"files[{i}]" for i in range(len(forms))]


def test_refuses_a_file_for_another_language(rewrite):
    assert rewrite("a.xlf", file_with("", ' target-language="fr"')).failed("target-language", "'fr'", "'de'")
    assert rewrite("a.xlf", VERSION_2.replace('srcLang="en"', 'trgLang="fr"')).failed("line 2", "trgLang")
    source = file_with("", ' target-language="de_CH"')
    assert output_of(rewrite("a.xlf", source)).decode() == source


def test_expands_no_entity(rewrite, passages, tmp_path):
    (tmp_path / "other.txt").write_text("not for the translator")
    entities = f'<!DOCTYPE xliff [<!ENTITY a SYSTEM "{tmp_path}/other.txt"><!ENTITY b "&a;&a;">]>'
    source = file_with(unit_with("Read &a; and &b;"), prolog=entities)
    assert passages("a.xlf", source) == ["Read ‹&a;› and ‹&b;›"]
    assert b">READ &a; AND &b;</target>" in output_of(rewrite("a.xlf", source))


def test_writes_no_forbidden_character(rewrite):
    result = output_of(rewrite("a.xlf", file_with(unit_with("a\x01b\uffffc&#13;")))).decode()
    assert re.search("<target.*?>(.*)</target>", result)[1] == "ABC&#13;"


@pytest.mark.parametrize(
    ("declared", "real"), [("UTF-16", "utf-16"), ("ISO-8859-1", "latin-1"), ("utf-16", "utf-8")]
)
def test_another_encoding_becomes_utf8(rewrite, declared, real):
    source = file_with(unit_with("café"), prolog=f'<?xml version="1.0" encoding="{declared}"?>')
    result = output_of(rewrite("a.xlf", source.encode(real)))
    assert etree.fromstring(result).findtext(".//target") == "CAFé"
    assert "CAFé".encode() in result


def test_refuses_codes_that_nest_too_deep(rewrite):
    starts, ends = ([f'a<{name} id="{i}"/>' for i in range(300)] for name in ("bx", "ex"))
    assert rewrite("a.xlf", file_with(unit_with("".join(starts + ends[::-1])))).failed("more than 256 deep")


def test_refuses_other_xml(rewrite):
    assert rewrite("a.xlf", "<resources/>").failed("not XLIFF", "<resources>")
