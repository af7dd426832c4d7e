"""The models, from text to text."""

from __future__ import annotations

import os
import warnings
from collections.abc import Generator as Steps
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypedDict, overload

from tolka import _engine
from tolka._arguments import StrPath, filled, list_of, member_of, paired, paths_of
from tolka._engine import OptionError
from tolka._results import (
    Continuation,
    Finding,
    Rating,
    Score,
    ScoredToken,
    Segment,
    Token,
    Transcript,
    TranslatedDocument,
    Translation,
    record_of,
    segment_of,
    transcript_of,
)

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack

Precision = Literal["auto", "float32", "float16", "bfloat16", "int8", "fp8"]
Chat = Sequence[Mapping[str, str]]
Pooling = Literal["auto", "cls", "mean", "max", "last"]


class Glossary:
    """Source terms, each with the translation that must then appear.

    `terms` is a mapping, or a CSV or TSV file with a term and its translation in each row. If the file's
    header names languages, `source_language` and `target_language` choose its columns. A term matches
    whole words, and its lower-case letters match capitals too.
    """

    def __init__(
        self,
        terms: Mapping[str, str] | StrPath,
        *,
        source_language: str | None = None,
        target_language: str | None = None,
    ) -> None:
        if isinstance(terms, Mapping):
            self._terms = _engine.Glossary(list(terms.items()))
        else:
            self._terms = _engine.Glossary.read(
                os.fspath(terms), source_language or "", target_language or ""
            )


class _SearchOptions(TypedDict, total=False):
    min_length: int | None
    max_length: int | None
    repetition_penalty: float | None
    no_repeat_ngram: int | None
    suppress: str | Iterable[str] | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    seed: int | None
    token_scores: bool


class _DocumentOptions(_SearchOptions, total=False):
    source_language: str | None
    target_language: str | None
    beam: int | None
    length_penalty: float | None
    coverage_penalty: float | None
    split_sentences: bool
    prompt: str | None
    cache_key: str | None
    candidates: int | None
    glossary: Glossary | Mapping[str, str] | StrPath | None


class _TranslateOptions(_DocumentOptions, total=False):
    raw: bool
    prefix: str | Iterable[str] | None
    n_best: int
    alternatives: bool
    alignments: bool


class _GenerateOptions(_SearchOptions, total=False):
    shared_prompt: str | None
    cache_key: str | None
    raw: bool
    system: str | None
    thinking: bool | None
    stop: str | Iterable[str] | None
    min_p: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    logit_bias: Mapping[int, float] | None
    logprobs: int | None


class _SpeechOptions(TypedDict, total=False):
    source_language: str | None
    target_language: str | None
    beam: int | None
    timestamps: bool
    word_timestamps: bool
    prompt: str | None
    temperature: float | None
    raw: bool


def _search_options(record: Any, given: Mapping[str, Any], known: Mapping[str, object]) -> Any:
    for name in given:
        if name not in known:
            raise TypeError(f"there is no option {name!r}; the options are {', '.join(sorted(known))}")
    apart = ("prefix", "glossary")
    values = {name: value for name, value in given.items() if value is not None and name not in apart}
    if "suppress" in values:
        values["suppress"] = list_of(values["suppress"], "the texts to suppress")
    if "stop" in values:
        values["stop"] = list_of(values["stop"], "the stop texts")
    return filled(record, **values)


def _translation_of(fields: tuple[Any, ...]) -> Translation:
    result = Translation(fields[0])
    result.token_count, result.log_probability, result.reached_limit = fields[1:4]
    result.tokens = [Token(*token) for token in fields[4]]
    result.score, result.source_pieces = fields[5:7]
    result.others = [_translation_of(other) for other in fields[7]]
    result.findings, result.language = [Finding(*finding) for finding in fields[8]], fields[9]
    result.ratings = [Rating(*rating) for rating in fields[10]]
    return result


def _document_of(fields: tuple[Any, ...]) -> TranslatedDocument:
    findings, ratings = [Finding(*one) for one in fields[1]], [Rating(*one) for one in fields[4]]
    return TranslatedDocument(fields[0], findings, fields[2], fields[3], ratings)


def _generate_options(given: Mapping[str, Any]) -> Any:
    return _search_options(_engine.GenerateOptions(), given, _GenerateOptions.__annotations__)


def _chat_of(messages: Chat) -> list[Any]:
    keys = ("role", "content", "reasoning", "name")
    for message in messages:
        if not isinstance(message, Mapping) or not {"role", "content"} <= message.keys() <= set(keys):
            raise TypeError(
                "a message must be a mapping with role and content, and perhaps reasoning and name"
            )
    return [
        _engine.ChatMessage(*list_of([message.get(key, "") for key in keys], "the messages' values"))
        for message in messages
    ]


def _scored_token_of(fields: tuple[Any, ...]) -> ScoredToken:
    return ScoredToken(fields[0], fields[1], fields[2], [_scored_token_of(other) for other in fields[3]])


def _continuation_of(fields: tuple[Any, ...]) -> Continuation:
    result = Continuation(fields[0])
    result.reasoning, result.logprobs = fields[6], [_scored_token_of(token) for token in fields[7]]
    result.token_count, result.log_probability, result.reached_limit = fields[1:4]
    result.tokens = [Token(*token) for token in fields[4]]
    result.cached_tokens = fields[5]
    return result


class _Model:
    _kind: ClassVar[Any]

    def __init__(
        self,
        model: StrPath,
        *,
        device: str = "auto",
        precision: Precision = "auto",
        threads: int = 0,
        batch_size: int = 0,
        ensemble: Sequence[StrPath] = (),
        weights: Sequence[float] = (),
        shortlist: StrPath | None = None,
        other_models: Sequence[StrPath] = (),
        pooling: Pooling = "auto",
        rerank: StrPath | None = None,
    ) -> None:
        """Loads a model.

        Args:
            model: A folder, a file, or a name on the Hugging Face hub, which is then downloaded.
            device: "auto" (a GPU if one is usable, else the CPU), "cpu", "cuda" or "cuda:N".
            precision: "auto" is 16 bits on a GPU; on a CPU, int8 for a translator and else float32.
            threads: Those that compute on a CPU. 0 takes the cores, up to 16.
            batch_size: The most texts that are decoded at once. 0 suits the device.
            ensemble: More models with the same vocabulary, which work with the first as one.
            weights: One for each of these, the first included. By default they are equal and sum to 1.
            shortlist: For a translator, a Marian shortlist or a CTranslate2 vocabulary map; "" for none.
            other_models: For a translator, models of other pairs. Two may meet in English.
            pooling: For an encoder, how the tokens' states become one vector. "auto" is as its files say.
            rerank: For a translator, a COMET or MetricX-24 model that chooses among its candidates.
        """
        options = filled(
            _engine.LoadOptions(),
            device=device,
            precision=member_of(_engine.Precision, precision),
            pooling=member_of(_engine.Pooling, pooling),
            threads=threads,
            batch_size=batch_size,
            ensemble=paths_of(ensemble),
            other_models=paths_of(other_models),
            weights=list(weights),
            shortlist=None if shortlist is None else os.fspath(shortlist),
            rerank=None if rerank is None else os.fspath(rerank),
        )
        self._name = os.fspath(model)
        self._model = self._kind(self._name, options)

    @property
    def description(self) -> str:
        """The device and the precision in use, in words for people."""
        return str(self._model.description())

    def __repr__(self) -> str:
        return f"<tolka.{type(self).__name__} {self._name!r} on {self.description}>"


class Translator(_Model):
    """A translation model."""

    _kind = _engine.Translator

    def _options(self, given: Mapping[str, Any], known: Mapping[str, object]) -> Any:
        record = _search_options(_engine.TranslateOptions(), given, known)
        terms = given.get("glossary")
        if isinstance(terms, str | os.PathLike):
            record.glossary = self._model.read_glossary(os.fspath(terms), record)
        elif terms is not None:
            record.glossary = (terms if isinstance(terms, Glossary) else Glossary(terms))._terms
        return record

    # A string is iterable too, so its form comes first.
    @overload
    def translate(self, texts: str, **options: Unpack[_TranslateOptions]) -> Translation: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, texts: Iterable[str], **options: Unpack[_TranslateOptions]) -> list[Translation]: ...
    def translate(
        self, texts: str | Iterable[str], **options: Unpack[_TranslateOptions]
    ) -> Translation | list[Translation]:
        """Translates a text, or each of several. What is not given comes from the model's files.

        Args:
            source_language, target_language: Codes such as "en", which choose a tag or a task's prefix.
                The source may be "auto".
            beam: From 1 (greedy search) to 32.
            min_length, max_length: In tokens, without the end token.
            length_penalty: Translations are ranked by log-probability over length to this power.
            coverage_penalty: Ranks lower those that leave source tokens with less than full attention.
            raw: Each text goes to the model as it is, and its output comes back as it is.
            split_sentences: Split even so, or for a model that is not known to be a translator.
            glossary: For each of its terms in a source, the term's translation appears.
            prefix: What every translation starts with, or each.
            prompt: For a language model: a known prompt's name, or a text with `{text}`.
            cache_key: For a language model: as in `Generator.generate`.
            suppress: Texts whose usual tokens never occur in a row.
            repetition_penalty: Above 1, tokens that have occurred become less likely.
            no_repeat_ngram: No run of this many tokens occurs twice.
            temperature, top_k, top_p, seed: Sampling, in place of beam search. Each text gets the next seeds.
            n_best: The translations or samples to give; all but the first are its `others`.
            candidates: With `rerank`, how many it chooses among. By default that is `beam`, or else 8.
            alternatives: Those are instead the likeliest tokens after the prefix, each completed.
            token_scores, alignments: Either fills `tokens`.
        """
        record = self._options(options, _TranslateOptions.__annotations__)
        lines = list_of(texts, "the texts")
        prefix = options.get("prefix")
        if prefix is None or isinstance(prefix, str):
            prefixes = [prefix or ""] * len(lines)
        else:
            prefixes = list_of(prefix, "the prefixes")
            paired(lines, prefixes, ("texts", "prefixes"))
        results = [_translation_of(fields) for fields in self._model.translate(lines, prefixes, record)]
        return results[0] if isinstance(texts, str) else results

    def translate_document(
        self,
        contents: str | bytes,
        format: str,
        *,
        encoding: str | None = None,
        **options: Unpack[_DocumentOptions],
    ) -> TranslatedDocument:
        """Translates what a file holds. The options are those of `translate`.

        Args:
            format: html, markdown, srt, vtt, po, json, xliff, docx, pptx, odt, epub or text.
            encoding: Of bytes in a text format that are not UTF-8 or UTF-16 and do not say so themselves.
        """
        record = self._options(options, _DocumentOptions.__annotations__)
        if isinstance(contents, str):
            contents, encoding = list_of(contents, "the contents")[0].encode(), "utf-8"
        return _document_of(self._model.translate_document(contents, format, encoding or "", record))

    def translate_file(
        self,
        input: StrPath,
        output: StrPath,
        *,
        format: str | None = None,
        encoding: str | None = None,
        **options: Unpack[_DocumentOptions],
    ) -> TranslatedDocument:
        """As `translate_document`, in the format of the extension. The output appears whole or not at all."""
        record = self._options(options, _DocumentOptions.__annotations__)
        paths = os.fspath(input), os.fspath(output)
        return _document_of(self._model.translate_file(*paths, format or "", encoding or "", record))

    def translate_transcript(self, transcript: Transcript, **options: Unpack[_DocumentOptions]) -> Transcript:
        """Translates whole sentences, each from its spoken language. The options are those of `translate`.

        A sentence becomes a segment with the times of its speech. If that had timed words, the sentence's
        words are spread over their times, for subtitles. Speech in the target language stays as it is, and
        so does, with a warning, speech that no model translates.
        """
        record = self._options(options, _DocumentOptions.__annotations__)
        translated, findings, missing = self._model.translate_transcript(record_of(transcript), record)
        if missing:
            warnings.warn(f"no model translates the speech in {', '.join(missing)}", stacklevel=2)
        result = transcript_of(translated)
        result.findings = [Finding(*finding) for finding in findings]
        return result

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        source_language: str | None = None,
        target_language: str | None = None,
    ) -> list[Score]:
        """For each pair, how likely the target is given the source."""
        first, second = list_of(sources, "the sources"), list_of(targets, "the targets")
        paired(first, second, ("sources", "targets"))
        found = self._model.score(first, second, source_language or "", target_language or "")
        return [Score(*fields) for fields in found]


class Generator(_Model):
    """A language model."""

    _kind = _engine.Generator

    @overload
    def generate(self, prompts: str, **options: Unpack[_GenerateOptions]) -> Continuation: ...  # type: ignore[overload-overlap]
    @overload
    def generate(self, prompts: Iterable[str], **options: Unpack[_GenerateOptions]) -> list[Continuation]: ...
    def generate(
        self, prompts: str | Iterable[str], **options: Unpack[_GenerateOptions]
    ) -> Continuation | list[Continuation]:
        """An instruct model answers a prompt, or each of several, and any other continues it.

        What is not given comes from the model's files.

        Args:
            raw: Continue the prompt as it is, even with an instruct model.
            system: A system message.
            thinking: Whether a model that can reason before it answers does so.
            stop: The text ends before the first of these.
            min_length, max_length: The tokens to add.
            temperature: 0 is greedy search. If the model does not sample, any of the next three makes it 1.
            top_k: Sample among the k likeliest tokens. 0 keeps all.
            top_p: Then among the likeliest whose probabilities sum to p.
            seed: Makes the samples repeatable. Each prompt gets the next.
            min_p: After top_p, keeps the tokens with this share of the likeliest one's probability.
            presence_penalty, frequency_penalty: Taken off the logit of each token of the continuation: once,
                and for each time that it occurs.
            logit_bias: Added to the logits of the tokens with these ids.
            logprobs: Fills `logprobs`, each with this many of the likeliest tokens, up to 20.
            suppress: Texts whose usual tokens never occur in a row.
            repetition_penalty: Above 1, tokens that have occurred become less likely.
            no_repeat_ngram: No run of this many tokens occurs twice.
            shared_prompt: Goes in front of each prompt.
            cache_key: The work on a prompt is kept for later ones that start the same and have the same key.
            token_scores: Fills `tokens`.
        """
        found = self._model.generate(list_of(prompts, "the prompts"), _generate_options(options))
        results = [_continuation_of(fields) for fields in found]
        return results[0] if isinstance(prompts, str) else results

    def chat(self, messages: Chat, **options: Unpack[_GenerateOptions]) -> Continuation:
        """The assistant's next turn. A message has a `role` (system, user or assistant) and a `content`."""
        return self.chat_batch([messages], **options)[0]

    def chat_batch(self, chats: Iterable[Chat], **options: Unpack[_GenerateOptions]) -> list[Continuation]:
        """The same for several chats at once."""
        found = self._model.chat([_chat_of(messages) for messages in chats], _generate_options(options))
        return [_continuation_of(fields) for fields in found]

    def chat_tokens(self, messages: Chat, **options: Unpack[_GenerateOptions]) -> list[int]:
        """The ids of the prompt that `chat` gives the model."""
        return list(self._model.chat_tokens(_chat_of(messages), _generate_options(options)))

    @property
    def max_tokens(self) -> int:
        """The model's positions, which a prompt and its continuation share."""
        return int(self._model.max_tokens())

    def stream(self, prompt: str | Chat, **options: Unpack[_GenerateOptions]) -> Steps[str, None, None]:
        """Gives the text of `generate` or `chat` piece by piece, without any reasoning.

        Closing or dropping the iterator ends the work.
        """
        given = prompt if isinstance(prompt, str) else _chat_of(prompt)
        return (
            piece for piece in iter(_engine.Stream(self._model, given, _generate_options(options)).next, None)
        )

    def score(self, texts: Iterable[str]) -> list[Score]:
        """For each text, how likely its tokens are after the start token."""
        return [Score(*fields) for fields in self._model.score(list_of(texts, "the texts"))]


class Embedder(_Model):
    """An encoder. Unless it is a plain pretrained one, its files or `pooling` must say how to pool."""

    _kind = _engine.Embedder

    @property
    def dimensions(self) -> int:
        """Of a vector."""
        return int(self._model.dimensions())

    @property
    def max_tokens(self) -> int:
        """The most that are read of a text, special ones included."""
        return int(self._model.max_tokens())

    def embed(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """A vector for a text, or a row for each of several. A text that has to be cut gets a warning."""
        import numpy as np

        found = self._model.embed(list_of(texts, "the texts"))
        if cut := [index for index, (_, truncated) in enumerate(found) if truncated]:
            message = f"{len(cut)} texts were cut to {self.max_tokens} tokens; the first has index {cut[0]}"
            warnings.warn(message, stacklevel=2)
        rows = np.array([values for values, _ in found], np.float32).reshape(len(found), self.dimensions)
        return rows.reshape(-1) if isinstance(texts, str) else rows


class Reranker(_Model):
    """A cross-encoder, which scores how well a passage answers a query."""

    _kind = _engine.Reranker

    @property
    def max_tokens(self) -> int:
        """The most that are read of a query and a passage together, special ones included."""
        return int(self._model.max_tokens())

    def score(self, query: str, passages: Iterable[str], *, logits: bool = False) -> list[float]:
        """From 0 to 1 for each passage, or the model's `logits`. A pair that is cut gets a warning."""
        found = self._model.score(query, list_of(passages, "the passages"))
        if cut := [index for index, (*_, truncated) in enumerate(found) if truncated]:
            message = f"{len(cut)} pairs were cut to {self.max_tokens} tokens; the first has index {cut[0]}"
            warnings.warn(message, stacklevel=2)
        return [logit if logits else score for score, logit, _ in found]

    def rerank(
        self, query: str, passages: Iterable[str], *, top: int | None = None
    ) -> list[tuple[int, float]]:
        """Each passage's index and score, the best first."""
        if top is not None and top < 1:
            raise OptionError(f"top is {top}, but must be at least 1")
        return sorted(enumerate(self.score(query, passages)), key=lambda pair: -pair[1])[:top]


def _sound_of(sound: StrPath | ArrayLike, sample_rate: int | None) -> Any:
    if isinstance(sound, str | os.PathLike):
        if sample_rate is not None:
            raise OptionError("a file has its own sample rate")
        return _engine.Sound(os.fspath(sound))
    import numpy as np

    samples = np.asarray(sound)
    if samples.ndim != 1 or samples.dtype.kind != "f":
        found = f"{samples.dtype} of shape {samples.shape}"
        raise OptionError(f"the samples are {found}, but must be one channel of floats")
    rate = 16000 if sample_rate is None else sample_rate
    return _engine.Sound(np.ascontiguousarray(samples, np.float32), rate)


class _SpeechTask:
    """The options of a call, divided between the speech model and any translator."""

    def __init__(self, options: _SpeechOptions, translator: Translator | None = None) -> None:
        self.record = _search_options(_engine.TranscribeOptions(), options, _SpeechOptions.__annotations__)
        self._translator = translator
        self._languages: _DocumentOptions = {
            "source_language": options.get("source_language"),
            "target_language": options.get("target_language"),
        }
        if translator is not None:
            self.record.target_language = ""
            self.result(_engine.Transcript())  # Refuses a pair that no model has, before any work.

    def result(self, record: Any) -> Transcript:
        transcript = transcript_of(record)
        if self._translator is None:
            return transcript
        return self._translator.translate_transcript(transcript, **self._languages)


class Transcriber(_Model):
    """A speech model."""

    _kind = _engine.Transcriber

    def transcribe(
        self,
        sound: StrPath | ArrayLike,
        *,
        sample_rate: int | None = None,
        translator: Translator | None = None,
        **options: Unpack[_SpeechOptions],
    ) -> Transcript:
        """Writes down speech of any length.

        Args:
            sound: A sound or video file, or one channel of samples with full scale at 1.
            sample_rate: Of those samples; by default 16,000 a second.
            translator: The result goes through its `translate_transcript`.
            source_language: The spoken language, such as "de". By default it is detected.
            target_language: What to translate the speech into. Any but "en" needs a translator.
            beam: From 1 (greedy search) to 32.
            timestamps: Cut the speech into timed segments. A sound of over 30 seconds is cut in any case.
            word_timestamps: Also give each segment its words, with their times. Subtitles are timed by them.
            prompt: Names and terms that may be spoken, as they are to be spelled.
            temperature: Above 0, the text is sampled.
            raw: Give the model the whole sound, pauses included, and take its first answer.
        """
        task = _SpeechTask(options, translator)
        return task.result(self._model.transcribe(_sound_of(sound, sample_rate), task.record))

    def transcribe_files(
        self,
        files: Iterable[StrPath],
        *,
        translator: Translator | None = None,
        **options: Unpack[_SpeechOptions],
    ) -> list[Transcript]:
        """As `transcribe`, in shared batches. A file that cannot be read gets an `error` and a warning."""
        task = _SpeechTask(options, translator)
        results = [
            task.result(record) for record in self._model.transcribe_files(paths_of(files), task.record)
        ]
        if errors := [result.error for result in results if result.error]:
            warnings.warn(f"{len(errors)} files could not be read; the first: {errors[0]}", stacklevel=2)
        return results

    def stream(
        self, sound: StrPath | ArrayLike, *, sample_rate: int | None = None, **options: Unpack[_SpeechOptions]
    ) -> Steps[Segment, None, Transcript]:
        """Gives the segments of `transcribe` as they are found, and returns the transcript.

        Closing or dropping the iterator ends the work.
        """
        task = _SpeechTask(options)

        def segments(work: Any) -> Steps[Segment, None, Transcript]:
            for record in iter(work.next, None):
                yield segment_of(record)
            return task.result(work.transcript())

        return segments(_engine.SegmentStream(self._model, _sound_of(sound, sample_rate), task.record))
