"""What the models give. A text is a `str` that also tells how it came about."""

from dataclasses import dataclass, field
from typing import Any

from tolka import _engine
from tolka._arguments import filled


@dataclass(frozen=True)
class Token:
    """One of a model's own units of text."""

    piece: str
    """As the vocabulary spells it."""
    log_probability: float
    alignment: list[float]
    """If asked for: the attention that it gave to the source's pieces from `first_source` on."""
    first_source: int


@dataclass(frozen=True)
class Score:
    """How likely a model finds a text."""

    log_probability: float
    """Natural logarithm, summed over the tokens. For a translation that includes its end token."""
    token_count: int
    """Without an end token."""
    token_scores: list[float]
    """The terms of the sum."""


@dataclass(frozen=True)
class Finding:
    """A fault in a sentence's translation that no further search could mend."""

    kind: str
    """One of number, loop, length, cut, placement, unknown and untranslated."""
    reason: str
    """In words for people."""
    source: str
    translation: str
    line: int
    """Of the text or the document, from 1. In a format with no lines, the paragraph's number."""
    part: str
    """In a zipped document: the file that holds it."""


@dataclass(frozen=True)
class Rating:
    """What a translator's `rerank` metric makes of a sentence's translation."""

    score: float
    """With a metric that needs references, the mean with each of the other candidates as one."""
    lower_is_better: bool
    source: str
    """This and the rest are as in `Finding`."""
    translation: str
    line: int
    part: str


@dataclass(frozen=True)
class TranslatedDocument:
    """A file in which only the text for readers has changed."""

    contents: bytes = field(repr=False)
    findings: list[Finding]
    language: str
    """The source language, if it was to be detected."""
    token_count: int
    ratings: list[Rating] = field(default_factory=list)
    """With `rerank`: one for each sentence."""

    @property
    def text(self) -> str:
        """The contents of a text format."""
        return self.contents.decode()


@dataclass(frozen=True)
class Word:
    """A word, with the punctuation that touches it. In a language without spaces, a character or a few."""

    start: float
    end: float
    text: str
    """It starts with a space if one comes before it."""
    probability: float = 0


@dataclass(frozen=True)
class Segment:
    """A stretch of speech. Its times are seconds from the start of the sound."""

    start: float
    end: float
    text: str
    words: tuple[Word, ...] = field(default=(), compare=False, repr=False)
    """Only with `word_timestamps`."""
    language: str = field(default="", compare=False)
    tokens: tuple[int, ...] = field(default=(), compare=False, repr=False)
    """The ids, without timestamps."""
    mean_log_probability: float = field(default=0, compare=False, repr=False)
    """This and the next two are of the window of up to 30 seconds that the segment is from."""
    no_speech_probability: float = field(default=0, compare=False, repr=False)
    temperature: float = field(default=0, compare=False, repr=False)


@dataclass(frozen=True)
class Cue:
    """A subtitle. It lasts up to 7 seconds, and has one or two lines of up to 42 characters."""

    start: float
    end: float
    lines: tuple[str, ...]


class _Text(str):
    reached_limit: bool
    """The search stopped at the maximum length, so the text may be incomplete."""

    @property
    def text(self) -> str:
        """As a plain string."""
        return str(self)


@dataclass(frozen=True)
class ScoredToken:
    """A token of a continuation, or one that could have taken its place."""

    id: int
    utf8: bytes
    """What it adds to the text, which may be part of a character."""
    log_probability: float
    """After the penalties and biases, and whatever the temperature."""
    likeliest: list["ScoredToken"]
    """For a token of the continuation: the best at its place."""


class Continuation(_Text):
    """What follows a prompt."""

    token_count: int
    """Without the end token."""
    log_probability: float
    """Natural logarithm, summed over the tokens and any end token."""
    tokens: list[Token]
    """If asked for; with any end token."""
    cached_tokens: int
    """The prompt's tokens that needed no work, since an earlier prompt started with them."""
    reasoning: str
    """What a reasoning model wrote before its answer."""
    logprobs: list[ScoredToken]
    """If asked for; with the reasoning's tokens, and without the end token."""


class Translation(_Text):
    """A text with the line breaks and the white space of its source."""

    token_count: int
    """Without end tokens."""
    log_probability: float
    """Natural logarithm, summed over all tokens, end tokens included."""
    score: float
    """What beam search ranks by: the log-probability after the length and coverage penalties."""
    tokens: list[Token]
    """If asked for; with end tokens."""
    source_pieces: list[str]
    """With alignments: the source's tokens, special ones too."""
    others: list["Translation"]
    """The rest of the n-best list, in order."""
    findings: list[Finding]
    """What is still wrong after the checks."""
    ratings: list[Rating]
    """With `rerank`: one for each sentence."""
    language: str
    """The source language, if it was to be detected."""


class Transcript(_Text):
    """The text of all segments, with spaces between them where the language has those."""

    segments: list[Segment]
    language: str
    """The model's code for the first spoken language. It may be empty if there was no speech."""
    missed: list[tuple[float, float]]
    """Starts and ends, in seconds, of what seemed to be speech but gave no text."""
    seconds: float
    """The length of the sound."""
    error: str
    """Only from `transcribe_files`: why the file could not be read to its end."""
    findings: list[Finding]
    """Of a translation: what is still wrong after the checks. Their lines count the segments."""

    def cues(self) -> list[Cue]:
        """The subtitles. They are timed best if the segments have words."""
        return [Cue(start, end, tuple(lines)) for start, end, lines in record_of(self).cues()]

    def to_srt(self) -> str:
        """The cues as the text of a file."""
        return str(record_of(self).format(_engine.TranscriptFormat.srt))

    def to_vtt(self) -> str:
        """The cues as the text of a file."""
        return str(record_of(self).format(_engine.TranscriptFormat.vtt))

    def to_json(self) -> str:
        """As `tolka transcribe --format json` writes it."""
        return str(record_of(self).format(_engine.TranscriptFormat.json))


def segment_of(record: Any) -> Segment:
    """From the extension's record."""
    words = tuple(Word(word.start, word.end, word.text, word.probability) for word in record.words)
    window = record.mean_log_probability, record.no_speech_probability, record.temperature
    return Segment(
        record.start, record.end, record.text, words, record.language, tuple(record.tokens), *window
    )


def transcript_of(record: Any) -> Transcript:
    """From the extension's record."""
    result = Transcript(record.text())
    result.segments = [segment_of(segment) for segment in record.segments]
    result.missed = [(gap.start, gap.end) for gap in record.missed]
    result.language, result.reached_limit = record.language, record.reached_limit
    result.seconds, result.error, result.findings = record.seconds, record.error, []
    return result


def record_of(transcript: Transcript) -> Any:
    """The extension's record, with any edits to the segments."""
    segments = []
    for segment in transcript.segments:
        words = [filled(_engine.TimedWord(), **vars(word)) for word in segment.words]
        # Words that no longer spell the text would undo a correction of it.
        if "".join(word.text for word in segment.words).split() != segment.text.split():
            words = []
        segments.append(filled(_engine.Segment(), **(vars(segment) | {"words": words})))
    return filled(
        _engine.Transcript(),
        segments=segments,
        missed=[filled(_engine.TimeRange(), start=start, end=end) for start, end in transcript.missed],
        **{name: getattr(transcript, name) for name in ("language", "reached_limit", "seconds", "error")},
    )
