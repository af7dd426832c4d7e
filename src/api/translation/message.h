// The syntax that software messages carry within their text.
#pragma once

#include "api/translation/marked_text.h"

namespace tolka::api {

// A passage in which paired tags, **bold** and [links](to) have become pairs of marks, and each ICU plural or
// select an object whose branches are translated apart.
class Message {
 public:
  explicit Message(const Inlines& source);

  // The first is the passage itself, and the rest are branches.
  const std::vector<Inlines>& parts() const { return parts_; }
  // The passage's translation, from that of each part, with the syntax as text again.
  Inlines assemble(std::vector<Inlines> translations) const;

 private:
  // Its text is pieces[0], the first branch, pieces[1], and so on.
  struct Choice {
    std::vector<std::string> pieces;
    std::vector<size_t> branches;  // Among the parts.
  };

  void add_text(std::string_view text, std::string_view number, int depth, Inlines& inlines);
  size_t add_choice(std::string_view text, std::string_view number, int depth, Inlines& inlines);
  Inlines as_text(std::vector<Inlines>& translations, size_t part) const;

  std::vector<Inlines> parts_;
  std::vector<Choice> choices_;
};

}  // namespace tolka::api
