"""Each stage as a command of its own."""

import gzip
import itertools
import json
import random
import re
import resource

import pytest
import sacrebleu
import sentencepiece
from safetensors.numpy import load_file
from support.program import lines_of, text_of
from support.toy_language import ADJECTIVES, NOUNS, VERBS, write_pairs
from support.training import flags, metrics


def stage(tolka, name, folder, *more, **options):
    done = tolka.run("stage", name, "-o", folder, *flags(**options), *more)
    assert done.status == 0, done.error
    return json.loads((folder / "summary.json").read_text())


def read(file):
    return lines_of(file.read_bytes())


def pairs_in(folder):
    return list(zip(read(folder / "source.txt"), read(folder / "target.txt"), strict=True))


def written(folder, pairs):
    for side, name in enumerate(("source", "target")):
        (folder / name).write_bytes(text_of(pair[side] for pair in pairs))
    return {"source": folder / "source", "target": folder / "target"}


def test_each_filter_drops_its_pairs(tolka, tmp_path, has_cld2):
    good = [
        ("A dog runs.", "Ein Hund rennt."),
        ("A dog runs.", "Ein Hund läuft."),
        ("Who is it?", "कौन है?"),
        (
            "Some 1,500 dogs and 2 cats are running down the street.",
            "Etwa 1.500 Hunde und zwei Katzen laufen über die Straße.",
        ),
        (
            "Please read www.example.org/a, and then write to us.",
            "Bitte lies zuerst www.example.org/a und schreibe uns dann.",
        ),
    ]
    bad = {
        "empty": ("Nothing follows.", " \u200b"),
        "too long": ("long " * 30, "lang " * 30),
        "few letters": ("Call 555-0100-2345", "Ruf 555-0100-2345"),
        "untranslated": ("Rock and roll", "Rock  and roll"),
        "length ratio": ("Yes.", "Ja, und dann folgt noch ein ganzer Satz, der nie übersetzt wurde."),
        "held out": ("Any source.", "Ein Satz des Tests."),
        "numbers": ("Some 1,500 dogs run.", "Etwa 1.600 Hunde rennen."),
        "urls": ("Please see https://example.org/a.", "Bitte lies https://example.org/b."),
        "language": (
            "The children are playing in the garden.",
            "Les enfants jouent dans le jardin de la maison.",
        ),
        "duplicate": (" A\tdog \x01 runs. ", "Ein\u00a0Hund rennt."),
    }
    if not has_cld2:
        del bad["language"]
    (tmp_path / "test").write_text("Ein Satz des Tests.\n")
    files = written(tmp_path, [*good, *bad.values()])
    options = files | {"exclude": tmp_path / "test", "max_characters": 100, "from": "en", "to": "de"}
    summary = stage(tolka, "clean", tmp_path, **options)
    dropped = {"language": 0} | dict.fromkeys(bad, 1)
    assert summary == {"read": 5 + len(bad), "dropped": dropped, "written": 5}
    assert pairs_in(tmp_path) == good
    stage(tolka, "clean", tmp_path, "--allow", "language", "urls", **options)
    assert pairs_in(tmp_path) == [*good, *(bad[name] for name in ("urls", "language") if name in bad)]
    assert tolka.run("stage", "clean", "-o", tmp_path, *flags(**files, allow="empty")).failed(
        "urls", status=2
    )


@pytest.mark.parametrize("languages", [{}, {"from": "en", "to": "de"}], ids=["found", "named"])
def test_spoilt_pairs_of_multi30k_are_dropped(tolka, shared, tmp_path, languages):
    sides = (
        lines_of(gzip.decompress((shared / f"data/multi30k/train.{side}.gz").read_bytes()))
        for side in ("en", "de")
    )
    pairs = [
        (" ".join(source.split()), " ".join(target.split())) for source, target in zip(*sides, strict=True)
    ]
    foreign = [
        line
        for code in ("cs", "es", "fr", "ru", "tr")
        for line in read(shared / f"data/multilingual/{code}.txt")
    ]
    chance = random.Random(1)

    def spoil(source, target):
        number = chance.randint(13, 2000)
        return chance.choice([
            (source, chance.choice(pairs)[0]),
            (chance.choice(pairs)[1], target),
            (source, " ".join(chance.choice(foreign)[: len(target)].split())),
            (f"In {number}: {source}", f"Im Jahr {number + chance.randint(1, 9)}: {target}"),
        ])  # fmt: skip

    good = {pair for index, pair in enumerate(pairs) if index % 10}
    mixed = [pair if index % 10 else spoil(*pair) for index, pair in enumerate(pairs)]
    files, spoilt = written(tmp_path, mixed), set(mixed) - good
    stage(tolka, "clean", tmp_path, "--allow", "language", "numbers", "urls", **files)
    before = set(pairs_in(tmp_path))
    stage(tolka, "clean", tmp_path, **files, **languages)
    kept = set(pairs_in(tmp_path))
    dropped, lost = len(spoilt - kept) / len(spoilt), len(good & before - kept) / len(good)
    print(f"dropped {dropped:.2%} of the spoilt pairs, and {lost:.2%} more of the others")
    assert dropped > 0.9 and lost < 0.01


def test_no_language_loses_its_own_text(tolka, shared, tmp_path):
    for file in (shared / "data/multilingual").glob("*.txt"):
        summary = stage(tolka, "clean", tmp_path, "--from", file.stem, text=file)
        assert summary["dropped"]["language"] <= 1, file.stem
    # A language that the detector takes for another is left alone.
    done = tolka.run(
        "stage", "clean", "-o", tmp_path, "--from", "quy", "--text", shared / "data/multi30k/val.de"
    )
    assert "seem to be in German" in done.error and '"language":0' in done.error


def test_lengths_are_held_against_the_languages_own(tolka, shared, tmp_path):
    pairs = [(line, "字" * (len(line) // 6 + 1)) for line in read(shared / "data/multi30k/val.en")]
    summary = stage(tolka, "clean", tmp_path, **written(tmp_path, pairs))
    assert summary["dropped"]["length ratio"] == 0


def test_repeats_are_found_among_many_and_across_files(tolka, tmp_path):
    words = ["".join(letters) for letters in itertools.product("abcdefghij", repeat=5)]
    (tmp_path / "first").write_bytes(text_of(words[:70_000]))
    (tmp_path / "second").write_bytes(text_of(words[::-1]))
    summary = stage(tolka, "clean", tmp_path, "--text", tmp_path / "first", tmp_path / "second")
    assert summary["dropped"]["duplicate"] == 70_000
    assert read(tmp_path / "text.txt") == words[:70_000] + words[:69_999:-1]


def test_a_stage_does_not_write_over_its_input(tolka, tmp_path):
    stage(tolka, "clean", tmp_path, **written(tmp_path, [("one", "eins")]))
    inputs = flags(source=tmp_path / "source.txt", target=tmp_path / "target.txt")
    assert tolka.run("stage", "augment", "-o", tmp_path, *inputs).failed("would destroy")
    assert tolka.run("stage", "clean", "-o", tmp_path, *flags(**written(tmp_path, [("a", "")]))).failed(
        "empty"
    )
    assert pairs_in(tmp_path) == [("one", "eins")]


def test_copies_have_other_casing_and_typos(tolka, tmp_path):
    pair = ("the (big) street's 2nd end", "die große straße, übrigens")
    plain = {"stand_ins": 0, "marks": 0}
    files = written(tmp_path, [pair, ("街道。", "eine straße")])
    stage(tolka, "augment", tmp_path, **files, **plain, upper=1, title=1, typos=0)
    assert pairs_in(tmp_path) == [
        pair,
        tuple(side.upper() for side in pair),
        ("The (Big) Street's 2nd End", "Die Große Straße, Übrigens"),
        ("街道。", "eine straße"),
    ]
    summary = stage(
        tolka, "augment", tmp_path, **written(tmp_path, [pair] * 2000), **plain, upper=0.1, title=0, typos=0.5
    )
    added = {"upper case": 200, "title case": 0, "typos": 960, "stand-ins": 0, "marks": 0}
    assert summary["added"] == pytest.approx(added, abs=60)
    slips = [source for source, target in pairs_in(tmp_path) if target == pair[1] and source != pair[0]]
    assert len(slips) == summary["added"]["typos"] and len(set(slips)) > 200
    assert all(set(slip) <= set(pair[0]) and abs(len(slip) - len(pair[0])) <= 3 for slip in slips)


def test_stand_ins_and_marks_take_the_places_of_words_that_translate_each_other(tolka, toy, tmp_path):
    pairs = [*zip(read(toy / "train.en"), read(toy / "train.es"), strict=True), ("X (0123456789)", "X")]
    options = written(tmp_path, pairs) | {"upper": 0, "title": 0, "typos": 0}
    dictionary = dict(NOUNS + ADJECTIVES + VERBS)

    def copies():
        """Each follows its original."""
        found = itertools.pairwise(pairs_in(tmp_path)[:-3])
        return [(copy, original) for original, copy in found if re.search(r"[\d(]", copy[0])]

    stage(tolka, "augment", tmp_path, **options, stand_ins=1, marks=0)
    replaced = 0
    for copy, original in copies():
        if len(copy[0].split()) > len(original[0].split()):
            sign = re.search(r"X?\d+", copy[0])[0]
            assert copy in (
                tuple(f"{sign} {side}" for side in original),
                tuple(f"{side} {sign}" for side in original),
            )
            continue
        source, target = (
            {new: old for new, old in zip(a.split(), b.split(), strict=True) if new != old}
            for a, b in zip(copy, original, strict=True)
        )
        assert target == {sign: dictionary[word] for sign, word in source.items()}
        assert [sign for sign in source if "X" in sign] in ([], ["X1"], ["X1", "X2"], ["X1", "X2", "X3"])
        replaced += 1
    assert replaced > 700

    summary = stage(tolka, "augment", tmp_path, **options, stand_ins=0, marks=1)
    for copy, original in copies():
        assert tuple(" ".join(re.sub(r"X?\d+|[()]", "", side).split()) for side in copy) == original
        source, target = (re.findall(r"\((\w+)\)", side) for side in copy)
        assert sorted(target) == sorted(dictionary[word] for word in source)
        assert sorted(re.findall(r"X?\d+", copy[0])) == sorted(re.findall(r"X?\d+", copy[1]))
    assert summary["added"]["marks"] > 1000


def test_the_best_of_the_n_best_by_chrf_is_kept(tolka, toy, distilled, tmp_path):
    teacher = distilled / "stages/teacher"
    sources = read(toy / "test.en")
    lists = [
        [one["text"] for one in json.loads(line)]
        for line in tolka.translate_raw(teacher, sources, "--n-best", 8).lines
    ]
    references = [texts[index % len(texts)] + " gato" for index, texts in enumerate(lists)]
    files = written(tmp_path, list(zip(sources, references, strict=True)))
    stage(
        tolka,
        "decode",
        tmp_path,
        model=teacher,
        device="cpu",
        source=files["source"],
        reference=files["target"],
    )
    expected = [
        max(texts, key=lambda text: sacrebleu.sentence_chrf(text, [reference]).score)
        for texts, reference in zip(lists, references, strict=True)
    ]
    assert pairs_in(tmp_path) == list(zip(sources, expected, strict=True))
    assert expected != [texts[0] for texts in lists]
    stage(tolka, "decode", tmp_path, model=teacher, device="cpu", source=files["source"], keep=2)
    assert read(tmp_path / "target.txt") == [
        text for texts in lists for text in list(dict.fromkeys(texts))[:2]
    ]


def test_decoding_goes_on_from_its_journal(tolka, toy, distilled, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    def decode(folder, beam, **options):
        settings = flags(model=distilled, source=toy / "train.en", device="cpu", beam=beam)
        return tolka.run("stage", "decode", "-o", tmp_path / folder, *settings, **options)

    decode("whole", 2)
    for beam, resumes in ((2, True), (1, False)):
        assert decode("broken", beam, preexec_fn=limit).failed("journal.txt")
        assert ("going on after line" in decode("broken", 2).error) == resumes
        assert pairs_in(tmp_path / "broken") == pairs_in(tmp_path / "whole")


def test_the_backward_model_drops_wrong_pairs(tolka, toy, distilled, tmp_path):
    pairs = list(zip(read(toy / "test.en"), read(toy / "test.es"), strict=True))
    wrong = [(pairs[i][0], pairs[i + 1][1]) for i in range(20)]
    files = written(tmp_path, [*wrong[:10], *pairs, ("cat " * 300, "gato"), *wrong[10:]])
    summary = stage(tolka, "filter", tmp_path, **files, model=distilled / "stages/backward", drop=0.25)
    assert summary["dropped"] == {"too long to score": 1, "low backward score": 20}
    assert pairs_in(tmp_path) == pairs


def links_in(line):
    return {tuple(map(int, link.split("-"))) for link in line.split()}


def test_links_and_the_lexicon_are_the_true_ones(tolka, tmp_path):
    pairs = write_pairs(tmp_path / "toy", 3000, seed=9)
    files = {"source": tmp_path / "toy.en", "target": tmp_path / "toy.es"}
    for file in files.values():
        file.write_text(file.read_text() + "\n" + "cat " * 2000 + "\n")
    pieces = stage(tolka, "vocabulary", tmp_path, **files)["pieces"]
    files["vocabulary"] = tmp_path / "vocabulary.spm"
    assert pieces % 8 == 0
    assert pieces == len(sentencepiece.SentencePieceProcessor(str(files["vocabulary"])))
    for threads in (1, 3):
        stage(tolka, "align", tmp_path / str(threads), **files, threads=threads)
    for name in ("alignments.txt", "lex.s2t"):
        assert read(tmp_path / "1" / name) == read(tmp_path / "3" / name)
    *found, blank, endless = map(links_in, read(tmp_path / "1/alignments.txt"))
    assert not blank and not endless
    assert sum(links == pair[2] for links, pair in zip(found, pairs, strict=True)) > 0.97 * len(pairs)
    best = {source: target for target, source, _ in map(str.split, read(tmp_path / "1/lex.s2t")[::-1])}
    assert all(best[f"▁{source}"] == f"▁{target}" for source, target in NOUNS + ADJECTIVES + VERBS)


def test_a_full_table_keeps_most_links(tolka, shared, tmp_path):
    data = shared / "data/multi30k"
    files = {"source": data / "train.en.gz", "target": data / "train.de.gz"}
    files["vocabulary"] = shared / "models/multi30k-en-de/source.spm"
    found = []
    for memory in (1024, 4):
        stage(tolka, "align", tmp_path, **files, memory=memory)
        lines = read(tmp_path / "alignments.txt")
        found.append({(index, link) for index, line in enumerate(lines) for link in line.split()})
    assert 0.85 < len(found[0] & found[1]) / len(found[0]) < 1


def test_export_takes_the_better_student_and_no_other_model(tolka, toy, distilled, tmp_path):
    stages = distilled / "stages"
    valid = {"valid_source": toy / "valid.en", "valid_target": toy / "valid.es"}
    spoilt = flags(
        source=toy / "train.es", target=toy / "train.en", steps=20, learning_rate=0.01, device="cpu"
    )
    assert (
        tolka.run("train", "-o", tmp_path / "<spoilt>", "--from-model", stages / "student", *spoilt).status
        == 0
    )
    options = valid | {"lexicon": stages / "align/lex.s2t", "from": "en", "to": "es"}
    summary = stage(
        tolka, "export", tmp_path / "out", "-m", tmp_path / "<spoilt>", stages / "student", **options
    )
    assert summary["chosen"] == str(stages / "student")
    stage(tolka, "report", tmp_path, "--stage", tmp_path / "<spoilt>", tmp_path / "out")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;spoilt&gt;" in page and "<spoilt>" not in page
    done = tolka.run("stage", "export", "-o", tmp_path / "out", "-m", stages / "teacher", *flags(**options))
    assert done.failed("cannot write this model for Firefox")


def test_tuning_for_int8_leaves_the_weights_on_their_grid(distilled):
    for name, weights in load_file(distilled / "stages/student-tuned/model.safetensors").items():
        assert weights.ndim == 1 or len(set(weights.flat)) <= 255, name
    assert metrics(distilled / "stages/student-tuned", "valid_bleu")[60] > 90


@pytest.mark.parametrize(
    ("more", "words", "status"),
    [
        ("--alignments links", "--vocabulary or --from-model", 2),
        ("--alignment-weight 1", "needs --alignments", 2),
        ("--vocabulary spm --vocabulary-size 99", "cannot go with --vocabulary", 2),
        ("--vocabulary links", "cannot use links", 1),
        ("--vocabulary spm --alignments links", "line 2: the link 9-0 lies beyond", 1),
        ("--width 100", "multiple of 8", 2),
        ("--heads 3", "must divide the width", 2),
        ("--from-model any --decoder-layers 1", "brings its own", 2),
        ("--quantize-bits 9", "from 2 to 8", 2),
    ],
)
def test_wrong_flags_for_a_student_are_named(tolka, distilled, tmp_path, more, words, status):
    (tmp_path / "spm").symlink_to(distilled / "source.spm")
    (tmp_path / "links").write_text("0-0\n9-0\n")
    files = flags(**written(tmp_path, [("cat", "gato"), ("dog", "perro")]))
    done = tolka.run("train", "-o", "model", *files, *more.split(), cwd=tmp_path)
    assert done.failed(words, status=status)


def test_cleaning_reads_a_spreadsheet(tolka, tmp_path):
    (tmp_path / "table").write_text('id\tSpanish\tEnglish\n1\t"el ""gato"" rojo"\tthe red cat\n')
    stage(tolka, "clean", tmp_path / "out", **{"tsv": tmp_path / "table", "from": "en", "to": "es"})
    written = [(tmp_path / "out" / name).read_text() for name in ("source.txt", "target.txt")]
    assert written == ["the red cat\n", 'el "gato" rojo\n']
