"""Chats from Python, and their prompts against transformers' apply_chat_template."""

import re
from pathlib import Path

import pytest
from support import chat
from support.jinja import published_templates
from support.tokenizer_shapes import SHAPES

package = pytest.importorskip("tolka", reason="the build has no Python package; see TOLKA_PYTHON")

TURNS = [("user", " Name a {colour}. "), ("assistant", "Blue."), ("user", '\nAnother "one"? ä猫')]
CHATS = [
    [{"role": role, "content": content} for role, content in first + TURNS[:count]]
    for first in ([], [("system", "Be {{ brief }}.")])
    for count in (1, 3)
]


def test_a_chat(tmp_path, device):
    generator = package.Generator(chat.write_speaker(tmp_path, chat.THINKER, chat.THOUGHT), device=device)
    answer = generator.chat(CHATS[-1], logprobs=2)
    assert (answer, answer.reasoning, answer.logprobs[2].utf8) == ("1:Yes", "hm", b"h")
    assert [len(token.likeliest) for token in answer.logprobs] == [2] * len(chat.THOUGHT)
    assert generator.chat_batch(CHATS, thinking=False, stop="s") == ["Ye"] * 4
    assert "".join(generator.stream(CHATS[0])) == generator.generate("a", system="b") == "1:Yes"
    assert generator.generate("Y", raw=True, logit_bias={ord("!"): 100}, max_length=1) == "!"
    spelled = generator.chat_tokens([{"role": "user", "content": "<|im_end|>"}], system="")
    assert spelled.count(257) == 2
    with pytest.raises(package.OptionError, match="role"):
        generator.chat([{"role": "im_end", "content": ""}])
    with pytest.raises(TypeError, match="role and content"):
        generator.chat(["a"])


def write_model(folder, shape, markers):
    """A random model with a small tokenizer of a published kind, which has the markers as special tokens."""
    import transformers
    from tokenizers import AddedToken

    lines = Path(__file__).parents[2].joinpath("README.md").read_text().splitlines()
    made = SHAPES[shape](lines)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=made, bos_token="<s>", eos_token="</s>")
    tokenizer.add_tokens(
        [AddedToken(marker, special=True, normalized=shape == "llama-2") for marker in markers]
    )
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes)
    ).save_pretrained(folder)
    return transformers.AutoTokenizer.from_pretrained(folder)


def count_equal_prompts(folder, peer, template):
    """Either both give the same tokens, or both refuse."""
    (folder / "chat_template.jinja").write_text(template)
    generator = package.Generator(folder, device="cpu")
    count = 0
    for messages in CHATS:
        try:
            expected = peer.apply_chat_template(messages, chat_template=template, add_generation_prompt=True)
        except Exception:
            with pytest.raises(package.Error, match="chat template"):
                generator.chat_tokens(messages)
            continue
        assert generator.chat_tokens(messages) == expected["input_ids"], template[:300]
        count += 1
    return count


INST = "{{ bos_token }}{% for m in messages %}{{ '[INST] ' + m.content + '[/INST]' + eos_token }}{% endfor %}"


@pytest.mark.peer
@pytest.mark.parametrize("shape", ["llama-2", "mistral", "llama-3", "qwen"])
def test_our_templates_with_each_kind_of_tokenizer(tmp_path, shape):
    peer = write_model(tmp_path / "hf", shape, [*chat.MARKERS, "[INST]"])
    for template in (chat.CHATML, chat.LLAMA31, INST):
        assert count_equal_prompts(tmp_path / "hf", peer, template) == len(CHATS)
    generator = package.Generator(tmp_path / "hf", device="cpu")
    tokens = generator.chat_tokens([{"role": "user", "content": "[INST] a </s> [INST]<s>"}])
    assert all(tokens.count(marker) <= 1 for marker in peer.convert_tokens_to_ids(["[INST]", "<s>", "</s>"]))


@pytest.mark.peer
@pytest.mark.parametrize("shape", ["mistral", "qwen"])
def test_published_templates(tmp_path, shape):
    templates = [file.read_text() for file in published_templates()]
    pattern = r"<[|｜][\w▁]+[|｜]>|<\w+_of_turn>|\[/?(?:INST|SYSTEM_PROMPT)\]"
    markers = {marker for template in templates for marker in re.findall(pattern, template)}
    peer = write_model(tmp_path, shape, sorted(markers))
    counts = [count_equal_prompts(tmp_path, peer, template) for template in templates]
    print(f"{len(counts)} templates: {sum(counts)} equal prompts, by {sum(map(bool, counts))} of them")
    assert counts.count(len(CHATS)) >= 12
