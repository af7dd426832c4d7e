#pragma once

#include <map>

#include "documents/xml/tree.h"

namespace tolka::documents::office {

// Numbers run properties so that those that look the same get one number. No properties at all get 0.
class StyleTable {
 public:
  size_t number(const XmlNode& properties, std::string parent_style = {});

 private:
  std::map<std::string, size_t> numbers_{{"", 0}};
};

}  // namespace tolka::documents::office
