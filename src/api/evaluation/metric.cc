#include "api/evaluation/metric.h"

#include "api/languages.h"
#include "core/ascii.h"

namespace tolka::api {
namespace {

using metrics::References;
using metrics::Statistics;

constexpr std::pair<const char*, const char*> kNames[] = {
    {"bleu", "BLEU"}, {"chrf", "chrF"}, {"chrf++", "chrF++"}, {"ter", "TER"}, {"ter-asian", "TER-Asian"}};

const char* name_of(const std::string& key) {
  for (const auto& [word, name] : kNames) {
    if (lower_case(key) == word) return name;
  }
  return nullptr;
}

std::string signature_of(size_t references, const std::string& settings) {
  return fmt::format("nrefs:{}|{}|version:tolka-{}", references, settings, TOLKA_VERSION);
}

}  // namespace

bool is_string_metric(const std::string& key) {
  return name_of(key) != nullptr;
}

void check_metric_key(const std::string& key) {
  std::error_code ignored;
  require<OptionError>(
      is_string_metric(key) || key.find('/') != std::string::npos || std::filesystem::exists(key, ignored),
      "the metric is '{}', but must be bleu, chrf, chrf++, ter, ter-asian, or a model such as "
      "Unbabel/wmt22-comet-da or google/metricx-24-hybrid-large-v2p6",
      printable(key));
}

std::string tokenization_for(const std::string& language, const std::vector<std::string_view>& references) {
  const std::optional<Locale> locale = parse_locale(language);
  return locale && !locale->likely_script().empty()
             ? metrics::tokenization_for_script(locale->likely_script())
             : metrics::tokenization_for_text(references);
}

Metric::Metric(const std::string& given, const TestLine& first, const metrics::Tokenization& tokenization)
    : Evaluation::Metric{lower_case(given), name_of(given), ""} {
  require<OptionError>(!first.references.empty(), "{} needs references (--reference)", name);
  std::string settings;
  if (key == "bleu") {
    settings = fmt::format("case:mixed|eff:no|tok:{}|smooth:exp", tokenization.name);
    statistics = [tokenization](std::string_view line, const References& references) {
      return metrics::Bleu::statistics(line, references, tokenization);
    };
    score = [](const Statistics& sums) { return metrics::Bleu(sums).score(); };
    line_score = [](const Statistics& line) { return metrics::Bleu(line).score(/*is_of_line=*/true); };
  } else if (starts_with(key, "chrf")) {
    const int word_orders = key == "chrf" ? 0 : 2;
    settings = fmt::format("case:mixed|eff:yes|nc:6|nw:{}|space:no", word_orders);
    statistics = [word_orders](std::string_view line, const References& references) {
      return metrics::chrf_statistics(line, references, word_orders);
    };
    score = line_score = metrics::chrf_score;
  } else {
    const bool is_asian = key != "ter";
    settings = fmt::format("case:lc|tok:tercom|norm:{0}|punct:yes|asian:{0}", is_asian ? "yes" : "no");
    statistics = [is_asian](std::string_view line, const References& references) {
      return metrics::ter_statistics(line, references, is_asian);
    };
    score = line_score = metrics::ter_score;
    lower_is_better = true;
  }
  signature = signature_of(first.references.size(), settings);
}

Metric::Metric(const LearnedMetric& learned, const TestLine& first)
    : Evaluation::Metric{learned.name(), learned.name(), "", learned.lower_is_better(), 4}, model(&learned) {
  require<OptionError>(first.source || !learned.needs_source(), "{} needs the source lines (--source)", name);
  require<OptionError>(!first.references.empty() || !learned.needs_reference(),
                       "{} needs references (--reference)", name);
  const std::string& device = learned.replicas().traits().description;
  signature = signature_of(learned.reads_reference() ? first.references.size() : 0,
                           fmt::format("model:{}|precision:{}", name, device.substr(device.rfind(", ") + 2)));
  score = line_score = [](const Statistics& sums) { return sums[0] / sums[1]; };
}

}  // namespace tolka::api
