// /v1/models and /v1/embeddings.

#include <openssl/evp.h>

#include <cstring>

#include "serve/routes.h"
#include "text/url.h"

namespace tolka::serve {
namespace {

Json json_of(const Listing& model) {
  static const std::map<api::ModelKind, const char*> kKinds{{api::ModelKind::kTranslator, "translator"},
                                                            {api::ModelKind::kLanguageModel, "generator"},
                                                            {api::ModelKind::kEncoder, "embedder"},
                                                            {api::ModelKind::kReranker, "reranker"},
                                                            {api::ModelKind::kTranscriber, "transcriber"}};
  return {{"id", model.name},    {"object", "model"},    {"created", 0},
          {"owned_by", "tolka"}, {"chats", model.chats}, {"kind", kKinds.at(model.kind)}};
}

// Of the floats as they lie in memory.
std::string base64_of(const std::vector<float>& values) {
  const size_t bytes = values.size() * sizeof(float);
  std::string text((bytes + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(values.data()),
                              static_cast<int>(bytes)));
  return text;
}

}  // namespace

Reply list_models(const Call& call) {
  Json data;
  for (const Listing& model : call.catalog.models()) data.push_back(json_of(model));
  return json_reply({{"object", "list"}, {"data", data}});
}

Reply describe_model(const Call& call) {
  const std::string name = text::percent_decoded(call.exchange.request.path.substr(std::strlen(kModelPath)));
  return json_reply(json_of(call.catalog.find(name)));
}

Reply embed(const Call& call) {
  Fields& fields = call.fields;
  const Listing& model = call.catalog.find(fields.text("model").value_or(""), api::ModelKind::kEncoder);
  const Json& input = fields.take("input");
  require(
      !input.is_array() || input.empty() || !(input[0].is_number() || input[0].is_array()),
      "'input' must be text, since a client's token ids are those of OpenAI's tokenizer; with LangChain's "
      "OpenAIEmbeddings, pass check_embedding_ctx_length=False");
  const std::vector<std::string> texts = fields.texts("input");
  require(!texts.empty(), "'input' is needed");
  const bool as_base64 = fields.choice("encoding_format", {"float", "base64"}) == "base64";
  const std::optional<Index> dimensions = fields.integer("dimensions", 1, INT32_MAX);
  fields.take("user");
  fields.refuse_others();

  Pool::Lease lease(call.pool, model, call.exchange);
  Index tokens = 0;
  const auto start = [&](size_t i) {
    return api::embed(lease.engine(), texts[i], call.exchange.cancellation());
  };
  const Json data =
      gather(lease, call.exchange, texts.size(), start, [&](size_t i, const Embedding& embedding) {
        require(!embedding.truncated, "input {} has more than the {} tokens that {} reads; shorten it", i,
                embedding.token_count, model.name);
        const auto size = static_cast<Index>(embedding.values.size());
        require(dimensions.value_or(size) == size, "'dimensions' is not supported, except as {}", size);
        tokens += embedding.token_count;
        return Json{{"object", "embedding"},
                    {"index", i},
                    {"embedding", as_base64 ? Json(base64_of(embedding.values)) : Json(embedding.values)}};
      });
  return json_reply({{"object", "list"},
                     {"data", data},
                     {"model", model.name},
                     {"usage", {{"prompt_tokens", tokens}, {"total_tokens", tokens}}}});
}

}  // namespace tolka::serve
