import shutil
import subprocess
from pathlib import Path

import polib
import pytest

SAMPLES = Path(__file__).parent / "samples/po"
TEMPLATE = (SAMPLES / "template.pot").read_text()
PARTIAL = (SAMPLES / "partial.po").read_text()
needs_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")


def catalogue(done):
    assert done.status == 0, done.error
    return polib.pofile(done.output.decode())


def entry(msgid, flag="", plural=None):
    lines = [f"#, {flag}"] if flag else []
    lines.append(f'msgid "{polib.escape(msgid)}"')
    lines += [f'msgid_plural "{plural}"', 'msgstr[0] ""', 'msgstr[1] ""'] if plural else ['msgstr ""']
    return "\n".join(lines) + "\n\n"


def header(*fields):
    return 'msgid ""\nmsgstr ""\n' + "".join(f'"{field}\\n"\n' for field in fields) + "\n"


def check_with_msgfmt(done):
    assert done.status == 0, done.error
    command = ["msgfmt", "--check-format", "--check-header", "--use-fuzzy", "-o", "-", "-"]
    checked = subprocess.run(command, input=done.output, capture_output=True, check=False)
    assert checked.returncode == 0, checked.stderr.decode()


def test_only_empty_translations_change(rewrite):
    expected = PARTIAL.replace('#| msgid "Rename"', '#, fuzzy\n#| msgid "Rename"')
    expected = expected.replace('it"\nmsgstr ""', 'it"\nmsgstr "RENAME IT"')
    expected = expected.replace('#, c-format\nmsgid "%d', '#, fuzzy, c-format\nmsgid "%d')
    expected = expected.replace('msgstr[1] ""', 'msgstr[1] "%d FILES"')
    assert rewrite("a.po", PARTIAL).output.decode() == expected
    assert rewrite("a.po", expected, 1).output.decode() == expected
    windows = "\ufeff" + PARTIAL.replace("\n", "\r\n")
    assert rewrite("a.po", windows.encode("utf-16-le")).output.decode() == "\ufeff" + expected.replace(
        "\n", "\r\n"
    )


def test_a_copied_template_has_its_sources_as_fuzzy_translations(rewrite):
    result = catalogue(rewrite("a.pot", TEMPLATE, "copy", target="pt-BR"))
    assert result.metadata["Language"] == "pt_BR"
    assert result.metadata["Content-Type"] == "text/plain; charset=UTF-8"
    assert result.metadata["Plural-Forms"] == "nplurals=2; plural=(n > 1);"
    *messages, thanks = result
    assert all(message.fuzzy for message in messages)
    assert all(message.msgstr == message.msgid for message in messages if not message.msgid_plural)
    assert (thanks.msgstr, thanks.fuzzy) == ("", False)


@needs_gettext
@pytest.mark.parametrize("target", ["de", "fr", "ru", "ja", "ar"])
def test_msgfmt_accepts_any_translation(rewrite, target):
    for mode in ["copy", "capitals", *range(25)]:
        check_with_msgfmt(rewrite("a.pot", TEMPLATE, mode, target=target))


@needs_gettext
@pytest.mark.parametrize(
    "target", ["zh", "is", "cs", "pl", "lt", "lv", "ro", "se", "sl", "gd", "mt", "ga", "cy"]
)
def test_msgfmt_accepts_each_plural_rule(rewrite, target):
    check_with_msgfmt(rewrite("a.pot", TEMPLATE, target=target))


@needs_gettext
@pytest.mark.parametrize("name", ["coreutils", "gtk20", "git"])
def test_a_real_catalogue_passes_msgfmt(rewrite, name):
    compiled = Path(f"/usr/share/locale/de/LC_MESSAGES/{name}.mo")
    if not compiled.exists():
        pytest.skip(f"needs {compiled}")
    messages = polib.mofile(str(compiled))
    flagged = "".join(entry(m.msgid, "c-format") for m in messages if not m.msgctxt and not m.msgid_plural)
    for seed in range(2):
        check_with_msgfmt(rewrite("a.pot", flagged, seed))


@pytest.mark.parametrize(
    ("target", "counted", "uncounted"),
    [
        ("de", "SP", "SP"),
        ("fr", "SP", "PP"),
        ("ru", "SPP", "PPP"),
        ("pl", "SPP", "SPP"),
        ("ja", "P", "P"),
        ("ar", "PSPPPP", "PSPPPP"),
    ],
)
def test_a_form_that_serves_other_numbers_than_one_shows_the_number(rewrite, target, counted, uncounted):
    english = header("Plural-Forms: nplurals=2; plural=(n != 1);")
    for flag in ("c-format", ""):
        source = english + entry("%d s", flag, "%d p") + entry("One s", flag, "%d p")
        result = catalogue(rewrite("a.pot", source, target=target))
        forms = ["".join(form[-1] for form in message.msgstr_plural.values()) for message in result]
        assert forms == [counted, uncounted]


def test_a_catalogue_keeps_its_own_plural_rule(rewrite):
    rule = "nplurals=3; plural=n==0 ? 0 : !(n-1) ? 2 : 1;"
    source = header("Language: de", f"Plural-Forms: {rule}") + entry("s", plural="p")
    result = catalogue(rewrite("a.po", source))
    assert result.metadata["Plural-Forms"] == rule
    assert result[0].msgstr_plural == {0: "P", 1: "P", 2: "S"}


def test_plurals_need_a_rule(rewrite):
    assert rewrite("a.pot", TEMPLATE, target="tlh").failed("plural rule of 'tlh'", "Plural-Forms")
    assert rewrite("a.pot", TEMPLATE, target="").failed("language of the translation is unknown")
    assert rewrite("a.po", PARTIAL.replace("n != 1", "n +")).failed("Plural-Forms is invalid")
    assert catalogue(rewrite("a.pot", entry("Yes"), target="tlh")).metadata["Language"] == "tlh"


@pytest.mark.parametrize(
    ("stated", "target", "accepted"),
    [
        ("fr", "de", False),
        ("French", "de", False),
        ("pt_PT", "pt-BR", False),
        ("zh_TW", "zh-Hans", False),
        ("sr@latin", "sr-Cyrl", False),
        ("pt_BR", "pt", True),
        ("zh_TW", "zh-Hant", True),
        ("nb_NO.UTF-8", "no", True),
    ],
)
def test_another_language_is_refused(rewrite, stated, target, accepted):
    done = rewrite("a.po", header(f"Language: {stated}") + entry("Yes"), target=target)
    assert catalogue(done).metadata["Language"] == stated if accepted else done.failed(f"'{stated}'")


@pytest.mark.parametrize(("charset", "word"), [("ISO-8859-1", "Größe"), ("Shift_JIS", "表示")])
def test_the_declared_charset_is_read(rewrite, charset, word):
    source = header(f"Content-Type: text/plain; charset={charset}") + f'msgid "a"\nmsgstr "{word}"\n'
    result = catalogue(rewrite("a.po", source.encode(charset)))
    assert (result[0].msgstr, result.metadata["Content-Type"]) == (word, "text/plain; charset=UTF-8")


@pytest.mark.parametrize("fields", [r"Language: \nX: y", r"X: y\nLanguage:", "X: y", r"X: y\nLanguage: \n"])
def test_a_header_on_one_line_is_completed(rewrite, fields):
    metadata = catalogue(rewrite("a.po", f'msgid ""\nmsgstr "{fields}"\n\n' + entry("Yes"))).metadata
    assert (metadata["X"], metadata["Language"], len(metadata)) == ("y", "de", 4)


def test_directives_are_objects_and_help_is_unwrapped(passages):
    found = passages("a.pot", TEMPLATE)
    assert 'Copied ‹%d› of ‹%-10s› to "‹%s›", which is 100% of ‹%<PRIu64>› bytes.' in found
    assert "Type {name} for ‹{user}› in ‹{width:>10}› columns" in found
    start = found.index(
        "Usage: ‹%s› [OPTION]... FILE\n"
        "Copy each file into the folder, and keep the times at which¶it was changed."
    )
    assert found[start + 1 : start + 3] == [
        "copy hidden files too, such as those whose¶names start with a dot",
        "stop after ‹%d› files",
    ]


@pytest.mark.parametrize(
    "options", ["-b, --binary", "-n, --quiet, --silent", "-e script, --expression=script"]
)
def test_options_on_a_line_of_their_own_are_no_part_of_their_explanation(passages, options):
    assert passages("a.pot", entry(f"  {options}\n          do it so\n")) == ["do it so"]


@pytest.mark.parametrize(
    ("label", "seen", "written"),
    [
        ("_Open", "Open", "_OPEN"),
        ("&Open", "Open", "&OPEN"),
        ("Sa_ve", "Save", "SA_VE"),
        ("Save _As…", "Save As…", "SAVE _AS…"),
        ("<b>_Bold</b>", "<b>Bold</b>", "<B>_BOLD</B>"),
        ("Drag && &Drop", "Drag & Drop", "&DRAG && DROP"),
    ],
)
def test_an_accelerator_is_hidden_and_restored(rewrite, passages, label, seen, written):
    assert passages("a.pot", entry(label)) == [seen]
    assert catalogue(rewrite("a.pot", entry(label)))[0].msgstr == written
    marker = "_" if "_" in label else "&"
    for seed in range(10):
        text = catalogue(rewrite("a.pot", entry(label), seed))[0].msgstr.replace(2 * marker, "")
        assert text.count(marker) == 1
        assert text.partition(marker)[2][0].isalpha()


def test_names_and_ampersands_are_no_accelerators(passages):
    texts = [
        "Invalid file_name",
        "max_size",
        "R&D",
        "AT&T",
        "Cut & paste",
        "A &amp; B",
        "Set LC_ALL",
        "a_b_c",
    ]
    assert passages("a.pot", "".join(map(entry, ["_Open", "&Close", *texts])))[2:] == texts


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('msgid "a"\nmsgstr "b\n', ["line 2", "quotation mark"]),
        ('msgid "a"\n\nmsgid "b"\nmsgstr ""', ["line 3", "expected msgstr"]),
        ('\nmsgid "C:\\dir"\nmsgstr ""', ["line 2", "escape"]),
        ("<<<<<<< HEAD\n", ["line 1", "expected msgid"]),
        (header("Content-Type: text/plain; charset=none"), ["charset 'none'"]),
    ],
)
def test_a_bad_catalogue_is_refused(rewrite, source, words):
    assert rewrite("a.po", source).failed(*words)
