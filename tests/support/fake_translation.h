// Translations with no model, which keep the promises of documents/passage.h.
#pragma once

#include <algorithm>
#include <random>

#include "documents/passage.h"

namespace tolka::testing {

using documents::Inline;
using documents::Inlines;

// Each run's ASCII letters in capitals.
inline Inlines in_capitals(Inlines inlines) {
  for (Inline& item : inlines) {
    if (item.kind != Inline::kText) continue;
    for (char& c : item.text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  return inlines;
}

// The children of the pair that `at` is within, in any order. Most runs become what some format must escape.
inline Inlines scrambled_children(const Inlines& source, size_t& at, std::mt19937& random) {
  static const std::vector<std::string> words{
      "<b>",     "&amp;", "\"'", "\\", "*a* _b_", "`",   "[a](b)", "# a", "- a", "1. a", "|",
      "a --> b", "]]>",   "%",   "{",  "}",       "é日", "a b c",  "12",  "===", "~~~",  "</p>"};
  std::vector<Inlines> children;
  while (at < source.size() && source[at].kind != Inline::kClose) {
    Inlines& child = children.emplace_back(1, source[at++]);
    if (child[0].kind == Inline::kText && random() % 4 > 0) child[0].text = words[random() % words.size()];
    if (child[0].kind != Inline::kOpen) continue;
    const Inlines inner = scrambled_children(source, at, random);
    child.insert(child.end(), inner.begin(), inner.end());
    child.push_back(source[at++]);
  }
  std::shuffle(children.begin(), children.end(), random);
  Inlines all;
  for (const Inlines& child : children) all.insert(all.end(), child.begin(), child.end());
  return all;
}

inline Inlines scrambled(const Inlines& source, std::mt19937& random) {
  size_t at = 0;
  Inlines all = scrambled_children(source, at, random);
  auto wrap = source.begin();
  for (Inline& item : all) {
    if (item.kind != Inline::kWrap) continue;
    wrap = std::find_if(wrap, source.end(), [](const Inline& other) { return other.kind == Inline::kWrap; });
    item = *wrap++;
  }
  return all;
}

}  // namespace tolka::testing
