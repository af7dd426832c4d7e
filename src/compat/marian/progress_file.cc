#include "compat/marian/progress_file.h"

#include <yaml-cpp/yaml.h>

#include <cmath>

#include "compat/marian/train_words.h"
#include "core/error.h"

namespace tolka::compat::marian {

train::RunState read_progress(const Path& path) {
  train::RunState state;
  if (!std::filesystem::exists(path)) return state;
  try {
    const YAML::Node progress = YAML::Load(read_file(path, formats::marian::Options::kMaxBytes));
    const auto count = [](const YAML::Node& node) {
      const auto value = node.as<Index>();
      require(value >= 0 && value <= kMaxCount, "{} is no count", value);
      return value;
    };
    state.step = count(progress["batches"]);
    state.labels = count(progress["labels-total"]);
    state.position.epoch = std::max<Index>(count(progress["epochs"]) - 1, 0);
    std::vector<train::Standing> standings;
    for (const auto& metric : progress["validators"]) {
      const auto best = metric.second["last-best"].as<double>();
      // Marian starts from the worst float.
      if (std::fabs(best) < 1e38)
        standings.push_back({metric.first.as<std::string>() + " ", best, 0, count(metric.second["stalled"])});
    }
    if (!standings.empty()) state.standings = standings;
  } catch (const std::exception& error) {
    fail("cannot resume from {}: {}", path.string(), printable(error.what()));
  }
  return state;
}

}  // namespace tolka::compat::marian
