"""--chat, on a model whose tokens are bytes."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import chat
from support.families import EXACT
from support.program import text_of
from support.training import flags, metrics

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role[0] + m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>a{% endif %}"
)
# It shows only the last question, as those of reasoning models show only the last thoughts.
FORGETFUL = TEMPLATE.replace("m.content", "(m.content if loop.revindex < 3 else '')")


def line_of(*contents, **last):
    messages = [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(contents)]
    messages[-1] |= last
    return json.dumps({"messages": messages})


@pytest.fixture
def run(tolka, tmp_path):
    def run(lines, template=TEMPLATE, eos="<|im_end|>", **options):
        if not (tmp_path / "model").exists():
            (tmp_path / "model").mkdir()
            chat.write_speaker(tmp_path / "model", template, ["x"], eos=eos)
            file = tmp_path / "model/model.safetensors"
            noise = np.random.default_rng(1).normal
            save_file(
                {name: x + noise(0, 0.1, x.shape).astype("f") for name, x in load_file(file).items()}, file
            )
        (tmp_path / "chats").write_bytes(lines if isinstance(lines, bytes) else text_of(lines))
        given = {
            "from_model": tmp_path / "model",
            "chat": tmp_path / "chats",
            "device": "cpu",
            "log_every": 1,
        }
        return tolka.run(
            "train", "--stats", *flags(**given | {"output": tmp_path / "run", "steps": 1} | options)
        )

    return run


def labels_of(done):
    assert done.status == 0, done.error
    return json.loads(done.error.splitlines()[-1])["output_tokens"]


def test_only_answers_and_their_ends_are_labels(run, tmp_path):
    done = run([line_of("abc", "de", "f", "<|im_end|>")], batch_tokens=1, valid_chat=tmp_path / "chats")
    assert labels_of(done) == 3 + 11
    assert metrics(tmp_path / "run", "valid_loss")[0] == pytest.approx(
        metrics(tmp_path / "run", "loss")[1], rel=1e-4
    )


def test_a_rewritten_history_gives_an_example_for_each_answer(run):
    assert labels_of(run([line_of("abc", "de", "f", "ghij")], FORGETFUL, batch_tokens=1, steps=2)) == 3 + 5


def test_untidy_chats_give_what_they_can(run):
    parts = [{"type": "text", "text": "d"}, {"type": "text", "text": "e"}]
    lines = [line_of("a", parts, "b", "c", weight=0), "", line_of("a"), line_of("a", "bcd", "e", "f" * 99)]
    done = run("\r\n".join(lines).encode("utf-8-sig"), batch_tokens=1, steps=2, max_length=30)
    assert labels_of(done) == 3 + 4
    assert (
        "3 chats" in done.error and "skipped 1 with no answer, and in 1 the answers beyond 30" in done.error
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"messages": [', "line 2"),
        ('{"conversations": []}', 'line 2: there is no field "messages"'),
        ('{"messages": ["a"]}', "line 2, message 1"),
        (line_of("a", "b", role="tool"), "line 2, message 2: its role is 'tool'"),
        (line_of("a", None), "line 2, message 2: its content"),
        (line_of("a", [{"type": "image"}]), "no text"),
        (line_of("a", "b", tool_calls=[{}]), "tool calls"),
        (line_of("!", "b"), "line 2: the model's chat template refuses these messages: no"),
    ],
)
def test_a_bad_record_is_named_by_its_line(run, line, words):
    strict = "{{ raise_exception('no') if messages[0].content == '!' }}" + TEMPLATE
    assert run([line_of("a", "b"), line], strict).failed(words)


@pytest.mark.parametrize("lora", [{}, {"lora": 16}])
def test_a_base_model_becomes_one_that_answers(tolka, run, tmp_path, device, lora):
    options = {"steps": 300, "learning_rate": 0.02, "batch_tokens": 40, "device": device}
    assert run([line_of("q", "yes")], eos="<eos>", **options | lora).status == 0
    assert tolka.run("generate", "-m", tmp_path / "run", "-p", "q", "--temperature", 0, *EXACT).lines == [
        "yes"
    ]
