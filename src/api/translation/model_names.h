#pragma once

#include <string>

namespace tolka::api {

struct NamedModel {
  std::string name;
  std::string source;  // A path, or a name on the hub.
};

// From MODEL or NAME=MODEL. By default the name is the hub's, or the folder's.
NamedModel named_model(const std::string& argument);

}  // namespace tolka::api
