#pragma once

#include <optional>
#include <vector>

#include "core/stored_tensor.h"
#include "ops/weight_format.h"

namespace tolka::ops {

// Some outputs of a matrix that keep a block format, in a back end's layout.
struct BlockPart {
  const BlockFormat* format;
  Index first_output;
  Tensor bytes;  // One row for each output, and then for any padding. A GPU keeps them all in the matrix.
};

// Biases have zeros up to a multiple of this, as do matrices in training. It suits the output layer's GEMMs.
constexpr Index kOutputMultiple = 64;

// LoRA: the layer's matrix counts as itself plus up x down. Both are plain rows in the activation type.
struct Lora {
  Tensor down;  // [ranks, inputs].
  Tensor up;    // [outputs, ranks].

  explicit operator bool() const { return static_cast<bool>(down); }
};

// A matrix [outputs, inputs] with an optional bias, in the layout of the back end that loaded it. It serves
// as a linear layer, an output layer, or an embedding table with one output for each token.
struct Weights {
  Index outputs = 0;
  Index inputs = 0;
  WeightFormat format = kWeightFormats[0];
  Tensor matrix;
  bool packed = false;  // Otherwise the matrix is plain rows, perhaps followed by rows of zeros.
  Tensor scales;        // float32 [outputs, format.scales_per_row].
  Tensor bias;          // float32.
  Tensor narrow_bias;   // The same in the matrix's type, where a library needs that.
  // A back end that rounds inputs to int8 may keep the source's outlier channels out of that, with their
  // weights.
  std::vector<int> outlier_channels = {};
  Tensor outlier_matrix = {};
  // It may also follow the source's smoothing. Then inputs are multiplied by these, and the matrix is
  // divided.
  std::vector<float> input_scales = {};
  Tensor chosen = {};  // Backend::gather() may leave the matrix whole, and list each output's row here.
  // In place of `matrix`, on a back end that reads the stacked matrices where and as they are stored.
  std::vector<Tensor> parts = {};
  std::vector<BlockPart> blocks = {};  // Likewise. Stacked matrices may differ in their formats.
  Lora lora = {};                      // Optional.
};

// Some of a matrix's rows, from any format and layout. Those beyond its outputs become zeros.
struct Dequantize {
  const Weights* weights = nullptr;
  Index first_output = 0;
  Tensor output;  // [count, inputs], in the activation type.
};

void reference(const Dequantize& op);

// What to load into `target`: matrices that are stacked along their outputs, and a bias for each or for none.
struct WeightsSource {
  std::vector<StoredTensor> matrices;
  std::vector<StoredTensor> biases;
  Weights* target = nullptr;
  // Those that are far larger than the rest. Only for a layer with no activation and no residual.
  std::vector<int> outlier_channels = {};
  // For each input, a factor that is better moved from it to its weights before both are rounded
  // (SmoothQuant).
  std::vector<float> smoothing = {};
  bool is_token_table = false;  // Embeddings or an output layer, which suffer most from rounding.
  // Whatever the back end's precision: quantised matrices stay so where they can, and others are not
  // quantised.
  bool keeps_format = false;

  Index inputs() const { return matrices.front().shape[1]; }
  Index outputs() const;
  void read_row(Index output, float* values) const;
  // The stacked biases, followed by zeros up to `length`.
  std::vector<float> read_bias(Index length) const;
};

}  // namespace tolka::ops
