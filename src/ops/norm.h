#pragma once

#include "ops/backend.h"
#include "ops/records.h"

namespace tolka::ops {

// y = ((x - mean) / sqrt(variance + epsilon) * gain + bias) * scale. That is LayerNorm; RMSNorm takes the
// mean to be 0.
struct Norm {
  NormKind kind = NormKind::kLayer;
  Tensor gain;  // float32.
  Tensor bias;  // float32; optional.
  float epsilon = 0;
  float scale = 1;
};

struct Normalize {
  Tensor input;  // float32 [rows, width].
  const Norm* norm = nullptr;
  Tensor output;               // [rows, width], in the activation type or float32.
  bool starts_stream = false;  // The output is a residual stream.
};

// stream += norm(branch), for a model that normalises each sublayer's result.
struct AddNormalized {
  Tensor branch;  // In the activation type.
  const Norm* norm = nullptr;
  Tensor stream;  // float32, of the same shape.
};

// By default into the activation type.
Tensor normalize(Backend& backend, const Tensor& input, const Norm& norm, std::optional<DType> type = {});
// Each returns the new stream.
Tensor normalize_stream(Backend& backend, const Tensor& stream, const Norm& norm);
Tensor add_normalized(Backend& backend, const Tensor& branch, const Norm& norm, const Tensor& stream);

// The shape rule of every op that has a norm as its prologue. `norm` may be null.
void check_norm(const char* op, const Tensor& input, const Norm* norm);

// One row's mean and inverse deviation.
std::array<double, 2> reference_moments(const Tensor& input, Index row, const Norm& norm);
// One row, normalised if there is a norm.
std::vector<double> reference_row(const Tensor& input, Index row, const Norm* norm);
void reference(const Normalize& op);
void reference(const AddNormalized& op);

}  // namespace tolka::ops
