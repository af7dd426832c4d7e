#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tolka/load_options.h"

namespace tolka::cli {

// The values of --pooling.
inline std::vector<std::pair<std::string, Pooling>> pooling_words() {
  return {{"auto", Pooling::kAuto},
          {"cls", Pooling::kCls},
          {"mean", Pooling::kMean},
          {"max", Pooling::kMax},
          {"last", Pooling::kLast}};
}

}  // namespace tolka::cli
