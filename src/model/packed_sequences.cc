#include "model/packed_sequences.h"

#include <algorithm>
#include <numeric>

namespace tolka::model {

void PackedSequences::add(const std::vector<int>& tokens, int position_offset) {
  const auto first = static_cast<int>(tokens_.size());
  const auto length = static_cast<int>(tokens.size());
  spans_.push_back({first, length, first, length});
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
  for (int position = 0; position < length; ++position) positions_.push_back(position_offset + position);
  longest_ = std::max(longest_, length);
}

void PackedSequences::add_sound(const std::vector<float>& frames, const Config& config) {
  sound_frames_.push_back(static_cast<Index>(frames.size()) / config.mel_bins);
  add(std::vector<int>(ceil_div(sound_frames_.back(), Index{2})));
  sounds_.push_back(&frames);
}

Pass PackedSequences::stage(ops::Backend& backend) const {
  Pass pass;
  pass.tokens = stage_by_row(backend, tokens_, 0);
  pass.positions = stage_by_row(backend, positions_, 0);
  pass.self = attending_to(backend, *this);
  if (sounds_.empty()) return pass;
  const Index frames = std::accumulate(sound_frames_.begin(), sound_frames_.end(), Index{0});
  const Index bins = static_cast<Index>(sounds_.front()->size()) / sound_frames_.front();
  pass.sound_frames = sound_frames_;
  pass.sound = backend.temporary(frames, bins, DType::kFloat32);
  float* place = pass.sound.as<float>();
  for (const std::vector<float>* sound : sounds_) {
    backend.upload(place, sound->data(), static_cast<Index>(sound->size() * sizeof(float)));
    place += sound->size();
  }
  return pass;
}

ops::AttentionLayout PackedSequences::attending_to(ops::Backend& backend,
                                                   const PackedSequences& sources) const {
  std::vector<ops::AttentionSpan> spans = spans_;
  for (size_t i = 0; i < spans.size(); ++i) {
    spans[i].first_key = sources.spans_[i].first_key;
    spans[i].keys = sources.spans_[i].keys;
  }
  // Spare rows get spans with nothing on the other side, so that they and their gradients are zeros.
  for (auto row = static_cast<int>(rows()), end = static_cast<int>(backend.padded_rows(row)); row < end;
       row += longest_) {
    spans.push_back({row, std::min(longest_, end - row), 0, 0});
  }
  for (auto row = static_cast<int>(sources.rows()), end = static_cast<int>(backend.padded_rows(row));
       row < end; row += sources.longest_) {
    spans.push_back({0, 0, row, std::min(sources.longest_, end - row)});
  }
  return {backend.staged(spans), {}, longest_, sources.longest_};
}

Tensor stage_by_row(ops::Backend& backend, std::vector<int> values, int spare) {
  values.resize(backend.padded_rows(static_cast<Index>(values.size())), spare);
  return backend.staged(values);
}

}  // namespace tolka::model
