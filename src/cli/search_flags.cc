#include "cli/search_flags.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace tolka::cli {
namespace {

using Json = nlohmann::ordered_json;

// A float's further digits mean nothing.
double rounded(double value) {
  return std::round(value * 1e6) / 1e6;
}

void add_tokens(const std::vector<Token>& tokens, Json& json) {
  Json pieces = Json::array();
  Json scores = Json::array();
  for (const Token& token : tokens) {
    pieces.push_back(token.piece);
    scores.push_back(rounded(token.log_probability));
  }
  json["tokens"] = std::move(pieces);
  json["token_scores"] = std::move(scores);
}

Json object_of(const Translation& translation, const TranslateOptions& options) {
  Json json{{"text", translation.text},
            {"score", rounded(translation.score)},
            {"log_probability", rounded(translation.log_probability)}};
  if (!translation.language.empty()) json["language"] = translation.language;
  for (const Rating& rating : translation.ratings) json["ratings"].push_back(rounded(rating.score));
  for (const Finding& finding : translation.findings)
    json["findings"].push_back({{"kind", finding.kind}, {"reason", finding.reason}});
  if (options.token_scores || options.alignments) add_tokens(translation.tokens, json);
  if (!options.alignments) return json;
  json["source_tokens"] = translation.source_pieces;
  Json& alignment = json["alignment"] = Json::array();
  for (const Token& token : translation.tokens)
    alignment.push_back(
        token.first_source +
        (std::max_element(token.alignment.begin(), token.alignment.end()) - token.alignment.begin()));
  return json;
}

Json object_of(const ScoredToken& token) {
  return {{"id", token.id}, {"text", token.bytes}, {"log_probability", rounded(token.log_probability)}};
}

std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

void add_ensemble_flags(const Command& command, LoadOptions& options) {
  command.add("--ensemble", "MODEL", options.ensemble, "More models that work with the first as one");
  command.add("--weights", "X", options.weights, "One for each model (default: equal, summing to 1)");
}

std::string json_of(const Translation& translation, const TranslateOptions& options) {
  Json list = Json::array({object_of(translation, options)});
  for (const Translation& other : translation.others) list.push_back(object_of(other, options));
  return line_of(list);
}

std::string json_of(const Continuation& continuation, const GenerateOptions& options) {
  Json json{{"text", continuation.text}, {"log_probability", rounded(continuation.log_probability)}};
  if (!continuation.reasoning.empty()) json["reasoning"] = continuation.reasoning;
  if (continuation.reached_limit) json["reached_limit"] = true;
  if (options.token_scores) add_tokens(continuation.tokens, json);
  if (options.logprobs) json["logprobs"] = Json::array();
  for (const ChosenToken& token : continuation.logprobs) {
    Json own = object_of(token);
    own["likeliest"] = Json::array();
    for (const ScoredToken& other : token.likeliest) own["likeliest"].push_back(object_of(other));
    json["logprobs"].push_back(std::move(own));
  }
  return line_of(json);
}

}  // namespace tolka::cli
