// /v1/rerank, in the form of Cohere's and Jina's.

#include <algorithm>
#include <numeric>

#include "serve/routes.h"

namespace tolka::serve {
namespace {

// Each is a text, or an object with one.
std::vector<std::string> documents_of(const Json& list) {
  require(list.is_array() && list.size() <= Fields::kMaxTexts,
          "'documents' must be a list of at most {} texts", Fields::kMaxTexts);
  std::vector<std::string> texts;
  for (const Json& item : list) {
    Fields fields(item.is_object() ? item : Json{{"text", item}});
    texts.push_back(fields.required_text("text"));
    fields.refuse_others();
  }
  return texts;
}

}  // namespace

Reply rerank(const Call& call) {
  Fields& fields = call.fields;
  const Listing& model = call.catalog.find(fields.text("model").value_or(""), api::ModelKind::kReranker);
  const std::string query = fields.required_text("query");
  const std::vector<std::string> texts = documents_of(fields.take("documents"));
  const size_t wanted = fields.integer("top_n", 1, INT32_MAX).value_or(INT32_MAX);
  const bool returns_documents = fields.flag("return_documents");
  fields.take("user");
  fields.refuse_others();

  Pool::Lease lease(call.pool, model, call.exchange);
  const std::vector<Relevance> found = gather(lease, call.exchange, texts.size(), [&](size_t i) {
    return api::rerank(lease.engine(), query, texts[i], call.exchange.cancellation());
  });
  std::vector<size_t> order(found.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return found[a].logit > found[b].logit; });
  order.resize(std::min(wanted, order.size()));
  Json results = Json::array();
  for (const size_t i : order) {
    Json& result = results.emplace_back(Json{{"index", i}, {"relevance_score", found[i].score}});
    if (returns_documents) result["document"] = {{"text", texts[i]}};
    if (found[i].truncated) result["truncated"] = true;
  }
  Index tokens = 0;
  for (const Relevance& relevance : found) tokens += relevance.token_count;
  return json_reply({{"model", model.name},
                     {"results", results},
                     {"usage", {{"prompt_tokens", tokens}, {"total_tokens", tokens}}}});
}

}  // namespace tolka::serve
