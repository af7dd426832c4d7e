#include "serve/html/passage.h"

#include "formats/ascii.h"
#include "serve/html/entities.h"
#include "text/unicode.h"

namespace tolka::serve::html {
namespace {

constexpr std::string_view kSpace = " \t\n\r\f";

bool is_space(char c) {
  return kSpace.find(c) != std::string_view::npos;
}

// As a browser shows it: entities decoded, and each run of white space one space.
void append_prose(std::string_view source, std::string& text) {
  for (size_t at = 0; at < source.size(); ++at) {
    if (is_space(source[at])) {
      if (!text.empty() && text.back() != ' ') text += ' ';
    } else if (const Entity entity = source[at] == '&' ? entity_at(source.substr(at)) : Entity();
               entity.code != 0) {
      text::append_utf8(entity.code, text);
      at += entity.size - 1;
    } else {
      text += source[at];
    }
  }
}

Passage passage_of(const Piece* first, const Piece* last) {
  Passage passage{{}, "", {Element{}}};
  if (first == last) return passage;
  const char* start = first->source.data();
  const std::string_view end = (last - 1)->source;
  passage.source = formats::trim({start, static_cast<size_t>(end.data() - start) + end.size()}, kSpace);
  std::vector<size_t> open{0};
  const Piece* next_text = first;
  for (const Piece* piece = first; piece != last; ++piece) {
    const size_t at = passage.text.size();
    const bool follows_space = piece != first && is_space((piece - 1)->source.back());
    while (next_text != last && (next_text <= piece || next_text->kind != Piece::kText)) ++next_text;
    const bool precedes_space = next_text != last && is_space(next_text->source.front());
    if (piece->kind == Piece::kText) {
      append_prose(piece->source, passage.text);
    } else if (piece->kind == Piece::kClose) {
      Element& element = passage.elements[open.back()];
      element.close = piece->source;
      element.span.end = at;
      element.precedes_space = precedes_space;
      open.pop_back();
    } else {
      passage.elements[open.back()].children.push_back(passage.elements.size());
      if (piece->kind == Piece::kOpen) open.push_back(passage.elements.size());
      passage.elements.push_back({piece->source, {}, {at, at}, {}, follows_space, precedes_space});
    }
  }
  passage.elements.front().span = {0, passage.text.size()};
  return passage;
}

}  // namespace

std::vector<Passage> passages_of(std::string_view html) {
  const std::vector<Piece> pieces = cut(html);
  std::vector<Passage> passages;
  for (size_t first = 0, last = 0; first < pieces.size(); first = last + 1) {
    for (last = first; last < pieces.size() && pieces[last].kind != Piece::kBreak;) ++last;
    Passage passage = passage_of(pieces.data() + first, pieces.data() + last);
    if (!text::is_blank(passage.text)) passages.push_back(std::move(passage));
  }
  return passages;
}

}  // namespace tolka::serve::html
