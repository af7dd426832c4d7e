import gzip
import json
import random
import resource
import struct
from pathlib import Path

import numpy as np
import pytest
from support import byte_pairs
from support.program import PATIENCE, SANITIZED

END = byte_pairs.END


def read_shard(path):
    header = np.fromfile(path, "<i4", 256)
    tokens = np.fromfile(path, "<u2", offset=1024)
    assert header.tolist() == [20240520, 1, len(tokens)] + [0] * 253
    return tokens.tolist()


def read_shards(folder):
    paths = sorted(folder.iterdir(), key=lambda path: path.name[-10:])
    return [token for path in paths for token in read_shard(path)]


def json_lines(documents, field="text"):
    return "".join(json.dumps({"id": 1, field: document}) + "\n" for document in documents).encode()


class Bench:
    """Runs the command with a tiny tokenizer, each time into a new folder."""

    def __init__(self, tolka, folder):
        self.tolka, self.folder, self.runs = tolka, folder, 0
        self.pieces = byte_pairs.write_tokenizer(folder)

    def write(self, name, data):
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def run(self, *flags, **options):
        self.runs += 1
        self.output = self.folder / f"run{self.runs}"
        return self.tolka.run(
            "tokenize", "--tokenizer", self.folder, "-o", f"{self.output}/", *flags, **options
        )

    def tokens(self, *flags, **options):
        assert self.run(*flags, **options).lines == []
        return read_shards(self.output)

    def text(self, *flags, **options):
        return b"".join(self.pieces[token] for token in self.tokens(*flags, **options)).decode()


@pytest.fixture
def bench(tolka, tmp_path):
    return Bench(tolka, tmp_path)


def test_a_text_file_is_one_document_with_its_line_ends(bench):
    book = bench.write("book", b"\nACT I\n\n  the end \n\n")
    windows = bench.write("windows.gz", gzip.compress("é\r\n\r\nb".encode("utf-16")))
    text = bench.text("-i", book, windows, "-", "--encoding", "latin1", text=b"\xe5\n")
    assert text == f"{END}\nACT I\n\n  the end \n\n{END}é\n\nb\n{END}å\n"


def test_separator_lines_divide_a_file_and_blank_documents_are_dropped(bench):
    tokens = bench.tokens("-i", "-", text=f"{END}\na\n{END}\n\n{END} \nb{END}\n{END}\n\n".encode())
    end = len(bench.pieces) - 1
    assert tokens == [end, *b"a\n", end, *f"b{END}\n".encode()]


def test_json_lines_are_recognised_by_contents_or_by_flag(bench):
    data = b"\n" + json_lines(["a\r\n😀", "", "b"])
    assert bench.text("-i", "-", text=data) == f"{END}a\r\n😀{END}b"
    assert bench.text("-i", "-", "--format", "text", text=data) == END + data.decode()
    assert bench.text("-i", "-", "--field", "body", text=json_lines(["a"], "body")) == f"{END}a"
    assert bench.text("-i", "-", text=b"{braces}\n") == END + "{braces}\n"


def test_shards_are_cut_and_named_as_llmc_does(bench, tolka):
    prefix = bench.folder / "new/web"
    flags = "-i", "-", "--tokenizer", bench.folder, "-o", prefix, "--shard-tokens", 4, "--valid-tokens", 5
    done = tolka.run("tokenize", *flags, "--quiet", "--stats", text=b"0123456789A\n")
    assert json.loads(done.error).items() >= {"documents": 1, "shards": 4, "output_tokens": 13}.items()
    shards = {path.name: read_shard(path) for path in prefix.parent.iterdir()}
    assert shards == {
        "web_val_000000.bin": [len(bench.pieces) - 1, *b"012"],
        "web_val_000001.bin": [*b"3"],
        "web_train_000002.bin": [*b"4567"],
        "web_train_000003.bin": [*b"89A\n"],
    }
    assert tolka.run("tokenize", *flags, text=b"other text\n").failed("exists", "web_train_*.bin")
    assert shards == {path.name: read_shard(path) for path in prefix.parent.iterdir()}


def awkward_text(parts):
    words = [
        "the",
        " the",
        "in",
        "'s",
        "é",
        "一",
        "\n",
        "\n\n",
        " ",
        "  ",
        "\t",
        "\x0b",
        "\x1c",
        "\x85",
        "\u3000",
    ]
    return "".join(random.Random(1).choices(words, k=parts)) + "\n"


def test_the_result_does_not_depend_on_threads_or_on_where_a_document_is_cut(bench):
    # Alone, the text fits one job. Among its copies, jobs end at all sorts of places in it.
    document = "a" + awkward_text(2000)
    alone = bench.tokens("-i", "-", text=document.encode())
    for threads in 1, 3:
        tokens = bench.tokens("-i", "-", "--threads", threads, text=json_lines([document] * 500))
        assert tokens == alone * 500
    assert bench.tokens("-i", "-", text=f"{document}{END}\n".encode() * 500) == alone * 500


def test_a_tokenizer_that_adds_a_space_adds_just_one(bench):
    bench.write("tokenizer_config.json", b'{"add_prefix_space": true}')
    document = "one\ntwo\nthree four\n" * 30_000
    assert bench.text("-i", "-", text=document.encode()) == f"{END} {document}"


def test_the_end_of_text_token_is_the_one_that_the_tokenizer_names(bench):
    bench.write("tokenizer_config.json", b'{"eos_token": {"content": "#"}}')
    assert bench.text("-i", "-", text=b"a\n") == "#a\n"
    bench.write("tokenizer_config.json", b'{"eos_token": "</s>"}')
    assert bench.run("-i", "-", text=b"a\n").failed("eos_token", "no such token")


@pytest.mark.skipif(SANITIZED, reason="sanitizers hold on to freed memory")
def test_one_huge_document_takes_little_memory(bench):
    flags = "--tokenizer", bench.folder, "-o", bench.folder / "huge", "--threads", 2
    with bench.tolka.start("tokenize", "-i", "-", *flags) as process:

        def peak_after(megabytes):
            for _ in range(megabytes):
                process.stdin.write(b" the the the in\n" * 65536)
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            return next(int(line.split()[1]) for line in status if line.startswith(("VmHWM", "VmRSS")))

        early, late = peak_after(4), peak_after(24)
        process.communicate(timeout=PATIENCE)
    assert process.returncode == 0
    assert late - early < 6 << 10


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a", b'{"text": "a"}\n{"text": "b', ["a, line 2", "truncated JSON"]),
        ("a", b'{"body": "a", "id": 1}\n', ["line 1", 'no field "text"', "body, id"]),
        ("a", b'{"text": null}\n', ["line 1", "is null, but must be a string"]),
        ("a.json", b'[{"text": "a"}]\n', ["line 1", "found a JSON array"]),
        ("a", b"good\n" * 100_000 + b"b\xe4d\n", ["line 100001", "--encoding"]),
        ("a", b"\n \n", ["no text"]),
        ("a", struct.pack("<256i", 20240520, 1, *[0] * 254), ["binary file"]),
    ],
    ids=["cut", "field", "null", "array", "encoding", "blank", "shard"],
)
def test_bad_input_is_named_and_leaves_no_shards(bench, name, data, words):
    assert bench.run("-i", bench.write(name, data), "--shard-tokens", 100_000, "--threads", 1).failed(*words)
    assert list(bench.output.iterdir()) == []


def test_wrong_usage_is_refused(bench):
    for flags in (
        ["--shard-tokens", 0],
        ["--shard-tokens", 1 << 31],
        ["--valid-tokens", -1],
        ["--threads", -1],
        ["--format", "text", "--field", "body"],
        ["--encoding", "none"],
        ["-i", "-"],
    ):
        assert bench.run("-i", "-", *flags, text=b"a\n").failed(status=2)
    assert bench.run("-i", "-", "--valid-tokens", 3, text=b"a\n").failed("3 tokens", "none for training")
    assert bench.run("-i", "-", bench.folder / "absent", text=b"a\n").failed("cannot open", "absent")


def test_a_full_disk_leaves_no_shards(bench):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    for size in 900, 9000:
        assert bench.run("-i", "-", text=b"x" * size, preexec_fn=limit).failed(
            "cannot write", bench.output.name
        )
        assert list(bench.output.iterdir()) == []


@pytest.mark.peer
def test_shards_hold_the_ids_of_the_hugging_face_tokenizer(tolka, shared, tmp_path):
    transformers = pytest.importorskip("transformers")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")
    except OSError as error:
        pytest.skip(f"cannot download GPT-2's tokenizer: {error}")
    (tmp_path / "awkward.txt").write_bytes(awkward_text(600_000).encode())
    data = shared / "data"
    paths = [
        data / "shakespeare/input.txt",
        tmp_path / "awkward.txt",
        *sorted(data.glob("multilingual/*.txt")),
    ]
    done = tolka.run("tokenize", "-i", *paths, "-o", f"{tmp_path}/shards/", "--shard-tokens", 300_000)
    assert done.lines == []
    documents = [path.read_bytes().decode() for path in paths]
    expected = [token for ids in tokenizer(documents).input_ids for token in [tokenizer.eos_token_id, *ids]]
    assert read_shards(tmp_path / "shards") == expected
