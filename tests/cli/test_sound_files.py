"""The formats of sound, with a random Whisper whose window is one second."""

import re
import select

import numpy as np
import pytest
from support import families
from support.program import PATIENCE
from support.sound import chirp, encode, wav_of

VIDEO = ("-f", "lavfi", "-i", "color=size=16x16:duration=3", "-codec:v", "mpeg4")
NO_PROGRAMS = {"PATH": "/nonexistent"}


@pytest.fixture
def command(tmp_path):
    return "transcribe", "-m", families.copy_short_whisper(tmp_path), "--device", "cpu", "--timestamps"


@pytest.fixture
def wav(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_of(chirp(3)))
    return tmp_path / "a.wav"


def last_time(done):
    return float(re.search(r"--> 00:00:(.*?)\]", done.lines[-1])[1])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.flac", ()),
        ("a.aiff", ()),
        ("rf64.wav", ("-rf64", "always")),
        ("-a: b.m4a", ("-codec:a", "alac")),
        ("a.mov", (*VIDEO, "-codec:a", "pcm_s16le")),
        ("a.avi", (*VIDEO, "-codec:a", "pcm_s16le")),
        ("a.mkv", (*VIDEO, "-codec:a", "flac")),
    ],
)
def test_a_lossless_file_or_pipe_gives_the_text_of_the_wav(tolka, command, wav, name, options):
    file = encode(wav, wav.with_name(name), *options)
    expected = tolka.run(*command, wav).lines
    assert tolka.run(*command, file).lines == expected != []
    assert tolka.run(*command, "-", text=file.read_bytes()).lines == expected


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_joined_files_are_read_to_the_end(tolka, command, wav, name):
    file = encode(wav, wav.with_name(name))
    file.write_bytes(file.read_bytes() + encode(wav, wav.with_name("b" + name)).read_bytes())
    assert last_time(tolka.run(*command, file)) > 5


def test_without_ffmpeg(tolka, command, wav):
    for name in ("a.flac", "a.ogg"):
        assert last_time(tolka.run(*command, encode(wav, wav.with_name(name)), env=NO_PROGRAMS)) > 2
    file = encode(wav, wav.with_name("a.m4a"))
    assert tolka.run(*command, file, env=NO_PROGRAMS).failed("a.m4a", "install ffmpeg")


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.flac", ()), ("a.m4a", ()), ("a.mp4", ("-movflags", "faststart")), ("a.mka", ("-codec:a", "flac"))],
)
def test_half_a_file_is_an_error(tolka, command, wav, name, options):
    file = encode(wav, wav.with_name(name), *options)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    assert tolka.run(*command, file).failed(name, "truncated")


def test_a_video_with_no_sound_is_an_error(tolka, command, wav):
    file = encode(wav, wav.with_name("a.mp4"), *VIDEO, "-an")
    assert tolka.run(*command, file).failed("a.mp4", "no sound track")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ffconcat", "ffconcat version 1.0\nfile other.mp3\n"),
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_is_not_followed(tolka, command, wav, name, text):
    other = encode(wav, wav.with_name("other.mp3"))
    wav.with_name(name).write_text(text.format(other))
    done = tolka.run(*command, wav.with_name(name), cwd=wav.parent)
    assert done.failed(name, "not a sound or video file")
    assert done.output == b""


@pytest.mark.parametrize("name", ["b.wav", "b.mp3"])
def test_text_comes_while_the_pipe_is_open(tolka, command, wav, name):
    wav.write_bytes(wav_of(np.tile(chirp(1), 12), streamed=True))
    sound = (wav if name == "b.wav" else encode(wav, wav.with_name(name))).read_bytes()
    with tolka.start(*command, "-") as process:
        process.stdin.write(sound)
        process.stdin.flush()
        assert select.select([process.stdout], [], [], PATIENCE)[0]
        assert process.stdout.readline().startswith(b"[00:00:00")
        process.communicate()
    assert process.returncode == 0
