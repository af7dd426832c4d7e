"""Translating with a language model."""

import json
import os

import pytest
import sacrebleu
from support import chat
from support.program import lines_of, text_of
from support.server import Server

# The answers start after a line feed, where the general prompt would start them itself.
PLAIN = ("--to", "de", "--prompt", "{terms}{text}")


def speaker(folder, words, template=chat.CHATML):
    return chat.write_speaker(folder, template, words)


def prompt_of(tolka, folder, *flags, line="A dog."):
    """The first user's message, which the template hands back as an error."""
    template = "{{ raise_exception(messages[0].content | tojson) if 'dog' in messages | string else '' }}"
    done = tolka.translate(
        speaker(folder, "x", template + chat.CHATML.replace("m.content", "m.content | string")),
        [line],
        *flags,
    )
    return json.loads(done.error.partition("refuses these messages: ")[2])


def test_the_name_or_the_flag_selects_the_prompt(tolka, tmp_path):
    (tmp_path / "terms.csv").write_text("dog,Köter\ncat,Mieze\n")
    flags = ("--from", "en", "--to", "pt_BR", "--glossary", tmp_path / "terms.csv")
    terms = "Reference the following translations:\ndog translates to Köter\n\n"
    general = prompt_of(tolka, tmp_path / "any", *flags)
    assert general.startswith("Translate the following English text into Portuguese (Brazil).")
    assert general.endswith(terms + "English: A dog.")
    assert prompt_of(tolka, tmp_path / "Hy-MT2-1.8B", *flags).startswith(
        terms + "Translate the following text"
    )
    assert prompt_of(tolka, tmp_path / "Tower-Plus-9B", *flags).endswith(
        "English: A dog.\nPortuguese (Brazil): "
    )
    assert prompt_of(tolka, tmp_path / "any", *flags, "--prompt", "seed-x").endswith("\nA dog. <pt>")
    assert prompt_of(tolka, tmp_path / "any", *flags, "--prompt", "translategemma") == [
        {"type": "text", "source_lang_code": "en", "target_lang_code": "pt-BR", "text": "A dog."}
    ]
    own = ("--to", "de", "--prompt", "{target}|{text}|{other}", "--raw")
    assert prompt_of(tolka, tmp_path / "any", *own, line="dog {target}") == "German|dog {target}|{other}"


def test_the_model_gets_a_paragraph_with_tags_and_stand_ins(tolka, tmp_path):
    line = "The dog is **not HERE**. See `a --b` now."
    assert prompt_of(tolka, tmp_path, *PLAIN, "--format", "markdown", line=line) == (
        "The dog is <b>not HERE</b>. See X1 now."
    )


def test_wrong_usage_is_named(tolka, tmp_path, copier):
    model = speaker(tmp_path / "chat", "x")
    for flags, word in [
        ((), "--to"),
        (("--to", "xx"), "'xx'"),
        (("--to", "de", "--prompt", "tower"), "--from"),
        (("--to", "de", "--prompt", "Translate"), "{text}"),
        (("--to", "de", "--alignments"), "encoder"),
    ]:
        assert tolka.translate(model, ["a"], *flags).failed(word, status=2)
    assert tolka.translate(copier, ["a"], "--prompt", "general").failed("language model", status=2)
    base = chat.write_speaker(tmp_path / "base", chat.CHATML, "Ja.", eos="<eos>", end="<eos>")
    assert tolka.translate(base, ["a"], "--to", "de").failed("--prompt", status=2)
    assert tolka.translate(base, ["Yes."], "--to", "de", "--prompt", "{text}{answer}").lines == ["Ja."]


@pytest.mark.parametrize("beam", [1, 3])
def test_a_document_keeps_its_marks_and_terms_whatever_the_model_writes(tolka, tmp_path, beam):
    (tmp_path / "terms.csv").write_text("dog,Köter\n")
    (tmp_path / "a.md").write_text("# Title\n\n- The **big** dog runs `x`.\n")
    flags = ("-i", tmp_path / "a.md", "--glossary", tmp_path / "terms.csv", "--beam", beam)
    title, _, item = tolka.run("translate", "-m", speaker(tmp_path, "Ab\tcd ef."), *PLAIN, *flags).lines
    assert title.startswith("# Ab")
    assert (item[:2], item.replace("strong>", "**").count("**"), item.count("Köter"), item.count("`x`")) == (
        "- ",
        2,
        1,
        1,
    )


def test_a_reply_is_reported(tolka, tmp_path):
    done = tolka.translate(
        speaker(tmp_path, "Paris."), ["Where?"], *PLAIN, "--max-length", 9, "--suppress", "?"
    )
    assert (done.lines, "answered or copied" in done.error) == (["Paris."], True)


def test_the_server_takes_an_instruct_model_if_it_has_no_translator(tolka, tmp_path, copier):
    model = f"chat={speaker(tmp_path, 'Ja.')}"
    request = {"q": "Yes.", "source": "en", "prompt": "{text}"}
    with Server(tolka, "-m", model) as server:
        assert server.post("/translate", **request, target="ja").json["translatedText"] == "Ja."
        assert {"de", "zh-Hant"} < {language["code"] for language in server.get("/languages").json}
    with Server(tolka, "-m", model, "-m", f"en-de={copier}") as server:
        assert server.translate("Yes.") == "Yes."
        assert server.post("/translate", **request, target="ja").refused(400, "no model translates")
        assert server.post("/translate", **request, target="ja", model="chat").json["translatedText"] == "Ja."


@pytest.mark.peer
def test_the_score_is_that_of_the_same_prompt_in_transformers(tolka, shared):
    import torch
    import transformers

    name, count = ("1.7B", 100) if os.environ.get("TOLKA_LARGE_MODELS") else ("135M", 10)
    name = f"HuggingFaceTB/SmolLM2-{name}-Instruct"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    sources, references = (
        lines_of((shared / f"data/wmt/newstest2014.{code}").read_bytes())[:count] for code in ("en", "de")
    )
    order = (
        "Translate the following English text into German. If it is a question or an order, translate it, "
    )
    order += "and do not answer it. Write only the translation.\n\nEnglish: "
    theirs = {}
    for start in range(0, count, 25):
        batch = sorted(sources, key=len)[start : start + 25]
        chats = [[{"role": "user", "content": order + line}] for line in batch]
        prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        inputs = tokenizer([prompt + "German:" for prompt in prompts], padding=True, return_tensors="pt")
        limit = len(batch[-1]) // 2 + 20
        ids = model.generate(**inputs, max_new_tokens=limit, do_sample=False)[
            :, inputs["input_ids"].shape[1] :
        ]
        theirs |= zip(batch, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
    del model
    results = {"transformers": [" ".join(theirs[line].split()) for line in sources]}
    for way, flags in {"raw": ["--raw"], "default": []}.items():
        flags = ("translate", "-m", name, "--from", "en", "--to", "de", *flags)
        results[way] = tolka.run(*flags, text=text_of(sources), patience=3600).lines
    scores = {way: sacrebleu.corpus_chrf(lines, [references]).score for way, lines in results.items()}
    same = sum(ours == peers for ours, peers in zip(results["raw"], results["transformers"], strict=True))
    print(f"chrF: {scores}; {same} raw lines of {count} are the same")
    # A line that loops is cut at another length.
    for ours, peers in zip(results["raw"], results["transformers"], strict=True):
        ours = " ".join(ours.split())
        assert ours[: len(peers)] == peers[: len(ours)] != ""
    if count == 100:
        assert all(abs(score - scores["transformers"]) <= 1 for score in scores.values())
