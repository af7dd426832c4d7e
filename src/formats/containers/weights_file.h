#pragma once

#include <functional>

#include "core/files.h"
#include "core/stored_tensor.h"

namespace tolka::formats {

// Maps an untrusted file of weights: safetensors, or a state dict in either of torch.save's forms, told apart
// by the contents. Returns the float32, float16 and bfloat16 tensors, of any rank from 0 up, and the
// quantised matrices that write_safetensors() writes; the others are checked and left out. No pickled code is
// run. With `gives_packed`, a safetensors file's int32 and FP8 tensors are returned too.
//
// Limits: 16 dimensions, names of 1,024 bytes, a safetensors header of 16 MB, and a pickle of two million
// opcodes (some 50,000 tensors). A tensor may not have more elements than its storage.
StoredTensors read_weights(const Path& file, bool gives_packed = false);

struct LightningCheckpoint;
// Under the same limits.
LightningCheckpoint read_lightning_checkpoint(const Path& file);

using Metadata = std::map<std::string, std::string>;

// The texts in the header of a safetensors file.
Metadata read_metadata(const Path& file);

// Throws unless the tensor `name` of `file` has the shape that the model's config.json calls for.
void require_shape(const Path& file, const std::string& name, const StoredTensor& tensor,
                   const std::vector<Index>& shape);

}  // namespace tolka::formats
