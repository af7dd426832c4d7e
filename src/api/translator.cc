#include "tolka/translator.h"

#include <algorithm>
#include <utility>

#include "api/loaded_model.h"
#include "api/translation_job.h"
#include "core/error.h"

namespace tolka {
namespace {

model::SearchOptions amended(model::SearchOptions search, const TranslateOptions& options,
                             int max_positions) {
  search.beam = options.beam.value_or(search.beam);
  search.length_penalty = options.length_penalty.value_or(search.length_penalty);
  // One bound that is given overrules the model's default for the other.
  const int longest =
      options.max_length.value_or(std::max(search.max_length, options.min_length.value_or(0)));
  search.max_length = std::min(longest, max_positions);
  search.min_length = options.min_length.value_or(std::min(search.min_length, search.max_length));
  decode::check_options(search, max_positions);
  return search;
}

}  // namespace

struct Translator::State : api::LoadedModel {
  State(const std::string& name, const LoadOptions& options)
      : LoadedModel(name, options, api::ModelKind::kTranslator), directions(stored) {}

  api::Directions directions;
};

Translator::Translator(const std::string& model, const LoadOptions& options)
    : state_(api::load<State>(model, options)) {}

Translator::Translator(Translator&& other) noexcept = default;
Translator& Translator::operator=(Translator&& other) noexcept = default;
Translator::~Translator() = default;

std::future<Translation> Translator::translate_async(std::string_view text,
                                                     const TranslateOptions& options) const {
  api::check_text(text);
  api::Direction direction = state_->directions.find(options.from, options.to);
  direction.search = amended(direction.search, options, state_->stored.config.max_positions);
  state_->directions.take_own_tag(text, direction);
  return std::make_shared<api::TranslationJob>(state_->stored, state_->scheduler, std::move(direction))
      ->start(text, options.split_sentences);
}

std::vector<Translation> Translator::translate(const std::vector<std::string>& texts,
                                               const TranslateOptions& options) const {
  return state_->gather(texts.size(), [&](size_t i) { return translate_async(texts[i], options); });
}

std::future<Score> Translator::score_async(std::string_view source, std::string_view target,
                                           const ScoreOptions& options) const {
  api::check_text(source);
  api::check_text(target);
  const formats::StoredModel& stored = state_->stored;
  api::Direction direction = state_->directions.find(options.from, options.to);
  state_->directions.take_own_tag(source, direction);
  return state_->score(
      api::framed(direction.prefix, stored.source_tokenizer->encode(source), stored.rules.end),
      api::framed({}, stored.target_tokenizer->encode(target), stored.rules.end));
}

std::vector<Score> Translator::score(const std::vector<std::string>& sources,
                                     const std::vector<std::string>& targets,
                                     const ScoreOptions& options) const {
  require(sources.size() == targets.size(), "there are {} sources, but {} targets", sources.size(),
          targets.size());
  return state_->gather(sources.size(),
                        [&](size_t i) { return score_async(sources[i], targets[i], options); });
}

std::string Translator::description() const {
  return state_->description();
}

int Translator::batch_size() const {
  return static_cast<int>(state_->scheduler.batch_size());
}

}  // namespace tolka
