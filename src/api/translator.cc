#include "tolka/translator.h"

#include <algorithm>
#include <utility>

#include "api/devices.h"
#include "api/translation_job.h"
#include "core/error.h"
#include "text/unicode.h"

namespace tolka {
namespace {

formats::StoredModel read_model(const std::string& name, const LoadOptions& options) {
  api::check_load_options(options);
  return formats::read_model(name, [&](const formats::DownloadProgress& progress) {
    if (options.on_download) options.on_download(progress.file, progress.received, progress.total);
  });
}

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

void check_text(std::string_view text) {
  const size_t valid = text::valid_utf8_length(text);
  require(valid == text.size(), "the text is not UTF-8 at byte {}", valid + 1);
}

// Runs start(i) for each of `count` items, with a bounded number under way, and gathers the results.
template <typename Start>
auto gather(size_t count, size_t window, const Start& start) {
  std::deque<decltype(start(0))> futures;
  std::vector<decltype(start(0).get())> results;
  results.reserve(count);
  while (results.size() < count) {
    const size_t next = results.size() + futures.size();
    if (next < count && futures.size() < window) {
      futures.push_back(start(next));
    } else {
      results.push_back(futures.front().get());
      futures.pop_front();
    }
  }
  return results;
}

}  // namespace

struct Translator::State {
  State(const std::string& name, const LoadOptions& options)
      : stored(read_model(name, options)),
        directions(stored),
        device(api::open_device(options, stored.trained_in_bfloat16)),
        model(*device.backend, stored.config, std::exchange(stored.parameters, nullptr)),
        scheduler(model, stored.rules, {options.batch_size, 0}) {
    if (device.backend->traits().queued) scheduler.warm_up(stored.search);
  }

  size_t window() const { return 32 * scheduler.batch_size(); }

  formats::StoredModel stored;
  api::Directions directions;
  api::Device device;
  model::Transformer model;
  decode::Scheduler scheduler;
};

Translator::Translator(const std::string& model, const LoadOptions& options) {
  try {
    state_ = std::make_unique<State>(model, options);
  } catch (const std::bad_alloc&) {
    fail("not enough memory to load {}", printable(model));
  } catch (const std::filesystem::filesystem_error& error) {
    fail("cannot read {}: {}", error.path1().string(), error.code().message());
  }
}

Translator::Translator(Translator&& other) noexcept = default;
Translator& Translator::operator=(Translator&& other) noexcept = default;
Translator::~Translator() = default;

std::future<Translation> Translator::translate_async(std::string_view text,
                                                     const TranslateOptions& options) const {
  check_text(text);
  api::Direction direction = state_->directions.find(options.from, options.to);
  direction.search = amended(direction.search, options, state_->stored.config.max_positions);
  state_->directions.take_own_tag(text, direction);
  return std::make_shared<api::TranslationJob>(state_->stored, state_->scheduler, std::move(direction))
      ->start(text, options.split_sentences);
}

std::vector<Translation> Translator::translate(const std::vector<std::string>& texts,
                                               const TranslateOptions& options) const {
  return gather(texts.size(), state_->window(), [&](size_t i) { return translate_async(texts[i], options); });
}

std::future<Score> Translator::score_async(std::string_view source, std::string_view target,
                                           const ScoreOptions& options) const {
  check_text(source);
  check_text(target);
  const formats::StoredModel& stored = state_->stored;
  api::Direction direction = state_->directions.find(options.from, options.to);
  state_->directions.take_own_tag(source, direction);
  const auto promise = std::make_shared<std::promise<Score>>();
  std::future<Score> future = promise->get_future();
  state_->scheduler.submit(
      {api::framed(direction.prefix, stored.source_tokenizer->encode(source), stored.rules.end),
       api::framed({}, stored.target_tokenizer->encode(target), stored.rules.end),
       {},
       [promise](const decode::Result& result) {
         if (result.error) return promise->set_exception(result.error);
         promise->set_value({result.log_probability, static_cast<Index>(result.tokens.size())});
       }});
  return future;
}

std::vector<Score> Translator::score(const std::vector<std::string>& sources,
                                     const std::vector<std::string>& targets,
                                     const ScoreOptions& options) const {
  require(sources.size() == targets.size(), "there are {} sources, but {} targets", sources.size(),
          targets.size());
  return gather(sources.size(), state_->window(),
                [&](size_t i) { return score_async(sources[i], targets[i], options); });
}

std::string Translator::description() const {
  const api::Device& device = state_->device;
  return device.backend->traits().description +
         (device.remark.empty() ? "" : "; not the GPU, as " + device.remark);
}

int Translator::batch_size() const {
  return static_cast<int>(state_->scheduler.batch_size());
}

}  // namespace tolka
