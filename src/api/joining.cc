#include "api/joining.h"

#include <algorithm>

#include "api/search_options.h"
#include "text/spacing.h"

namespace tolka::api {
namespace {

// One result for each part.
struct Combination {
  std::vector<const decode::Result*> results;
};

const decode::Result& ranked(const decode::Result& best, size_t rank) {
  return rank == 0 ? best : best.runners_up[rank - 1];
}

// Those with the highest summed scores.
std::vector<Combination> best_combinations(const std::vector<TranslatedPart>& parts, size_t count) {
  struct Link {
    size_t before;
    const decode::Result* result;
    double score;
  };
  std::vector<std::vector<Link>> kept{{{0, nullptr, 0}}};
  for (const TranslatedPart& part : parts) {
    std::vector<Link> links;
    for (size_t before = 0; before < kept.back().size(); ++before) {
      for (size_t rank = 0; rank <= part.result.runners_up.size(); ++rank) {
        const decode::Result& result = ranked(part.result, rank);
        links.push_back({before, &result, kept.back()[before].score + result.score});
      }
    }
    std::stable_sort(links.begin(), links.end(),
                     [](const Link& a, const Link& b) { return a.score > b.score; });
    kept.emplace_back(links.begin(), links.begin() + static_cast<Index>(std::min(links.size(), count)));
  }
  std::vector<Combination> combinations;
  for (size_t last = 0; last < kept.back().size(); ++last) {
    Combination& combination = combinations.emplace_back();
    combination.results.resize(parts.size());
    for (size_t i = parts.size(), at = last; i > 0; at = kept[i--][at].before)
      combination.results[i - 1] = kept[i][at].result;
  }
  return combinations;
}

// Samples and alternatives keep their order. A part with too few repeats its first.
std::vector<Combination> combinations_by_rank(const std::vector<TranslatedPart>& parts) {
  size_t count = 1;
  for (const TranslatedPart& part : parts) count = std::max(count, 1 + part.result.runners_up.size());
  std::vector<Combination> combinations(count);
  for (size_t rank = 0; rank < count; ++rank) {
    for (const TranslatedPart& part : parts)
      combinations[rank].results.push_back(
          &ranked(part.result, rank <= part.result.runners_up.size() ? rank : 0));
  }
  return combinations;
}

void add_tokens(const formats::StoredModel& model, const text::Tokens& source, const decode::Result& result,
                Translation& translation) {
  const auto length = static_cast<Index>(source.size());
  auto row = result.alignments.begin();
  for (Token& token : described(model, result.tokens, result.token_scores)) {
    if (!result.alignments.empty()) {
      token.alignment.assign(row, row + length);
      token.first_source = static_cast<int>(translation.source_pieces.size());
      row += length;
    }
    translation.tokens.push_back(std::move(token));
  }
  if (result.alignments.empty()) return;
  for (const int token : source)
    translation.source_pieces.push_back(piece_of(*model.source_tokenizer, token));
}

Translation translation_of(const formats::StoredModel& model, const std::vector<TranslatedPart>& parts,
                           const Combination& combination, bool gives_tokens) {
  Translation translation;
  for (size_t i = 0; i < parts.size(); ++i) {
    const decode::Result& result = *combination.results[i];
    const std::string text = model.target_tokenizer->decode(result.tokens);
    if (!translation.text.empty() && !text.empty() && !text::ends_without_space(translation.text))
      translation.text += ' ';
    translation.text += text;
    translation.token_count += static_cast<Index>(result.tokens.size());
    translation.log_probability += result.log_probability;
    translation.score += result.score;
    translation.reached_limit = translation.reached_limit || result.reached_limit;
    if (gives_tokens) add_tokens(model, parts[i].source, result, translation);
  }
  // A model that can write a line break must not shift the lines after it.
  std::replace_if(
      translation.text.begin(), translation.text.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return translation;
}

}  // namespace

Translation join(const formats::StoredModel& model, const std::vector<TranslatedPart>& parts,
                 const TranslateOptions& options) {
  for (const TranslatedPart& part : parts) {
    if (part.result.error) std::rethrow_exception(part.result.error);
  }
  const bool searches = options.n_best > 1 && !options.alternatives && options.temperature.value_or(0) == 0;
  const std::vector<Combination> combinations =
      searches ? best_combinations(parts, options.n_best) : combinations_by_rank(parts);
  const bool gives_tokens = options.token_scores || options.alignments;
  Translation best = translation_of(model, parts, combinations.front(), gives_tokens);
  for (size_t i = 1; i < combinations.size(); ++i)
    best.others.push_back(translation_of(model, parts, combinations[i], gives_tokens));
  return best;
}

}  // namespace tolka::api
