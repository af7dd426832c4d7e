// Checkpoints with a quantization_config: AWQ, GPTQ and FP8.
#pragma once

#include "core/stored_tensor.h"
#include "formats/settings.h"

namespace tolka::formats::hf {

struct Quantization {
  enum class Method { kNone, kAwq, kGptq, kFloat8 };

  Method method = Method::kNone;
  int bits = 4;
  int group_size = 0;   // In inputs. 0 stands for all.
  int zero_offset = 0;  // The first GPTQ format stores each zero point less one.
  // FP8: the outputs and inputs that share a scale, if that is not a whole row or matrix.
  std::vector<int> block = {};
};

// Refuses by name what is not supported.
Quantization read_quantization(const Settings& config);

// The matrix that the tensor `name` holds in a packed form, with the help of those beside it. It is in a
// block format where one can express it exactly, and else in floating point.
StoredTensor unpack_matrix(const Quantization& quantization, const StoredTensors& tensors,
                           const std::string& name);

}  // namespace tolka::formats::hf
