#include "tolka/generator.h"

#include <algorithm>
#include <random>

#include "api/loaded_model.h"
#include "text/unicode.h"

namespace tolka {
namespace {

model::SearchOptions amended(model::SearchOptions search, const GenerateOptions& options, int room) {
  model::Sampling& sampling = search.sampling;
  if (sampling.temperature == 0 && (options.top_k || options.top_p || options.seed)) sampling.temperature = 1;
  sampling.temperature = options.temperature.value_or(sampling.temperature);
  sampling.top_k = options.top_k.value_or(sampling.top_k);
  sampling.top_p = options.top_p.value_or(sampling.top_p);
  if (options.seed) {
    sampling.seed = *options.seed;
  } else if (sampling.temperature > 0) {
    std::random_device random;
    sampling.seed = std::uniform_int_distribution<std::uint64_t>()(random);
  }
  if (options.temperature || sampling.temperature > 0) search.beam = 1;
  search.max_length = std::min(options.max_length.value_or(search.max_length), room);
  search.min_length = std::min(search.min_length, search.max_length);
  decode::check_options(search, room);
  return search;
}

// The length without a last character that more bytes may yet complete.
size_t settled_length(std::string_view bytes) {
  for (size_t back = 1; back <= std::min<size_t>(3, bytes.size()); ++back) {
    const auto byte = static_cast<unsigned char>(bytes[bytes.size() - back]);
    if (byte < 0x80) break;
    if (byte < 0xc0) continue;
    const size_t needed = byte < 0xe0 ? 2 : (byte < 0xf0 ? 3 : 4);
    return bytes.size() - (back < needed ? back : 0);
  }
  return bytes.size();
}

// Turns one request's tokens into text as they come. It lives on the scheduler's thread.
class TextStream {
 public:
  TextStream(const text::Tokenizer& tokenizer, std::function<bool(std::string_view)> on_text)
      : tokenizer_(tokenizer), on_text_(std::move(on_text)) {}

  std::future<Continuation> future() { return promise_.get_future(); }

  // False once no more is wanted.
  bool add(int token) {
    ++continuation_.token_count;
    return attempt([&] {
      pending_ += tokenizer_.bytes_of(token);
      emit(settled_length(pending_));
    });
  }

  void finish(const decode::Result& result) {
    if (result.error) return promise_.set_exception(result.error);
    // A beam search's tokens come only now.
    for (auto i = static_cast<size_t>(continuation_.token_count); i < result.tokens.size(); ++i)
      add(result.tokens[i]);
    attempt([&] { emit(pending_.size()); });
    if (error_) return promise_.set_exception(error_);
    continuation_.log_probability = result.log_probability;
    continuation_.reached_limit = result.reached_limit;
    promise_.set_value(std::move(continuation_));
  }

 private:
  template <typename Action>
  bool attempt(const Action& action) {
    try {
      if (wanted_) action();
    } catch (...) {
      error_ = std::current_exception();
      wanted_ = false;
    }
    return wanted_;
  }

  void emit(size_t bytes) {
    if (bytes == 0) return;
    const std::string piece = text::repair_utf8(std::string_view(pending_).substr(0, bytes));
    pending_.erase(0, bytes);
    continuation_.text += piece;
    if (on_text_) wanted_ = on_text_(piece);
  }

  const text::Tokenizer& tokenizer_;
  std::function<bool(std::string_view)> on_text_;
  std::string pending_;
  bool wanted_ = true;
  std::exception_ptr error_;
  Continuation continuation_;
  std::promise<Continuation> promise_;
};

}  // namespace

struct Generator::State : api::LoadedModel {
  State(const std::string& name, const LoadOptions& options)
      : LoadedModel(name, options, api::ModelKind::kLanguageModel) {}

  text::Tokens encode(const char* what, std::string_view text) const {
    api::check_text(text);
    text::Tokens tokens = stored.source_tokenizer->encode(text);
    require(static_cast<Index>(tokens.size()) <= stored.config.max_positions,
            "the {} has {} tokens, but the model takes at most {}; shorten it", what, tokens.size(),
            stored.config.max_positions);
    return tokens;
  }
};

Generator::Generator(const std::string& model, const LoadOptions& options)
    : state_(api::load<State>(model, options)) {}

Generator::Generator(Generator&& other) noexcept = default;
Generator& Generator::operator=(Generator&& other) noexcept = default;
Generator::~Generator() = default;

std::future<Continuation> Generator::generate_async(std::string_view prompt,
                                                    const GenerateOptions& options) const {
  const formats::StoredModel& stored = state_->stored;
  decode::Request request;
  request.source = state_->encode("prompt", prompt);
  if (request.source.empty()) request.source = {stored.rules.start};
  request.search = amended(stored.search, options,
                           stored.config.max_positions + 1 - static_cast<int>(request.source.size()));
  const auto stream = std::make_shared<TextStream>(*stored.target_tokenizer, options.on_text);
  request.finish = [stream](const decode::Result& result) { stream->finish(result); };
  if (request.search.beam == 1) request.on_token = [stream](int token) { return stream->add(token); };
  std::future<Continuation> future = stream->future();
  state_->scheduler.submit(std::move(request));
  return future;
}

Continuation Generator::generate(std::string_view prompt, const GenerateOptions& options) const {
  return generate_async(prompt, options).get();
}

std::future<Score> Generator::score_async(std::string_view text) const {
  return state_->score({state_->stored.rules.start}, state_->encode("text", text));
}

std::vector<Score> Generator::score(const std::vector<std::string>& texts) const {
  return state_->gather(texts.size(), [&](size_t i) { return score_async(texts[i]); });
}

std::string Generator::description() const {
  return state_->description();
}

int Generator::batch_size() const {
  return static_cast<int>(state_->scheduler.batch_size());
}

}  // namespace tolka
