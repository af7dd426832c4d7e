#pragma once

#include <functional>

#include "serve/html/lexer.h"
#include "serve/html/words.h"

namespace tolka::serve::html {

// An inline element or an object, at its place in a passage's text.
struct Element {
  std::string_view open;
  std::string_view close = {};  // Empty for an object.
  Span span = {};
  std::vector<size_t> children = {};
  bool follows_space = false;
  bool precedes_space = false;
};

// The prose between two breaks, with its inline markup taken out.
struct Passage {
  std::string_view source;  // With no white space at either end.
  std::string text;
  std::vector<Element> elements;  // The first stands for the whole.

  bool has_markup() const { return elements.size() > 1; }
};

// Those that have text, in order. They point into `html`.
std::vector<Passage> passages_of(std::string_view html);

// The passage in HTML, translated. `sentences` are views of its text, and `words_for` gives each one's
// translation, with origins in that sentence. Every tag comes back once, within the elements that it was in.
std::string translated(const Passage& passage, const std::vector<std::string_view>& sentences,
                       const std::function<std::vector<Word>(size_t)>& words_for);

}  // namespace tolka::serve::html
