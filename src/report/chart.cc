#include "report/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/page.h"

namespace tolka::report {
namespace {

// Okabe and Ito's, which colour-blind readers can tell apart.
constexpr std::array<const char*, 7> kColors{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                             "#e69f00", "#56b4e9", "#777777"};
constexpr double kLargest = 1e30;
constexpr double kLeft = 56;
constexpr double kRight = 400;
constexpr double kTop = 12;
constexpr double kBottom = 236;

// From one round number to another.
class Axis {
 public:
  Axis(double least, double most, double start, double end) : start_(start), end_(end) {
    const double rough = std::max(most - least, 1e-6) / 5;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step_ = power * (rough > 5 * power ? 10 : (rough > 2 * power ? 5 : 2));
    first_ = std::floor(least / step_);
    steps_ = std::max(static_cast<int>(std::ceil(most / step_) - first_), 1);
  }

  int steps() const { return steps_; }
  double tick(int index) const { return (first_ + index) * step_; }
  double operator()(double value) const {
    return start_ + (end_ - start_) * (value / step_ - first_) / steps_;
  }

 private:
  double start_;
  double end_;
  double step_;
  double first_;
  int steps_;
};

std::string frame(const Axis& x, const Axis& y, const std::string& x_name, const std::string& y_name) {
  std::string svg;
  for (int i = 0; i <= x.steps(); ++i)
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g}</text>)", x(x.tick(i)),
                       kBottom + 16, x.tick(i));
  for (int i = 0; i <= y.steps(); ++i) {
    svg += fmt::format(
        R"(<path d="M{0} {1:.1f}H{2}" stroke="#8885"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4:g}</text>)",
        kLeft, y(y.tick(i)), kRight, kLeft - 8, y.tick(i));
  }
  return svg +
         fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)"
                     R"svg(<text x="-{}" y="14" transform="rotate(-90)" text-anchor="middle">{}</text>)svg",
                     (kLeft + kRight) / 2, kBottom + 36, x_name, (kTop + kBottom) / 2, y_name);
}

}  // namespace

std::string interval_chart(const std::string& name, const std::vector<Estimate>& estimates) {
  constexpr double kRow = 36;
  constexpr double kMargin = 24;
  double least = kLargest;
  double most = -kLargest;
  for (const Estimate& estimate : estimates) {
    least = std::min({least, estimate.value, estimate.interval.first});
    most = std::max({most, estimate.value, estimate.interval.second});
  }
  const double room = least == most ? 1 : 0;
  const Axis across(least - room, most + room, kMargin, kRight);
  const double bottom = kRow * static_cast<double>(estimates.size()) + 4;
  std::string svg;
  for (int i = 0; i <= across.steps(); ++i) {
    svg += fmt::format(
        R"(<path d="M{0:.1f} 0V{1}" stroke="#8883"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3:g}</text>)",
        across(across.tick(i)), bottom, bottom + 14, across.tick(i));
  }
  for (size_t i = 0; i < estimates.size(); ++i) {
    const auto& [label, value, interval] = estimates[i];
    const double y = kRow * static_cast<double>(i + 1) - 10;
    svg += fmt::format(
        R"(<text x="{0}" y="{1}">{2}</text><path d="M{3:.1f} {4}H{5:.1f}" stroke="{6}" stroke-width="2"/>)"
        R"(<circle cx="{7:.1f}" cy="{4}" r="5" fill="{6}"/>)",
        kMargin + 4, y - 11, escaped(label), across(interval.first), y, across(interval.second),
        kColors[i % kColors.size()], across(value));
  }
  return fmt::format(
      R"(<figure><figcaption><b>{0}</b></figcaption><svg viewBox="0 0 430 {1}" role="img" aria-label="{0} of each system" )"
      "font-size=\"12\" fill=\"currentColor\">{2}</svg></figure>\n",
      escaped(name), bottom + 20, svg);
}

std::string chart(const std::string& x_name, const std::string& y_name, std::vector<Series> series) {
  std::pair<double, double> least;
  std::pair<double, double> most;
  for (Series& one : series) {
    const auto is_wild = [](const auto& point) {
      return !(std::fabs(point.first) + std::fabs(point.second) < kLargest);
    };
    one.points.erase(std::remove_if(one.points.begin(), one.points.end(), is_wild), one.points.end());
    for (const auto& [x, y] : one.points) {
      least = {std::min(least.first, x), std::min(least.second, y)};
      most = {std::max(most.first, x), std::max(most.second, y)};
    }
  }
  const Axis across(least.first, most.first, kLeft, kRight);
  const Axis up(least.second, most.second, kBottom, kTop);
  std::string marks;
  std::string legend;
  for (size_t i = 0; i < series.size(); ++i) {
    const auto& [name, points] = series[i];
    if (points.empty()) continue;
    const char* color = kColors[i % kColors.size()];
    std::string path;
    for (const auto& [x, y] : points)
      path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? "M" : "L", across(x), up(y));
    marks += fmt::format(
        R"(<path d="{}h0" fill="none" stroke="{}" stroke-width="{}" stroke-linecap="round"><title>{}</title></path>)",
        path, color, points.size() == 1 ? 11 : 2, escaped(name));
    legend += fmt::format(R"(<span><b style="color:{}">●</b> {}</span> )", color, escaped(name));
  }
  if (marks.empty()) return "";
  return fmt::format(
      R"(<figure><svg viewBox="0 0 430 280" role="img" aria-label="{} against {}" font-size="12" fill="currentColor">)"
      "{}{}</svg><figcaption>{}</figcaption></figure>\n",
      escaped(y_name), escaped(x_name), frame(across, up, escaped(x_name), escaped(y_name)), marks, legend);
}

}  // namespace tolka::report
