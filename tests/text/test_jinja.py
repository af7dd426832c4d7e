"""Our interpreter of chat templates, against Jinja."""

import random
from pathlib import Path

import pytest
from support.jinja import render_all, render_by_jinja

pytestmark = pytest.mark.filterwarnings("ignore:invalid escape:DeprecationWarning")

SAMPLES = (Path(__file__).parent / "samples/templates.jinja").read_text().split("\n====\n")
VARIABLES = {
    "messages": [
        {"role": "user", "content": " Hi, <s> 猫\n"},
        {"role": "assistant", "content": 'It\'s "so".'},
    ],
    "bos_token": "<s>",
    "eos_token": "</s>",
    "add_generation_prompt": True,
}


def render(tolka, source):
    return render_all(tolka, [(source, VARIABLES)])[0]


def assert_as_jinja(tolka, sources):
    for source, ours in zip(sources, render_all(tolka, [(each, VARIABLES) for each in sources]), strict=True):
        if "supported" not in ours.get("error", ""):
            assert ours.get("text") == render_by_jinja(source, VARIABLES), (source, ours)


@pytest.mark.parametrize("source", SAMPLES[:-1], ids=range(len(SAMPLES) - 1))
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_sample_gives_jinjas_text(tolka, source, line_end):
    source = source.replace("\n", line_end)
    ours = render(tolka, source)
    assert ours.get("text", ours) == render_by_jinja(source, VARIABLES)


def test_white_space_is_stripped_as_by_jinja(tolka):
    chance = random.Random(1)

    def part():
        before, after = chance.choices(["", "", "-", "+"], k=2)
        tags = [
            f"{{%{before} set a = 1 {after}%}}",
            f"{{{{{before} 1 {after.strip('+')}}}}}",
            f"{{#{before} {after}#}}",
        ]
        return chance.choice([*tags, " ", "\t", "\n", "\n", "\r\n", "a", "\xa0"])

    assert_as_jinja(tolka, ["".join(part() for _ in range(8)) for _ in range(500)])


def test_random_expressions_are_jinjas(tolka):
    chance = random.Random(2)
    atoms = [
        "0",
        "1",
        "-2",
        "2.5",
        "true",
        "none",
        "''",
        "'a'",
        "' Bä a'",
        "[]",
        "[3, 1]",
        "['a']",
        "{'a': 1}",
        "absent",
    ]
    binary = ["+", "-", "*", "/", "//", "~", "==", "!=", "<", ">=", "in", "not in", "and", "or"]
    filters = [
        "length",
        "first",
        "last",
        "list",
        "string",
        "trim",
        "int",
        "tojson",
        "join",
        "sort",
        "default(5)",
    ]

    def expression(depth):
        if depth == 0:
            return chance.choice(atoms)
        a, b, c = (expression(chance.randrange(depth)) for _ in range(3))
        forms = [f"({a})[{b}]", f"({a}) | {chance.choice(filters)}", f"(not {a})", f"({a} if {b} else {c})"]
        return chance.choice(forms + [f"{a} {chance.choice(binary)} {b}"] * 3)

    sources = ["{{ [" + expression(3) + "] }}" for _ in range(1500)]
    # Where Python raises a TypeError, such as for an unhashable key, we may give a value.
    assert_as_jinja(tolka, [source for source in sources if render_by_jinja(source, VARIABLES) is not None])


@pytest.mark.parametrize(
    ("expression", "quoted"),
    [
        ("bos_token + m.role + m.content", " Hi, <s> 猫\n"),
        ("'<' ~ m.content.split(',')[1] | trim | upper ~ '>'", "<S> 猫"),
        ("m.content.replace('s', '[x]')[4:]", " <> 猫\n"),
        ("m.content | list | reverse | join('-')", "\n猫 >s< ,iH "),
        ("'[{}]'.format(m.content) + '[%s]' % m.content", " Hi, <s> 猫\n" * 2),
        ("[m.content] | tojson", " Hi, <s> 猫\\n"),
        ("{m.content: 1}", " Hi, <s> 猫\\n"),
    ],
)
def test_a_messages_bytes_stay_quoted(tolka, expression, quoted):
    assert render(tolka, "{% set m = messages[0] %}{{ " + expression + " }}")["quoted"] == quoted


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("a\n{% include 'secret' %}", "line 2: the tag 'include' is not supported"),
        ("\n\n{{ 'a' | wordwrap }}", "line 3: the filter 'wordwrap' is not supported"),
        ("{{ 1 is escaped }}", "the test 'escaped'"),
        ("{{ 'a'.zfill(3) }}", "the method 'zfill'"),
        ("{{ messages.append(1) }}", "the method 'append'"),
        ("{{ lipsum() }}", "the function 'lipsum'"),
        ("{{ '{:>3}'.format(1) }}", "'{:>3}'"),
        ("{{ ''.__class__.__mro__ }}", "'__class__' is undefined"),
        ("{{ 'a' + absent }}", "'absent' is undefined"),
        ("{{ 'a' + 1 }}", "expected a string, but found an integer"),
        ("{% if 1 %}", "'endif' is missing"),
        ("{% break %}", "not directly in a loop"),
        ("{{ 2 ** 64 }}", "64 bits"),
        ("{{ 1 // 0 }}", "division by zero"),
        (SAMPLES[-1], "only 1"),
        ("{% set r = range(99999) %}{% for i in r %}{% for j in r %}{% endfor %}{% endfor %}", "steps"),
        (
            "{% set n = namespace(s='ab') %}{% for i in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
            "bytes",
        ),
        ("{% set n = namespace(s=0) %}{% for i in range(99) %}{% set n.s = [n.s] %}{% endfor %}", "nested"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nested"),
        ("{{ " + "(" * 9999 + " }}", "nested"),
        ("{{ " + "1 + " * 99999 + "1 }}", "nested"),
    ],
    ids=lambda text: text[:24],
)
def test_what_cannot_be_done_is_named(tolka, source, words):
    assert words in render(tolka, source)["error"]
