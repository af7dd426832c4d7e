// Spells a block's inline content so that a parser finds the same spans in it, whatever their new order.
#pragma once

#include "documents/markdown/escaping.h"

namespace tolka::documents::markdown {

class InlineWriter {
 public:
  // Text from a translation.
  void add_text(std::string_view text);
  // A token of the file, and how it is to be spelt. The tokens of Markdown's spans must be well nested.
  void add_token(std::string_view source, const Token& token, std::string spelling);

  std::string finish(const Context& context) &&;

 private:
  struct Piece {
    enum Kind { kNew, kOld, kSealed, kUrl, kSpace, kWrap, kHardBreak, kOpen, kClose, kLinkOpen, kLinkClose };

    Kind kind = kSpace;
    std::string text = {};
    // Of kOpen, the HTML element that does the same. Of the kLinkClose of a link that its own text names,
    // that label.
    std::string name = {};
    size_t partner = 0;  // Of kOpen.
  };

  static bool run_together(const Piece& left, const Piece& right);
  void add_space(Piece space);
  void add_solid(Piece piece);
  void close_emphasis(std::string spelling);

  char32_t character_beside(size_t at, int step) const;
  bool is_delimited(size_t open, const std::vector<size_t>& outer) const;
  void mend_emphasis();
  void mend_line_starts(const Context& context);
  bool is_url_delimited(size_t at) const;
  Draft draft() const;

  std::vector<Piece> pieces_;
  // Emphasis cannot start or end with white space, nor be empty. So these wait for the next solid piece.
  Piece space_;
  std::vector<Piece> openers_;
  std::vector<size_t> open_;         // Among the pieces.
  std::vector<size_t> link_starts_;  // In the file.
};

}  // namespace tolka::documents::markdown
