#include "formats/marian/decoding.h"

#include "core/ascii.h"

namespace tolka::formats::marian {

model::SearchOptions read_search(const Options& options, int max_positions, bool is_bergamot) {
  model::SearchOptions search;
  search.beam = options.integer("beam-size", 1, ops::kMaxBeam, is_bergamot ? 1 : 12);
  search.length_penalty = options.number("normalize", -8, 8, is_bergamot ? 1 : 0);
  search.finish.word_penalty = options.number("word-penalty", -1000, 1000, 0);
  search.max_length_factor = options.number("max-length-factor", 0.1F, 1000, is_bergamot ? 2 : 3);
  search.max_length = max_positions;
  search.finish.stop = ops::StopRule::kShrinking;
  return search;
}

ShortlistPruning read_pruning(const Options& options) {
  const std::string key = "shortlist";
  const std::vector<std::string> given = options.list(key);
  // After a binary file comes only a switch for checking it.
  if (given.size() < 2 || !parse_count(given[1])) return {};
  return {options.integer(key, 0, kMaxVocabulary, 0, 1),
          options.integer(key, 0, kMaxVocabulary, ShortlistPruning().best, 2),
          options.number(key, 0, 1, 0, 3)};
}

}  // namespace tolka::formats::marian
