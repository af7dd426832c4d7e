#include "api/evaluation/learned_metric.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "api/loaded_model.h"
#include "api/pooling.h"
#include "formats/learned_metrics.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

using model::EstimatorKind;

constexpr int kMetricxRows = 8;
constexpr float kWorstMetricx = 25;

// MetricX's decoder reads one token and gives one logit, so its two tables need only a few rows. The score's
// is the last.
Replicas::Member with_small_decoder(const formats::StoredModel& model) {
  const model::Config& whole = model.config;
  Replicas::Member member{whole, nullptr, 1};
  member.config.decoder.vocabulary = kMetricxRows;
  member.config.share_embeddings = member.config.tie_output = false;
  member.parameters = [whole, source = model.parameters](const std::string& name,
                                                         const std::vector<Index>& shape) {
    const char* table = "decoder.embedding.weight";
    const bool is_output = name == "output.weight";
    if (name == "encoder.embedding.weight" && whole.share_embeddings) return source(table, shape);
    if (name != table && !is_output) return source(name, shape);
    const StoredTensor all = source(whole.tie_output ? table : name, {whole.decoder.vocabulary, whole.width});
    const Index first = is_output ? formats::metricx::kScoreToken + 1 - kMetricxRows : 0;
    std::vector<float> values(shape[0] * shape[1]);
    for (Index row = 0; row < kMetricxRows; ++row) all.read_row(first + row, &values[row * whole.width]);
    return StoredTensor::of(std::move(values), shape);
  };
  return member;
}

// The model gives up its parameters.
Replicas load_replicas(formats::StoredModel& model, const LoadOptions& given) {
  LoadOptions options;
  options.device = given.device;
  options.precision = given.precision;
  options.threads = given.threads;
  const DType cpu_type = stored_type(model).type == DType::kInt8 || stored_type(model).blocks != nullptr
                             ? DType::kInt8
                             : DType::kFloat32;
  const Replicas::Member member = model.config.estimator.is_comet()
                                      ? Replicas::Member{model.config, model.parameters, 1}
                                      : with_small_decoder(model);
  model.parameters = nullptr;
  return {{member}, {0, 1, {}}, options, model.trained_in_bfloat16, cpu_type};
}

// Numbers each distinct item, in the order of their first coming.
template <typename Item>
class Distinct {
 public:
  int number_of(Item item) {
    const auto [entry, is_new] = numbers_.emplace(std::move(item), static_cast<int>(items.size()));
    if (is_new) items.push_back(entry->first);
    return entry->second;
  }

  std::vector<Item> items;

 private:
  std::map<Item, int> numbers_;
};

// What the model is to read for some triples. A triple's score is the mean over its rows.
class Inputs {
 public:
  Inputs(const formats::StoredModel& model, const std::vector<std::string>& texts)
      : model_(model), texts_(texts), own_tokens_(texts.size()), framed_(texts.size(), ops::kNone) {}

  void add(const ops::Triple& triple) {
    const model::EstimatorConfig& config = model_.config.estimator;
    const int source = config.reads_source ? triple.source : ops::kNone;
    const int reference = config.reads_reference ? triple.reference : ops::kNone;
    std::vector<int>& own = rows_of_triples.emplace_back();
    const auto add_whole = [&](int sequence) {
      own.push_back(rows.number_of({sequence, sequence, sequence}));
    };
    if (config.kind == EstimatorKind::kMetricx) return add_whole(labelled(triple));
    if (config.kind != EstimatorKind::kUnified) {
      return own.push_back(
          rows.number_of({framed(triple.translation), framed(source),
                          framed(config.kind == EstimatorKind::kRegression ? reference : source)}));
    }
    add_whole(joined({triple.translation, source, reference}));
    if (source == ops::kNone || reference == ops::kNone) return;
    add_whole(joined({triple.translation, source}));
    add_whole(joined({triple.translation, reference}));
  }

  Distinct<text::Tokens> sequences;
  Distinct<std::array<int, 3>> rows;  // Of sequences, as in an ops::Triple.
  std::vector<std::vector<int>> rows_of_triples;
  bool is_cut = false;

 private:
  void cut(text::Tokens& tokens, size_t most) {
    is_cut = is_cut || tokens.size() > most;
    tokens.resize(std::min(tokens.size(), most));
  }

  // COMET leaves two positions of a single text unused.
  const text::Tokens& own_tokens(int text) {
    std::optional<text::Tokens>& tokens = own_tokens_[text];
    const size_t room = model_.config.max_positions - 4;
    if (!tokens)
      cut(tokens.emplace(leading_tokens(*model_.source_tokenizer, text::trim(texts_[text]), room)), room);
    return *tokens;
  }

  int joined(std::initializer_list<int> texts) {
    text::Tokens tokens = model_.source_prefix;
    for (const int text : texts) {
      if (text == ops::kNone) continue;
      if (tokens.size() > model_.source_prefix.size()) tokens.push_back(model_.rules.end);
      tokens.insert(tokens.end(), own_tokens(text).begin(), own_tokens(text).end());
      tokens.push_back(model_.rules.end);
    }
    cut(tokens, model_.config.max_positions);
    return sequences.number_of(std::move(tokens));
  }

  int framed(int text) {
    return framed_[text] = framed_[text] != ops::kNone ? framed_[text] : joined({text});
  }

  // The end token counts toward the limit, and is then left out.
  int labelled(const ops::Triple& triple) {
    std::string text = fmt::format("source: {} candidate: {}", text::trim(texts_[triple.source]),
                                   text::trim(texts_[triple.translation]));
    if (triple.reference != ops::kNone)
      text.append(" reference: ").append(text::trim(texts_[triple.reference]));
    const size_t room = model_.config.max_positions - 1;
    text::Tokens tokens = leading_tokens(*model_.source_tokenizer, text::trim(text), room);
    cut(tokens, room);
    return sequences.number_of(std::move(tokens));
  }

  const formats::StoredModel& model_;
  const std::vector<std::string>& texts_;
  std::vector<std::optional<text::Tokens>> own_tokens_;
  std::vector<int> framed_;
};

// Gathers the rows' scores.
struct Job {
  void receive(size_t first_row, const std::vector<float>& values, const std::exception_ptr& failure) {
    {
      const std::lock_guard lock(mutex);
      if (failure) error = failure;
      std::copy(values.begin(), values.end(), rows.begin() + static_cast<Index>(first_row));
      if (--missing > 0) return;
    }
    for (const std::vector<int>& own : rows_of_triples) {
      double sum = 0;
      for (const int row : own) sum += rows[row];
      scores.values.push_back(sum / static_cast<double>(own.size()));
    }
    std::exchange(done, nullptr)(std::move(scores), error);
  }

  std::vector<std::vector<int>> rows_of_triples;
  std::vector<float> rows;
  LearnedMetric::Scores scores;
  LearnedMetric::Done done;
  std::mutex mutex;
  size_t missing = 1;  // Requests.
  std::exception_ptr error;
};

void submit_to_metricx(decode::Scheduler& scheduler, std::vector<text::Tokens> sequences,
                       decode::Request request, const std::shared_ptr<Job>& job) {
  job->missing = sequences.size();
  request.task = decode::ScoreTask{{0}, false, /*gives_logits=*/true};
  for (size_t i = 0; i < sequences.size(); ++i) {
    request.source = std::move(sequences[i]);
    request.finish = [job, i](const decode::Result& result) {
      job->receive(i, {result.error ? 0 : std::clamp(result.logits.back(), 0.0F, kWorstMetricx)},
                   result.error);
    };
    try {
      scheduler.submit(request);
    } catch (...) {
      job->receive(i, {}, std::current_exception());
    }
  }
}

}  // namespace

formats::StoredModel read_metric(const std::string& name, const hub::Progress& progress) {
  const auto refuse = [&](ModelKind kind) {
    fail<OptionError>("{} is {}, not a learned metric such as COMET, CometKiwi or MetricX-24", name,
                      noun_of(kind));
  };
  const auto check_kind = [&](ModelKind kind) {
    if (kind != ModelKind::kMetric && kind != ModelKind::kTranslator) refuse(kind);
  };
  const auto check = [&](const formats::StoredModel& model) {
    if (kind_of(model.config) != ModelKind::kMetric && !formats::metricx::could_be(model.config))
      refuse(ModelKind::kTranslator);
  };
  formats::StoredModel model = formats::read_model(name, progress, {check_kind, check});
  if (kind_of(model.config) != ModelKind::kMetric) formats::metricx::mark(model.config);
  return model;
}

bool needs_reference(const model::EstimatorConfig& config) {
  return config.kind == EstimatorKind::kRegression || !config.reads_source;
}

LearnedMetric::LearnedMetric(const std::string& name, const LoadOptions& options)
    : name_(name),
      stored_(read_metric(name, {options.on_download, options.on_wait})),
      replicas_(load_replicas(stored_, options)) {}

void LearnedMetric::submit(const std::vector<std::string>& texts, const std::vector<ops::Triple>& triples,
                           const std::function<bool()>& is_cancelled, Done done) const {
  Inputs inputs(stored_, texts);
  for (const ops::Triple& triple : triples) inputs.add(triple);
  const auto job = std::make_shared<Job>();
  job->rows_of_triples = std::move(inputs.rows_of_triples);
  job->rows.resize(inputs.rows.items.size());
  job->scores.is_cut = inputs.is_cut;
  for (const text::Tokens& tokens : inputs.sequences.items)
    job->scores.tokens += static_cast<Index>(tokens.size());
  job->done = std::move(done);

  decode::Request request;
  request.is_cancelled = is_cancelled;
  if (!config().is_comet())
    return submit_to_metricx(replicas_.least_busy(), std::move(inputs.sequences.items), request, job);
  decode::EncodeTask task{{config().pooling}, false, std::move(inputs.sequences.items)};
  for (const auto& [translation, source, reference] : inputs.rows.items)
    task.triples.push_back({translation, source, reference});
  request.task = std::move(task);
  request.finish = [job, ends_with_sigmoid = config().ends_with_sigmoid](decode::Result result) {
    for (float& value : result.states) value = ends_with_sigmoid ? 1 / (1 + std::exp(-value)) : value;
    job->receive(0, result.states, result.error);
  };
  replicas_.least_busy().submit(std::move(request));
}

void LearnedMetric::submit_candidates(const std::string& source, std::vector<std::string> candidates,
                                      const std::function<bool()>& is_cancelled, Done done) const {
  const auto count = static_cast<int>(candidates.size());
  std::vector<ops::Triple> triples;
  for (int i = 0; i < count; ++i) {
    if (!needs_reference()) triples.push_back({i, count, ops::kNone});
    for (int j = 0; j < count && needs_reference(); ++j) {
      if (j != i || count == 1) triples.push_back({i, count, j});
    }
  }
  candidates.push_back(source);
  submit(candidates, triples, is_cancelled,
         [count, done = std::move(done)](Scores scores, std::exception_ptr error) {
           const size_t each = scores.values.size() / count;
           std::vector<double> means(count);
           for (size_t i = 0; i < scores.values.size(); ++i)
             means[i / each] += scores.values[i] / static_cast<double>(each);
           scores.values = std::move(means);
           done(std::move(scores), std::move(error));
         });
}

}  // namespace tolka::api
