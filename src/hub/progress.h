#pragma once

#include <functional>
#include <string>

#include "core/dtype.h"

namespace tolka::hub {

// Either may be empty. What one throws ends the download.
struct Progress {
  // Called for each piece of a file that arrives; `total` is 0 if unknown.
  std::function<void(const std::string& file, Index received, Index total)> on_download;
  // Called each second of a wait that the hub has asked for, first with `waited` at 0.
  std::function<void(Index waited, Index seconds)> on_wait = {};
};

}  // namespace tolka::hub
