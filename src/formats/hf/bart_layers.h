// What BART and its relatives (MarianMT, mBART, M2M-100 and Whisper) store alike.
#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

// The width, the stacks with their vocabularies, the positions, the embeddings' scale and the tying.
model::Config read_bart_sizes(const Settings& settings, const std::string& positions_key,
                              bool scaled = false);
// The reverse, with the activation.
nlohmann::json describe_bart_sizes(const model::Config& config, const std::string& positions_key);

// All but the tokens' tables and the output layer.
std::vector<NameRule> bart_layer_names(const Layout& positions = {}, const Layout& keys = {});

}  // namespace tolka::formats::hf
