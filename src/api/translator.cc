#include "tolka/translator.h"

#include <utility>

#include "api/jobs.h"
#include "api/translation_job.h"
#include "core/error.h"
#include "core/thread_pool.h"
#include "formats/shortlist_file.h"

namespace tolka {
namespace {

// With fewer requests under way, a line's wait counts for more than the lines a second.
constexpr Index kBusyLoad = 8;

// One thread cannot tokenize as fast as a GPU translates. Two cores are left to the caller and the scheduler.
int count_helpers(const api::Replicas& replicas) {
  constexpr int kMostHelpers = 4;
  const int count = std::min(usable_cores() - 2, kMostHelpers);
  return replicas.traits().queued && count > 1 ? count : 0;
}

}  // namespace

std::future<Translation> api::translate(LoadedModel& model, const Directions& directions,
                                        std::string_view text, const TranslateOptions& options,
                                        JobQueue* helpers) {
  check_text(text);
  Direction direction = directions.find(options.from, options.to);
  directions.take_own_tag(text, direction);
  const auto job = std::make_shared<TranslationJob>(model.stored, std::move(direction), options);
  std::future<Translation> future = job->future();
  decode::Scheduler& scheduler = model.replicas.least_busy();
  if (helpers == nullptr || helpers->threads() == 0 || scheduler.load() < kBusyLoad) {
    job->start(scheduler, text);
    return future;
  }
  helpers->add([&model, job, copy = std::string(text)] {
    try {
      job->start(model.replicas.least_busy(), copy);
    } catch (...) {
      job->fail_with(std::current_exception());
    }
  });
  return future;
}

struct Translator::State : api::LoadedModel {
  State(const std::string& name, const LoadOptions& options)
      : LoadedModel(name, options, api::ModelKind::kTranslator),
        directions(stored),
        helpers(count_helpers(replicas)) {
    if (options.shortlist)
      stored.shortlist =
          options.shortlist->empty() ? nullptr : formats::read_shortlist(*options.shortlist, stored);
  }

  api::Directions directions;
  JobQueue helpers;
};

Translator::Translator(const std::string& model, const LoadOptions& options)
    : state_(api::load<State>(model, options)) {}

Translator::Translator(Translator&& other) noexcept = default;
Translator& Translator::operator=(Translator&& other) noexcept = default;
Translator::~Translator() = default;

std::future<Translation> Translator::translate_async(std::string_view text,
                                                     const TranslateOptions& options) const {
  return api::translate(*state_, state_->directions, text, options, &state_->helpers);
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
  decode::Request request;
  request.source = api::framed(stored, direction, stored.source_tokenizer->encode(source));
  // What a translation is made to start with counts as certain here too.
  request.prompt = direction.prompt;
  if (const text::Tokens& forced = direction.search.controls.prefix; !forced.empty()) {
    if (request.prompt.empty()) request.prompt = {stored.rules.start};
    request.prompt.insert(request.prompt.end(), forced.begin(), forced.end());
  }
  request.target = stored.target_tokenizer->encode(target);
  request.target.push_back(stored.rules.end);
  return state_->score(std::move(request));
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
  return static_cast<int>(state_->replicas.batch_size());
}

}  // namespace tolka
