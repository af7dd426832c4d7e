#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tolka/error.h"
#include "tolka/load_options.h"

namespace tolka {

/// One line of a test set. All lines have the same parts.
struct TestLine {
  /// One for each system.
  std::vector<std::string> translations;
  /// There may be none, if no metric needs any.
  std::vector<std::string> references = {};
  /// For learned metrics, and for the report.
  std::optional<std::string> source = {};
};

/// Set members by name: later releases add more.
struct EvaluateOptions {
  /// The translations' language. It chooses BLEU's tokenizer, which otherwise follows the references' script.
  std::string to;
  /// Overrules both: "13a", "intl", "zh", "char", "none", or the file of a SentencePiece model.
  std::string tokenize;
  /// Of the paired bootstrap; 0 for none. By default there are 1,000 for several systems or for a report.
  std::optional<int> resamples;
  std::uint64_t seed = 1;
  /// Fills Evaluation::report.
  bool report = false;
  /// The systems' names. By default they are numbered.
  std::vector<std::string> names;
  /// Gets each line's own scores, by system and then by metric, in order and on the calling thread.
  std::function<void(const std::vector<std::vector<double>>& scores)> on_line;
  /// As in TranslateOptions.
  std::function<bool()> is_cancelled;
};

struct Evaluation {
  struct Metric {
    /// As it was given to the Evaluator, and as people write it: "chrf++" and "chrF++".
    std::string key;
    std::string name;
    /// Scores can be compared only if they have the same.
    std::string signature;
    bool lower_is_better = false;
    /// The decimals that are usually given.
    int digits = 2;
  };

  struct Score {
    double value = 0;
    /// With resamples: the range of 95% of their scores.
    std::optional<std::pair<double, double>> interval = {};
    /// With resamples, for all systems but the first: the chance of so large a difference from the first, if
    /// the two were equally good.
    std::optional<double> p_value = {};
  };

  struct BleuParts {
    /// In percent, from single words up.
    std::vector<double> precisions;
    double brevity_penalty = 1;
    std::int64_t hypothesis_words = 0;
    std::int64_t reference_words = 0;
  };

  struct System {
    std::string name;
    /// One for each metric.
    std::vector<Score> scores = {};
    std::optional<BleuParts> bleu = {};
  };

  std::vector<Metric> metrics;
  std::vector<System> systems;
  std::int64_t lines = 0;
  /// The number of tokens that learned metrics have encoded.
  std::int64_t token_count = 0;
  /// In words for people.
  std::vector<std::string> warnings;
  /// An HTML page that needs no network.
  std::string report;
};

/// Scores translations. Any number of threads may use it at once. Texts are UTF-8, and failures are thrown as
/// Error.
class TOLKA_API Evaluator {
 public:
  /// A metric is "bleu", "chrf", "chrf++", "ter", "ter-asian", or a COMET or MetricX-24 model: a folder, or a
  /// name on the Hugging Face hub. The options are for those models.
  explicit Evaluator(const std::vector<std::string>& metrics = {"bleu", "chrf"},
                     const LoadOptions& options = {});
  /// An Evaluator that was moved from may only be assigned to or destroyed.
  Evaluator(Evaluator&& other) noexcept;
  Evaluator& operator=(Evaluator&& other) noexcept;
  ~Evaluator();

  Evaluation evaluate(const std::vector<TestLine>& lines, const EvaluateOptions& options = {}) const;
  /// Reads until `next` gives nothing. With no resamples, that takes constant memory.
  Evaluation evaluate(const std::function<std::optional<TestLine>()>& next,
                      const EvaluateOptions& options = {}) const;

  /// The device and the precision of the models, in words for people. Empty if there are none.
  std::string description() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tolka
