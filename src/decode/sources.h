#pragma once

#include "decode/request.h"
#include "model/packed_sequences.h"

namespace tolka::decode {

// The positions that a request's source, or prompt to a model with no encoder, takes.
inline int source_length(const Request& request, const model::Config& config) {
  return request.sound ? config.sound_positions : static_cast<int>(request.source.size());
}

// What the decoder reads before it chooses or scores anything.
inline std::vector<int> prompt_of(const Request& request, const model::Config& config, int start_token) {
  if (!config.has_encoder()) return request.source;
  return request.prompt.empty() ? std::vector<int>{start_token} : request.prompt;
}

inline void add_source(const Request& request, const model::Config& config, model::PackedSequences& sources) {
  request.sound ? sources.add_sound(*request.sound, config.sound_positions) : sources.add(request.source);
}

}  // namespace tolka::decode
