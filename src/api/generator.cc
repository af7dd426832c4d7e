#include "tolka/generator.h"

#include <algorithm>

#include "api/jobs.h"
#include "api/search_options.h"
#include "text/unicode.h"

namespace tolka {
namespace {

model::SearchOptions amended(const formats::StoredModel& model, const GenerateOptions& options, int room) {
  model::SearchOptions search = model.search;
  api::amend_controls(search, options, *model.target_tokenizer);
  const int longest =
      options.max_length.value_or(std::max(search.max_length, options.min_length.value_or(0)));
  search.max_length = std::min(longest, room);
  search.min_length = options.min_length.value_or(std::min(search.min_length, search.max_length));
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
  TextStream(const formats::StoredModel& model, const GenerateOptions& options)
      : model_(model), on_text_(options.on_text), gives_tokens_(options.token_scores) {}

  std::future<Continuation> future() { return promise_.get_future(); }

  // False once no more is wanted.
  bool add(int token) {
    ++continuation_.token_count;
    return attempt([&] {
      pending_ += model_.target_tokenizer->bytes_of(token);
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
    continuation_.cached_tokens = result.cached_tokens;
    continuation_.reached_limit = result.reached_limit;
    if (gives_tokens_) continuation_.tokens = api::described(model_, result.tokens, result.token_scores);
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

  const formats::StoredModel& model_;
  std::function<bool(std::string_view)> on_text_;
  bool gives_tokens_;
  std::string pending_;
  bool wanted_ = true;
  std::exception_ptr error_;
  Continuation continuation_;
  std::promise<Continuation> promise_;
};

void check_length(const char* what, size_t tokens, size_t room) {
  require(tokens <= room, "the {} has {} tokens, but the model takes at most {}; shorten it", what, tokens,
          room);
}

text::Tokens encode(const formats::StoredModel& model, const char* what, std::string_view text) {
  api::check_text(text);
  text::Tokens tokens = model.source_tokenizer->encode(text);
  check_length(what, tokens.size(), model.config.max_positions - model.source_prefix.size());
  return tokens;
}

// The model's own are dropped from the last, if there is no room.
std::vector<int> ends_with(int end, const model::TokenRules& rules) {
  std::vector<int> ends = rules.other_ends;
  ends.insert(ends.begin(), rules.end);
  ends.erase(std::remove(ends.begin(), ends.end(), end), ends.end());
  ends.insert(ends.begin(), end);
  ends.resize(std::min<size_t>(ends.size(), ops::kMaxEnds));
  return ends;
}

}  // namespace

api::Prompt api::prompt_of(const LoadedModel& model, std::string_view text) {
  const formats::StoredModel& stored = model.stored;
  Prompt prompt;
  prompt.tokens = stored.source_prefix;
  const text::Tokens tokens = encode(stored, "prompt", text);
  prompt.tokens.insert(prompt.tokens.end(), tokens.begin(), tokens.end());
  if (prompt.tokens.empty()) prompt.tokens = {stored.rules.start};
  return prompt;
}

std::future<Continuation> api::generate(LoadedModel& model, Prompt prompt, const GenerateOptions& options) {
  const formats::StoredModel& stored = model.stored;
  check_length("prompt", prompt.tokens.size(), stored.config.max_positions);
  decode::Request request;
  request.source = std::move(prompt.tokens);
  request.is_cancelled = options.is_cancelled;
  request.task = decode::SearchTask{
      amended(stored, options, stored.config.max_positions + 1 - static_cast<int>(request.source.size()))};
  request.search().cache_key = options.cache_key;
  request.search().group = prompt.group;
  if (prompt.end) request.search().ends = ends_with(*prompt.end, stored.rules);
  const auto stream = std::make_shared<TextStream>(stored, options);
  request.finish = [stream](const decode::Result& result) { stream->finish(result); };
  if (request.search().beam == 1)
    request.search().on_token = [stream](int token, float /*score*/) { return stream->add(token); };
  std::future<Continuation> future = stream->future();
  model.replicas.least_busy().submit(std::move(request));
  return future;
}

struct Generator::State : api::LoadedModel {
  State(const std::string& name, const LoadOptions& options)
      : LoadedModel(name, options, api::ModelKind::kLanguageModel) {}
};

Generator::Generator(const std::string& model, const LoadOptions& options)
    : state_(api::load<State>(model, options)) {}

Generator::Generator(Generator&& other) noexcept = default;
Generator& Generator::operator=(Generator&& other) noexcept = default;
Generator::~Generator() = default;

std::future<Continuation> Generator::generate_async(std::string_view prompt,
                                                    const GenerateOptions& options) const {
  return api::generate(*state_, api::prompt_of(*state_, options.shared_prompt + std::string(prompt)),
                       options);
}

Continuation Generator::generate(std::string_view prompt, const GenerateOptions& options) const {
  return generate_async(prompt, options).get();
}

std::future<Score> Generator::score_async(std::string_view text) const {
  const formats::StoredModel& stored = state_->stored;
  return state_->score(
      {stored.source_prefix.empty() ? text::Tokens{stored.rules.start} : stored.source_prefix,
       decode::ScoreTask{encode(stored, "text", text)}});
}

std::vector<Score> Generator::score(const std::vector<std::string>& texts) const {
  return state_->gather(texts.size(), [&](size_t i) { return score_async(texts[i]); });
}

std::string Generator::description() const {
  return state_->description();
}

int Generator::batch_size() const {
  return static_cast<int>(state_->replicas.batch_size());
}

}  // namespace tolka
