#include "api/evaluation/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/evaluation/metric.h"
#include "report/chart.h"
#include "report/differences.h"
#include "report/page.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

using report::escaped;

constexpr size_t kShownLines = 50;

std::string shortened(const std::string& text) {
  constexpr size_t kShownBytes = 2000;
  return text.size() <= kShownBytes ? text : text.substr(0, text::character_start(text, kShownBytes)) + "…";
}

TestLine shortened(const TestLine& line) {
  TestLine result;
  for (const std::string& text : line.translations) result.translations.push_back(shortened(text));
  for (const std::string& text : line.references) result.references.push_back(shortened(text));
  if (line.source) result.source = shortened(*line.source);
  return result;
}

std::string table_of(const Evaluation& evaluation) {
  report::Row headings{"System"};
  std::vector<report::Row> rows;
  for (const Evaluation::System& system : evaluation.systems) rows.push_back({system.name});
  for (size_t i = 0; i < evaluation.metrics.size(); ++i) {
    const Evaluation::Metric& metric = evaluation.metrics[i];
    headings.push_back(metric.name + (metric.lower_is_better ? " ↓" : " ↑"));
    for (size_t j = 0; j < rows.size(); ++j)
      rows[j].push_back(text_of(evaluation.systems[j].scores[i], metric));
  }
  return report::table(headings, rows);
}

std::string charts_of(const Evaluation& evaluation) {
  std::string charts;
  for (size_t i = 0; i < evaluation.metrics.size(); ++i) {
    std::vector<report::Estimate> estimates;
    for (const Evaluation::System& system : evaluation.systems) {
      const Evaluation::Score& score = system.scores[i];
      estimates.push_back(
          {system.name, score.value, score.interval.value_or(std::pair(score.value, score.value))});
    }
    charts += report::interval_chart(evaluation.metrics[i].name, estimates);
  }
  return charts;
}

}  // namespace

std::string text_of(const Evaluation::Score& score, const Evaluation::Metric& metric) {
  std::string text = fmt::format("{:.{}f}", score.value, metric.digits);
  if (score.interval)
    text += fmt::format(" ± {:.{}f}", (score.interval->second - score.interval->first) / 2, metric.digits);
  if (score.p_value) text += fmt::format(" (p = {:.3f})", *score.p_value);
  return text;
}

// A learned metric judges single lines best, and then chrF.
Comparison::Comparison(const std::vector<Evaluation::Metric>& metrics) {
  const auto worth = [](const Evaluation::Metric& metric) {
    return is_string_metric(metric.key) ? (metric.key.rfind("chrf", 0) == 0 ? 1 : 0) : 2;
  };
  for (size_t i = 1; i < metrics.size(); ++i)
    metric_ = worth(metrics[i]) > worth(metrics[metric_]) ? i : metric_;
  lower_is_better_ = metrics[metric_].lower_is_better;
}

void Comparison::add(const TestLine& line, const std::vector<std::vector<double>>& scores) {
  ++lines_;
  std::vector<double> own;
  own.reserve(scores.size());
  for (const std::vector<double>& of_system : scores) own.push_back(of_system[metric_]);
  const auto [least, most] = std::minmax_element(own.begin(), own.end());
  const double interest = own.size() > 1 ? *most - *least : (lower_is_better_ ? own[0] : -own[0]);
  const auto place = std::partition_point(shown_.begin(), shown_.end(),
                                          [&](const Shown& other) { return other.interest >= interest; });
  if (place - shown_.begin() == kShownLines || (own.size() > 1 && interest == 0)) return;
  shown_.insert(place, {lines_, interest, shortened(line), own});
  if (shown_.size() > kShownLines) shown_.pop_back();
}

// Each system is held against the first, and that against the one whose score is farthest from its own.
std::string Comparison::html_of(const Shown& shown, const Evaluation& evaluation) const {
  const TestLine& line = shown.line;
  const std::vector<double>& scores = shown.scores;
  std::string html = fmt::format("<article><h3>Line {}</h3>\n", shown.number);
  const auto add_text = [&](const char* label, const std::string& text) {
    html += fmt::format("<div class=\"given\"><small>{}</small><p dir=\"auto\">{}</p></div>\n", label,
                        escaped(text));
  };
  if (line.source) add_text("Source", *line.source);
  for (const std::string& reference : line.references) add_text("Reference", reference);
  const auto farthest = std::max_element(scores.begin(), scores.end(), [&](double a, double b) {
    return std::fabs(a - scores[0]) < std::fabs(b - scores[0]);
  });
  const std::string& rival = scores.size() == 1 && !line.references.empty()
                                 ? line.references.front()
                                 : line.translations[farthest - scores.begin()];
  html += "<div class=\"sides\">";
  for (size_t i = 0; i < scores.size(); ++i) {
    html += fmt::format(
        "<div><small>{}: <b>{:.{}f}</b></small><p dir=\"auto\">{}</p></div>",
        escaped(evaluation.systems[i].name), scores[i], evaluation.metrics[metric_].digits,
        report::with_differences_marked(line.translations[i], i == 0 ? rival : line.translations[0]));
  }
  return html + "</div></article>\n";
}

std::string Comparison::html(const Evaluation& evaluation) const {
  const Evaluation::Score& last = evaluation.systems.back().scores.front();
  std::string scores = table_of(evaluation) + fmt::format("<p>Of {} lines.", evaluation.lines);
  if (last.interval) scores += " The intervals hold 95% of the scores of a bootstrap.";
  if (last.p_value)
    scores += " A p below 0.05 says that the difference from the first system is unlikely to be chance.";
  scores += "</p>\n";
  for (const std::string& warning : evaluation.warnings)
    scores += "<p>Warning: " + escaped(warning) + ".</p>\n";
  std::string lines;
  for (const Shown& shown : shown_) lines += html_of(shown, evaluation);
  std::vector<report::Row> signatures;
  for (const Evaluation::Metric& metric : evaluation.metrics)
    signatures.push_back({metric.name, metric.signature});
  const std::string heading =
      evaluation.systems.size() > 1 ? "Where the systems differ most, by " : "The worst lines, by ";
  return report::page("Evaluation report",
                      report::section("Scores", scores + charts_of(evaluation)) +
                          report::section("Signatures", report::table({"Metric", "Signature"}, signatures)) +
                          report::section(heading + evaluation.metrics[metric_].name, lines));
}

}  // namespace tolka::api
