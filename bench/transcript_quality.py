"""How right a transcript is, against the recording's text and against another's word times."""

import difflib
import re
from collections.abc import Sequence

from speech_recording import Utterance

Word = tuple[str, float, float]  # Its text, start and end.
TOLERANCE = 0.2  # Seconds.


def plain_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower().replace("'", ""))


def word_error_rate(text: str, utterances: Sequence[Utterance]) -> float:
    """In percent, with no regard to case and punctuation."""
    said = plain_words(" ".join(utterance.text for utterance in utterances))
    distances = list(range(len(said) + 1))
    for written in plain_words(text):
        before, distances = distances, [distances[0] + 1]
        for i, word in enumerate(said):
            distances.append(min(before[i] + (word != written), before[i + 1] + 1, distances[i] + 1))
    return 100 * distances[-1] / len(said)


def in_pauses(words: Sequence[Word], utterances: Sequence[Utterance]) -> list[Word]:
    """The words that do not lie within an utterance."""
    return [
        word
        for word in words
        if not any(one.start - TOLERANCE <= word[1] and word[2] <= one.end + TOLERANCE for one in utterances)
    ]


def share_on_time(words: Sequence[Word], others: Sequence[Word]) -> float:
    """Of the words that both have, the percentage whose starts agree."""
    own_texts, other_texts = [["".join(plain_words(word[0])) for word in side] for side in (words, others)]
    matcher = difflib.SequenceMatcher(None, own_texts, other_texts, autojunk=False)
    agree = [
        abs(words[ours + i][1] - others[theirs + i][1]) <= TOLERANCE + 1e-6
        for ours, theirs, size in matcher.get_matching_blocks()
        for i in range(size)
    ]
    return 100 * sum(agree) / len(agree)
