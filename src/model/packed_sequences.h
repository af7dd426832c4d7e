#pragma once

#include "model/transformer.h"

namespace tolka::model {

// Whole sequences, laid end to end on the host, from which a pass is made.
class PackedSequences {
 public:
  void add(const std::vector<int>& tokens, int position_offset = 0);
  // All sequences are of one kind. `frames` is [frames, mel bins], and must last until stage().
  void add_sound(const std::vector<float>& frames, const Config& config);

  Index rows() const { return static_cast<Index>(tokens_.size()); }
  const std::vector<ops::AttentionSpan>& spans() const { return spans_; }

  // A pass in which each sequence attends to itself. Its rows are rounded up to the back end's bucket.
  Pass stage(ops::Backend& backend) const;
  // The layout in which each sequence attends to its counterpart in `sources`.
  ops::AttentionLayout attending_to(ops::Backend& backend, const PackedSequences& sources) const;

 private:
  std::vector<int> tokens_;
  std::vector<const std::vector<float>*> sounds_;
  std::vector<Index> sound_frames_;
  std::vector<int> positions_;
  std::vector<ops::AttentionSpan> spans_;
  int longest_ = 0;
};

// One value for each row of a pass, with `spare` for the rows that fill its bucket.
Tensor stage_by_row(ops::Backend& backend, std::vector<int> values, int spare);

}  // namespace tolka::model
