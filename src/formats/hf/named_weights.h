#pragma once

#include "formats/hf/family.h"
#include "formats/hf/quantized_weights.h"

namespace tolka::formats::hf {

// A weights file or an index of shards, seen through a family's table of names.
class NamedWeights {
 public:
  // Refuses a file with more layers than the config has.
  NamedWeights(const Path& file, Family family, Quantization quantization);
  // Of tensors that have been read from `file`.
  NamedWeights(Path file, StoredTensors tensors, Family family, Quantization quantization = {});

  // A model::ParameterSource.
  StoredTensor operator()(const std::string& name, const std::vector<Index>& shape) const;

  bool has(const std::string& name) const { return find(name) != nullptr; }
  // Whether two matrices exist and differ, judged by a sample of their rows.
  bool differ(const std::string& first, const std::string& second) const;

 private:
  using Entry = StoredTensors::value_type;

  const Entry* find_stored(const std::string& stored) const;
  const Entry* find(const std::string& name) const;
  const Entry& needed(const Entry* entry, const std::string& stored) const;
  StoredTensor with_addend(const StoredTensor& table, const std::string& stored, Index types) const;

  Path file_;
  Family family_;
  Quantization quantization_;
  StoredTensors tensors_;
};

}  // namespace tolka::formats::hf
