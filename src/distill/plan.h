// The commands that a config stands for.
#pragma once

#include <functional>
#include <optional>

#include "distill/config.h"

namespace tolka::distill {

// How the stages run. A stage that is finished stays so when these change.
struct Machine {
  std::string device = "auto";
  std::string precision = "auto";
  int threads = 0;
  bool quiet = false;
};

using IsLanguageModel = std::function<bool(const std::string& model)>;

struct Stage {
  // What of an argument a stage's results depend on.
  enum class Bearing {
    kValue,
    kFileContents,
    kModel,
    kTeacher,
    kMetric,
    kFilteringMetric,
    kStageFigures,
    kNothing
  };

  struct Argument {
    std::string flag;
    std::string value;  // Empty for a switch.
    Bearing bearing = Bearing::kValue;
  };

  // What it asks of a model.
  struct Task {
    std::string model;
    std::string from;
    std::string to;
    std::string prompt;
  };

  std::string name;
  std::string program;  // Such as "train" or "stage clean".
  Path folder;
  std::vector<Argument> arguments = {};
  std::vector<std::string> outputs = {};  // In its folder.
  std::optional<Task> task = {};

  // What follows "tolka".
  std::vector<std::string> command() const;
  std::string shell_line() const;
};

constexpr const char* kStagesFolder = "stages";

// In order. Throws an OptionError for a key that is missing, unknown or of no use.
std::vector<Stage> plan_stages(const Config& config, const Path& folder, const Machine& machine,
                               const IsLanguageModel& is_language_model);

}  // namespace tolka::distill
