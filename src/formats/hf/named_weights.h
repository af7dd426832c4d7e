#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

// A weights file, seen through a family's table of names.
class NamedWeights {
 public:
  // Refuses a file with more layers than the config has.
  NamedWeights(const Path& file, Family family);

  // A model::ParameterSource.
  StoredTensor operator()(const std::string& name, const std::vector<Index>& shape) const;

  bool has(const std::string& name) const { return find(name) != nullptr; }
  // Whether two matrices exist and differ, judged by a sample of their rows.
  bool differ(const std::string& first, const std::string& second) const;

 private:
  const StoredTensors::value_type* find(const std::string& name) const;

  Path file_;
  Family family_;
  StoredTensors tensors_;
};

}  // namespace tolka::formats::hf
