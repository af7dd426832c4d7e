#pragma once

#include <functional>
#include <string>

#include "ops/backend.h"

namespace tolka::model {

// A name, such as "decoder.2.cross.key.weight", and a shape. Matrices are [outputs, inputs].
struct Parameter {
  std::string name;
  std::vector<Index> shape;
};

// Gives the parameter of a name in exactly the given shape, or throws.
using ParameterSource = std::function<StoredTensor(const std::string& name, const std::vector<Index>& shape)>;

// LoRA's factors for a stack of matrices, as one ops::Lora. The downs lie one below the other, and so do the
// ups, each in the columns of its own down. All else is zeros.
struct LoraParameters {
  std::vector<Parameter> downs;  // One for each up, or one for all.
  std::vector<Parameter> ups;

  Index rank() const { return downs.front().shape[0]; }
  Index ranks() const { return round_up(rank() * static_cast<Index>(downs.size()), 8); }
  Index inputs() const { return downs.front().shape[1]; }
  Index outputs() const;
  Index first_column(size_t up) const { return downs.size() > 1 ? rank() * static_cast<Index>(up) : 0; }
};

// Decides where a model's parameters live.
class ParameterStore {
 public:
  virtual ~ParameterStore() = default;

  // Matrices that are stacked along their outputs, with a bias for each or for none; one with no name is
  // zeros. `target` is complete after finish().
  virtual void place(const std::vector<Parameter>& matrices, const std::vector<Parameter>& biases,
                     ops::Weights& target) = 0;
  // As plain float32. A vector is a column.
  virtual Tensor place(const Parameter& parameter) = 0;
  virtual ops::Lora place_lora(const LoraParameters& /*factors*/) { fail("LoRA must be merged first"); }
  // The matrix that was placed last has a row for each token.
  virtual void note_token_table() {}
  // The norm with this gain comes just before the output layer.
  virtual void note_output_norm(const Parameter& /*gain*/, const ops::Weights& /*output*/,
                                bool /*is_translator*/) {}
  virtual void finish() {}
};

// In the layout and precision that the back end decodes fastest in. `source` must outlive the store. For
// `keeps_format`, see ops::WeightsSource.
std::unique_ptr<ParameterStore> load_for_decoding(ops::Backend& backend, const ParameterSource& source,
                                                  bool keeps_format = false);

}  // namespace tolka::model
