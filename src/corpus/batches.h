// What training reads: batches of examples, in an order that can be taken up again.
#pragma once

#include <optional>
#include <vector>

#include "core/dtype.h"

namespace tolka::corpus {

struct Example {
  std::vector<int> source;  // With its end token. Empty for a language model.
  // The decoder reads all but the last of these, and learns to predict all but the first: its labels.
  std::vector<int> target;
  std::vector<float> weights;  // Multiply the labels' losses: one for each, or none.
};

// A place in the order of batches. Checkpoints store it.
struct Position {
  Index epoch = 0;
  Index example = 0;  // How many of the epoch's examples lie before it.
};

// The examples of one update.
struct Batch {
  std::vector<Example> examples;
  Position next;
};

class Batches {
 public:
  virtual ~Batches() = default;

  // Epochs follow each other without end. Only a stream that is read once gives nothing, when it is over.
  virtual std::optional<Batch> next() = 0;
};

}  // namespace tolka::corpus
