// What training reads: batches of examples, in an order that can be taken up again.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "core/dtype.h"

namespace tolka::corpus {

// A source token that a label translates. Both count from 0.
struct Link {
  int source = 0;
  int target = 0;
};

// Into an Example's order, with no repeats.
inline void sort_links(std::vector<Link>& links) {
  const auto key = [](const Link& link) { return std::pair(link.target, link.source); };
  std::sort(links.begin(), links.end(), [&](const Link& a, const Link& b) { return key(a) < key(b); });
  links.erase(
      std::unique(links.begin(), links.end(), [&](const Link& a, const Link& b) { return key(a) == key(b); }),
      links.end());
}

struct Example {
  std::vector<int> source;  // With its end token. Empty for a language model.
  // The decoder reads all but the last of these, and learns to predict all but the first: its labels.
  std::vector<int> target;
  std::vector<float> weights;  // Multiply the labels' losses: one for each, or none.
  std::vector<Link> links =
      {};  // For guided alignment: in the order of their labels, and then of their sources.
  std::shared_ptr<const std::vector<float>> sound = {};  // In place of the source: [frames, mel bins].

  // Those that the mean loss is over. A language model's prompt has weights of 0, and does not count.
  Index scored_labels() const {
    return static_cast<Index>(target.size()) - 1 -
           (source.empty() ? std::count(weights.begin(), weights.end(), 0.0F) : 0);
  }
};

// A place in the order of batches. Checkpoints store it.
struct Position {
  Index epoch = 0;
  Index example = 0;  // How many of the epoch's examples lie before it.
  // Where examples are sorted a buffer at a time: the epoch's lines before the buffer, and the examples that
  // have been taken from it.
  Index line = 0;
  Index taken = 0;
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
  // From any thread: makes a next() that waits for input, or has much to do, end soon. Its result is then
  // void.
  virtual void interrupt() {}
};

}  // namespace tolka::corpus
