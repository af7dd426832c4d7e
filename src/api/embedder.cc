#include "tolka/embedder.h"

#include "api/jobs.h"
#include "api/pooling.h"
#include "core/job_queue.h"

namespace tolka {
namespace {

// For a text's own tokens.
Index room_of(const formats::StoredModel& model) {
  const Index room = api::max_tokens_of(model) - static_cast<Index>(model.source_prefix.size()) -
                     (model.source_has_end ? 1 : 0);
  require(
      room > 0,
      "the model takes at most {} tokens, which leaves none beside the special ones; correct its settings",
      api::max_tokens_of(model));
  return room;
}

int dimensions_of(const formats::StoredModel& model) {
  return model.config.width * static_cast<int>(model.embedding.poolings.size());
}

using Promise = std::shared_ptr<std::promise<Embedding>>;

// If it throws, the promise is untouched.
void submit(api::LoadedModel& model, std::string_view text, const std::function<bool()>& is_cancelled,
            const Promise& promise) {
  const formats::StoredModel& stored = model.stored;
  const Index room = room_of(stored);
  const text::Tokens tokens = api::leading_tokens(*stored.source_tokenizer, text, room);
  const bool truncated = static_cast<Index>(tokens.size()) > room;
  decode::Request request;
  request.task = decode::EncodeTask{stored.embedding.poolings};
  request.is_cancelled = is_cancelled;
  request.source = stored.source_prefix;
  request.source.insert(request.source.end(), tokens.begin(),
                        truncated ? tokens.begin() + room : tokens.end());
  if (stored.source_has_end) request.source.push_back(stored.rules.end);

  const auto count = static_cast<Index>(request.source.size());
  if (count == 0) return promise->set_value({std::vector<float>(dimensions_of(stored)), 0, false});
  request.finish = [promise, count, truncated,
                    normalizes = stored.embedding.normalize](decode::Result result) {
    if (result.error) return promise->set_exception(result.error);
    if (normalizes) api::scale_to_unit_length(result.states);
    promise->set_value({std::move(result.states), count, truncated});
  };
  model.replicas.least_busy().submit(std::move(request));
}

}  // namespace

std::future<Embedding> api::embed(LoadedModel& model, std::string_view text,
                                  const std::function<bool()>& is_cancelled) {
  check_text(text);
  const auto promise = std::make_shared<std::promise<Embedding>>();
  std::future<Embedding> future = promise->get_future();
  submit(model, text, is_cancelled, promise);
  return future;
}

struct Embedder::State : api::LoadedModel {
  State(const std::string& name, const LoadOptions& options)
      : LoadedModel(name, options, api::ModelKind::kEncoder), tokenizers(replicas.tokenizing_threads()) {
    room_of(stored);  // Refuses a model that has none.
  }

  JobQueue tokenizers;
};

Embedder::Embedder(const std::string& model, const LoadOptions& options)
    : state_(api::load<State>(model, options)) {}

Embedder::Embedder(Embedder&& other) noexcept = default;
Embedder& Embedder::operator=(Embedder&& other) noexcept = default;
Embedder::~Embedder() = default;

std::future<Embedding> Embedder::embed_async(std::string_view text) const {
  State& state = *state_;
  if (state.tokenizers.threads() == 0 || !state.replicas.is_busy()) return api::embed(state, text);
  api::check_text(text);
  const auto promise = std::make_shared<std::promise<Embedding>>();
  std::future<Embedding> future = promise->get_future();
  state.tokenizers.add([&state, promise, own = std::string(text)] {
    try {
      submit(state, own, {}, promise);
    } catch (...) {
      promise->set_exception(std::current_exception());
    }
  });
  return future;
}

std::vector<Embedding> Embedder::embed(const std::vector<std::string>& texts) const {
  return state_->gather(texts.size(), [&](size_t i) { return embed_async(texts[i]); });
}

int Embedder::dimensions() const {
  return dimensions_of(state_->stored);
}

int Embedder::max_tokens() const {
  return api::max_tokens_of(state_->stored);
}

std::string Embedder::description() const {
  return state_->description();
}

int Embedder::batch_size() const {
  return static_cast<int>(state_->replicas.batch_size());
}

}  // namespace tolka
