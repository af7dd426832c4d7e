import json
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent / "samples/json"


def sample(name):
    return (SAMPLES / name).read_text()


def shape(value):
    if isinstance(value, dict):
        return [(key, shape(item)) for key, item in value.items()]
    if isinstance(value, list):
        return [shape(item) for item in value]
    return value.count("|") if isinstance(value, str) else value


@pytest.mark.parametrize("name", ["app.json", "chrome.json", "i18next.json", "app.arb"])
def test_a_copy_keeps_every_byte(rewrite, name):
    text = "\ufeff" + sample(name).replace("\n", "\r\n")
    assert rewrite(name, text, "copy", target="en").output == text.encode()
    assert rewrite(name, text.encode("utf-16-be"), "copy", target="en").output == text.encode()


def test_only_text_changes(rewrite):
    expected = sample("i18next.json")
    for words in ["Welcome", "See", "Open", "Close", "no cars | one car | {count} cars", "Back to", " or "]:
        expected = expected.replace(words, words.upper())
    expected = expected.replace(r"Use \"a\/b\"\nin the caf", r"USE \"A\/B\"\nIN THE CAF")
    assert rewrite("a.json", sample("i18next.json")).output.decode() == expected


def test_references_are_objects_and_plural_forms_are_apart(passages):
    assert passages("a.json", sample("i18next.json")) == [
        'Welcome, ‹{{name}}›! See ‹$t(common.help, {"count": 2})›.',
        "Open",
        "Close",
        "no cars",
        "one car",
        "{count} cars",
        "Back to ‹@:menu.home› or ‹@.lower:(menu.start)›",
        'Use "a/b"\nin the café',
    ]


def test_chrome_has_only_its_messages_translated(rewrite, passages):
    assert passages("a.json", sample("chrome.json")) == ["Hello ‹$USER$›, pay $5 to ‹$1›"]
    expected = sample("chrome.json").replace("Hello $USER$, pay $$5 to", "HELLO $USER$, PAY $$5 TO")
    assert rewrite("a.json", sample("chrome.json")).output.decode() == expected
    assert passages("a.json", '{"a": {"message": "Go", "description": "A verb"}}') == ["Go"]
    assert rewrite("a.json", '{"a": {"message": "Pay $10"}}').output == b'{"a": {"message": "PAY $10"}}'
    other = {"title": "Sorry", "error": {"message": "It failed", "description": "Try again"}}
    assert passages("a.json", json.dumps(other)) == ["Sorry", "It failed", "Try again"]


def test_arb_keeps_its_metadata_and_gets_its_locale(rewrite, passages):
    assert passages("a.arb", sample("app.arb")) == ["{count, plural, one {{name}} other {Many things}}"]
    done = rewrite("a.arb", sample("app.arb"), "copy", target="pt-BR")
    assert done.output.decode() == sample("app.arb").replace('"en"', '"pt_BR"')


def test_records_keep_their_ids(passages):
    message = {"id": "Sign in", "defaultMessage": "Enter", "description": "A button"}
    assert passages("a.json", json.dumps({"a": message})) == ["Enter"]
    assert passages("a.json", json.dumps([message, {"id": "Leave", "translation": "Go"}])) == ["Enter", "Go"]


def test_data_is_no_prose(passages):
    data = ["#fff", "rgb(1, 2, 3)", "12px", "2024-01-02", "2024-01-02T03:04:05Z", "MMM d, yyyy", "HH:mm", ""]
    data += ["en-US", "zh_Hant", "logo.png", "img/a.svg", "/home", "https://a.example/b?c", "a@b.example"]
    data += ["user_name", "userName", "MAX_SIZE", "550e8400-e29b-41d4-a716-446655440000", "image/png", "v1.2"]
    settings = {"id": "save-button", "type": "submit", "locale": "en", "languages": ["de", "fr"]}
    assert passages("a.json", json.dumps({"data": data, "settings": settings})) == []
    prose = ["no", "OK", "e-mail", "and/or", "Loading...", "Days", "Add", "faded", "e.g.", "保存", "Done."]
    labels = {"id": "ID", "type": "Type", "language": "Language", "code": "Post code"}
    assert passages("a.json", json.dumps({"prose": prose, "labels": labels})) == [*prose, *labels.values()]


@pytest.mark.parametrize("ascii_only", [False, True])
def test_any_translation_leaves_the_same_structure_and_escapes(rewrite, ascii_only):
    source = {"a": [["Café", {"b": "One | Two"}], 1.5, None], "": "Hi {{x}} and $t(y) 🎉", "c": ["Word"] * 30}
    outputs = [
        rewrite("a.json", json.dumps(source, ensure_ascii=ascii_only), seed).output for seed in range(20)
    ]
    assert all(shape(json.loads(output)) == shape(source) for output in outputs)
    assert all(b"{{x}}" in output and b"$t(y)" in output for output in outputs)
    assert (rb"\u65e5" in b"".join(outputs)) == ascii_only
    assert b"".join(outputs).isascii() == ascii_only


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ('{\n"a": "b"\n"c": "d"}', 3),
        ('{\n"a": "b\n}', 2),
        ("/* a\nb */ [,]", 2),
        ("{}\n{}", 2),
        ("[1e999]", 1),
        ("", 1),
        ("\n" + "[" * 1000, 2),
    ],
)
def test_invalid_json_is_refused_with_its_line(rewrite, source, line):
    assert rewrite("a.json", source).failed(f"line {line}:", "JSON")
