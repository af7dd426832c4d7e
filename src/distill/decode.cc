#include <algorithm>
#include <utility>

#include "corpus/hashing.h"
#include "distill/fingerprints.h"
#include "distill/journal.h"
#include "distill/stage_files.h"
#include "distill/trial.h"
#include "metrics/string_metric.h"
#include "ops/records.h"
#include "text/split.h"
#include "text/unicode.h"

namespace tolka::distill {
namespace {

constexpr int kUsualBeam = 8;
constexpr float kUsualTemperature = 0.7F;

bool is_usable(const Translation& translation) {
  const auto is_grave = [](const Finding& finding) {
    return finding.kind == "untranslated" || finding.kind == "loop";
  };
  return !translation.reached_limit && !text::is_blank(translation.text) &&
         std::none_of(translation.findings.begin(), translation.findings.end(), is_grave);
}

// The best few that differ, with tabs between: by chrF if there is a reference, and else in their order.
std::string choose(Translation best, const std::string& reference, size_t keep) {
  std::vector<Translation> list = std::exchange(best.others, {});
  list.insert(list.begin(), std::move(best));
  std::vector<std::pair<double, std::string>> ranked;
  for (Translation& translation : list) {
    std::string& line = translation.text;
    std::replace_if(
        line.begin(), line.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
    const auto repeats = [&](const auto& other) { return other.second == line; };
    if (!is_usable(translation) || std::any_of(ranked.begin(), ranked.end(), repeats)) continue;
    ranked.emplace_back(
        reference.empty() ? 0 : metrics::chrf_score(metrics::chrf_statistics(line, {reference})), line);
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
  check_range("--samples", samples, 1, ops::kMaxBeam);
  check_range("--temperature", temperature, 0.01F, 10.0F);
  require<OptionError>(!beam || !samples, "give --beam or --samples, not both");
  require<OptionError>(samples || !temperature, "--temperature is for --samples");
  require<OptionError>(rerank.empty() || pairs.target.empty(), "give --rerank or --reference, not both");
  check_range("--keep", keep, 1, samples.value_or(beam.value_or(kUsualBeam)));
}

Summary Decoding::run(const Workplace& place) const {
  prepare_folder(place.folder, {kSourceFile, kTargetFile, Journal::kFile}, {pairs.source, pairs.target});
  LoadOptions load = place.load;
  load.rerank = rerank;
  const Translator translator(model, load);
  place.note("running on " + translator.description());
  const int candidates = samples.value_or(beam.value_or(kUsualBeam));
  TranslateOptions options = options_for(model, from, to, prompt, samples ? 1 : candidates);
  if (samples) options.temperature = temperature.value_or(kUsualTemperature);
  if (!rerank.empty()) options.candidates = candidates;
  options.n_best = pairs.target.empty() && !samples ? keep : candidates;

  std::vector<std::string> models{fingerprint_of_model(model, Role::kTeacher)};
  if (!rerank.empty()) models.push_back(fingerprint_of_model(rerank, Role::kMetric));
  std::string settings = fmt::format("decode {} {} {} {}{}", from, to, candidates, keep, prompt);
  if (samples) settings += fmt::format(" samples {} {}", *options.temperature, seed);
  const Journal journal(place, pairs, models, settings);
  journal.fill(size_t{8} * translator.batch_size(), [&](const corpus::TextPair& pair) {
    if (samples) options.seed = corpus::mix(seed, pair.line);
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
