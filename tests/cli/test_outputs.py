"""An output destroys nothing that was read, and an old one stays until the run succeeds."""

import fcntl
import os
import resource
import shutil
import signal
import stat
import threading

import pytest
from support import families, models
from support.peer_files import SAMPLES
from support.server import wait_until
from support.sound import chirp, wav_of

OLD = "An earlier, longer result.\n"
BAD_SECOND_LINE = b"a\n\xff\n"
FAMILIES = SAMPLES.parent / "families"


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def old(work):
    (work / "out").write_text(OLD)
    return work / "out"


@pytest.fixture
def translate(tolka, copier):
    return lambda output, text=b"a\n", **options: tolka.run(
        "translate", "-m", copier, "-o", output, text=text, **options
    )


def contents_of(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def copy_model(source, folder):
    return shutil.copytree(source, folder, ignore=shutil.ignore_patterns("expected.json"))


def refuses_each(tolka, work, files, *command, flag="-o", text=b"a\n"):
    before = contents_of(work)
    assert files
    for file in files:
        assert tolka.run(*command, flag, file, text=text).failed("also an input"), file
        assert contents_of(work) == before


def wait_for(path, text):
    wait_until(lambda: path.exists() and path.read_text() == text)


@pytest.mark.parametrize(
    ("sample", "command"),
    [
        (SAMPLES / "marian", "translate -m model --format text"),
        (SAMPLES / "marian", "translate -m model/model.npz.decoder.yml --format html"),
        (SAMPLES / "ct2", "translate -m model"),
        (SAMPLES / "ct2", "ct2-translator --model model"),
        (SAMPLES.parent / "version1", "translate -m en-de=model"),
        (SAMPLES / "marian", "score -m model --source - --target /dev/null"),
        (FAMILIES / "gpt2", "generate -m model -p a --max-length 1"),
        (FAMILIES / "gpt2", "score -m model --text -"),
        (FAMILIES / "bert", "embed -m model"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_no_file_of_a_model_is_overwritten(tolka, work, sample, command):
    files = list(copy_model(sample, work / "model").iterdir())
    refuses_each(tolka, work, files, *command.split(), flag="--out" if "ct2-" in command else "-o")


def test_nor_one_of_a_transcription(tolka, work):
    model = families.copy_short_whisper(work)
    (work / "sound.wav").write_bytes(wav_of(chirp(0.2)))
    files = [model / "model.safetensors", model / "tokenizer.json", "sound.wav"]
    refuses_each(tolka, work, files, "transcribe", "-m", model, "sound.wav")


def test_nor_one_that_a_config_names_in_another_folder(tolka, work):
    copy_model(SAMPLES / "marian", work / "model")
    (work / "run").mkdir()
    (work / "run/decoder.yml").write_text(
        "relative-paths: true\nmodels: [../model/model.npz]\nvocabs: [../model/src.yml, ../model/trg.yml]\n"
    )
    files = ["run/decoder.yml", "model/model.npz", "model/trg.yml"]
    refuses_each(tolka, work, files, "translate", "-m", "run/decoder.yml", "--format", "text")
    refuses_each(tolka, work, files, "marian-decoder", "-c", "run/decoder.yml")
    for file in files:
        before = (work / file).read_bytes()
        done = tolka.run("marian-decoder", "-c", "run/decoder.yml", "--log", file, text=b"a\n")
        assert done.failed("also an input", status=2)
        assert (work / file).read_bytes() == before


@pytest.mark.parametrize("flag", ["-o", "--review"])
def test_nor_a_member_a_glossary_or_a_shortlist(tolka, work, flag):
    for name in ("first", "second"):
        copy_model(SAMPLES / "marian", work / name)
    for name, text in {"terms.tsv": "a\tb\n", "lex.s2t": "a a 1.0\n", "starts": "\n"}.items():
        (work / name).write_text(text)
    os.link(work / "second/model.npz", work / "hard")
    flags = (
        "--format text -m first --ensemble second --glossary terms.tsv --shortlist lex.s2t --prefixes starts"
    )
    files = ["second/model.npz", "second/src.yml", "hard", "terms.tsv", "lex.s2t", "starts"]
    refuses_each(tolka, work, files, "translate", *flags.split(), flag=flag)
    flags = "--format text -m en-de=first -m de-fr=second --from en --to fr"
    refuses_each(tolka, work, files[:3], "translate", *flags.split(), flag=flag, text=b"")


def test_nor_a_blob_of_the_hubs_cache(tolka, copier, work, monkeypatch):
    repository = work / "hub/models--owner--name"
    snapshot = repository / "snapshots" / ("0" * 40)
    for folder in (snapshot, repository / "refs", repository / "blobs"):
        folder.mkdir(parents=True)
    (repository / "refs/main").write_text(snapshot.name)
    for file in copier.iterdir():
        shutil.copy(file, repository / "blobs" / file.name.encode().hex())
        (snapshot / file.name).symlink_to(f"../../blobs/{file.name.encode().hex()}")
    monkeypatch.setenv("HF_HUB_CACHE", str(work / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    weights = snapshot / "model.safetensors"
    files = [weights, weights.resolve(), repository / "refs/main"]
    refuses_each(tolka, work, files, "translate", "-m", "owner/name")


def test_scores_are_not_appended_to_their_input(tolka, old):
    with old.open("ab") as stream:
        assert tolka.run("evaluate", "-i", old, "--reference", old, stdout=stream).failed("also an input")
    assert old.read_text() == OLD


def test_another_file_in_a_models_folder_may_be_written(tolka, work):
    result = models.write_copier(work) / "result.json"
    for _ in range(2):
        assert tolka.translate(work, ["a"], "--n-best", 1, "-o", result).lines == []
    assert '"text":"a"' in result.read_text()


def test_a_failed_run_keeps_the_old_file_and_every_partial_one(translate, work, old):
    assert translate("out", BAD_SECOND_LINE).failed("line 2", "so far is in out.partial\n")
    assert translate("out", b"b\n\xff\n").failed("so far is in out.partial.2\n")
    assert "partial" not in translate("out", b"\xff\n").error
    partials = {"out.partial": b"a\n", "out.partial.2": b"b\n"}
    assert contents_of(work) == partials | {"out": OLD.encode()}
    assert translate("out", b"c\n").lines == []
    assert contents_of(work) == partials | {"out": b"c\n"}
    assert translate("out", b"").lines == []
    assert old.read_text() == ""


@pytest.mark.parametrize(
    "command",
    [
        ["ct2-translator", "--model", SAMPLES / "ct2", "--out"],
        ["marian-decoder", "-c", "model.npz.decoder.yml", "-o"],
        ["embed", "-m", FAMILIES / "bert", "-o"],
    ],
    ids=lambda command: command[0],
)
def test_so_do_the_other_commands(tolka, work, old, command):
    assert tolka.run(*command, old, text=BAD_SECOND_LINE, cwd=SAMPLES / "marian").failed("out.partial")
    assert old.read_text() == OLD
    assert (work / "out.partial").read_text().count("\n") == 1


def test_a_full_disk_keeps_the_old_file(translate, old):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert translate("out", b"abc\n" * 50, preexec_fn=limit).failed("too large", "so far is in out.partial")
    assert old.read_text() == OLD


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_run_keeps_the_old_file(tolka, copier, work, old, number):
    with tolka.start("translate", "-m", copier, "-o", "out", bufsize=0) as process:
        process.stdin.write(b"a\n")
        wait_for(work / "out.partial", "a\n")
        process.send_signal(number)
        assert process.wait() == -number
        assert (b"so far is in out.partial" in process.stderr.read()) == (number == signal.SIGTERM)
    assert old.read_text() == OLD


def test_a_new_file_can_be_followed(tolka, copier, translate, work):
    assert translate("new", b"\xff\n").failed()
    assert contents_of(work) == {}
    with tolka.start("translate", "-m", copier, "-o", "new", bufsize=0) as process:
        wait_for(work / "new", "")
        with (work / "new").open() as follower:
            process.stdin.write(b"a\n")
            wait_for(work / "new", "a\n")
            assert b"so far is in new\n" in process.communicate(b"b\n\xff\n")[1]
            assert follower.read() == "a\nb\n"


def test_links_and_permissions_outlast_the_contents(translate, work, old):
    old.chmod(0o640)
    (work / "links").mkdir()
    (work / "links/symbolic").symlink_to("../out")
    (work / "dangling").symlink_to("absent")
    assert translate("links/symbolic").lines == translate("dangling").lines == []
    assert (work / "links/symbolic").is_symlink() and (work / "dangling").is_symlink()
    assert old.read_text() == (work / "absent").read_text() == "a\n"
    assert stat.S_IMODE(old.stat().st_mode) == 0o640

    os.link(old, work / "hard")
    assert translate("hard", b"b\n").lines == []
    assert old.read_text() == "b\n" and old.samefile(work / "hard")
    assert not list(work.rglob("*.partial"))


def test_pipes_devices_and_descriptors_are_written_directly(translate, work, old):
    assert translate("/dev/stdout").lines == ["a"]
    with old.open("ab") as stream:
        assert translate("/dev/stdout", stdout=stream).status == 0
    assert old.read_text() == OLD + "a\n"

    os.mkfifo(work / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append((work / "pipe").read_text()), daemon=True)
    reader.start()
    assert translate("pipe").lines == []
    reader.join()
    assert received == ["a\n"] and (work / "pipe").is_fifo()


@pytest.fixture
def unprivileged():
    """A launcher under which permissions hold for root too."""
    if os.geteuid() != 0:
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root may write anywhere, and there is no setpriv")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def test_a_closed_folder_sends_the_draft_to_the_temporary_one(translate, work, unprivileged):
    for name in ("closed", "temporary"):
        (work / name).mkdir()
    output = work / "closed/out"
    output.write_text(OLD)
    output.parent.chmod(0o555)
    options = {"launcher": unprivileged, "env": {"TMPDIR": str(work / "temporary")}}
    done = translate(output, BAD_SECOND_LINE, **options)
    (partial,) = (work / "temporary").iterdir()
    assert done.failed(str(partial))
    assert (output.read_text(), partial.read_text()) == (OLD, "a\n")
    assert translate(output, **options).lines == []
    assert output.read_text() == "a\n"
    assert list((work / "temporary").iterdir()) == [partial]
    assert translate("closed/new", **options).failed("Permission denied")


def test_a_read_only_file_is_not_replaced(translate, old, unprivileged):
    old.chmod(0o444)
    assert translate(old, launcher=unprivileged).failed("Permission denied")
    assert old.read_text() == OLD


def test_killed_tokenizing_leaves_no_shard_and_does_not_block_its_retry(tolka, work):
    flags = ["--tokenizer", FAMILIES / "gpt2", "--format", "text", "--threads", 1, "--shard-tokens", 100_000]
    with tolka.start("tokenize", *flags, "-i", "-", "-o", "shards/", bufsize=0) as process:
        while not list(work.rglob("*.bin")):
            process.stdin.write(b"Some words.\n" * 5000)
        process.kill()
    assert not list(work.glob("shards/*.bin"))
    assert tolka.run("tokenize", *flags, "-i", "-", "-o", "shards/", text=b"Some words.\n").lines == []
    assert [file.name for file in (work / "shards").iterdir()] == ["train_000000.bin"]


def test_a_killed_conversion_does_not_block_its_retry(tolka, copier, work):
    draft = work / "out/model.4321-1f2e3d.tmp"
    draft.mkdir(parents=True)
    (draft / "model.safetensors.4321-77.tmp").write_text("half")
    command = ["convert", "-m", copier, "-o", "out"]

    running = os.open("out", os.O_RDONLY)
    fcntl.flock(running, fcntl.LOCK_EX)
    assert tolka.run(*command).failed("another conversion")
    os.close(running)
    (work / "out/model.notes.tmp").write_text("mine")
    assert tolka.run(*command).failed("new or empty")
    assert draft.exists()

    (work / "out/model.notes.tmp").unlink()
    assert tolka.run(*command).lines == []
    assert not draft.exists()
    assert tolka.translate("out", ["a"]).lines == ["a"]
