#include <algorithm>
#include <utility>

#include "distill/journal.h"
#include "distill/stage_files.h"
#include "ops/records.h"
#include "text/metrics.h"
#include "text/split.h"
#include "text/unicode.h"
#include "tolka/translator.h"

namespace tolka::distill {
namespace {

// The best few that differ, with tabs between: by chrF if there is a reference, and else by the search's
// order.
std::string choose(Translation best, const std::string& reference, size_t keep) {
  std::vector<Translation> list = std::exchange(best.others, {});
  list.insert(list.begin(), std::move(best));
  std::vector<std::pair<double, std::string>> ranked;
  for (Translation& translation : list) {
    std::string& line = translation.text;
    std::replace_if(
        line.begin(), line.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
    const auto repeats = [&](const auto& other) { return other.second == line; };
    if (translation.reached_limit || text::is_blank(line) ||
        std::any_of(ranked.begin(), ranked.end(), repeats))
      continue;
    ranked.emplace_back(reference.empty() ? 0 : text::chrf({line}, {reference}), line);
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  std::string answer;
  for (size_t i = 0; i < std::min(keep, ranked.size()); ++i)
    answer.append(i > 0 ? "\t" : "").append(ranked[i].second);
  return answer;
}

}  // namespace

void Decoding::check() const {
  check_range("--beam", beam, 1, ops::kMaxBeam);
  check_range("--keep", keep, 1, beam);
}

Summary Decoding::run(const Workplace& place) const {
  prepare_folder(place.folder, {kSourceFile, kTargetFile, Journal::kFile}, {pairs.source, pairs.target});
  const Translator translator(model, place.load);
  place.note("running on " + translator.description());
  TranslateOptions options;
  options.from = from;
  options.to = to;
  options.raw = true;  // The student is to learn the teacher's own output.
  options.beam = beam;
  options.n_best = pairs.target.empty() ? keep : beam;
  const Journal journal(place, pairs, model, fmt::format("decode {} {} {} {}", from, to, beam, keep));
  journal.fill(size_t{8} * translator.batch_size(), [&](const corpus::TextPair& pair) {
    return
        [this, reference = pair.target, result = translator.translate_async(pair.source, options).share()] {
          return choose(result.get(), reference, keep);
        };
  });

  PairWriter writer(place.folder);
  Index read = 0;
  Index unfinished = 0;
  journal.read([&](const corpus::TextPair& pair, const std::string& answer) {
    ++read;
    if (answer.empty()) ++unfinished;
    for (const std::string& target : text::split(answer, '\t')) writer.write(pair.source, target);
  });
  require(unfinished < read, "{} gave none of the {} lines a translation that ends", model, read);
  const Index written = writer.commit();
  journal.remove();
  return {{"read", read},
          {"dropped", {{"no translation", unfinished}}},
          {"added", {{"runners-up", written - (read - unfinished)}}},
          {"written", written}};
}

}  // namespace tolka::distill
