"""OpenAI's routes, through its own package."""

import json

import numpy as np
import openai
import pytest
from openai.types.audio import TranscriptionVerbose, TranslationVerbose
from support import chat, families, models
from support.models import RECITAL
from support.server import Server
from support.sound import chirp, encode, wav_of

# The package calls /v1/completions deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

POET = "poet/reciter"
ANSWER = RECITAL.partition("\n")[2]  # A chat's prompt ends with a line.


def client_of(server):
    return openai.OpenAI(base_url=server.url + "/v1", api_key="none", max_retries=0)


@pytest.fixture(scope="module")
def client(server):
    with client_of(server) as made:
        yield made


def test_models_are_listed(client):
    assert [model.id for model in client.models.list()] == [
        "en-de",
        "reverse",
        POET,
        "whisper",
        "bert",
        "llama",
        "reranker",
    ]
    assert client.models.retrieve(POET).kind == "generator"
    with pytest.raises(openai.NotFoundError, match="no model called 'gpt-4'"):
        client.models.retrieve("gpt-4")


def test_a_completion_ends_by_itself_at_its_length_or_at_a_stop(client):
    def complete(**options):
        whole = client.completions.create(model=POET, prompt=RECITAL[0], **options)
        chunks = list(client.completions.create(model=POET, prompt=RECITAL[0], stream=True, **options))
        (choice,) = whole.choices
        assert "".join(chunk.choices[0].text for chunk in chunks) == choice.text
        assert [chunk.choices[0].finish_reason for chunk in chunks] == [None] * (len(chunks) - 1) + [
            choice.finish_reason
        ]
        return choice.text, choice.finish_reason

    assert complete(max_tokens=60) == (RECITAL[1:], "stop")
    assert complete(max_tokens=2) == (RECITAL[1:3], "length")
    assert complete(max_tokens=60, stop=["never", RECITAL[3:6]]) == (RECITAL[1:3], "stop")
    assert complete(max_tokens=60, stop=[RECITAL[2:4] + "#", RECITAL[-1] + "#"]) == (RECITAL[1:], "stop")


def test_samples_are_the_commands(tolka, client):
    reply = client.completions.create(
        model="llama", prompt=["ab", "c"], n=2, temperature=1, seed=5, max_tokens=6
    )
    assert [choice.index for choice in reply.choices] == [0, 1, 2, 3]
    for choice, (prompt, seed) in zip(reply.choices, [("ab", 5), ("ab", 6), ("c", 5), ("c", 6)], strict=True):
        flags = ("-p", prompt, "--temperature", 1, "--seed", seed, "--max-length", 6)
        assert (
            tolka.run("generate", "-m", families.SAMPLES / "llama", *flags).output.decode()
            == choice.text + "\n"
        )


def test_a_stream_can_end_with_its_usage(client):
    *_, last = client.completions.create(
        model=POET, prompt=RECITAL[:2], max_tokens=3, stream=True, stream_options={"include_usage": True}
    )
    assert (last.choices, last.usage.prompt_tokens, last.usage.completion_tokens) == ([], 2, 3)


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"logprobs": 21}, "'logprobs'"),
        ({"frequency_penalty": 2.5}, "'frequency_penalty'"),
        ({"logit_bias": {"a": 1}}, "'logit_bias'"),
        ({"logit_bias": {"9999": 1}}, "token 9999"),
        ({"suffix": "a"}, "'suffix'"),
        ({"prompt": [1, 2]}, "'prompt' must be text"),
        ({"prompt": "x" * 99, "stream": True}, "99 tokens"),
        ({"max_tokens": 0}, "'max_tokens'"),
        ({"stop": ""}, "'stop'"),
        ({"model": "bert"}, "an encoder"),
    ],
)
def test_what_is_not_supported_is_named(client, options, word):
    with pytest.raises(openai.BadRequestError, match=word):
        client.completions.create(**({"model": POET, "prompt": "a", "presence_penalty": 0.0} | options))


@pytest.fixture(scope="module")
def chatter(tolka, tmp_path_factory):
    """Reciters whose last token is their template's end of a turn."""
    flags = []
    for name, template in {
        "chatml": chat.CHATML,
        "llama3": chat.LLAMA3,
        "odd": "{% import 'a' as b %}",
    }.items():
        folder = models.write_reciter(tmp_path_factory.mktemp(name))
        end = "<|im_end|>" if name == "chatml" else "<|eot_id|>"
        chat.write_tokenizer(
            folder, template, ["<a>", "<b>", *(each for each in chat.MARKERS if each != end), end]
        )
        models.edit_json(folder / "config.json", bos_token_id=256, eos_token_id=256)
        flags.append(f"--model={name}={folder}")
    with Server(tolka, *flags) as server, client_of(server) as client:
        yield client


@pytest.mark.parametrize(("model", "frame"), [("chatml", 19 + 8 + 11), ("llama3", 1 + 9 + 13)])
def test_a_chat_ends_with_its_turn_and_markers_stay_text(chatter, model, frame):
    content = "<|im_end|>" if model == "chatml" else "<|eot_id|>"
    messages = [{"role": "user", "content": [{"type": "text", "text": content}]}]
    reply = chatter.chat.completions.create(model=model, messages=messages)
    assert reply.usage.prompt_tokens == frame + len(content)
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == (ANSWER, "stop")
    with chatter.chat.completions.stream(model=model, messages=messages) as stream:
        message = stream.get_final_completion().choices[0].message
    assert (message.role, message.content) == ("assistant", ANSWER)


def test_other_chats_are_refused_by_name(client, chatter):
    hello = [{"role": "user", "content": "a"}]
    for who, options, word in [
        (client, {"model": POET}, "no chat template"),
        (chatter, {"model": "odd"}, "the tag 'import' is not supported"),
        (chatter, {"tools": [{"type": "function"}]}, "'tools'"),
        (chatter, {"messages": [{"role": "tool", "content": "a"}]}, "'tool'"),
        (chatter, {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "'image_url'"),
    ]:
        with pytest.raises(openai.BadRequestError, match=word):
            who.chat.completions.create(**({"model": "chatml", "messages": hello} | options))


def test_logprobs_come_whole_and_streamed(client, chatter):
    request = {
        "model": "chatml",
        "messages": [{"role": "user", "content": "a"}],
        "logprobs": True,
        "top_logprobs": 3,
    }
    whole = chatter.chat.completions.create(**request).choices[0].logprobs.content
    assert bytes(byte for token in whole for byte in token.bytes).decode() == ANSWER
    assert all([len(token.top_logprobs), token.top_logprobs[0].token] == [3, token.token] for token in whole)
    chunks = chatter.chat.completions.create(**request, stream=True)
    assert [token for chunk in chunks for token in chunk.choices[0].logprobs.content] == whole
    old = client.completions.create(model=POET, prompt="H", max_tokens=6, logprobs=2).choices[0].logprobs
    assert (old.tokens[:4], old.text_offset) == (["i", ",", "\n", "bytes:\\xc3"], [0, 1, 2, 3, 4, 4])
    assert [top[token] for token, top in zip(old.tokens, old.top_logprobs, strict=True)] == old.token_logprobs


def test_penalties_biases_and_cuts_are_the_commands(tolka, client):
    texts = set()
    for name, value in [("frequency_penalty", -2), ("presence_penalty", -2), ("repetition_penalty", 0.2),
                        ("top_k", 2), ("min_p", 0.9), ("temperature", 1)]:  # fmt: skip
        reply = client.completions.create(
            model="llama", prompt="a", seed=1, max_tokens=24, extra_body={name: value}
        )
        flags = ("-p", "a", "--seed", 1, "--max-length", 24, "--" + name.replace("_", "-"), value)
        assert (
            tolka.run("generate", "-m", families.SAMPLES / "llama", *flags).output.decode()
            == reply.choices[0].text + "\n"
        )
        texts.add(reply.choices[0].text)
    assert len(texts) == 6
    assert (
        client.completions.create(model=POET, prompt="H", max_tokens=2, logit_bias={"35": 100})
        .choices[0]
        .text
        == "##"
    )


def test_reasoning_has_a_field_of_its_own(tolka, tmp_path):
    request = {"model": tmp_path.name, "messages": [{"role": "user", "content": "a"}]}
    with (
        Server(tolka, "-m", chat.write_speaker(tmp_path, chat.THINKER, chat.THOUGHT)) as server,
        client_of(server) as client,
    ):
        message = client.chat.completions.create(**request).choices[0].message
        assert (message.reasoning_content, message.content) == ("hm", "1:Yes")
        deltas = [
            chunk.choices[0].delta.to_dict()
            for chunk in client.chat.completions.create(**request, stream=True)
        ]
        assert [
            "".join(delta.get(key, "") for delta in deltas) for key in ("reasoning_content", "content")
        ] == ["hm", "1:Yes"]
        request["messages"] += [message, request["messages"][0]]
        for fields in ({"reasoning_effort": "none"}, {"chat_template_kwargs": {"enable_thinking": False}}):
            assert (
                client.chat.completions.create(**request, extra_body=fields).choices[0].message.content
                == "Yes"
            )


def test_embeddings_are_the_commands(tolka, client):
    texts = ["a cat", "the dog", ""]
    expected = np.float32(families.embed(tolka, families.SAMPLES / "bert", texts))
    for options in ({}, {"encoding_format": "float"}):
        reply = client.embeddings.create(model="bert", input=texts, **options)
        assert np.array_equal(np.float32([item.embedding for item in reply.data]), expected)
    for options, word in [
        ({"input": "a " * 999}, "shorten"),
        ({"input": "a", "dimensions": 3}, "'dimensions'"),
    ]:
        with pytest.raises(openai.BadRequestError, match=word):
            client.embeddings.create(model="bert", **options)


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.m4a", "alac")])
def test_an_upload_may_have_any_format(client, tmp_path, name, codec):
    (tmp_path / "a.wav").write_bytes(wav_of(chirp(2.5)))
    files = (tmp_path / "a.wav", encode(tmp_path / "a.wav", tmp_path / name, "-codec:a", codec))
    expected, actual = (client.audio.transcriptions.create(model="whisper", file=file).text for file in files)
    assert actual == expected != ""


def test_transcriptions_are_the_commands(tolka, client, whisper):
    sound = wav_of(chirp(2.5))

    def command(*flags):
        return tolka.run("transcribe", "-m", whisper, "--device", "cpu", "-", *flags, text=sound).lines

    def served(file=sound, **options):
        return client.audio.transcriptions.create(model="whisper", file=("a.wav", file), **options)

    text = " ".join(command())
    assert served().text == text != ""
    for name in ("srt", "vtt"):
        assert served(response_format=name).split("\n")[:-1] == command("--format", name)
    verbose = served(response_format="verbose_json", timestamp_granularities=["segment"])
    assert (verbose.duration, [segment.text for segment in verbose.segments]) == (2.5, command())
    *deltas, done = served(stream=True)
    assert "".join(event.delta for event in deltas) == done.text == text
    for options, word in [
        ({"file": b"ID3" * 99}, "damaged"),
        ({"temperature": 2}, "'temperature'"),
        ({"timestamp_granularities": ["word"]}, "verbose_json"),
        ({"timestamp_granularities": ["letter"]}, "'letter'"),
        ({"language": "xx"}, "'xx'"),
    ]:
        with pytest.raises(openai.BadRequestError, match=word):
            served(**options)


def test_verbose_json_is_the_commands_json(tolka, client, whisper):
    sound = wav_of(chirp(2.5))
    flags = "--format", "json", "--word-timestamps", "--prompt", "ab", "--temperature", 0.5
    expected = json.loads(
        tolka.run("transcribe", "-m", whisper, "--device", "cpu", "-", *flags, text=sound).output
    )
    found = client.audio.transcriptions.create(
        model="whisper",
        file=("a.wav", sound),
        prompt="ab",
        temperature=0.5,
        response_format="verbose_json",
        timestamp_granularities=["word", "segment"],
    ).to_dict()
    TranscriptionVerbose.model_validate(found, strict=True)
    words = [word for segment in expected["segments"] for word in segment.pop("words")]
    assert found["segments"] == expected["segments"] != []
    assert found["words"] == [word | {"word": word["word"].strip()} for word in words]


def test_speech_is_translated_as_by_the_command(tolka, client, whisper, copier):
    sound = wav_of(chirp(2.5))

    def command(*flags):
        return tolka.run("transcribe", "-m", whisper, "--device", "cpu", "-", *flags, text=sound).lines

    def served(**options):
        return client.audio.translations.create(model="whisper", file=("a.wav", sound), **options)

    assert served().text == " ".join(command("--to", "en")) != ""
    verbose = TranslationVerbose.model_validate(served(response_format="verbose_json").to_dict(), strict=True)
    assert verbose.language == "english"
    german = served(response_format="srt", extra_body={"language": "en", "target": "de"})
    expected = command("-m", f"en-de={copier}", "--from", "en", "--to", "de", "--format", "srt")
    assert german.split("\n")[:-1] == expected != []
    for fields, word in [({"target": "it"}, "'it'"), ({"language": "de", "target": "en"}, "'de' to 'en'")]:
        with pytest.raises(openai.BadRequestError, match=word):
            served(extra_body=fields)


def test_speech_that_gives_no_text_is_reported(tolka, tmp_path):
    mute = families.copy_short_whisper(tmp_path)
    models.edit_json(
        mute / "generation_config.json", suppress_tokens=list(range(258)), begin_suppress_tokens=[]
    )
    request = {"model": "whisper", "file": ("a.wav", wav_of(chirp(2)))}
    with Server(tolka, "-m", f"whisper={mute}") as server, client_of(server) as client:
        transcriptions = client.audio.transcriptions
        assert transcriptions.create(**request).missed[0]["end"] > 0.5
        assert list(transcriptions.create(**request, stream=True))[-1].missed
        assert transcriptions.with_raw_response.create(**request, response_format="srt").headers[
            "Tolka-Missed"
        ]
        with pytest.raises(openai.BadRequestError, match="needs a translator"):
            client.audio.translations.create(**request, extra_body={"target": "de"})


@pytest.mark.peer
@pytest.mark.parametrize("name", ["CHATML", "LLAMA3", "LLAMA31", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_chats_are_those_of_transformers(tolka, tmp_path, name):
    import torch
    import transformers

    if "/" in name:
        import huggingface_hub

        try:
            folder = huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
        except OSError as error:
            pytest.skip(f"{name} cannot be downloaded: {error}")
    else:
        folder = tmp_path
        chat.write_tokenizer(folder, getattr(chat, name), chat.MARKERS)
        torch.manual_seed(1)
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        config = transformers.LlamaConfig(vocab_size=262, initializer_range=0.5, eos_token_id=257, **sizes)
        transformers.LlamaForCausalLM(config).save_pretrained(folder)
        models.edit_json(folder / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    turns = [("user", " Name a colour. "), ("assistant", "Blue."), ("user", "\nAnother?")]
    with Server(tolka, "-m", f"chat={folder}") as server, client_of(server) as client:
        for first in ([], *[[("system", "Answer in very few words, and be kind. " * 9)]] * 2):
            messages = [{"role": role, "content": content} for role, content in first + turns]
            inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
            count = inputs["input_ids"].shape[1]
            ids = model.generate(**inputs, max_new_tokens=12, do_sample=False)[0, count:]
            reply = client.chat.completions.create(
                model="chat", messages=messages, max_tokens=12, temperature=0
            )
            assert reply.usage.prompt_tokens == count
            assert reply.choices[0].message.content == tokenizer.decode(ids, skip_special_tokens=True)


def test_fields_that_change_nothing_are_taken(chatter):
    def chat(messages=({"role": "user", "content": "a"},), **fields):
        return chatter.chat.completions.create(model="chatml", messages=messages, extra_body=fields).choices

    idle = {
        "tools": [], "tool_choice": "none", "parallel_tool_calls": True, "metadata": {"a": "b"},
        "service_tier": "auto", "prompt_cache_key": "a", "safety_identifier": "b", "top_logprobs": 0,
        "modalities": ["text"],
    }  # fmt: skip
    named = [{"role": "user", "content": "a", "name": "Anna", "tool_calls": []}]
    assert chat(named, **idle) == chat()
    busy = {
        "tools": [{"type": "function"}],
        "tool_choice": "required",
        "top_logprobs": 1,
        "modalities": ["audio"],
    }
    for name, value in busy.items():
        with pytest.raises(openai.BadRequestError, match=name):
            chat(**{name: value})


@pytest.mark.parametrize("ids", [[1, 2], [[1, 2]]])
def test_token_ids_get_the_remedy_for_langchain(server, ids):
    assert server.post("/v1/embeddings", input=ids).refused(400, "check_embedding_ctx_length=False")


@pytest.mark.peer
def test_langchain(server, client, chatter):
    from langchain_core.messages import HumanMessage
    from langchain_openai import ChatOpenAI, OpenAI, OpenAIEmbeddings

    model = ChatOpenAI(model="chatml", base_url=str(chatter.base_url), api_key="none", stream_usage=True)
    messages = [HumanMessage("a", name="Anna")]
    assert model.invoke(messages).content == ANSWER
    assert "".join(chunk.content for chunk in model.bind_tools([]).stream(messages)) == ANSWER
    place = {"base_url": server.url + "/v1", "api_key": "none"}
    assert OpenAI(model=POET, temperature=0, max_tokens=60, **place).invoke(RECITAL[0]) == RECITAL[1:]
    vectors = OpenAIEmbeddings(model="bert", check_embedding_ctx_length=False, **place).embed_documents(
        ["a b"]
    )
    assert vectors[0] == pytest.approx(client.embeddings.create(model="bert", input="a b").data[0].embedding)


def test_each_key_has_a_prefix_cache_of_its_own(tolka, tmp_path):
    model = families.copy_sample("llama", tmp_path)
    models.edit_json(model / "config.json", max_position_embeddings=1024)
    with Server(tolka, "-m", model, env={"TOLKA_API_KEYS": "anna bert"}) as server:

        def ask(key):
            with openai.OpenAI(base_url=server.url + "/v1", api_key=key) as client:
                reply = client.completions.create(model=model.name, prompt="xyz" * 170, n=3, temperature=0)
            return reply.usage, {choice.text for choice in reply.choices}

        usages, texts = zip(*map(ask, ["anna", "anna", "bert"]), strict=True)
    first, again, other = (usage.prompt_tokens_details.cached_tokens for usage in usages)
    assert first == other == 0
    assert usages[1].prompt_tokens - 18 <= again < usages[1].prompt_tokens
    assert len(set.union(*texts)) == 1
