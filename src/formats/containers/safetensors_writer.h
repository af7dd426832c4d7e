#pragma once

#include "formats/containers/weights_file.h"

namespace tolka::formats {

// The file appears whole or not at all. Tensors keep their types and may have any strides; none is copied
// whole. Equal arguments give equal bytes. An int8 matrix's scales become a tensor of their own.
void write_safetensors(const Path& path, const StoredTensors& tensors, const Metadata& metadata = {});

// The same for tensors that may be computed. One that has an `owner` is made twice, and dropped each time
// before the next is made.
using TensorMakers = std::map<std::string, std::function<StoredTensor()>>;
void write_safetensors_in_turn(const Path& path, const TensorMakers& makers, const Metadata& metadata = {});

// The same for any bytes.
void write_whole_file(const Path& path, std::string_view bytes);

// Dense values in plain memory, which must outlive the result.
StoredTensor view_of(const float* values, std::vector<Index> shape);

// Hands the tensor's elements to `take` in row-major order, a part at a time.
void for_dense_bytes(const StoredTensor& tensor, const std::function<void(std::string_view)>& take);

}  // namespace tolka::formats
