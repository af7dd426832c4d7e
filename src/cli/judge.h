// The metrics of training's validation.
#pragma once

#include "tolka/load_options.h"
#include "train/host.h"

namespace tolka::cli {

// In its usual spelling. Throws an OptionError for a word that is no metric.
std::string validation_metric(const std::string& given);

// A learned metric runs on the first of the options' devices.
train::Judge make_judge(const std::string& metric, LoadOptions load, const std::string& language,
                        const std::vector<std::string>& sources, const std::vector<std::string>& references);

}  // namespace tolka::cli
