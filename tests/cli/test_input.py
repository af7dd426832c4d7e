"""Every form of input, through a model that copies its source."""

import codecs
import gzip
import random
import select
import threading
from pathlib import Path

import pytest
from support.models import ALPHABET
from support.program import PATIENCE, SANITIZED, text_of

LINES = ["Hello, world!", "", "Größe: 5 € für café", "日本語。 😀", "The end."]
CLEAN = text_of(LINES)
TEXT = CLEAN.decode()

FORMS = {
    "clean": CLEAN,
    "bom": codecs.BOM_UTF8 + CLEAN,
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "cr": CLEAN.replace(b"\n", b"\r"),
    "no-last-newline": CLEAN[:-1],
    "utf-16-le": codecs.BOM_UTF16_LE + TEXT.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN),
    "gzip-in-two-members": gzip.compress(CLEAN[:20]) + gzip.compress(CLEAN[20:]),
    "gzip-of-utf-16": gzip.compress(TEXT.encode("utf-16")),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_or_pipe_reads_like_a_clean_one(tolka, copier, tmp_path, form):
    (tmp_path / "input").write_bytes(FORMS[form])
    assert tolka.run("translate", "-m", copier, "-i", tmp_path / "input").lines == LINES
    assert tolka.run("translate", "-m", copier, text=FORMS[form]).lines == LINES


def test_blank_lines_stay_blank(tolka, copier):
    lines = ["", " \t", "a", "\u00a0\u3000", ""]
    assert tolka.translate(copier, lines).lines == lines
    assert tolka.translate_raw(copier, lines).lines == ["", "", "a", "", ""]
    assert tolka.translate(copier, []).lines == []


def test_only_line_ends_end_lines(tolka, copier):
    lines = [f"a{character}b" for character in "\v\f\x1c\x85\u2028\u2029\r"]
    assert len(tolka.translate(copier, lines).lines) == len(lines)


def test_invalid_utf8_names_the_line_and_the_option(tolka, copier):
    text = "Fine.\nGröße 5 €\n".encode("cp1252")
    done = tolka.run("translate", "-m", copier, text=text)
    assert done.failed("line 2", "--encoding")
    assert done.output == b"Fine.\n"
    assert tolka.run("translate", "-m", copier, "--encoding", "cp1252", text=text).lines == [
        "Fine.",
        "Größe 5 €",
    ]


def test_truncated_gzip_is_an_error(tolka, copier):
    assert tolka.run("translate", "-m", copier, text=gzip.compress(CLEAN)[:-9]).failed("gzip")


def random_lines(count, most_words):
    generator = random.Random(1)

    def word():
        return "".join(generator.choices(ALPHABET[:62], k=generator.randint(1, 9))) + generator.choice(
            ".,aaaaaa"
        )

    return [" ".join(word() for _ in range(generator.randint(0, most_words))) for _ in range(count)]


@pytest.mark.parametrize("flags", [[], ["--split-sentences"]])
def test_lines_of_any_length_come_out_whole_and_in_order(tolka, copier, device, flags):
    lines = [*random_lines(150, 20), *random_lines(2, 2000)]
    assert tolka.translate(copier, lines, "--device", device, "--beam", 2, *flags).lines == lines


def test_a_line_is_whole_at_every_length_around_the_limit(tolka, copier):
    lines = [("ab " * 30)[:length].strip() for length in range(55, 70)]
    done = tolka.translate(copier, lines)
    assert done.lines == lines
    assert "warning" not in done.error


def test_a_word_longer_than_the_model_loses_no_character(tolka, copier):
    word = "ä1b2c3" * 100
    assert tolka.translate(copier, [word]).lines[0].replace(" ", "") == word


def test_splits_fall_between_sentences(tolka, copier):
    # The limit cuts each part after its first word, which shows where the parts begin.
    flags = ["--max-length", 4, "--beam", 1]
    lines = ["One is here. Two is here."]
    assert tolka.translate(copier, lines, *flags).lines == ["One Two"]
    assert tolka.translate_raw(copier, lines, *flags).lines == ["One"]
    assert tolka.translate_raw(copier, lines, *flags, "--split-sentences").lines == ["One Two"]


def test_reaching_the_length_limit_is_reported(tolka, copier):
    done = tolka.translate(copier, ["a", "abcdefgh"], "--max-length", 4)
    assert done.lines == ["a", "abc"]
    assert "line 2: the translation reached the maximum length" in done.error


def test_a_line_over_16_mb_is_refused_without_reading_on(tolka, copier):
    with tolka.start("translate", "-m", copier, bufsize=0) as process:
        process.stdin.write(b"First.\n")
        with pytest.raises(BrokenPipeError):
            for _ in range(20):
                process.stdin.write(b"word " * 200_000)
        assert process.wait(PATIENCE) == 1
        assert process.stdout.read() == b"First.\n"
        assert "line 2" in (error := process.stderr.read().decode()) and "16 MB" in error


def test_a_line_in_a_pipe_is_answered_before_the_next_is_written(tolka, copier, device):
    with tolka.start("translate", "-m", copier, "--device", device, bufsize=0) as process:
        for line in (b"a\n", b"\n", b"Second line.\n"):
            process.stdin.write(line)
            assert select.select([process.stdout], [], [], PATIENCE)[0]
            assert process.stdout.readline() == line
    assert process.returncode == 0


@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds on to freed memory")
def test_memory_does_not_grow_with_the_input(tolka, copier):
    line = b"a" + b" " * 1000 + b"\n"

    def peak_megabytes_after(process, count):
        writer = threading.Thread(target=lambda: (process.stdin.write(line * count), process.stdin.flush()))
        writer.start()
        writer.join(1)  # With the output unread, the queues fill up, so both peaks count them.
        assert process.stdout.read(len(line) * count) == line * count
        writer.join()
        words = Path(f"/proc/{process.pid}/status").read_text().split()
        return int(words[words.index("VmHWM:") + 1]) / 1024

    with tolka.start("translate", "-m", copier, "--beam", 1, "--batch-size", 16) as process:
        early = peak_megabytes_after(process, 20000)
        assert peak_megabytes_after(process, 60000) < early + 4
