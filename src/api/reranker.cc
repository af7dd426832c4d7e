#include "tolka/reranker.h"

#include <cmath>

#include "api/jobs.h"
#include "api/pooling.h"

namespace tolka {
namespace {

// For the tokens of both texts.
size_t room_of(const formats::StoredModel& model) {
  const size_t special = model.source_prefix.size() + model.embedding.pair_separators + 1;
  const size_t most = api::max_tokens_of(model);
  require(most > special + 1,
          "the model takes at most {} tokens, which leaves none for a pair; correct its settings", most);
  return most - special;
}

// As transformers' "longest_first" does. Returns whether it cut any.
bool cut_to_fit(text::Tokens& first, text::Tokens& second, size_t room) {
  if (first.size() + second.size() <= room) return false;
  text::Tokens& shorter = first.size() <= second.size() ? first : second;
  text::Tokens& longer = &shorter == &first ? second : first;
  shorter.resize(std::min(shorter.size(), room / 2));
  longer.resize(room - shorter.size());
  return true;
}

}  // namespace

std::future<Relevance> api::rerank(LoadedModel& model, std::string_view query, std::string_view passage,
                                   const std::function<bool()>& is_cancelled) {
  check_text(query);
  check_text(passage);
  const formats::StoredModel& stored = model.stored;
  const size_t room = room_of(stored);
  text::Tokens first = leading_tokens(*stored.source_tokenizer, query, room);
  text::Tokens second = leading_tokens(*stored.source_tokenizer, passage, room);
  const bool truncated = cut_to_fit(first, second, room);

  decode::Request request{stored.source_prefix, decode::EncodeTask{{ops::Pooling::kFirst}}};
  std::vector<int>& tokens = request.source;
  tokens.insert(tokens.end(), first.begin(), first.end());
  tokens.insert(tokens.end(), stored.embedding.pair_separators, stored.rules.end);
  const size_t second_start = tokens.size();
  tokens.insert(tokens.end(), second.begin(), second.end());
  tokens.push_back(stored.rules.end);
  for (size_t i = 0; stored.config.token_types > 1 && i < tokens.size(); ++i)
    request.position_rows.push_back(static_cast<int>(i) +
                                    (i < second_start ? 0 : stored.config.max_positions));

  const auto promise = std::make_shared<std::promise<Relevance>>();
  request.is_cancelled = is_cancelled;
  request.finish = [promise, &model, truncated,
                    count = static_cast<Index>(tokens.size())](const decode::Result& result) {
    if (result.error) return promise->set_exception(result.error);
    const std::vector<float> logits = model.classifier.logits(result.states);
    const double logit = logits.size() == 1 ? logits[0] : logits[1] - logits[0];
    if (!std::isfinite(logit)) return promise->set_exception(decode::not_a_number());
    promise->set_value({1 / (1 + std::exp(-logit)), logit, count, truncated});
  };
  std::future<Relevance> future = promise->get_future();
  model.replicas.least_busy().submit(std::move(request));
  return future;
}

struct Reranker::State : api::LoadedModel {
  State(const std::string& name, const LoadOptions& options)
      : LoadedModel(name, options, api::ModelKind::kReranker) {
    room_of(stored);  // Refuses a model that has none.
  }
};

Reranker::Reranker(const std::string& model, const LoadOptions& options)
    : state_(api::load<State>(model, options)) {}

Reranker::Reranker(Reranker&& other) noexcept = default;
Reranker& Reranker::operator=(Reranker&& other) noexcept = default;
Reranker::~Reranker() = default;

std::future<Relevance> Reranker::score_async(std::string_view query, std::string_view passage) const {
  return api::rerank(*state_, query, passage);
}

std::vector<Relevance> Reranker::score(std::string_view query,
                                       const std::vector<std::string>& passages) const {
  return state_->gather(passages.size(), [&](size_t i) { return score_async(query, passages[i]); });
}

int Reranker::max_tokens() const {
  return api::max_tokens_of(state_->stored);
}

std::string Reranker::description() const {
  return state_->description();
}

int Reranker::batch_size() const {
  return static_cast<int>(state_->replicas.batch_size());
}

}  // namespace tolka
