#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tolka/error.h"
#include "tolka/finding.h"
#include "tolka/glossary.h"
#include "tolka/load_options.h"
#include "tolka/score.h"
#include "tolka/token.h"
#include "tolka/transcriber.h"

namespace tolka {

/// What is not set comes from the model's files. Set members by name: later releases add more.
struct TranslateOptions {
  /// Language codes such as "en" or "deu". They choose a model's language tag or task prefix. With "auto",
  /// each text's language is chosen among those that the models can take to the target.
  std::string from;
  std::string to;
  /// From 1 (greedy search) to 32.
  std::optional<int> beam;
  /// Bounds on the tokens of each sentence's translation, without the end token.
  std::optional<int> min_length;
  std::optional<int> max_length;
  /// Beam search ranks translations by log-probability over length to this power.
  std::optional<float> length_penalty;
  /// The text goes to the model as it is, and its output comes back as it is, as one line. Only a text that
  /// is too long for the model is split.
  bool raw = false;
  /// Translate sentence by sentence even so, or with a model that is not known to be a translator.
  bool split_sentences = false;

  /// Ranks lower the translations that leave source tokens with less than full attention. 0 does not.
  std::optional<float> coverage_penalty;
  /// Divides the logit of each token that has occurred, or multiplies it if it is negative. 1 changes
  /// nothing.
  std::optional<float> repetition_penalty;
  /// If not 0, no run of this many tokens occurs twice.
  std::optional<int> no_repeat_ngram;
  /// Texts whose usual tokens never occur in a row. The model may still spell them another way.
  std::vector<std::string> suppress;
  /// The translation starts with this text.
  std::string prefix;
  /// For each of its terms in the source, the term's translation appears.
  Glossary glossary;

  /// Sampling in place of beam search, as in GenerateOptions.
  std::optional<float> temperature;
  std::optional<int> top_k;
  std::optional<float> top_p;
  std::optional<std::uint64_t> seed;

  /// The most translations to give, up to 32: the best of the beam, which by default widens to this, or
  /// samples.
  int n_best = 1;
  /// Those are instead the likeliest tokens after the prefix, each completed by a search of its own.
  bool alternatives = false;
  /// Either fills Translation::tokens.
  bool token_scores = false;
  bool alignments = false;

  /// Asked often, on the model's thread, so it should be quick and must not throw. Once it returns true, the
  /// request soon fails with an Error.
  std::function<bool()> is_cancelled;

  /// For a language model, in place of the prompt that its name selects: "general", "hy-mt", "tower",
  /// "seed-x", "translategemma", or a text with {text}, and perhaps {source}, {target}, {code}, {terms} and
  /// {answer}.
  std::string prompt;
  /// For a language model: as in GenerateOptions.
  std::string cache_key;
  /// With LoadOptions::rerank: the translations to choose among, from the beam or as samples, up to 32. By
  /// default they are as many as `beam`, or else 8.
  std::optional<int> candidates;
};

struct Translation {
  /// UTF-8, with the line breaks and the white space of its source.
  std::string text;
  /// The number of tokens, without end tokens.
  std::int64_t token_count = 0;
  /// Natural logarithm, summed over all tokens, end tokens included.
  double log_probability = 0;
  /// The search stopped at the maximum length, so the text may be incomplete.
  bool reached_limit = false;
  /// What beam search ranks by: the log-probability after the length and coverage penalties.
  double score = 0;
  /// If asked for; with end tokens.
  std::vector<Token> tokens;
  /// With alignments: the source's tokens, special ones too.
  std::vector<std::string> source_pieces;
  /// The rest of the n-best list, in order.
  std::vector<Translation> others;
  /// What is still wrong after the checks, in the order of the sentences.
  std::vector<Finding> findings;
  /// If `from` was "auto": the source language, and how sure that is, up to 100.
  std::string language;
  int confidence = 0;
  /// With LoadOptions::rerank: one for each sentence that the model has translated.
  std::vector<Rating> ratings = {};
};

/// Set members by name: later releases add more.
struct DocumentOptions {
  /// "html", "markdown", "srt", "vtt", "po", "json", "xliff", "docx", "pptx", "odt", "epub" or "text". For a
  /// file it defaults to that of the extension.
  std::string format;
  /// An iconv name, for a text format that is not in UTF-8 or UTF-16 and does not say so itself.
  std::string encoding;
  /// Gets the fraction that is done, on the calling thread.
  std::function<void(double)> on_progress;
};

struct TranslatedDocument {
  /// The bytes of the translated file.
  std::string contents;
  /// These four are as in Translation.
  std::vector<Finding> findings;
  std::string language;
  std::int64_t token_count = 0;
  std::vector<Rating> ratings = {};
};

struct TranslatedTranscript {
  /// A translated sentence is one segment, with the times of its speech and no tokens. If the speech had
  /// timed words, its words are spread over those times, for subtitles.
  Transcript transcript;
  /// Their lines count those segments.
  std::vector<Finding> findings;
  /// The spoken languages that no model translates from. That speech is copied, and is among the findings.
  std::vector<std::string> missing_languages;
};

struct ScoreOptions {
  /// As in TranslateOptions.
  std::string from;
  std::string to;
};

/// A loaded translation model. Any number of threads may use it at once, and their requests share batches.
/// Texts are UTF-8. Failures are thrown as Error, by the call or by the future that it returned.
class TOLKA_API Translator {
 public:
  /// `model` is a folder, or a name on the Hugging Face hub (owner/name), which is then downloaded.
  explicit Translator(const std::string& model, const LoadOptions& options = {});
  /// A Translator that was moved from may only be assigned to or destroyed.
  Translator(Translator&& other) noexcept;
  Translator& operator=(Translator&& other) noexcept;
  /// Requests that are still under way fail.
  ~Translator();

  /// One translation for each text, in order.
  std::vector<Translation> translate(const std::vector<std::string>& texts,
                                     const TranslateOptions& options = {}) const;
  /// Adds a text to the running batch and returns at once.
  std::future<Translation> translate_async(std::string_view text, const TranslateOptions& options = {}) const;
  /// Only the text for readers changes. Prefixes, n-best lists, tokens and `raw` are refused.
  TranslatedDocument translate_document(std::string_view contents, const DocumentOptions& document,
                                        const TranslateOptions& options = {}) const;
  /// An old output stays until the new one is whole. It may not be the input, or a file that this object has
  /// read.
  TranslatedDocument translate_file(const std::string& input, const std::string& output,
                                    const TranslateOptions& options = {},
                                    const DocumentOptions& document = {}) const;
  /// Translates whole sentences, each from the language of its segments. Speech in the target language stays
  /// as it is. Languages in the options that no model has are refused, even for an empty transcript.
  TranslatedTranscript translate_transcript(const Transcript& transcript,
                                            const TranslateOptions& options = {}) const;

  /// One score for each pair, of the target given the source. A pair that is too long for the model is an
  /// error.
  std::vector<Score> score(const std::vector<std::string>& sources, const std::vector<std::string>& targets,
                           const ScoreOptions& options = {}) const;
  std::future<Score> score_async(std::string_view source, std::string_view target,
                                 const ScoreOptions& options = {}) const;

  /// Reads a glossary's file. If its header names languages, the columns are those of the options' languages
  /// or else of the model's own.
  Glossary read_glossary(const std::string& path, const TranslateOptions& options = {}) const;

  /// The device and the precision in use, in words for people.
  std::string description() const;
  /// The most sentences that are decoded at once. Keep several times as many under way for full speed.
  int batch_size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tolka
