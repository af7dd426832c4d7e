import re
from pathlib import Path

import pytest
import srt
import webvtt

SAMPLES = Path(__file__).parent / "samples"
NAMES = ["srt/film.srt", "srt/dialogue.srt", "vtt/talk.vtt", "vtt/automatic.vtt"]


def sample(name):
    return (SAMPLES / name).read_text()


def track(*texts):
    times = [f"00:{i // 60:02}:{i % 60:02},000" for i in range(len(texts) + 1)]
    return "".join(f"{i + 1}\n{times[i]} --> {times[i + 1]}\n{text}\n\n" for i, text in enumerate(texts))


def cues(name, text):
    if name.endswith(".srt"):
        return [((cue.index, cue.start, cue.end, cue.proprietary), cue.content) for cue in srt.parse(text)]
    # webvtt-py takes a line of one space, which automatic captions have, for the end of a cue.
    captions = webvtt.from_string(text.replace("\n \n", "\n"))
    return [((cue.identifier, cue.start, cue.end), cue.raw_text) for cue in captions]


def is_well_nested(text):
    stack = []
    for slash, name in re.findall(r"<(/?)(i|b|c|font|ruby)\b[^<>]*>", text):
        if not slash:
            stack.append(name)
        elif not stack or stack.pop() != name:
            return False
    return not stack


@pytest.mark.parametrize("name", NAMES)
def test_a_copy_keeps_every_byte(rewrite, name):
    text = "\ufeff" + sample(name).replace("\n", "\r\n")
    for encoding in ("utf-8", "utf-16-le"):
        assert rewrite(Path(name).name, text.encode(encoding), "copy", target="en").output == text.encode()


def test_passages_are_sentences(passages):
    assert passages("a.srt", sample("srt/film.srt")) == [
        "I never thought that you¶would come back to this town.",
        "Where is the key?",
    ]
    assert passages("a.srt", sample("srt/dialogue.srt")) == [
        "We sailed on the «Queen¶of the North» with Mr.¶Smith and «his «dog»».",
        "Then we¶went home.",
        "Did you see",
        "No, never",
        "door slams",
        "JOHN is here",
        "and so am I",
        "Row your boat¶down the stream",
        "sighs",
        "I wish that¶you were here",
        "and later",
    ]
    assert passages("a.vtt", sample("vtt/talk.vtt")) == [
        "Fish & chips are «very»¶good to eat",
        "but not for me",
        "One two three «four».",
    ]


def test_everything_but_the_words_stays_in_place(rewrite):
    source = sample("srt/dialogue.srt")
    expected = re.sub(r"(<.*?>|\{.*?\})|[a-z]", lambda match: match[1] or match[0].upper(), source)
    assert rewrite("a.srt", source).output.decode() == expected

    expected = sample("vtt/talk.vtt").replace("Language: en", "Language: de").replace("<rt>4</rt>", "")
    for words in [
        "Fish",
        "chips are",
        "very",
        "good to eat",
        "but not for me",
        "One",
        "two",
        "three",
        "four",
    ]:
        expected = expected.replace(words, words.upper())
    assert rewrite("a.vtt", sample("vtt/talk.vtt")).output.decode() == expected


@pytest.mark.parametrize("name", NAMES)
def test_any_translation_leaves_sound_cues(rewrite, name):
    before = cues(name, sample(name))
    fixed = re.compile(r"<v \w+>|<[0-9:.]+>|\{\\an8\}|♪")
    for seed in range(40):
        after = cues(name, rewrite(Path(name).name, sample(name), seed).output.decode())
        assert [times for times, _ in after] == [times for times, _ in before]
        for (_, old), (_, new) in zip(before, after, strict=True):
            assert 1 <= len(new.splitlines()) <= len(old.splitlines())
            assert all(re.sub(r"</?[ibcv]\b[^<>]*>", "", line).strip() for line in new.splitlines())
            assert "-->" not in new
            assert is_well_nested(new)
            assert fixed.findall(new) == fixed.findall(old)
            assert new.startswith(("{\\an8}", "<v ")) == old.startswith(("{\\an8}", "<v "))


def test_roll_up_captions_are_translated_once(rewrite, passages):
    source = sample("vtt/automatic.vtt")
    assert passages("a.vtt", source) == ["we «went out»¶to «play»"]
    for seed in range(10):
        output = rewrite("a.vtt", source, seed).output.decode()
        first, again, both, last = (re.sub("<.*?>", "", text) for _, text in cues("a.vtt", output))
        assert (again, both) == (first, f"{first}\n{last}")


def test_captions_with_no_punctuation_have_bounded_passages(passages):
    lines = [f"and then we saw number {i}" for i in range(100)]
    found = passages("a.srt", track(*lines))
    assert "¶".join(found) == "¶".join(lines)
    assert all(150 < len(passage) < 220 for passage in found[:-1])


def test_a_speaker_in_a_transcript_is_known_by_recurring(passages):
    source = track(
        "Ann Lee: I think", "Ann Lee: that it works", "Bo: and I", "Bo: agree.", "Note: it is late."
    )
    assert passages("a.srt", source) == ["I think¶that it works", "and I¶agree.", "Note: it is late."]


def test_an_ellipsis_before_a_new_sentence_ends_one(passages):
    source = track("I wonder...", "What is it?", "It is…", "nothing.", "...or is it?")
    assert passages("a.srt", source) == ["I wonder...", "What is it?", "It is¶nothing.", "...or is it?"]


@pytest.mark.parametrize(
    "untidy",
    [
        lambda text: re.sub(r"(?m)^\d+\n", "", text),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: re.sub(r"(\d),(\d)", r"\1.\2", text),
        lambda text: "\n\n" + text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" --> ", "-->").replace("00:00:", "0:0:").rstrip(),
    ],
)
def test_untidy_srt_reads_as_tidy(rewrite, untidy):
    source = sample("srt/dialogue.srt")
    assert rewrite("a.srt", untidy(source)).output.decode() == untidy(
        rewrite("a.srt", source).output.decode()
    )


def test_a_bad_file_is_refused(rewrite):
    assert rewrite("a.srt", "Only words\n").failed("not an SRT file")
    assert rewrite("a.srt", track("a", "b").replace("02,000", "xx")).failed("line 6", "start and end")
    assert rewrite("a.srt", track("a", "b").replace("1,000 -->", "1,000 -")).failed("line 6", "start and end")
    assert rewrite("a.vtt", track("a")).failed("line 1", "WEBVTT")
    assert rewrite("a.srt", track("<i>" * 100)).failed("line 3", "tags")
    assert rewrite("a.srt", track("word " * 30000)).failed("line 3", "100 KB")
