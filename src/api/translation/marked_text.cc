#include "api/translation/marked_text.h"

#include "api/translation/characters.h"

namespace tolka::api {
namespace {

// Joiners are spelling in emoji and from Arabic to the Indic scripts, and U+200B parts words from Thai on.
bool spells_something(char32_t before, char32_t code) {
  if (is_emoji(code)) return true;
  if (code == 0x200c || code == 0x200d) return is_emoji(before) || (before >= 0x600 && before < 0x1900);
  if (code == 0x200b) return before >= 0xe00 && before < 0x1800;
  const bool selects_glyph = (code >= 0x180b && code <= 0x180f) || (code >= 0xfe00 && code < 0xfe0f) ||
                             (code >= 0xe0100 && code <= 0xe01ef);
  return selects_glyph;
}

void append_visible(std::string_view run, std::string& text) {
  if (is_ascii(run)) {
    text += run;
    return;
  }
  for (size_t at = 0; at < run.size();) {
    const auto [code, size] = text::character_at(run, at);
    if (!text::is_zero_width(code) || spells_something(code_before(text, text.size()), code))
      text += run.substr(at, size);
    at += size;
  }
}

}  // namespace

MarkedText::MarkedText(const Inlines& inlines) : elements(1) {
  std::vector<size_t> open{0};
  size_t first_since_text = 1;  // The elements from here on have met no text after their start.
  for (const Inline& item : inlines) {
    const size_t at = text.size();
    const bool follows_space = at > 0 && text.back() == ' ';
    if (item.kind == Inline::kText) {
      // The spaces on both sides of a mark are one.
      const bool doubles_space =
          follows_space && item.text.substr(0, 1) == " " && !edges.empty() && edges.back() == at;
      for (; doubles_space && first_since_text < elements.size(); ++first_since_text)
        elements[first_since_text].precedes_space = true;
      append_visible(std::string_view(item.text).substr(doubles_space ? 1 : 0), text);
      first_since_text = elements.size();
    } else if (item.kind == Inline::kWrap) {
      text += ' ';
      wraps.push_back({{at, at + 1}, item});
    } else if (item.kind == Inline::kClose) {
      elements[open.back()].close = item;
      elements[open.back()].span.end = at;
      edges.push_back(at);
      open.pop_back();
    } else {
      elements[open.back()].children.push_back(elements.size());
      if (item.kind == Inline::kOpen) open.push_back(elements.size());
      if (item.kind == Inline::kObject) {
        objects.push_back(elements.size());
        text += kObjectMark;
      } else {
        edges.push_back(at);
      }
      elements.push_back({item, {}, {at, text.size()}, {}, follows_space});
    }
  }
  elements.front().span = {0, text.size()};
  for (Element& element : elements)
    element.precedes_space = element.precedes_space || text::is_space(code_at(text, element.span.end));
}

bool MarkedText::has_mark_within(Span sentence) const {
  const auto edge = std::upper_bound(edges.begin(), edges.end(), sentence.start);
  return edge != edges.end() && *edge < sentence.end;
}

std::vector<size_t>::const_iterator MarkedText::first_object_from(size_t offset) const {
  return std::partition_point(objects.begin(), objects.end(),
                              [&](size_t index) { return elements[index].span.start < offset; });
}

size_t MarkedText::object_at(size_t offset) const {
  const auto object = first_object_from(offset);
  return object != objects.end() && elements[*object].span.start == offset ? *object : 0;
}

std::string MarkedText::shown(Span span) const {
  auto object = first_object_from(span.start);
  std::string result;
  for (; object != objects.end() && elements[*object].span.end <= span.end; ++object) {
    const Element& element = elements[*object];
    result.append(Span{span.start, element.span.start}.of(text)).append(element.open.text);
    span.start = element.span.end;
  }
  return result.append(span.of(text));
}

}  // namespace tolka::api
