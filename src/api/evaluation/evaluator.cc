#include "tolka/evaluator.h"

#include <set>

#include "api/evaluation/comparison.h"
#include "api/evaluation/metric.h"
#include "api/loaded_model.h"
#include "core/ascii.h"
#include "core/job_queue.h"
#include "core/ranges.h"
#include "metrics/bootstrap.h"
#include "text/stages/normalizers.h"
#include "text/unicode.h"

namespace tolka {
namespace {

using api::LearnedMetric;
using api::Metric;
using metrics::Statistics;

constexpr int kUsualResamples = 1000;
constexpr int kMostResamples = 100000;
constexpr size_t kMostTexts = 100;  // Systems, and references.

size_t bytes_of(const TestLine& line) {
  size_t bytes = line.source ? line.source->size() : 0;
  for (const auto* texts : {&line.translations, &line.references}) {
    for (const std::string& text : *texts) bytes += text.size();
  }
  return bytes;
}

// A score for each system and each reference that the metric reads.
void submit(const LearnedMetric& metric, const TestLine& line, const std::function<bool()>& is_cancelled,
            LearnedMetric::Done done) {
  std::vector<std::string> texts = line.translations;
  const auto systems = static_cast<int>(texts.size());
  const int references = metric.reads_reference() ? static_cast<int>(line.references.size()) : 0;
  texts.insert(texts.end(), line.references.begin(), line.references.begin() + references);
  texts.push_back(line.source.value_or(""));
  std::vector<ops::Triple> triples;
  for (int system = 0; system < systems; ++system) {
    for (int i = 0; i < std::max(references, 1); ++i)
      triples.push_back({system, systems + references, references > 0 ? systems + i : ops::kNone});
  }
  metric.submit(texts, triples, is_cancelled, std::move(done));
}

// One call's work. Lines stay under way while the models score them.
class Run {
 public:
  Run(std::vector<Metric> metrics, const TestLine& first, const EvaluateOptions& options,
      JobQueue& tokenizers)
      : metrics_(std::move(metrics)),
        options_(options),
        tokenizers_(tokenizers),
        systems_(first.translations.size()),
        references_(first.references.size()),
        has_source_(first.source.has_value()),
        resamples_(options.resamples.value_or(systems_ > 1 || options.report ? kUsualResamples : 0)),
        sums_(systems_ * metrics_.size()),
        cuts_(metrics_.size()) {
    result_.metrics.assign(metrics_.begin(), metrics_.end());
    if (options.report) comparison_.emplace(result_.metrics);
    for (size_t i = 0; i < sums_.size(); ++i) samples_.push_back({{}, metrics_[i % metrics_.size()].score});
    for (const Metric& metric : metrics_) {
      if (metric.model != nullptr)
        window_ = std::max<size_t>(window_, 8 * metric.model->replicas().batch_size());
    }
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  // After a failure, the models drop the rest.
  ~Run() {
    *is_over_ = true;
    for (const Pending& pending : under_way_) {
      for (const auto& future : pending.scores) {
        if (future.valid()) future.wait();
      }
    }
  }

  void add(TestLine given) {
    constexpr size_t kMostBytes = 64 << 20;
    poll();
    const auto line = std::make_shared<const TestLine>(std::move(given));
    at_line(result_.lines + static_cast<Index>(under_way_.size()) + 1, [&] { check(*line); });
    Pending& pending = under_way_.emplace_back(Pending{line, {}});
    for (const Metric& metric : metrics_) pending.scores.push_back(start(metric, line));
    bytes_ += bytes_of(*line);
    while (under_way_.size() > window_ || bytes_ > kMostBytes) finish_oldest();
  }

  Evaluation finish(std::vector<std::string> warnings) {
    while (!under_way_.empty()) finish_oldest();
    result_.warnings = std::move(warnings);
    for (size_t i = 0; i < metrics_.size(); ++i) {
      if (cuts_[i].count == 0) continue;
      result_.warnings.push_back(
          fmt::format("line {}{} too long for {}, which has read only the start", cuts_[i].first,
                      cuts_[i].count > 1 ? fmt::format(" and {} more are", cuts_[i].count - 1) : " is",
                      metrics_[i].name));
    }
    const auto resampled =
        metrics::resample(samples_, result_.lines, resamples_, options_.seed, [&] { poll(); });
    for (size_t system = 0; system < systems_; ++system) add_system(system, resampled);
    if (comparison_) result_.report = comparison_->html(result_);
    return std::move(result_);
  }

 private:
  struct Pending {
    std::shared_ptr<const TestLine> line;
    std::vector<std::future<LearnedMetric::Scores>> scores;  // By metric.
  };
  struct Cuts {
    Index count = 0;
    Index first = 0;
  };

  void poll() const {
    if (options_.is_cancelled && options_.is_cancelled()) std::rethrow_exception(decode::cancelled());
  }

  template <typename Work>
  static void at_line(Index number, const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      fail("line {}: {}", number, error.what());
    }
  }

  void check(const TestLine& line) const {
    require(line.translations.size() == systems_ && line.references.size() == references_ &&
                line.source.has_value() == has_source_,
            "it has other parts than the first");
    for (const auto* texts : {&line.translations, &line.references}) {
      for (const std::string& text : *texts) api::check_text(text);
    }
    if (line.source) api::check_text(*line.source);
  }

  std::future<LearnedMetric::Scores> start(const Metric& metric,
                                           const std::shared_ptr<const TestLine>& line) {
    if (metric.model == nullptr) return {};
    const auto promise = std::make_shared<std::promise<LearnedMetric::Scores>>();
    std::future<LearnedMetric::Scores> future = promise->get_future();
    tokenizers_.add([model = metric.model, line, promise, is_over = is_over_] {
      try {
        submit(
            *model, *line, [is_over] { return is_over->load(); },
            [promise](LearnedMetric::Scores scores, const std::exception_ptr& error) {
              error ? promise->set_exception(error) : promise->set_value(std::move(scores));
            });
      } catch (...) {
        promise->set_exception(std::current_exception());
      }
    });
    return future;
  }

  // By system.
  std::vector<Statistics> statistics_of(Pending& pending, size_t metric) {
    std::vector<Statistics> all;
    if (metrics_[metric].model == nullptr) {
      for (const std::string& translation : pending.line->translations)
        all.push_back(metrics_[metric].statistics(translation, pending.line->references));
      return all;
    }
    const LearnedMetric::Scores scores = pending.scores[metric].get();
    result_.token_count += scores.tokens;
    if (scores.is_cut && cuts_[metric].count++ == 0) cuts_[metric].first = result_.lines;
    const size_t each = scores.values.size() / systems_;
    all.assign(systems_, {0, 1});
    for (size_t i = 0; i < scores.values.size(); ++i)
      all[i / each][0] += scores.values[i] / static_cast<double>(each);
    return all;
  }

  void finish_oldest() {
    poll();
    Pending& pending = under_way_.front();
    ++result_.lines;
    std::vector<std::vector<double>> scores(systems_);
    for (size_t metric = 0; metric < metrics_.size(); ++metric) {
      std::vector<Statistics> all;
      at_line(result_.lines, [&] { all = statistics_of(pending, metric); });
      for (size_t system = 0; system < systems_; ++system) {
        const size_t place = system * metrics_.size() + metric;
        metrics::add(all[system], sums_[place]);
        std::vector<float>& kept = samples_[place].lines;
        if (resamples_ > 0) kept.insert(kept.end(), all[system].begin(), all[system].end());
        scores[system].push_back(metrics_[metric].line_score(all[system]));
      }
    }
    if (options_.on_line) options_.on_line(scores);
    if (comparison_) comparison_->add(*pending.line, scores);
    bytes_ -= bytes_of(*pending.line);
    under_way_.pop_front();
  }

  void add_system(size_t index, const std::vector<std::vector<double>>& resampled) {
    Evaluation::System system{options_.names.empty() ? fmt::format("system {}", index + 1)
                                                     : options_.names[index]};
    for (size_t metric = 0; metric < metrics_.size(); ++metric) {
      const size_t place = index * metrics_.size() + metric;
      Evaluation::Score score{metrics_[metric].score(sums_[place])};
      if (resamples_ > 0) score.interval = metrics::interval_of(resampled[place]);
      if (resamples_ > 0 && index > 0) {
        score.p_value = metrics::p_value(resampled[place], resampled[metric],
                                         score.value - result_.systems.front().scores[metric].value);
      }
      system.scores.push_back(score);
      if (metrics_[metric].key != "bleu") continue;
      const metrics::Bleu bleu(sums_[place]);
      system.bleu = {{bleu.precisions.begin(), bleu.precisions.end()},
                     bleu.brevity_penalty,
                     static_cast<Index>(bleu.hypothesis_words),
                     static_cast<Index>(bleu.reference_words)};
    }
    result_.systems.push_back(std::move(system));
  }

  std::vector<Metric> metrics_;
  const EvaluateOptions& options_;
  JobQueue& tokenizers_;
  size_t systems_;
  size_t references_;
  bool has_source_;
  int resamples_;
  std::vector<Statistics> sums_;          // By system and metric.
  std::vector<metrics::Sample> samples_;  // Likewise.
  std::vector<Cuts> cuts_;
  std::optional<api::Comparison> comparison_;
  size_t window_ = 0;
  std::deque<Pending> under_way_;
  size_t bytes_ = 0;
  std::shared_ptr<std::atomic<bool>> is_over_ = std::make_shared<std::atomic<bool>>(false);
  Evaluation result_;
};

// Enough to tell their script by.
std::deque<TestLine> first_lines(const std::function<std::optional<TestLine>()>& next, bool& has_ended) {
  constexpr size_t kLines = 1000;
  constexpr size_t kBytes = 4 << 20;
  std::deque<TestLine> lines;
  for (size_t bytes = 0; lines.size() < kLines && bytes < kBytes && !has_ended;) {
    std::optional<TestLine> line = next();
    has_ended = !line;
    if (line) bytes += bytes_of(lines.emplace_back(std::move(*line)));
  }
  return lines;
}

// Whether the references are in Unicode's NFC and some system is not, or the reverse.
bool have_other_forms(const std::deque<TestLine>& lines) {
  const auto is_decomposed = [&](std::vector<std::string> TestLine::*part, size_t index) {
    return std::any_of(lines.begin(), lines.end(), [&](const TestLine& line) {
      const std::string start =
          index < (line.*part).size() ? text::repair_utf8((line.*part)[index].substr(0, 1024)) : "";
      return text::normalize({text::unicode_normalizer(text::UnicodeForm::kNfc)}, start) != start;
    });
  };
  const bool of_reference = is_decomposed(&TestLine::references, 0);
  for (size_t i = 0; i < lines.front().translations.size(); ++i) {
    if (is_decomposed(&TestLine::translations, i) != of_reference) return true;
  }
  return false;
}

void check_options(const EvaluateOptions& options, const TestLine& first) {
  check_range("the number of resamples", options.resamples, 0, kMostResamples);
  check_range("the number of systems", first.translations.size(), size_t{1}, kMostTexts);
  check_range("the number of references", static_cast<Index>(first.references.size()), 0, Index{kMostTexts});
  require<OptionError>(options.names.empty() || options.names.size() == first.translations.size(),
                       "there are {} names for {} systems", options.names.size(), first.translations.size());
}

}  // namespace

struct Evaluator::State {
  State(const std::vector<std::string>& given, const LoadOptions& options) : keys(given) {
    api::check_load_options(options);
    require<OptionError>(!keys.empty(), "name at least one metric");
    require<OptionError>(
        options.ensemble.empty() && options.other_models.empty() && !options.shortlist &&
            options.rerank.empty() && options.pooling == Pooling::kAuto && options.batch_size == 0,
        "of the load options, an evaluator takes only the device, the precision and the threads");
    std::set<std::string> seen;
    for (const std::string& key : keys) {
      api::check_metric_key(key);
      require<OptionError>(seen.insert(api::is_string_metric(key) ? lower_case(key) : key).second,
                           "the metric {} is named twice", key);
    }
    for (const std::string& key : keys) {
      if (!api::is_string_metric(key)) models.emplace_back(key, options);
    }
    tokenizers.emplace(models.empty() ? 0 : models.front().replicas().tokenizing_threads());
  }

  std::vector<std::string> keys;
  std::deque<LearnedMetric> models;
  std::optional<JobQueue> tokenizers;
};

Evaluator::Evaluator(const std::vector<std::string>& metrics, const LoadOptions& options)
    : state_(std::make_unique<State>(metrics, options)) {}

Evaluator::Evaluator(Evaluator&& other) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&& other) noexcept = default;
Evaluator::~Evaluator() = default;

Evaluation Evaluator::evaluate(const std::vector<TestLine>& lines, const EvaluateOptions& options) const {
  auto next = lines.begin();
  return evaluate([&] { return next == lines.end() ? std::nullopt : std::optional(*next++); }, options);
}

Evaluation Evaluator::evaluate(const std::function<std::optional<TestLine>()>& next,
                               const EvaluateOptions& options) const {
  bool has_ended = false;
  std::deque<TestLine> lines = first_lines(next, has_ended);
  require(!lines.empty(), "the test set is empty, so there is nothing to score");
  check_options(options, lines.front());
  std::vector<std::string_view> sample;
  for (const TestLine& line : lines) {
    for (const std::string_view reference : line.references) sample.push_back(reference.substr(0, 1 << 16));
  }
  const std::string suitable = api::tokenization_for(options.to, sample);
  const auto tokenization =
      metrics::tokenization_named(options.tokenize.empty() ? suitable : options.tokenize);

  std::vector<Metric> chosen;
  auto model = state_->models.begin();
  for (const std::string& key : state_->keys)
    chosen.push_back(api::is_string_metric(key) ? Metric(key, lines.front(), tokenization)
                                                : Metric(*model++, lines.front()));
  const auto has = [&](const char* key) {
    return std::any_of(chosen.begin(), chosen.end(), [&](const Metric& metric) { return metric.key == key; });
  };
  require<OptionError>(options.tokenize.empty() || has("bleu"),
                       "a tokenizer is for BLEU, which is not among the metrics");
  std::vector<std::string> warnings;
  if (has("ter") && suitable != "13a")
    warnings.emplace_back(
        "TER counts what lies between spaces, which says little in this script; go by chrF, or for Chinese "
        "by ter-asian");
  if (state_->models.size() < chosen.size() && have_other_forms(lines))
    warnings.emplace_back(
        "only one side has decomposed characters, which do not match composed ones; normalise both to "
        "Unicode's NFC");

  Run run(std::move(chosen), lines.front(), options, *state_->tokenizers);
  for (; !lines.empty(); lines.pop_front()) run.add(std::move(lines.front()));
  for (std::optional<TestLine> line; !has_ended && (line = next());) run.add(std::move(*line));
  return run.finish(std::move(warnings));
}

std::string Evaluator::description() const {
  return state_->models.empty() ? "" : state_->models.front().replicas().description();
}

}  // namespace tolka
