#include "documents/markdown/writer.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::documents::markdown {
namespace {

bool is_word(char32_t code) {
  return text::is_letter(code) || text::is_digit(code) || text::is_mark(code);
}

// Parsers disagree on symbols, so those count as neither this nor a word.
bool is_space_or_punctuation(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code));
  return code == ' ' || category == UTF8PROC_CATEGORY_ZS ||
         (code < 0x80 && is_punctuation(static_cast<char>(code))) ||
         (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO);
}

// Whether a delimiter between these characters acts towards `inner`, by CommonMark's rule of flanking.
bool flanks(char32_t outer, char32_t inner) {
  return !text::is_space(inner) && (is_word(inner) || is_space_or_punctuation(outer));
}

// Whether this tag, at the start of a line, would end the paragraph. Other such tags never move.
bool starts_html_block(std::string_view tag) {
  if (!starts_with(tag, "<")) return false;
  const std::string name = lower_case(TextRange{1, skip_to(tag, 1, " \t\r\n/>")}.of(tag));
  return is_any_of(byte_at(tag, 1), "!?") ||
         html::is_among(" basefont dialog menuitem param source textarea track ", name);
}

std::string bracketed_url(const std::string& url) {
  return starts_with(url, "www.") ? "[" + url + "](http://" + url + ")" : "<" + url + ">";
}

}  // namespace

void InlineWriter::add_text(std::string_view text) {
  std::string plain(text);
  std::replace_if(
      plain.begin(), plain.end(), [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  const size_t end = text::trim_right(plain).size();
  const size_t begin = end - text::trim(plain).size();
  add_space({Piece::kSpace, plain.substr(0, begin)});
  if (end > begin) add_solid({Piece::kNew, plain.substr(begin, end - begin)});
  add_space({Piece::kSpace, plain.substr(end)});
}

void InlineWriter::add_token(std::string_view source, const Token& token, std::string spelling) {
  const bool is_link = token.text == "a" || token.text == "img";
  if (token.kind == Token::kSpace && token.text == spelling) {
    add_space({Piece::kSpace, std::move(spelling)});
  } else if (token.kind == Token::kText || token.kind == Token::kSpace) {
    add_solid({Piece::kOld, std::move(spelling)});
  } else if (token.kind == Token::kWrap) {
    add_space({Piece::kWrap, std::move(spelling)});
  } else if (token.kind == Token::kBreak && token.text == "br") {
    space_ = {};
    pieces_.push_back({Piece::kHardBreak, std::move(spelling)});
  } else if (!token.is_markdown || (token.kind != Token::kOpen && token.kind != Token::kClose)) {
    const bool is_url = !spelling.empty() && url_size(spelling, 0) > 0 && link_starts_.empty();
    add_solid({is_url ? Piece::kUrl : Piece::kSealed, std::move(spelling)});
  } else if (!is_link) {
    token.kind == Token::kOpen ? openers_.push_back({Piece::kOpen, std::move(spelling), token.text})
                               : close_emphasis(std::move(spelling));
  } else if (token.kind == Token::kOpen) {
    link_starts_.push_back(token.span.end);
    add_solid({Piece::kLinkOpen, std::move(spelling)});
  } else if (!link_starts_.empty()) {
    const bool is_own_label = spelling == "]" || spelling == "][]";
    std::string label =
        is_own_label ? on_one_line(TextRange{link_starts_.back(), token.span.begin}.of(source)) : "";
    link_starts_.pop_back();
    add_solid({Piece::kLinkClose, std::move(spelling), std::move(label)});
  }
}

// A blank line would end the block, and spaces before a line end would make it a hard break.
void InlineWriter::add_space(Piece space) {
  if (space_.kind == Piece::kWrap) return;
  if (space.kind == Piece::kWrap) {
    space_ = std::move(space);
  } else {
    space_.text += space.text;
  }
}

// Code cannot touch code, and math can touch neither math nor a word.
bool InlineWriter::run_together(const Piece& left, const Piece& right) {
  const char last = left.text.back();
  const char first = right.text[0];
  if (left.kind == Piece::kSealed && right.kind == Piece::kSealed && first == last)
    return is_any_of(first, "`$");
  return (left.kind == Piece::kSealed && last == '$' && is_alphanumeric(first)) ||
         (right.kind == Piece::kSealed && first == '$' && is_alphanumeric(last));
}

void InlineWriter::add_solid(Piece piece) {
  if (piece.text.empty()) return;
  if (pieces_.empty() || pieces_.back().kind == Piece::kHardBreak)
    space_ = {Piece::kSpace, space_.kind == Piece::kWrap ? "" : std::string(trim(space_.text))};
  if (!space_.text.empty()) pieces_.push_back(std::move(space_));
  space_ = {};
  for (Piece& opener : openers_) {
    open_.push_back(pieces_.size());
    pieces_.push_back(std::move(opener));
  }
  openers_.clear();
  if (!pieces_.empty() && run_together(pieces_.back(), piece))
    pieces_.push_back({Piece::kSealed, "<!-- -->"});
  pieces_.push_back(std::move(piece));
}

void InlineWriter::close_emphasis(std::string spelling) {
  if (!openers_.empty()) return openers_.pop_back();
  if (open_.empty()) return;
  pieces_[open_.back()].partner = pieces_.size();
  open_.pop_back();
  pieces_.push_back({Piece::kClose, std::move(spelling)});
}

// The character on one side of the run of delimiters that a piece is in.
char32_t InlineWriter::character_beside(size_t at, int step) const {
  constexpr int kLongestRun = 4;
  const char delimiter = pieces_[at].text[0];
  for (int i = 0; i < kLongestRun && (at += static_cast<size_t>(step)) < pieces_.size(); ++i) {
    const auto& [kind, text, name, partner] = pieces_[at];
    if (kind == Piece::kWrap || (kind == Piece::kHardBreak && step < 0)) break;
    if ((kind == Piece::kOpen || kind == Piece::kClose) && text[0] == delimiter) continue;
    return step > 0 ? text::character_at(text, 0).code : text::character_before(text, text.size()).code;
  }
  return ' ';
}

// Whether a parser pairs these delimiters. `outer` are the open ones of the same character.
bool InlineWriter::is_delimited(size_t open, const std::vector<size_t>& outer) const {
  const std::string& delimiter = pieces_[open].text;
  const size_t close = pieces_[open].partner;
  const char32_t before = character_beside(open, -1);
  const char32_t first = character_beside(open, 1);
  const char32_t after = character_beside(close, 1);
  if (!flanks(before, first) || !flanks(after, character_beside(close, -1))) return false;
  if (delimiter[0] == '_' && !(is_space_or_punctuation(before) && is_space_or_punctuation(after)))
    return false;
  if (open > 0 && pieces_[open - 1].kind == Piece::kClose && pieces_[open - 1].text[0] == delimiter[0])
    return false;
  if (outer.empty()) return true;
  const bool may_close_outer = !text::is_space(before) && (is_word(before) || !is_word(first));
  return outer.size() == 1 && delimiter[0] != '~' && pieces_[outer[0]].text != delimiter && !may_close_outer;
}

// Emphasis that Markdown cannot spell at its place, as in `**note:**this`, is written in HTML. That changes
// the neighbours of other delimiters, so it goes on until none changes.
void InlineWriter::mend_emphasis() {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    std::map<char, std::vector<size_t>> open;
    for (size_t at = 0; at < pieces_.size(); ++at) {
      Piece& piece = pieces_[at];
      if (piece.kind != Piece::kOpen || piece.partner == 0) continue;
      Piece& close = pieces_[piece.partner];
      std::vector<size_t>& outer = open[piece.text[0]];
      while (!outer.empty() && pieces_[outer.back()].partner < at) outer.pop_back();
      if (is_delimited(at, outer)) {
        outer.push_back(at);
        continue;
      }
      has_changed = true;
      if (piece.text[0] == '_') {  // Asterisks also work within a word.
        close.text = piece.text.assign(piece.text.size(), '*');
        --at;
      } else {
        close = {Piece::kSealed, "</" + piece.name + ">"};
        piece = {Piece::kSealed, "<" + piece.name + ">"};
      }
    }
  }
}

// Some tags start a block of HTML if they are first on a line, and any does if it is alone on the first line.
void InlineWriter::mend_line_starts(const Context& context) {
  for (size_t at = 0; at < pieces_.size(); ++at) {
    Piece& piece = pieces_[at];
    if (piece.kind != Piece::kSealed || piece.text[0] != '<') continue;
    if (at == 0 && pieces_.size() > 1 && pieces_[1].kind == Piece::kWrap) pieces_[1] = {Piece::kSpace, " "};
    if (!starts_html_block(piece.text)) continue;
    if (at > 0 && pieces_[at - 1].kind == Piece::kWrap) {
      pieces_[at - 1] = {Piece::kSpace, " "};
    } else if (at == 0 ? context.starts_line : pieces_[at - 1].kind == Piece::kHardBreak) {
      piece.text.insert(0, "<wbr>");
    }
  }
}

// Whether a bare URL is still a link, and the same one, between its neighbours.
bool InlineWriter::is_url_delimited(size_t at) const {
  if (at > 0 && pieces_[at - 1].kind != Piece::kWrap && pieces_[at - 1].kind != Piece::kHardBreak) {
    const char before = pieces_[at - 1].text.back();
    if (starts_with(pieces_[at].text, "www.") ? !is_any_of(before, " \t*_~(")
                                              : before != ' ' && (!is_punctuation(before) || before == '\\'))
      return false;
  }
  while (++at < pieces_.size()) {
    const Piece& next = pieces_[at];
    if (next.kind == Piece::kWrap) break;
    const size_t end = skip(next.text, 0, next.kind == Piece::kClose ? "*_~" : "?!.,:;)'\"");
    if (end < next.text.size())
      return is_any_of(next.text[end], " \t") ||
             (end == 0 && next.kind == Piece::kSealed && next.text[0] == '<');
  }
  return true;
}

Draft InlineWriter::draft() const {
  Draft draft;
  std::vector<size_t> links;
  for (size_t at = 0; at < pieces_.size(); ++at) {
    const auto& [kind, text, label, partner] = pieces_[at];
    switch (kind) {
      case Piece::kNew:
      case Piece::kSpace: draft.append(text, Draft::kNew); break;
      case Piece::kOld:
      case Piece::kOpen:
      case Piece::kClose: draft.append(text, Draft::kOld); break;
      case Piece::kWrap:
      case Piece::kHardBreak: draft.append(text, Draft::kLineEnd); break;
      case Piece::kUrl:
        draft.append(is_url_delimited(at) ? text : bracketed_url(text), Draft::kSealed);
        break;
      case Piece::kSealed: draft.append(text, Draft::kSealed); break;
      case Piece::kLinkOpen:
        draft.append(text, Draft::kSealed);
        links.push_back(draft.text.size());
        break;
      case Piece::kLinkClose: {
        const TextRange inner = draft.links.emplace_back(TextRange{links.back(), draft.text.size()});
        links.pop_back();
        bool is_same = inner.of(draft.text) == label &&
                       (at + 1 == pieces_.size() ||
                        !(is_any_of(pieces_[at + 1].text[0], "[(:") || pieces_[at + 1].text == "!["));
        // An escape would change the label.
        for (size_t i = inner.begin; i < inner.end && is_same; ++i)
          is_same = draft.origins[i] != Draft::kNew || !is_any_of(draft.text[i], "\\`*_~$<&|\xA0");
        draft.append(label.empty() || is_same ? text : "][" + label + "]", Draft::kSealed);
      }
    }
  }
  return draft;
}

std::string InlineWriter::finish(const Context& context) && {
  if (space_.kind == Piece::kSpace) {
    openers_.clear();
    add_solid({Piece::kNew, std::string(trim(std::exchange(space_, {}).text))});
  }
  mend_emphasis();
  mend_line_starts(context);
  return escaped(draft(), context);
}

}  // namespace tolka::documents::markdown
