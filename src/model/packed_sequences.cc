#include "model/packed_sequences.h"

#include <algorithm>

namespace tolka::model {

void PackedSequences::add(const std::vector<int>& tokens) {
  const auto first = static_cast<int>(tokens_.size());
  const auto length = static_cast<int>(tokens.size());
  spans_.push_back({first, length, first, length});
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
  for (int position = 0; position < length; ++position) positions_.push_back(position);
  longest_ = std::max(longest_, length);
}

Pass PackedSequences::stage(ops::Backend& backend) const {
  Pass pass;
  pass.tokens = stage_by_row(backend, tokens_, 0);
  pass.positions = stage_by_row(backend, positions_, 0);
  pass.self = attending_to(backend, *this);
  return pass;
}

ops::AttentionLayout PackedSequences::attending_to(ops::Backend& backend,
                                                   const PackedSequences& sources) const {
  std::vector<ops::AttentionSpan> spans = spans_;
  for (size_t i = 0; i < spans.size(); ++i) {
    spans[i].first_key = sources.spans_[i].first_key;
    spans[i].keys = sources.spans_[i].keys;
  }
  return {backend.staged(spans), {}, longest_, sources.longest_};
}

Tensor stage_by_row(ops::Backend& backend, std::vector<int> values, int spare) {
  values.resize(backend.bucket(static_cast<Index>(values.size())), spare);
  return backend.staged(values);
}

}  // namespace tolka::model
