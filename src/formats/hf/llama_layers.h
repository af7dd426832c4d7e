// What Llama and its relatives store alike.
#pragma once

#include "formats/hf/family.h"

namespace tolka::formats::hf {

struct Biases {
  bool inputs = false;  // Of attention: the queries, keys and values.
  bool attention_output = false;
  bool feed_forward = false;
};

// A head size of 0 stands for an equal share of the width. Only some families obey partial_rotary_factor.
model::Config read_llama_sizes(const Settings& settings, int usual_positions, int usual_head_size = 0,
                               bool may_be_partial = false);
// Unless layer_types says otherwise, the layers from `first_layer` on have the window, but for every
// `period`-th.
void read_window(const Settings& settings, model::Config& config, int first_layer, int period = 0);
// Of two rules for one parameter, the first counts.
Family with_llama_names(model::Config config, const Biases& biases);

void read_llama_text(const Path& folder, const Settings& config, const Settings& generation,
                     StoredModel& model);
WantedFiles llama_text_files();
Description describe_like_llama(const char* architecture, const model::Config& config,
                                const nlohmann::json& more);

}  // namespace tolka::formats::hf
