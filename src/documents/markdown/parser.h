// Markdown as the tokens of the HTML that it stands for, each with its place in the file.
#pragma once

#include <set>

#include "documents/html/segments.h"
#include "documents/markdown/syntax.h"

namespace tolka::documents::markdown {

// A paragraph, a heading or a cell.
struct Block {
  html::Range tokens;
  bool is_heading = false;
  bool is_cell = false;
};

struct Parsed {
  // The file, with spaces for the markers of block quotes that lie within HTML.
  std::string view;
  // Emphasis is "em", "strong" or "del", a link "a" and an image "img". A hard line break is a kBreak called
  // "br".
  std::vector<Token> tokens;
  std::vector<Block> blocks;
  std::vector<std::pair<html::Segment, Inlines>> titles;  // Of links and images. They count as attributes.
  std::set<std::string> fragments;                        // What follows the "#" of links within the file.
};

Parsed parse(std::string_view source);

}  // namespace tolka::documents::markdown
