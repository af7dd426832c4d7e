// What each token is to a sentence, given the elements around it.
#pragma once

#include "documents/html/lexer.h"

namespace tolka::documents::html {

struct Element {
  enum Role {
    kBreak,  // No sentence crosses it.
    kText,
    kSpace,
    kWrap,
    kOpen,  // Of an inline element, whether or not it is well nested.
    kClose,
    // These stand for all tokens up to `last`.
    kObject,
    kControl,  // Of a form. An object within a sentence, but no part of one that it only stands beside.
    kAnchor,
  };

  Role role = kBreak;
  bool is_forbidden = false;  // By translate="no" or its like, which also covers attributes.
  size_t last = 0;            // The token that closes it, or else itself.
};

// One for each token. Linear in time.
std::vector<Element> elements_of(std::string_view source, const std::vector<Token>& tokens);

// The attributes of a tag that hold text for readers.
std::vector<Attribute> prose_attributes(std::string_view source, const Token& tag);

}  // namespace tolka::documents::html
