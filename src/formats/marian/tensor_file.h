// Marian's two containers: .npz, a zip of NumPy arrays, and .bin.
#pragma once

#include <functional>

#include "formats/containers/file_bytes.h"

namespace tolka::formats::marian {

constexpr std::string_view kAlphaSuffix = "_QuantMultA";

struct TensorFile {
  StoredTensors tensors;  // In Marian's names and shapes. Quantised matrices are int8 or float32.
  // Bergamot's fixed multipliers of each matrix's inputs, named MATRIX_QuantMultA. Tolka scales row by row.
  std::map<std::string, float> alphas;
  std::string options;       // The YAML text of special:model.yml.
  bool is_bergamot = false;  // It has the integer types of Bergamot's Marian, as Firefox's models do.
};

// `start` is the first bytes of a file.
bool is_npz(std::string_view start);
bool is_binary(std::string_view start);

// Errors do not name the file.
TensorFile parse_tensor_file(const FileBytes& file);

// A tensor to write. Its values are made when they are needed.
struct OutputTensor {
  std::string name;
  Index rows = 0;
  Index columns = 0;
  std::function<std::vector<float>()> values;
};

void write_npz(const Path& path, const std::vector<OutputTensor>& tensors, const std::string& options);
void write_float_binary(const Path& path, const std::vector<OutputTensor>& tensors,
                        const std::string& options);
// The layers' matrices are in the portable intgemm8 form.
void write_int8_binary(const Path& path, const std::vector<OutputTensor>& tensors,
                       const std::string& options);
// Those, the tables of tokens and any other tensor with Wemb in its name are in the form of Bergamot's
// Marian.
void write_bergamot_binary(const Path& path, const std::vector<OutputTensor>& tensors,
                           const std::string& options);

}  // namespace tolka::formats::marian
