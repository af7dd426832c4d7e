// Python's methods of strings. Places and lengths count characters, and quoted bytes stay quoted.

#include <utf8proc.h>

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/lexer.h"
#include "text/jinja/printing.h"
#include "text/unicode.h"

namespace tolka::text::jinja {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

utf8proc_category_t category_of(char32_t code) {
  return utf8proc_category(static_cast<int32_t>(code));
}

bool is_cased(char32_t code) {
  return category_of(code) >= UTF8PROC_CATEGORY_LU && category_of(code) <= UTF8PROC_CATEGORY_LT;
}

// Calls visit(at, character) for each.
template <typename Visit>
void each_character(const Text& text, const Visit& visit) {
  Budget::scan(16 * text.size());
  for (size_t at = 0; at < text.size();) {
    const Character c = character_at(text.bytes(), at);
    visit(at, c);
    at += c.size;
  }
}

Text recased(const Text& text, std::string_view how) {
  Text result;
  bool follows_cased = false;
  each_character(text, [&](size_t at, Character c) {
    const bool rises =
        how == "upper" || (how == "title" && !follows_cased) || (how == "capitalize" && at == 0);
    const auto code = static_cast<int32_t>(c.code);
    std::string bytes;
    if (rises && c.code == U'ß') {
      bytes = how == "upper" ? "SS" : "Ss";
    } else if (!rises && c.code == U'Σ' && follows_cased &&
               !is_cased(character_at(text.bytes(), at + c.size).code)) {
      bytes = "ς";
    } else {
      append_utf8(rises ? utf8proc_toupper(code) : utf8proc_tolower(code), bytes);
    }
    result.append(bytes, text.is_quoted(at));
    follows_cased = is_cased(c.code);
  });
  return result;
}

Text stripped(const Text& text, const Value& characters, bool left, bool right) {
  const auto goes = [&](size_t at, Character c) {
    Budget::step();
    return characters.is_absent() ? is_python_space(c.code)
                                  : characters.text().find(text.bytes().substr(at, c.size)) != kNowhere;
  };
  size_t begin = 0;
  size_t end = text.size();
  for (Character c; left && begin < end && goes(begin, c = character_at(text.bytes(), begin));)
    begin += c.size;
  while (right && begin < end) {
    const Character c = character_before(text.bytes(), end);
    if (!goes(end - c.size, c)) break;
    end -= c.size;
  }
  return text.part(begin, end);
}

struct Range {
  size_t begin;
  size_t end;
};

// Up to `most` places that do not overlap, from the left or from the right, in rising order. An empty text is
// found around each character.
Vector<Range> occurrences(const Text& text, std::string_view wanted, int64_t most, bool from_right = false) {
  Vector<Range> found;
  const auto wants_more = [&] { return most < 0 || found.size() < static_cast<size_t>(most); };
  if (from_right) {
    for (size_t end = text.size(); end >= wanted.size() && wants_more(); --end) {
      Budget::scan(wanted.size());
      if (text.bytes().substr(end - wanted.size(), wanted.size()) != wanted) continue;
      found.push_back({end - wanted.size(), end});
      if (wanted.empty()) break;
      end -= wanted.size() - 1;
    }
    std::reverse(found.begin(), found.end());
    return found;
  }
  for (size_t at = 0; wants_more() && (at = text.find(wanted, at)) != kNowhere;) {
    found.push_back({at, at + wanted.size()});
    if (at == text.size()) break;
    at += wanted.empty() ? character_at(text.bytes(), at).size : wanted.size();
  }
  return found;
}

Values parts_between(const Text& text, const Vector<Range>& cuts) {
  Values parts;
  size_t done = 0;
  for (const Range& cut : cuts) {
    parts.emplace_back(text.part(done, cut.begin));
    done = cut.end;
  }
  parts.emplace_back(text.part(done, text.size()));
  return parts;
}

Values split(const Text& text, const Arguments& arguments, bool from_right) {
  const auto [separator, limit] = arguments.bind("sep", "maxsplit");
  const int64_t most = limit.is_undefined() ? -1 : limit.integer();
  if (!separator.is_absent()) {
    require(separator.text().size() > 0, "a separator is empty");
    return parts_between(text, occurrences(text, separator.text().bytes(), most, from_right));
  }
  const Text inner = stripped(text, {}, !from_right, from_right);
  Vector<Range> gaps;
  each_character(inner, [&](size_t at, Character c) {
    if (!is_python_space(c.code)) return;
    if (gaps.empty() || gaps.back().end != at) gaps.push_back({at, at});
    gaps.back().end += c.size;
  });
  if (most >= 0 && gaps.size() > static_cast<size_t>(most))
    from_right ? gaps.erase(gaps.begin(), gaps.end() - most) : gaps.erase(gaps.begin() + most, gaps.end());
  Values words = parts_between(inner, gaps);
  words.erase(std::remove_if(words.begin(), words.end(), [](const Value& word) { return !word.is_true(); }),
              words.end());
  return words;
}

Values lines_of(const Text& text, bool keeps_ends) {
  Vector<Range> ends;
  each_character(text, [&](size_t at, Character c) {
    if (!is_one_of(c.code, U"\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")) return;
    const bool is_second_half = c.code == '\n' && at > 0 && text.bytes()[at - 1] == '\r';
    if (!is_second_half) ends.push_back({at, at});
    ends.back().end += c.size;
    if (keeps_ends) ends.back().begin = ends.back().end;
  });
  Values lines = parts_between(text, ends);
  if (!lines.back().is_true()) lines.pop_back();
  return lines;
}

bool has_affix(const Text& text, const Value& affix, bool at_start) {
  if (const List* list = affix.if_list(); list != nullptr && list->kind == ListKind::kTuple) {
    return std::any_of(list->items.begin(), list->items.end(),
                       [&](const Value& one) { return has_affix(text, one, at_start); });
  }
  Budget::scan(affix.text().size());
  return (at_start ? starts_with : ends_with)(text.bytes(), affix.text().bytes());
}

// Nothing if `name` is no such method.
std::optional<bool> classify(const Text& text, std::string_view name) {
  const auto count = [&](bool (*holds)(char32_t)) {
    size_t bytes = 0;
    each_character(text, [&](size_t /*at*/, Character c) { bytes += holds(c.code) ? c.size : 0; });
    return bytes;
  };
  const auto all = [&](bool (*holds)(char32_t)) { return text.size() > 0 && count(holds) == text.size(); };
  const auto all_cased = [&](bool (*holds)(char32_t)) {
    return count(holds) > 0 && count(holds) == count(is_cased);
  };
  if (name == "isspace") return all(is_python_space);
  if (name == "isdigit" || name == "isdecimal") return all(is_digit);
  if (name == "isalpha") return all(is_letter);
  if (name == "isalnum") return all([](char32_t c) { return is_letter(c) || is_digit(c); });
  if (name == "isupper") return all_cased([](char32_t c) { return category_of(c) == UTF8PROC_CATEGORY_LU; });
  if (name == "islower") return all_cased([](char32_t c) { return category_of(c) == UTF8PROC_CATEGORY_LL; });
  return std::nullopt;
}

// Fields may be empty, a number or a name.
Text formatted(const Text& pattern, const Arguments& arguments) {
  const std::string_view bytes = pattern.bytes();
  Text result;
  size_t done = 0;
  for (size_t next = 0, at = 0; (at = bytes.find_first_of("{}", done)) != kNowhere;) {
    const bool is_doubled = at + 1 < bytes.size() && bytes[at + 1] == bytes[at];
    result.append(pattern, done, at + (is_doubled ? 1 : 0));
    done = at + 2;
    if (is_doubled) continue;
    const size_t end = bytes.find('}', at);
    require(end != kNowhere && end > at, "a brace in a format has no partner");
    const std::string_view field = bytes.substr(at + 1, end - at - 1);
    const size_t index = field.empty() ? next++ : parse_count(field).value_or(INT32_MAX);
    const Value* value = index < arguments.positional.size() ? &arguments.positional[index] : nullptr;
    Budget::scan(field.size() * arguments.named.size());
    for (const auto& named : arguments.named) value = named.first == field ? &named.second : value;
    if (value == nullptr)
      fail("the format field '{{{}}}' has no value, or is not supported", printable(field));
    print(*value, result);
    done = end + 1;
  }
  result.append(pattern, done);
  return result;
}

}  // namespace

Text joined(const Values& items, const Text& separator) {
  Text text;
  for (const Value& item : items) {
    if (&item != items.data()) text.append(separator);
    print(item, text);
  }
  return text;
}

Text interpolated(const Text& pattern, const Values& values) {
  Text result;
  size_t done = 0;
  size_t next = 0;
  for (size_t at = 0; (at = pattern.find("%", done)) != kNowhere; done = at + 2) {
    const std::string_view field = pattern.bytes().substr(at, 2);
    result.append(pattern, done, at + (field == "%%" ? 1 : 0));
    if (field == "%%") continue;
    require(field == "%s" || field == "%d", "the format '{}' is not supported", printable(field));
    require(next < values.size(), "a format has too few values");
    const Value& value = values[next++];
    print(field == "%d" ? value.integer() : value, result);
  }
  require(next == values.size(), "a format has too many values");
  result.append(pattern, done);
  return result;
}

Value call_string_method(const Text& text, std::string_view name, const Arguments& arguments) {
  if (name == "strip" || name == "lstrip" || name == "rstrip")
    return stripped(text, arguments.bind("chars")[0], name != "rstrip", name != "lstrip");
  if (name == "split" || name == "rsplit") return split(text, arguments, name == "rsplit");
  if (name == "splitlines") return lines_of(text, arguments.bind("keepends")[0].is_true());
  if (name == "startswith" || name == "endswith")
    return has_affix(text, arguments.bind("prefix")[0], name == "startswith");
  if (name == "removeprefix" || name == "removesuffix") {
    const Value affix = arguments.bind("prefix")[0];
    const size_t size = has_affix(text, affix, name == "removeprefix") ? affix.text().size() : 0;
    return name == "removeprefix" ? text.part(size, text.size()) : text.part(0, text.size() - size);
  }
  if (name == "replace") {
    const auto [from, to, count] = arguments.bind("old", "new", "count");
    const auto places = occurrences(text, from.text().bytes(), count.is_absent() ? -1 : count.integer());
    return joined(parts_between(text, places), to.text());
  }
  if (name == "count") return occurrences(text, arguments.bind("sub")[0].text().bytes(), -1).size();
  if (name == "find" || name == "rfind" || name == "index" || name == "rindex") {
    const auto places = occurrences(text, arguments.bind("sub")[0].text().bytes(), 1, name[0] == 'r');
    require(!places.empty() || ends_with(name, "find"), "'{}' does not find its text", name);
    return places.empty() ? Value(int64_t{-1}) : length_of(text.part(0, places[0].begin));
  }
  if (name == "partition" || name == "rpartition") {
    const Value separator = arguments.bind("sep")[0];
    const auto places = occurrences(text, separator.text().bytes(), 1, name[0] == 'r');
    const size_t edge = name[0] == 'r' ? 0 : text.size();
    const Range cut = places.empty() ? Range{edge, edge} : places[0];
    return {Values{text.part(0, cut.begin), text.part(cut.begin, cut.end), text.part(cut.end, text.size())},
            ListKind::kTuple};
  }
  if (name == "join") {
    const Values items = items_of(arguments.bind("iterable")[0]);
    for (const Value& item : items) item.text();
    return joined(items, text);
  }
  if (name == "format") return formatted(text, arguments);
  if (name == "upper" || name == "lower" || name == "title" || name == "capitalize")
    return recased(text, name);
  if (const std::optional<bool> holds = classify(text, name)) return *holds;
  fail("the method '{}' is not supported", name);
}

}  // namespace tolka::text::jinja
