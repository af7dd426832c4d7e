#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/files.h"

namespace tolka::report {

// A training run's figures, in FOLDER/metrics.jsonl and in a TensorBoard event file beside it. Each call
// adds one JSON object: "step", "time" in Unix seconds, and the names given, which must be other than those
// two. Nothing is buffered. A write that fails throws, and leaves no half line. For one thread at a time.
class MetricsLog {
 public:
  // Creates the folder if need be. Keeps what earlier runs logged up to and including `resumed_step`, so a
  // step is to be logged before its checkpoint is saved. 0 is a fresh start, and keeps nothing.
  MetricsLog(const Path& folder, Index resumed_step);

  // A value that is not finite is null in JSON.
  void scalars(Index step, const std::vector<std::pair<std::string, double>>& values);
  void text(Index step, std::string_view name, std::string_view text);

 private:
  class File {
   public:
    void open(const Path& path);
    void append(std::string_view bytes);

   private:
    std::string name_;
    Descriptor descriptor_;
  };

  void append(Index step, double time, const std::string& members, const std::string& events);

  File lines_;
  File events_;
};

}  // namespace tolka::report
