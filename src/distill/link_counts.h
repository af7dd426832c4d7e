#pragma once

#include <vector>

#include "core/dtype.h"

namespace tolka::distill {

// How often each source token was linked to each target token, in bounded memory. When the table is full, it
// forgets the weaker half.
class LinkCounts {
 public:
  struct Entry {
    int source = -1;
    int target = -1;
    double count = 0;
  };

  struct Total {
    double all = 0;
    double forgotten = 0;  // Of those.
  };

  // `bytes` bounds the table, also while it grows or forgets.
  LinkCounts(int vocabulary, Index bytes);

  void add(const Entry& entry);
  double count(int source, int target) const { return slots_[place_of(source, target)].count; }
  const Total& of_source(int source) const { return by_source_[source]; }
  const Total& of_target(int target) const { return by_target_[target]; }

  // By source, and then the commonest first. The table is of no use afterwards.
  std::vector<Entry> take_sorted();

 private:
  size_t place_of(int source, int target) const;
  void make_room();

  size_t most_slots_;
  size_t size_ = 0;
  std::vector<Entry> slots_;
  std::vector<Total> by_source_;
  std::vector<Total> by_target_;
};

}  // namespace tolka::distill
