#include "api/translation/inline_tags.h"

#include <array>

#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::array kNames{"b",    "i",     "u",    "em",  "strong", "span",
                            "mark", "small", "cite", "ins", "var",    "dfn"};

// Empty if the source spells it too.
std::string tag_of(size_t mark, bool closes, std::string_view source) {
  const std::string name = std::string(kNames[mark]) + ">";
  const bool is_taken = source.find("<" + name) != kNowhere || source.find("</" + name) != kNowhere;
  return is_taken ? "" : (closes ? "</" : "<") + name;
}

}  // namespace

std::string with_tags(std::string_view source, Span part, const std::vector<Span>& marks) {
  std::string text;
  size_t done = part.start;
  const auto put = [&](size_t mark, bool closes) {
    const size_t at = closes ? marks[mark].end : marks[mark].start;
    text.append(Span{done, at}.of(source)).append(tag_of(mark, closes, source));
    done = at;
  };
  std::vector<size_t> open;
  const auto close_until = [&](size_t at) {
    for (; !open.empty() && marks[open.back()].end <= at; open.pop_back()) put(open.back(), true);
  };
  for (size_t i = 0; i < std::min(marks.size(), kNames.size()); ++i) {
    if (marks[i].start < part.start || marks[i].end > part.end) continue;
    close_until(marks[i].start);
    put(i, false);
    open.push_back(i);
  }
  close_until(part.end);
  return text.append(Span{done, part.end}.of(source));
}

std::vector<Link> take_tags(std::string& translation, std::string_view source,
                            const std::vector<Span>& marks) {
  std::array<Span, kNames.size()> places;
  places.fill({kNowhere, 0});
  std::string text;
  for (std::string_view rest = translation; !rest.empty();) {
    size_t size = 0;
    for (size_t i = 0; i < 2 * kNames.size() && rest[0] == '<' && size == 0; ++i) {
      const std::string tag = tag_of(i / 2, i % 2 == 1, source);
      if (tag.empty() || !starts_with(rest, tag)) continue;
      size = tag.size();
      Span& place = places[i / 2];
      if (place.end == 0) (i % 2 == 1 ? place.end : place.start) = text.size();
    }
    if (size == 0) text += rest[0];
    rest.remove_prefix(std::max<size_t>(size, 1));
    if (size > 0 && starts_with(rest, " ") && (text.empty() || text.back() == ' ')) rest.remove_prefix(1);
  }
  translation = text::trim_right(text);
  std::vector<Link> links;
  for (size_t i = 0; i < std::min(marks.size(), kNames.size()); ++i) {
    if (places[i].start < places[i].end) links.push_back({marks[i], places[i]});
  }
  return links;
}

}  // namespace tolka::api
