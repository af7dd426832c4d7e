#pragma once

#include "decode/request.h"
#include "model/packed_sequences.h"

namespace tolka::decode {

// The positions that a request's source, or prompt to a model with no encoder, takes.
int source_length(const Request& request, const model::Config& config);

// What the decoder reads before it chooses or scores anything.
std::vector<int> prompt_of(const Request& request, const model::Config& config, int start_token);

// Whether the two can be in one Sources.
bool have_like_sources(const Request& first, const Request& second);

// Requests' sources, laid end to end.
class Sources {
 public:
  void add(const Request& request, const model::Config& config);

  const model::PackedSequences& packed() const { return packed_; }
  // As Transformer::encode().
  Tensor encode(const model::Transformer& model, std::optional<DType> type = {}) const;

 private:
  Tensor join_kept(ops::Backend& backend) const;

  model::PackedSequences packed_;
  std::vector<Tensor> kept_;
  std::vector<float> encoded_;
  std::vector<int> position_rows_;
};

}  // namespace tolka::decode
