#include <algorithm>
#include <cmath>

#include "distill/journal.h"
#include "distill/stage_files.h"
#include "tolka/translator.h"

namespace tolka::distill {
namespace {

// The mean log-probability of the source's tokens. A pair that is too long for the model has none.
std::function<std::string()> start_scoring(const Translator& backward, const ScoreOptions& options,
                                           const corpus::TextPair& pair) {
  try {
    return [result = backward.score_async(pair.target, pair.source, options).share()] {
      const Score& score = result.get();
      return fmt::format("{:.6f}", score.log_probability / static_cast<double>(score.token_scores.size()));
    };
  } catch (const OptionError&) {
    throw;
  } catch (const Error&) {
    return [] { return std::string(); };
  }
}

float score_of(const std::string& answer) {
  const float score = std::strtof(answer.c_str(), nullptr);
  return std::isnan(score) ? -INFINITY : score;
}

}  // namespace

void Filtering::check() const {
  check_range("--drop", drop, 0.0F, 0.99F);
}

Summary Filtering::run(const Workplace& place) const {
  prepare_folder(place.folder, {kSourceFile, kTargetFile, Journal::kFile}, {pairs.source, pairs.target});
  const Translator backward(model, place.load);
  place.note("running on " + backward.description());
  const Journal journal(place, pairs, model, fmt::format("filter {} {}", from, to));
  journal.fill(size_t{32} * backward.batch_size(), [&](const corpus::TextPair& pair) {
    return start_scoring(backward, {to, from}, pair);
  });

  std::vector<float> scores;
  Index read = 0;
  journal.read([&](const corpus::TextPair& /*pair*/, const std::string& answer) {
    ++read;
    if (!answer.empty()) scores.push_back(score_of(answer));
  });
  require(!scores.empty(), "{} can score none of the {} pairs", model, read);
  const auto scored = static_cast<Index>(scores.size());
  const auto least =
      scores.begin() + std::min<Index>(std::llround(static_cast<double>(scored) * drop), scored - 1);
  std::nth_element(scores.begin(), least, scores.end());

  PairWriter writer(place.folder);
  journal.read([&](const corpus::TextPair& pair, const std::string& answer) {
    if (!answer.empty() && score_of(answer) >= *least) writer.write(pair.source, pair.target);
  });
  const Index written = writer.commit();
  journal.remove();
  return {{"read", read},
          {"dropped", {{"too long to score", read - scored}, {"low backward score", scored - written}}},
          {"written", written}};
}

}  // namespace tolka::distill
