#include "api/pooling.h"

#include <cmath>

#include "core/error.h"
#include "text/unicode.h"

namespace tolka::api {

std::vector<formats::Pooling> choose_poolings(const std::string& name, const formats::EmbeddingRules& rules,
                                              Pooling wanted) {
  switch (wanted) {
    case Pooling::kCls: return {formats::Pooling::kFirst};
    case Pooling::kMean: return {formats::Pooling::kMean};
    case Pooling::kMax: return {formats::Pooling::kMax};
    case Pooling::kLast: return {formats::Pooling::kLast};
    case Pooling::kAuto: break;
  }
  constexpr const char* kAdvice = "give --pooling cls, mean, max or last (in C++ and Python, `pooling`)";
  require<OptionError>(rules.head.empty(),
                       "{} is a reranker or classifier ({}), not an embedding model; use `tolka rerank`, or "
                       "for vectors from its "
                       "encoder without its head, {}",
                       name, printable(rules.head), kAdvice);
  require<OptionError>(!rules.poolings.empty(),
                       "the files of {} do not say how to pool its tokens; see its model card, and {}", name,
                       kAdvice);
  return rules.poolings;
}

text::Tokens leading_tokens(const text::Tokenizer& tokenizer, std::string_view text, size_t wanted) {
  constexpr size_t kMargin = 256;
  for (size_t bytes = 16 * (wanted + kMargin); bytes < text.size(); bytes *= 4) {
    text::Tokens tokens = tokenizer.encode(text.substr(0, text::valid_utf8_length(text.substr(0, bytes))));
    if (tokens.size() >= wanted + kMargin) return tokens;
  }
  return tokenizer.encode(text);
}

int max_tokens_of(const formats::StoredModel& model) {
  return model.embedding.max_tokens > 0 ? model.embedding.max_tokens : model.config.max_positions;
}

void scale_to_unit_length(std::vector<float>& values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  if (squares == 0) return;
  const double length = std::sqrt(squares);
  for (float& value : values) value = static_cast<float>(value / length);
}

}  // namespace tolka::api
