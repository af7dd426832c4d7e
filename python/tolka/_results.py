"""What the models give. A text is a `str` that also tells how it came about."""

from dataclasses import dataclass, field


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
class TranslatedDocument:
    """A file in which only the text for readers has changed."""

    contents: bytes = field(repr=False)
    findings: list[Finding]
    language: str
    """The source language, if it was to be detected."""
    token_count: int

    @property
    def text(self) -> str:
        """The contents of a text format."""
        return self.contents.decode()


@dataclass(frozen=True)
class Segment:
    """A stretch of speech. Its times are seconds from the start of the sound."""

    start: float
    end: float
    text: str


class _Text(str):
    reached_limit: bool
    """The search stopped at the maximum length, so the text may be incomplete."""

    @property
    def text(self) -> str:
        """As a plain string."""
        return str(self)


class Continuation(_Text):
    """What follows a prompt."""

    token_count: int
    """Without the end token."""
    log_probability: float
    """Natural logarithm, summed over the tokens and any end token."""
    tokens: list[Token]
    """If asked for; with any end token."""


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
    language: str
    """The source language, if it was to be detected."""


class Transcript(_Text):
    """The text of all segments, with spaces between them."""

    segments: list[Segment]
    language: str
    """The model's code for the first spoken language. It may be empty if there was no speech."""
    missed: list[tuple[float, float]]
    """Starts and ends, in seconds, of what seemed to be speech but gave no text."""
