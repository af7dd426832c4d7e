import random
import re
from html.parser import HTMLParser

import pytest

# Each has one usual translation, up to its ending.
NOUNS = {
    "man": "mann|männer", "woman": "frau", "dog": "hund", "girl": "mädchen", "boy": "junge", "child": "kind",
    "water": "wasser", "street": "straße", "beach": "strand", "ball": "ball", "table": "tisch",
    "guitar": "gitarre", "shirt": "hemd|shirt|oberteil", "building": "gebäude", "snow": "schnee",
    "park": "park", "jacket": "jacke", "camera": "kamera", "group": "gruppe", "bench": "bank",
    "car": "auto|wagen", "horse": "pferd", "stage": "bühne",
}  # fmt: skip
TAGS = ['<a href="/x?a=1&amp;b=2">', "<i>", "<span class='c'>", "<em>"]


class Outline(HTMLParser):
    """Each element with its ancestors, and the text. A close that matches no open is an error."""

    def __init__(self, html):
        super().__init__()
        self.open, self.elements, self.text = [], [], ""
        self.feed(html)
        self.close()
        assert self.open == [], html
        self.elements.sort()

    def handle_starttag(self, tag, _):
        self.elements.append((*(source for _, source in self.open), self.get_starttag_text()))
        if tag != "img":
            self.open.append((tag, self.get_starttag_text()))

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        self.text += data


def with_tags(words, generator, depth=0):
    """Random nested elements and images. A word is never cut."""
    parts, at = [], 0
    while at < len(words):
        size = generator.choice([1, 1, 1, 1, 2, 4, 9])
        chunk, at = words[at : at + size], at + size
        if generator.random() < 0.25 and depth < 3:
            tag = generator.choice(TAGS)
            parts.append(f"{tag}{with_tags(chunk, generator, depth + 1)}</{re.match(r'<([a-z]+)', tag)[1]}>")
        else:
            parts.append(" ".join(chunk))
        if generator.random() < 0.05:
            parts.append('<img src="a > b">')
    return " ".join(parts)


@pytest.mark.parametrize(
    "html",
    [
        "<p>One <b>two</b> three.</p>\n\n<ul>\n  <li> Four <i>five <u>six</u></i>! Seven. </li>\n</ul>",
        '<!-- a > b --><title>Ab</title><script>if (a<b) "</p>"</script><p title="a>b">Cd',
        "<b>One. Two.</b> Three <a href=x/>four</a>",
        "Press <kbd>Ctrl+<kbd>C</kbd></kbd> to <span translate=no>@@</span>, &theta; ok<br>no",
        '<p class="x notranslate">@<p>@</p>@</p><pre>\n @ </pre>',
        "a <img src=x> b<img>, <img>c <b></b>d",
        "<b>a <i>b</b> c</i> </u> <a><div>d</div></a> <em>e",
        "<b>" * 100 + "a" + "</b>" * 100,
        "ab <b attribute='never closed",
        "12 &lt; 13 <b>&amp;</b> 4",
        "One.<sup><a href=n>[1]</a></sup> The 1<sup>st</sup> m<sup>2</sup> here",
        "日<b>本</b>語",
    ],
)
def test_a_copy_is_the_same_markup(server, html):
    assert server.translate(html, format="html") == html


def test_entities_are_read_and_white_space_is_as_a_browser_shows_it(server):
    html = "<p>\n  Gr&uuml;&#223;e\n  &#x20AC;<b> a </b>b\n</p>"
    assert server.translate(html, format="html", glossary={"a": "x"}) == "<p>\n  Grüße € <b>x</b> b\n</p>"


@pytest.mark.parametrize("html", ["<a>One <img></a> two five", "<i><a>One <img></a></i> two five"])
def test_an_image_that_ends_a_link_stays_apart_from_the_next_word(server, html):
    assert server.translate(html, format="html", glossary={"five": "cinq"}) == html.replace("five", "cinq")


def test_random_markup_survives_two_models(server):
    generator = random.Random(1)
    words = ["One", "two.", "Three,", "four!", "five", "six", "7", "eight"]
    pages = [f"<p>{with_tags(generator.choices(words, k=9), generator)}</p>" for _ in range(100)]
    expected = [page.replace("five", "cinq") for page in pages]
    assert server.translate(pages, "fr", format="html", glossary={"five": "cinq"}) == expected


def test_a_footnote_does_not_join_two_sentences(real):
    first, second = "Two dogs play in the snow.", "A girl watches them."
    expected = f"{real.translate(first)}<sup>1</sup> {real.translate(second)}"
    assert real.translate(f"{first}<sup>1</sup> {second}", format="html") == expected


def test_the_links_of_a_menu_are_translated_apart(real):
    def menu(first, second, third):
        return f"<span><a>{first}</a><a>{second}</a> | <button>{third}</button></span>"

    items = ["Two dogs", "A red car", "Children play"]
    assert real.translate(menu(*items), format="html") == menu(*real.translate(items))


def test_a_translation_cannot_add_markup(real):
    result = real.translate("A &lt;script&gt; dog &amp; a cat &lt;b&gt;. 1 < 2", format="html")
    assert Outline(result).elements == []


def landing_rate(server, lines):
    generator = random.Random(2)
    cases = []
    for line in lines:
        words = line.split()
        if places := [i for i, word in enumerate(words) if word.rstrip(".,") in NOUNS]:
            at = generator.choice(places)
            noun = words[at].rstrip(".,")
            words[at] = words[at].replace(noun, f"<b>{noun}</b>")
            cases.append((noun, with_tags(words, generator)))
    cases = cases[:200]
    assert len(cases) == 200
    hits = 0
    results = server.translate([html for _, html in cases], format="html")
    for (noun, html), result in zip(cases, results, strict=True):
        assert Outline(result).elements == Outline(html).elements
        inside = Outline(re.search("<b>(.*)</b>", result)[1]).text
        hits += len(inside.split()) == 1 and re.search(NOUNS[noun], inside.lower()) is not None
    return hits / len(cases)


def test_tags_come_back_once_and_land_on_their_nouns(real, shared):
    rate = landing_rate(real, (shared / "data/multi30k/test2016.en").read_text().splitlines())
    print(f"{rate:.1%} of the tags are around their noun's translation alone")
    assert rate >= 0.8
