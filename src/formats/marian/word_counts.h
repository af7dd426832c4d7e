#pragma once

#include <unordered_map>

#include "core/dtype.h"
#include "formats/marian/vocabulary.h"

namespace tolka::formats::marian {

// Makes a vocabulary of the words between spaces, as Marian does.
class WordCounts {
 public:
  void add(std::string_view line);

  // </s>, <unk>, and the words by falling count and then by their bytes. `size` bounds them all, unless it is
  // 0.
  Pieces pieces(size_t size = 0) const;
  // The same as a YAML map, in Marian's spelling.
  std::string yaml(size_t size = 0) const;

 private:
  std::unordered_map<std::string, Index> counts_;
};

}  // namespace tolka::formats::marian
