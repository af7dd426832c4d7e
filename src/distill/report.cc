#include <fmt/ranges.h>

#include <algorithm>

#include "distill/stage_files.h"
#include "distill/stages.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/json_file.h"
#include "report/chart.h"
#include "report/page.h"
#include "text/line_reader.h"

namespace tolka::distill {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using report::Row;
using report::section;
using report::table;

std::string decimal(const Json& value, int digits, double unit = 1) {
  return fmt::format("{:.{}f}", value.get<double>() / unit, digits);
}

std::string counts_in(const Json& summary, const char* key) {
  const Json counts = summary.value(key, Json::object());
  Row parts;
  for (const auto& item : counts.items()) parts.push_back(item.key() + ": " + decimal(item.value(), 0));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string name_of(const Path& folder) {
  return (folder.has_filename() ? folder : folder.parent_path()).filename();
}

class Page {
 public:
  void add(const Path& folder) {
    const std::string name = name_of(folder);
    const bool has_metrics = fs::exists(folder / kMetricsFile);
    has_metrics ? add_curves(name, folder / kMetricsFile)
                : add_summary(name, formats::read_json(folder / kSummaryFile));
    if (!fs::exists(folder / kStampFile)) return;
    if (const Json stamp = formats::read_json(folder / kStampFile); stamp.contains("seconds"))
      times_.push_back({name, decimal(stamp["seconds"], 1)});
  }

  std::string html() const {
    const std::string quality =
        table({"Model", "BLEU", "chrF", "Lines a second", "Weights, MB", "Beam", "Device"}, measures_) +
        report::chart("Lines a second", "BLEU", by_speed_) + report::chart("Weights, MB", "BLEU", by_size_);
    const std::string curves = report::chart("Step", "Validation BLEU", curves_[0]) +
                               report::chart("Step", "Validation loss", curves_[1]) +
                               report::chart("Step", "Training loss", curves_[2]) +
                               report::chart("Step", "Validation's learned metric", curves_[3]);
    return report::page(
        "Distillation report",
        section("Quality, speed and size", quality) +
            section("Metrics", table({"Model", "Metric", "Score", "Signature"}, metrics_)) +
            section("Export", table({"Student", "Validation BLEU in int8", "chrF", "Exported"}, students_)) +
            section("Lines", table({"Stage", "Read", "Dropped", "Added", "Written"}, lines_)) +
            section("Filtering",
                    table({"Stage", "Scored by", "Mean before", "Mean after", "Worst kept"}, filters_)) +
            section("Learning curves", curves) +
            section("Time", table({"Stage", "Seconds, since its last start"}, times_)));
  }

 private:
  void add_curves(const std::string& name, const Path& file) {
    constexpr std::array<const char*, 4> kKeys{"valid_bleu", "valid_loss", "loss", "valid_metric"};
    for (auto& curves : curves_) curves.push_back({name, {}});
    text::LineReader reader(file);
    for (std::string line; reader.next(line);) {
      const Json record = formats::parse_json(line);
      for (size_t i = 0; i < kKeys.size(); ++i) {
        if (record.contains(kKeys[i]) && record[kKeys[i]].is_number())
          curves_[i].back().points.emplace_back(record.at("step").get<double>(),
                                                record[kKeys[i]].get<double>());
      }
    }
  }

  void add_summary(const std::string& name, const Json& summary) {
    constexpr double kMegabyte = 1e6;
    if (summary.contains("read")) {
      lines_.push_back({name, decimal(summary["read"], 0), counts_in(summary, "dropped"),
                        counts_in(summary, "added"), decimal(summary.at("written"), 0)});
    }
    if (summary.contains("scores")) {
      const Json& scores = summary["scores"];
      const auto figure = [&](const char* key) {
        return scores.at(key).is_number() ? decimal(scores[key], 4) : "";
      };
      filters_.push_back({name, scores.at("by").get<std::string>(), figure("mean before"),
                          figure("mean after"), figure("worst kept")});
    }
    for (const Json& metric : summary.value("metrics", Json::array())) {
      metrics_.push_back({name, metric.at("name").get<std::string>(),
                          decimal(metric.at("score"), std::clamp(metric.at("digits").get<int>(), 0, 6)),
                          metric.at("signature").get<std::string>()});
    }
    for (const Json& student : summary.value("candidates", Json::array())) {
      students_.push_back({name_of(student.at("model").get<std::string>()), decimal(student.at("bleu"), 2),
                           decimal(student.at("chrf"), 2), ""});
      if (student["model"] != summary.at("chosen")) continue;
      students_.back().back() =
          fmt::format("{} MB for Tolka, {} MB for Firefox", decimal(summary.at("tolka_bytes"), 1, kMegabyte),
                      decimal(summary.at("firefox_bytes"), 1, kMegabyte));
    }
    if (!summary.contains("bleu")) return;
    const Json& bleu = summary["bleu"];
    const Json& speed = summary.at("lines_per_second");
    const Json& bytes = summary.at("weight_bytes");
    const auto device = summary.at("device").get<std::string>();
    measures_.push_back({name, decimal(bleu, 2), decimal(summary.at("chrf"), 2), decimal(speed, 0),
                         decimal(bytes, 1, kMegabyte), decimal(summary.at("beam"), 0), device});
    by_speed_.push_back({name, {{speed.get<double>(), bleu.get<double>()}}});
    by_size_.push_back({name, {{bytes.get<double>() / kMegabyte, bleu.get<double>()}}});
  }

  std::vector<Row> measures_;
  std::vector<Row> metrics_;
  std::vector<Row> filters_;
  std::vector<Row> students_;
  std::vector<Row> lines_;
  std::vector<Row> times_;
  std::vector<report::Series> by_speed_;
  std::vector<report::Series> by_size_;
  std::array<std::vector<report::Series>, 4> curves_;
};

}  // namespace

Summary Reporting::run(const Workplace& place) const {
  Page page;
  for (const std::string& folder : folders) {
    std::error_code ignored;
    require(!fs::equivalent(folder, place.folder, ignored),
            "{} is a stage's own folder; choose another for the report", folder);
    try {
      page.add(folder);
    } catch (const std::exception& error) {
      fail("{} does not hold the figures of a finished stage: {}", folder, error.what());
    }
  }
  prepare_folder(place.folder, {kReportFile}, {});
  formats::write_whole_file(place.folder / kReportFile, page.html());
  return {{"stages", folders.size()}};
}

}  // namespace tolka::distill
