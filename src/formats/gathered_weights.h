// What the readers of other engines' files share once they know a model's architecture.
#pragma once

#include "model/parameters.h"

namespace tolka::formats {

// Throws, with the size and its limit, unless Tolka can run a model of these sizes.
void check_sizes(const model::Config& config);

// Checks the sizes, asks `fetch` once for each of the config's parameters, and keeps the answers.
model::ParameterSource gather_weights(const model::Config& config,
                                      const std::function<StoredTensor(const model::Parameter&)>& fetch);

// "decoder.2.cross.key.weight" is {"decoder", 2, "cross.key", false}, "output.bias" {"", -1, "output", true}.
struct ParameterName {
  explicit ParameterName(std::string_view name);

  std::string stack;
  int layer = -1;
  std::string part;
  bool is_bias = false;
};

// Throws unless the tensor, which the file calls `name`, has this shape.
void expect_shape(std::string_view name, const StoredTensor& tensor, const std::vector<Index>& shape);

// Some of a matrix's rows, or of a vector's elements.
StoredTensor rows_of(StoredTensor tensor, Index first, Index count);
// A matrix that has no scale for each row, transposed in place.
StoredTensor swap_axes(StoredTensor tensor);
StoredTensor zero_vector(Index size);

}  // namespace tolka::formats
