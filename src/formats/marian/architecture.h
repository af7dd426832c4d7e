#pragma once

#include "formats/marian/options.h"
#include "formats/marian/tensor_file.h"
#include "formats/stored_model.h"

namespace tolka::formats::marian {

constexpr float kNormEpsilon = 1e-6F;

// Marian's name for one of the config's parameters. A layer's matrices are stored as [inputs, outputs], and
// vectors as [1, size]. Empty for the bias of an RMS norm, which Marian does not have.
std::string stored_name(const model::Config& config, const std::string& parameter);

// The config of a model that has no file yet, without its vocabularies' sizes and any tying of layers.
model::Config new_config(const Options& options);

// A model with its config and parameters alone. `outer` holds the options of a config file, which those in
// the model overrule. Errors do not name the model's file.
StoredModel read_architecture(const TensorFile& file, const Options& outer);
// For each parameter of that model, the name of the file's tensor that holds it.
std::map<std::string, std::string> names_in_file(const TensorFile& file, const Options& outer,
                                                 const model::Config& config);

}  // namespace tolka::formats::marian
