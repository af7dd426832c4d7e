import html.entities
import json
from pathlib import Path
from xml.etree import ElementTree

import html5lib
import pytest

SAMPLES = Path(__file__).parent / "samples/html"
PROSE = {"alt", "title", "placeholder", "label", "content", "value", "summary", "aria-label", "lang"}


def parsed(page):
    return html5lib.parse(page.decode(), namespaceHTMLElements=False)


def outline(element, path=()):
    """Each element with its ancestors and fixed attributes, and all code, in any order."""
    fixed = sorted((name, "" if name in PROSE else value) for name, value in element.attrib.items())
    code = "".join(element.itertext()) if element.tag in ("code", "kbd", "pre", "script", "style") else ""
    path = (*path, f"{element.tag} {fixed} {code}")
    return sorted([path, *(entry for child in element for entry in outline(child, path))])


def words(element):
    return "".join(element.itertext()).split()


@pytest.fixture
def written(rewrite):
    def run(page, mode="capitals", **options):
        done = rewrite("a.html", page, mode, **options)
        assert done.status == 0, done.error
        return done.output.decode()

    return run


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<p>\n One\n <b>two</b>  three. </p><div>Four</div>", ["One «two» three.", "Four"]),
        ("<li> <a href=x><b>Home</b></a> <img src=x></li>", ["Home"]),
        (
            "Press <kbd>Ctrl+<kbd>C</kbd></kbd> to <span translate=no>Go on</span>.",
            ["Press ‹Ctrl+C› to ‹Go on›."],
        ),
        ("a <img src=x> b<wbr>c <!-- d --> e <i class=icon></i> f", ["a ¤b¤c ¤e ¤f"]),
        ("a<b> </b>c", ["a« »c"]),
        ("One.<sup><a href=n>[1]</a></sup> The 1<sup>st</sup> 10<sup>2</sup> m", ["One.¤ The 1«st» 10¤ m"]),
        ("True<sup>[citation needed]</sup> story", ["True¤ story", "[citation needed]"]),
        ("It runs, <br>\n and on.<br>Main Street<br>Leeds", ["It runs,¶and on.", "Main Street", "Leeds"]),
        ("Write to<br>me@example.org<br><br>soon", ["Write to", "me@example.org", "soon"]),
        ("<b>a <i>b</b> c</i> d <a><div>e</div></a> <em>f", ["a", "b", "c", "d", "e", "f"]),
        ("<a>Two dogs</a> &middot; <a>A car</a><button>Play</button>", ["Two dogs", "A car", "Play"]),
        ("<a>Ann</a> met <a>Bob</a>", ["«Ann» met «Bob»"]),
        ("Show <select><option>ten<option>all</select> rows", ["Show ‹tenall› rows", "ten", "all"]),
        ("<label>Name <input type=text value=Sam></label><textarea>a <b></textarea>", ["Name"]),
        ("<ul><li translate=no>a<li>b</ul><p class='x\nnotranslate'>c<p>d", ["b", "d"]),
        ("<p>a <code>b</p><p>c", ["a", "c"]),
        ("<div translate=no>a<img alt=b><p translate=yes>c</p>d</div>", ["c"]),
        (
            "<pre>a <b>b</b></pre><script>'<p>c'</script><svg><text>d</text></svg><title>e <b></title>",
            ["e <b>"],
        ),
        ("See <a title='the map'>this <img alt=pin> place</a>.", ["See «this ¤place».", "the map", "pin"]),
        ("<input type=Submit value=Go><input value=no aria-label=Name>", ["Go", "Name"]),
        (
            "<meta name=description content=a><meta name=author content=b><meta property=og:title content=c>",
            ["a", "c"],
        ),
        ("<a title='one\r\n two' alt='three\n four'></a>", ["one\ntwo", "three four"]),
        (
            "a&nbspb &amp c &#150; &#x20AC &nosuch; AT&T 1 < 2 &div",
            ["a\xa0b & c – € ‹&nosuch;› AT&T 1 < 2 &div"],
        ),
        ("<img alt='a&copy=1 &copy b &nosuch;'>", ["a&copy=1 © b ‹&nosuch;›"]),
        ('<?xml version="1.0"?><p>a <?xml:namespace prefix = o /> b', ["a ¤b"]),
        ("a <?php echo $b->c ?> d <b e='never closed", ["a ¤d"]),
    ],
)
def test_passages(passages, written, page, expected):
    assert passages("a.html", page) == expected
    assert written(page, "copy") == page


def test_every_named_entity_is_read_as_a_browser_reads_it(passages):
    names = [name for name in html.entities.html5 if name not in ("Tab;", "NewLine;")]
    names += [name[:-1] for name in names if name.endswith(";")]
    found = passages("a.html", "".join(f"<p>a &{name} b" for name in names))
    assert found == [html.unescape(f"a &{name} b") for name in names]


def test_a_passage_knows_its_line(rewrite):
    listed = json.loads(rewrite("a.html", "<p>\r\na\r\n<img\ralt=b> c<p>\n\nd", "list").output)
    assert [passage["line"] for passage in listed] == [2, 4, 6]


def test_only_text_changes(written):
    page = (
        "\ufeff<P>\r\n  Go <A href='b' title=c>d &lt;\r\n e</A> <img alt='it&#39;s \"f\"'> g&nbsp;h\r\n</P>"
    )
    assert written(page) == (
        "\ufeff<P>\r\n  GO <A href='b' title=\"C\">D &lt; E</A> <img alt='IT&#39;S \"F\"'> G&nbsp;H\r\n</P>"
    )


@pytest.mark.parametrize("name", ["shop.html", "untidy.html"])
def test_a_browser_finds_the_same_page(rewrite, name):
    page = (SAMPLES / name).read_bytes()
    assert rewrite(name, page, "copy", target="en").output == page
    capitals = parsed(rewrite(name, page).output)
    assert [word.upper() for word in words(capitals)] == [word.upper() for word in words(parsed(page))]
    for seed in range(20):
        assert outline(parsed(rewrite(name, page, seed).output)) == outline(capitals)


def test_xhtml_stays_well_formed(rewrite, passages):
    page = (SAMPLES / "chapter.xhtml").read_bytes()
    assert passages("a.xhtml", page) == [
        "The first day",
        "It was ¤late when ‹&hero;› came¤ home,¶and the\xa0door was shut.",
        "She wrote a < b & c on «the ¤wall».",
        'a "red" wall',
    ]
    root = ElementTree.fromstring(rewrite("a.xhtml", page).output)
    assert root.get("lang") == root.get("{http://www.w3.org/XML/1998/namespace}lang") == "de"
    assert "WROTE A < B & C ON" in "".join(root.itertext())
    for seed in range(20):
        assert outline(ElementTree.fromstring(rewrite("a.xhtml", page, seed).output)) == outline(root)


@pytest.mark.parametrize(
    ("page", "target", "expected"),
    [
        ("<html>", "pt-BR", '<html lang="pt-BR">'),
        ("<html lang=en><body lang='en-GB'>", "de", "<html lang=\"de\"><body lang='de'>"),
        ("<html lang><i lang=fr translate=no>", "de", '<html lang="de"><i lang=fr translate=no>'),
        ('<html lang="en">', "ar", '<html dir="rtl" lang="ar">'),
        ('<html lang="he" dir="rtl">', "ks-Deva", '<html lang="ks-Deva" dir="ltr">'),
        ("<!doctype html>\n<p>", "fa", '<!doctype html><html lang="fa" dir="rtl">\n<p>'),
        ('<html lang="en">', "", '<html lang="en">'),
        ('<html lang="en" translate="no">', "de", '<html lang="en" translate="no">'),
        ('<p lang="en">', "ar", '<p lang="en">'),
    ],
)
def test_a_page_states_its_language(written, page, target, expected):
    assert written(page, target=target) == expected


@pytest.mark.parametrize(
    ("declaration", "label", "encoding", "text"),
    [
        ("<meta charset={}>", "windows-1252", "cp1252", "é €"),
        ("<meta charset='{}'/>", "ISO-8859-1", "cp1252", "“é”"),
        ('<meta content="text/html; charset={}" http-equiv=Content-Type>', "Shift_JIS", "cp932", "日本"),
        ("<meta charset={}>", "iso-2022-jp", "iso2022_jp", "日本"),
        ('<?xml version="1.0" encoding="{}"?>', "koi8-r", "koi8_r", "да"),
        ("<meta charset={}>", "windows-1252", "utf-8", "é €"),
        ("\ufeff<meta charset={}>", "utf-16", "utf-16-le", "é €"),
    ],
)
def test_a_page_is_read_as_it_declares_and_written_in_utf8(written, declaration, label, encoding, text):
    page = f"{declaration}<p>{text}"
    assert written(page.format(label).encode(encoding), "copy") == page.format("utf-8")


def test_a_page_that_comes_to_need_a_charset_gets_one(written):
    page = "<html><head></head>caf&eacute;"
    assert written(page, "copy", target="") == page
    assert written(page, target="") == '<html><head><meta charset="utf-8"></head>CAFé'
    assert written("caf&eacute;") == "CAFé"


def test_a_bad_encoding_is_named(rewrite):
    rewrite("a.html", b"<p>\n\xe9").failed("line 2", "--encoding")
    rewrite("a.html", b"<meta charset=nosuch>\xe9").failed("nosuch", "--encoding")


def test_too_many_tags_are_refused(rewrite):
    rewrite("a.html", "<!>" * 5_000_001).failed("5000000 tags")


def test_a_form_sends_what_it_sent(written):
    page = "<html><select><option> red <option value=b>blue</select>"
    assert written(page, target="") == '<html><select><option value="red"> RED <option value=b>BLUE</select>'


@pytest.mark.parametrize("tag", ["b", "div", "sup", "span translate=yes", "select"])
def test_deep_nesting_is_read(written, tag):
    page = f"<{tag}>word " * 20000 + f"</{tag.split()[0]}>" * 20000
    assert written(page).lower() == page
