#pragma once

#include <cstdint>
#include <string>

namespace tolka {

/// A fault in a sentence's translation that no further search could mend.
struct Finding {
  /// "number", "loop", "length", "cut", "placement", "unknown" or "untranslated".
  std::string kind;
  /// In words for people.
  std::string reason;
  std::string source = {};
  std::string translation = {};
  /// Of the text or the document, from 1. In a format with no lines, the paragraph's number.
  std::int64_t line = 1;
  /// In a zipped document: the file that holds it.
  std::string part = {};
};

/// What the metric of LoadOptions::rerank makes of a sentence's translation.
struct Rating {
  /// With a metric that needs references, the mean with each of the other candidates as one.
  double score = 0;
  bool lower_is_better = false;
  /// These four are as in Finding.
  std::string source = {};
  std::string translation = {};
  std::int64_t line = 1;
  std::string part = {};
};

}  // namespace tolka
