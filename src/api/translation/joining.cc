#include "api/translation/joining.h"

#include <algorithm>

#include "api/search_options.h"
#include "text/spacing.h"

namespace tolka::api {
namespace {

std::vector<std::vector<size_t>> best_combinations(const std::vector<std::vector<double>>& scores,
                                                   size_t count) {
  struct Step {
    size_t before;
    size_t rank;
    double score;
  };
  std::vector<std::vector<Step>> kept{{{0, 0, 0}}};
  for (const std::vector<double>& part : scores) {
    std::vector<Step> steps;
    for (size_t before = 0; before < kept.back().size(); ++before) {
      for (size_t rank = 0; rank < part.size(); ++rank)
        steps.push_back({before, rank, kept.back()[before].score + part[rank]});
    }
    std::stable_sort(steps.begin(), steps.end(),
                     [](const Step& a, const Step& b) { return a.score > b.score; });
    kept.emplace_back(steps.begin(), steps.begin() + static_cast<Index>(std::min(steps.size(), count)));
  }
  std::vector<std::vector<size_t>> combinations;
  for (size_t last = 0; last < kept.back().size(); ++last) {
    std::vector<size_t>& ranks = combinations.emplace_back(scores.size());
    for (size_t i = scores.size(), at = last; i > 0; at = kept[i--][at].before)
      ranks[i - 1] = kept[i][at].rank;
  }
  return combinations;
}

const decode::Result& ranked(const decode::Result& best, size_t rank) {
  return rank == 0 ? best : best.runners_up[rank - 1];
}

int unknown_of(const formats::StoredModel& model) {
  return model.target_tokenizer->find(model.tokenizer_files.unknown_piece).value_or(-1);
}

Translation translation_of(const formats::StoredModel& model, const TranslatedPart& part,
                           const decode::Result& result, bool gives_tokens) {
  const text::Tokens& source = part.source;
  const text::Tokenizer& tokenizer = *model.target_tokenizer;
  Translation translation;
  translation.text = part.copied_source ? part.copied_source->decode(tokenizer, unknown_of(model), result)
                                        : tokenizer.decode(result.tokens);
  if (part.clean) translation.text = part.clean(translation.text);
  translation.token_count = static_cast<Index>(result.tokens.size());
  translation.log_probability = result.log_probability;
  translation.score = result.score;
  translation.reached_limit = result.reached_limit;
  if (gives_tokens) translation.tokens = described(model, result.tokens, result.token_scores);
  if (source.empty() || result.alignments.empty()) return translation;
  auto row = result.alignments.begin();
  for (Token& token : translation.tokens) {
    token.alignment.assign(row, row + static_cast<Index>(source.size()));
    row += static_cast<Index>(source.size());
  }
  for (const int token : source)
    translation.source_pieces.push_back(piece_of(*model.source_tokenizer, token));
  return translation;
}

}  // namespace

std::vector<std::vector<size_t>> combine(const std::vector<std::vector<double>>& scores, bool is_by_score) {
  size_t count = 1;
  for (const std::vector<double>& part : scores) count = std::max(count, part.size());
  if (is_by_score && count > 1 && scores.size() > 1) return best_combinations(scores, count);
  std::vector<std::vector<size_t>> combinations(count);
  for (size_t rank = 0; rank < count; ++rank) {
    for (const std::vector<double>& part : scores)
      combinations[rank].push_back(rank < part.size() ? rank : 0);
  }
  return combinations;
}

void add_figures(const Translation& part, Translation& whole) {
  whole.token_count += part.token_count;
  whole.log_probability += part.log_probability;
  whole.score += part.score;
  whole.reached_limit = whole.reached_limit || part.reached_limit;
  for (const Token& token : part.tokens) {
    whole.tokens.push_back(token);
    whole.tokens.back().first_source += static_cast<int>(whole.source_pieces.size());
  }
  whole.source_pieces.insert(whole.source_pieces.end(), part.source_pieces.begin(), part.source_pieces.end());
  whole.findings.insert(whole.findings.end(), part.findings.begin(), part.findings.end());
  whole.ratings.insert(whole.ratings.end(), part.ratings.begin(), part.ratings.end());
}

std::vector<Hypothesis> join(const formats::StoredModel& model, const std::vector<TranslatedPart>& parts,
                             bool is_by_score, bool gives_tokens) {
  std::vector<std::vector<double>> scores;
  for (const TranslatedPart& part : parts) {
    std::vector<double>& own = scores.emplace_back(1, part.result.score);
    for (const decode::Result& other : part.result.runners_up) own.push_back(other.score);
  }
  std::vector<Hypothesis> hypotheses;
  for (const std::vector<size_t>& ranks : combine(scores, is_by_score)) {
    Hypothesis& whole = hypotheses.emplace_back();
    for (size_t i = 0; i < parts.size(); ++i) {
      const decode::Result& result = ranked(parts[i].result, ranks[i]);
      const Translation part = translation_of(model, parts[i], result, gives_tokens);
      if (!whole.text.empty() && !part.text.empty() && !text::ends_without_space(whole.text))
        whole.text += ' ';
      whole.text += part.text;
      whole.ids.insert(whole.ids.end(), result.tokens.begin(), result.tokens.end());
      add_figures(part, whole);
    }
    // What has been replaced is no fault for the checks to find.
    if (model.replaces_unknowns)
      whole.ids.erase(std::remove(whole.ids.begin(), whole.ids.end(), unknown_of(model)), whole.ids.end());
    // A model that can write a line break must not shift the lines after it.
    std::replace_if(
        whole.text.begin(), whole.text.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
  }
  return hypotheses;
}

}  // namespace tolka::api
