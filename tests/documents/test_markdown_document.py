import json
import random
import re
import string
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.tasklists import tasklists_plugin

ROOT = Path(__file__).parents[2]
SAMPLES = Path(__file__).parent / "samples/markdown"
DOCS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

PARSER = MarkdownIt("gfm-like")
PARSER.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
PARSER.use(front_matter_plugin).use(footnote_plugin, inline=False, move_to_end=False).use(tasklists_plugin)
PARSER.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
PARSER.add_render_rule("footnote_reference_open", lambda *_: "<aside>")
PARSER.add_render_rule("footnote_reference_close", lambda *_: "</aside>")
PARSER.add_render_rule("footnote_ref", lambda _, tokens, at, *__: f"<code>{tokens[at].meta['label']}</code>")


class Rendered(HTMLParser):
    """What markdown-it makes of a file: the blocks in order, and the rest sorted, as marks may move."""

    def __init__(self, markdown):
        super().__init__()
        self.elements, self.code, self.text, self.tooltips, self.open_code = [], [], "", [], []
        environment = {}
        tokens = PARSER.parse(markdown, environment)
        self.blocks = [(token.type, token.markup, token.info, token.attrs) for token in tokens]
        self.code += [token.content for token in tokens if token.type == "front_matter"]
        self.feed(PARSER.renderer.render(tokens, PARSER.options, environment))
        self.close()
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        prose = {"alt", "title", "aria-label"}
        self.tooltips += [" ".join((value or "").split()) for name, value in attributes if name in prose]
        fixed = [(name, "" if name in prose else value or "") for name, value in attributes]
        if tag != "wbr" and [tag, *(name for name, _ in fixed)] != ["a", "id"]:
            self.elements.append(("s" if tag == "del" else tag, fixed))
        if tag in ("code", "pre") or "math" in (dict(attributes).get("class") or ""):
            self.open_code.append(tag)

    def handle_endtag(self, tag):
        if self.open_code[-1:] == [tag]:
            self.open_code.pop()

    def handle_data(self, data):
        self.text += data
        if self.open_code:
            self.code.append(data)

    def structure(self):
        return self.blocks, sorted(self.elements), sorted(self.code)


@pytest.fixture
def written(rewrite):
    def run(markdown, mode="capitals"):
        done = rewrite("a.md", markdown, mode)
        assert done.status == 0, done.error
        return done.output.decode()

    return run


def check(written, markdown, seeds):
    source = Rendered(markdown)
    assert written(markdown, "copy") == markdown
    capitals = Rendered(written(markdown))
    assert capitals.structure() == source.structure(), markdown
    assert capitals.text.upper() == source.text.upper(), markdown
    assert [text.upper() for text in capitals.tooltips] == [text.upper() for text in source.tooltips]
    for seed in seeds:
        assert Rendered(written(markdown, seed)).structure() == source.structure(), (seed, markdown)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# One *two* #\n\nThree `a`\nand **four**.  \nFive", ["One «two»", "Three ‹a›¶and «four».", "Five"]),
        ("\ufeff---\r\na: b\r\n---\r\nOne\r\ntwo\r\n", ["One¶two"]),
        ("+++\na = 1\n+++\nOne", ["One"]),
        ("---\nOne\n---", ["One"]),
        ("```\na\n```\n\n    b\n\n[c]: d 'e'\n\n$$\nf\n+ g\n$$", []),
        ("- [x] **All of it**\n- [a](b) | [c](d)", ["All of it", "a", "c"]),
        ('See [a](b "c") ![d *e*](f) now', ["See «a» ¤now", "c", "d «e»"]),
        ("![](a.png) One [](b) two", ["One ¤two"]),
        (
            "At <http://a.b> or www.a.b/__c__/d, :tada: 1:2:3",
            ["At ‹http://a.b› or ‹www.a.b/__c__/d›, ‹:tada:› 1:2:3"],
        ),
        ("From $5 to $6, if $a_1 * b$ holds", ["From $5 to $6, if ‹a_1 * b› holds"]),
        ("\\*a\\* &amp; &copy; &copy &nosuch;", ["*a* & © &copy ‹&nosuch;›"]),
        ("> [!TIP]\n> One[^a] two\n\n[^a]: Three\n[^b]: Four", ["One¤ two", "Three", "Four"]),
        ("## One {#id}\n\n[TOC]\n\n:::note\nTwo\n:::", ["One", "Two"]),
        ("One\na|b\n-|:-:\nc \\| d|e", ["One", "a", "b", "c | d", "e"]),
        ("If ${a}_{1}$ or $${b}_{2}$$, [see](_c) d_", ["If ‹{a}_{1}› or ‹{b}_{2}›, «see» d_"]),
        ('[![](a "[b")](c)', ["[b"]),
        ("One `\n`\n`a`", ["One ‹›¶‹a›"]),
        ("a|b\n-|-\n# One\nTwo\n---|---", ["a", "b", "One", "Two¶---|---"]),
        ('[a]([a](b "c")\n\n[a]: d', ["a", "a", "c"]),
        ("<!-- a --> One\n<!-- b --> Two", ["One", "Two"]),
        ("**\\\nOne** `\na\n` two", ["One", "‹a› two"]),
        ("A <kbd>*b*</kbd> <i title=c>d</i><br>E", ["A ‹b› «d»", "c", "E"]),
        ("<details>\n<summary>One</summary>\n\nTwo\n\n</details>", ["One", "Two"]),
        ('<div translate="no">\n\nOne [a](b "c")\n\n</div>\n\nTwo <code>\n\nThree', ["Two", "Three"]),
    ],
)
def test_passages(passages, written, markdown, expected):
    assert passages("a.md", markdown) == expected
    assert written(markdown, "copy") == markdown


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("> - a\r\n>   b\r\nc  \r\n>   d", "> - A\r\n>   B\r\nC  \r\n>   D"),
        ("a_b 2 * 3, ~5 or ~6 [c] < d & e! #1 $5 \\d | f", "A_B 2 * 3, ~5 OR ~6 [C] < D & E! #1 $5 \\D | F"),
        ("1\\. a\n\\- b \\*c\\* \\<d>", "1\\. A\n\\- B \\*C\\* \\<D>"),
        (
            "[a], [b][] or [`c`].\n\n[a]: x\n[b]: y\n[`c`]: z",
            "[A][a], [B][b] OR [`c`].\n\n[a]: x\n[b]: y\n[`c`]: z",
        ),
        ("# a\n# a\n# b\n[c](#a-1)", '# A\n# A<a id="a-1"></a>\n# B\n[C](#a-1)'),
        ("# Café `x`!\n[a](#caf%C3%A9-x)", '# CAFé `x`!<a id="café-x"></a>\n[A](#caf%C3%A9-x)'),
        ("a&nbsp;b *c&#32;* d", "A&nbsp;B *C* D"),
        ("> a\\\n> \\\n> b", "> A\\\n> \\\n> B"),
        ("a~=1 b~=2 ~c~ `d`", "A\\~=1 B\\~=2 ~C~ `d`"),
        ("a \\| b\n---", "A &#124; B\n---"),
        ("**a&#58;**&#98; &#99;_d_", "<strong>A:</strong>B C*D*"),
        ("> <a href=x>\n> a <b>b</b>\n> c\n> </a>", "> <a href=x>\n> A <b>B</b> C\n> </a>"),
    ],
)
def test_no_more_changes_than_must(written, markdown, expected):
    assert written(markdown) == expected


def test_a_passage_knows_its_line(rewrite):
    listed = json.loads(rewrite("a.md", "---\na: b\n---\nc|d\n-|-\n\n> e\n> ![f](g) h", "list").output)
    assert [passage["line"] for passage in listed] == [4, 4, 7, 8]


@pytest.mark.parametrize("file", [*sorted(SAMPLES.iterdir()), *DOCS], ids=lambda file: file.name)
def test_a_parser_finds_the_same_file(written, file):
    check(written, file.read_text(), range(30 if file.name == "untidy.md" else 1))


@pytest.mark.parametrize("file", DOCS, ids=lambda file: file.name)
def test_all_prose_is_translated(written, file):
    for block in PARSER.parse(written(file.read_text())):
        prose = " ".join(token.content for token in block.children or [] if token.type == "text")
        assert not re.search("[a-z]", re.sub(r"https?://\S+", "", prose))


@pytest.mark.parametrize(
    ("line_end", "encoding"), [("\r\n", "utf-8"), ("\r", "utf-8"), ("\r\n", "utf-16-le")]
)
def test_line_ends_and_encodings_do_not_matter(written, line_end, encoding):
    markdown = "\ufeff" + (SAMPLES / "untidy.md").read_text().rstrip()
    expected = written(markdown).replace("\n", line_end)
    assert written(markdown.replace("\n", line_end).encode(encoding)) == expected


def random_text(generator):
    """Any characters, with all punctuation escaped."""
    parts = [*string.punctuation, *"*_[]`<>\\-#", *["a", "b", " "] * 6, "1.", "é", "“", "amp;", "ref", "---"]
    text = "".join(generator.choices(parts, k=generator.randint(1, 5)))
    return re.sub(f"[{re.escape(string.punctuation)}]", r"\\\g<0>", text).strip() or "a"


def random_inlines(generator, wrap, forms):
    parts = []
    for _ in range(generator.randint(1, 3)):
        form = generator.choice([*forms, *["{}"] * 8])
        inner = random_text(generator)
        if form != "{}" and generator.random() < 0.4:
            inner = random_inlines(
                generator, wrap, [other for other in forms if "[" not in other and other != form]
            )
        parts += [form.format(inner), generator.choice([" ", " ", wrap, ", "])]
    return "".join(parts[:-1])


FORMS = ["*a{}a*", "**a{}a**", "_a{}a_", "__a{}a__", "~~a{}a~~", "[{}](x)", '[b](x "t")', "[ref]", "![a](x)"]
FORMS += ["`c`", "a <!-- c -->", "<b>a</b> a", "<http://a.b>"]


@pytest.mark.parametrize("seed", range(10))
def test_any_text_stays_text(written, seed):
    generator = random.Random(seed)
    blocks = [("{}", "\n"), ("> - {}", "\n>   "), ("## {}", " "), ("| {} | b |\n|---|---|", " ")]
    blocks += [("{}\n===", "\n"), ("1. {}", "\\\n   ")]
    markdown = ""
    for block, wrap in generator.choices(blocks, k=100):
        markdown += block.format(random_inlines(generator, wrap, FORMS)) + "\n\n"
    check(written, markdown + "[ref]: y\n", range(3))


def test_spans_that_md4c_misplaces_are_refused(rewrite):
    done = rewrite("a.md", "One\n\nTwo []![a] b\n\n[a]: c")
    # md4c 0.4.8 reads one link with no text, and drops the image.
    if done.status == 0:
        assert done.output == b"ONE\n\nTWO []![A][a] B\n\n[a]: c"
    else:
        done.failed("line 3", "tangled")


def test_work_that_would_outgrow_the_file_is_refused(rewrite):
    rewrite("a.md", "|a" * 2000 + "\n" + "|-" * 2000).failed("2000 columns")
    rewrite("a.md", "[a] " * 5000 + "\n\n[a]: " + "b" * 5000).failed("100 times")
