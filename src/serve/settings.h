#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "tolka/load_options.h"

namespace tolka::serve {

constexpr Index kMegabyte = 1 << 20;

struct Settings {
  std::vector<std::string> models;  // Each is MODEL or NAME=MODEL.
  LoadOptions load;
  std::map<std::string, Pooling> poolings;  // By an encoder's name. They overrule that of `load`.
  Index memory_megabytes = 0;               // For the loaded models. 0 is most of what the device has free.

  std::string host = "127.0.0.1";
  int port = 5000;
  std::vector<std::string> keys;
  std::vector<std::string> origins;  // Whose pages may call, beside the server's own. "*" is any.

  Index max_body_bytes = 4 * kMegabyte;
  Index max_sound_bytes = 64 * kMegabyte;
  Index max_file_bytes = 64 * kMegabyte;
  int file_seconds = 1800;  // That a translated file is kept.
  int max_connections = 2048;
  int max_requests = 1024;  // That wait or run.
  int idle_seconds = 60;

  // Either may be called from any thread. They never get users' text.
  std::function<void(const std::string&)> note;
  std::function<void(const std::string&)> warn;
};

}  // namespace tolka::serve
