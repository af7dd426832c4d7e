"""Instruct models: tolka chat, and tolka generate with a template."""

import json

import pytest
from support import chat, models


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    return chat.write_speaker(tmp_path_factory.mktemp("speaker"), chat.CHATML, "Hi, you")


def test_an_instruct_model_answers_and_raw_continues(tolka, speaker, tmp_path):
    assert tolka.run("generate", "-m", speaker, "-p", "Hi").lines == ["Hi, you"]
    assert tolka.run("generate", "-m", speaker, "-p", "Hi", "--raw").lines == [", you"]
    assert tolka.run("generate", "-m", speaker, "-p", "a", "--stop", "x", "--stop", " yo").lines == ["Hi,"]
    assert tolka.run("convert", "-m", speaker, "-o", tmp_path / "own").status == 0
    assert tolka.run("generate", "-m", tmp_path / "own", "-p", "Hi").lines == ["Hi, you"]
    assert tolka.run("generate", "-m", speaker, "-p", "a", "--raw", "--system", "b").failed("raw", status=2)


def test_a_base_model_with_a_template_continues_unless_it_is_told_to_chat(tolka, tmp_path):
    base = chat.write_speaker(tmp_path, chat.CHATML, "Hi, you", eos="<eos>")
    assert tolka.run("generate", "-m", base, "-p", "Hi", "--max-length", 2).lines == [", "]
    assert tolka.run("generate", "-m", base, "-p", "Hi", "--system", "Be kind.").lines == ["Hi, you"]


def test_a_faulty_template_is_named_and_spares_raw(tolka, tmp_path):
    model = chat.write_speaker(tmp_path, "\n{{ messages | shuffle }}", "Hi")
    assert tolka.run("generate", "-m", model, "-p", "H").failed("line 2", "'shuffle'", "--raw")
    assert tolka.run("generate", "-m", model, "-p", "H", "--raw").lines == ["i"]
    assert tolka.run("chat", "-m", models.write_reciter(tmp_path / "plain")).failed(
        "no chat template", status=2
    )


def test_reasoning_stays_out_of_the_answer(tolka, tmp_path):
    model = chat.write_speaker(tmp_path, chat.THINKER, chat.THOUGHT)
    done = tolka.run("generate", "-m", model, "-p", "a", "--stop", "m")
    assert (done.lines, done.error.endswith("hm\n\n")) == (["1:Yes"], True)
    done = tolka.run("generate", "-m", model, "-p", "a", "--no-thinking")
    assert (done.lines, "hm" in done.error) == (["Yes"], False)
    # Here the template opens the reasoning.
    models.edit_json(model / "tokenizer_config.json", chat_template=chat.CHATML + "<think>")
    (line,) = tolka.run("generate", "-m", model, "-i", "-", text=b"a\n").lines
    assert (json.loads(line)["reasoning"], json.loads(line)["text"]) == ("hm", "1:Yes")


def test_a_file_of_prompts_gives_a_line_of_json_for_each(tolka, speaker, tmp_path):
    def texts(file, *flags):
        return [
            json.loads(line)["text"]
            for line in tolka.run("generate", "-m", speaker, "-i", file, *flags).lines
        ]

    (tmp_path / "prompts.txt").write_bytes("H\r\ny".encode("utf-16"))
    assert texts(tmp_path / "prompts.txt", "--raw") == ["i, you", "ou"]
    records = tmp_path / "chats.jsonl"
    records.write_text('{"id": 1, "prompt": "a\\nb"}\n\n{"messages": [{"role": "user", "content": "c"}]}\n')
    assert texts(records) == ["Hi, you"] * 2
    records.write_text('{"prompt": "a"}\n{"messages": [{"role": "user"}]}\n')
    assert tolka.run("generate", "-m", speaker, "-i", records).failed("line 2", '"content"')
    assert tolka.run("generate", "-m", speaker).failed("--prompt", "--input", status=2)


def test_biases_and_logprobs(tolka, speaker):
    flags = ("generate", "-m", speaker, "-p", "a", "--max-length", 2)
    assert tolka.run(*flags, "--logit-bias", f"{ord('#')}=100").lines == ["##"]
    first, second = json.loads(tolka.run(*flags, "--logprobs", 3).lines[0])["logprobs"]
    assert (first["text"], second["id"], len(first["likeliest"])) == ("H", ord("i"), 3)
    assert first["likeliest"][0]["log_probability"] == first["log_probability"]
    for bias in ("", "7", "a=1", "7=", "7=1x", "9999=1", "7=101"):
        assert tolka.run(*flags, "--logit-bias", bias).failed("bias", status=2)


def test_a_chat_remembers_until_it_is_cleared_or_full(tolka, tmp_path):
    # The prompt's last byte tells how many messages there are, and the model goes on from there.
    model = chat.write_speaker(
        tmp_path, "{{ messages | join(attribute='content') }}{{ messages | length }}", "1357"
    )
    done = tolka.run("chat", "-m", model, text=b"a\n\nb\\\nc\nd\n/clear\ne\n")
    assert done.lines == ["357", "57", "7", "357"]
    done = tolka.run("chat", "-m", model, text=(b"a" * 300 + b"\n") * 3)
    assert (done.lines, "left out the oldest turns (1)" in done.error) == (["357", "57", "57"], True)
    assert tolka.run("chat", "-m", model, text=b"a" * 2000).failed("line 1", "shorten")
