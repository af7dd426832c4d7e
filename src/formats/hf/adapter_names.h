// What reading and writing an adapter share.
#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

// Before the name of each module.
constexpr const char* kPeftPrefix = "base_model.model.";
// In the metadata of the weights.
constexpr const char* kBaseKey = "tolka_base";
constexpr const char* kFingerprintKey = "tolka_base_fingerprint";

// "decoder.0.self.key" for "decoder.0.self.key.lora_b".
inline std::string stem_of(const std::string& name) {
  return name.substr(0, name.rfind('.'));
}

// Of the matrix that a factor belongs to.
inline Placement place_of_factor(const Family& family, const model::Parameter& factor) {
  return place_of(family, stem_of(factor.name) + ".weight");
}

}  // namespace tolka::formats::hf
