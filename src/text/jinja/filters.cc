// Jinja's filters and tests.

#include <algorithm>
#include <cmath>
#include <locale>
#include <map>
#include <sstream>

#include "core/ascii.h"
#include "core/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/lexer.h"
#include "text/jinja/printing.h"
#include "text/unicode.h"

namespace tolka::text::jinja {
namespace {

// Follows a path such as "function.name". With none, it gives the item itself.
Value follow(Value item, const Value& path) {
  if (path.is_absent()) return item;
  if (path.if_text() == nullptr) return item_of(item, path);
  for (const Value& part : items_of(call_string_method(path.text(), "split", {{Text(".")}, {}}))) {
    const std::optional<Index> index = parse_count(part.text().bytes());
    item = item_of(item, index ? Value(int64_t{*index}) : part);
  }
  return item;
}

// Each item, after what it is compared by.
Entries with_keys(const Values& items, const Value& is_case_sensitive, const Value& path) {
  Entries keyed;
  for (const Value& item : items) {
    const Value key = follow(item, path);
    const bool folds = key.if_text() != nullptr && !is_case_sensitive.is_true();
    keyed.emplace_back(folds ? call_string_method(key.text(), "lower", {}) : key, item);
  }
  return keyed;
}

Value sorted(Entries keyed, bool is_reversed) {
  std::stable_sort(keyed.begin(), keyed.end(), [&](const auto& a, const auto& b) {
    return is_reversed ? is_less(b.first, a.first) : is_less(a.first, b.first);
  });
  Values items;
  for (const auto& entry : keyed) items.push_back(entry.second);
  return items;
}

Value best_or_unique(std::string_view name, const Value& input, const Arguments& arguments) {
  const auto [is_case_sensitive, path] = arguments.bind("case_sensitive", "attribute");
  const Entries keyed = with_keys(items_of(input), is_case_sensitive, path);
  if (name != "unique") {
    const auto best = std::min_element(keyed.begin(), keyed.end(), [&](const auto& a, const auto& b) {
      return name == "max" ? is_less(b.first, a.first) : is_less(a.first, b.first);
    });
    return best != keyed.end() ? best->second : Value();
  }
  Entries seen;
  Values items;
  for (const auto& entry : keyed) {
    if (find(seen, entry.first) != nullptr) continue;
    seen.push_back(entry);
    items.push_back(entry.second);
  }
  return {std::move(items), ListKind::kGenerator};
}

Value take_first(Arguments& arguments) {
  require(!arguments.positional.empty(), "an argument is missing");
  Value first = arguments.positional.front();
  arguments.positional.erase(arguments.positional.begin());
  return first;
}

Value selected(std::string_view name, const Value& input, Arguments arguments) {
  const Value path = ends_with(name, "attr") ? take_first(arguments) : Value();
  const Value test = arguments.positional.empty() ? Value() : take_first(arguments);
  Values items;
  for (const Value& item : input.is_true() ? items_of(input) : Values()) {
    const Value tested = follow(item, path);
    const bool holds =
        test.is_undefined() ? tested.is_true() : apply_test(test.text().bytes(), tested, arguments);
    if (holds == starts_with(name, "select")) items.push_back(item);
  }
  return {std::move(items), ListKind::kGenerator};
}

Value mapped(const Value& input, Arguments arguments) {
  Values items = input.is_true() ? items_of(input) : Values();
  if (arguments.positional.empty()) {
    const auto [path, fallback] = arguments.bind("attribute", "default");
    for (Value& item : items) {
      item = follow(item, path);
      if (item.is_undefined() && !fallback.is_absent()) item = fallback;
    }
  } else {
    const Value filter = take_first(arguments);
    require(filter.text().bytes() != "map", "'map' within 'map' is not supported");
    for (Value& item : items) item = apply_filter(filter.text().bytes(), item, arguments);
  }
  return {std::move(items), ListKind::kGenerator};
}

std::optional<double> number_in(const Value& input) {
  if (input.is_undefined()) input.refuse("");
  if (input.is_number()) return input.number();
  if (input.if_text() == nullptr) return std::nullopt;
  Budget::scan(16 * (input.text().size() + 64));
  std::istringstream stream{std::string(trim(input.text().bytes()))};
  stream.imbue(std::locale::classic());
  double number = 0;
  return stream >> number && stream.eof() ? std::optional(number) : std::nullopt;
}

Value to_integer(const Value& input, const Value& fallback) {
  if (input.is_integer()) return input.integer();
  const std::optional<double> number = number_in(input);
  if (!number || std::isnan(*number)) return fallback.is_undefined() ? Value(int64_t{0}) : fallback;
  if (const Text* text = input.if_text()) {
    if (const std::optional<Index> exact = parse_count(text->bytes())) return int64_t{*exact};
  }
  require(std::fabs(*number) < 0x1p63, "integers beyond 64 bits are not supported");
  return static_cast<int64_t>(*number);
}

Value indented(const Value& input, const Arguments& arguments) {
  const auto [width, has_first, has_blank] = arguments.bind("width", "first", "blank");
  const Value lead = width.if_text() != nullptr
                         ? width
                         : calculate("*", Text(" "), width.is_undefined() ? size_t{4} : width);
  const Values lines =
      items_of(call_string_method(calculate("+", input, Text("\n")).text(), "splitlines", {}));
  Text text;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) text.append("\n");
    if (i == 0 ? has_first.is_true() : has_blank.is_true() || lines[i].is_true()) text.append(lead.text());
    text.append(lines[i].text());
  }
  return text;
}

// Unlike Python's method, the filter starts a word only after a space, a hyphen or a bracket.
Value in_title_case(const Value& input) {
  Values characters = items_of(printed(input));
  bool starts_word = true;
  for (Value& character : characters) {
    const char32_t code = character_at(character.text().bytes(), 0).code;
    character = call_string_method(character.text(), starts_word ? "upper" : "lower", {});
    starts_word = is_python_space(code) || is_one_of(code, U"-({[<");
  }
  return joined(characters, {});
}

std::optional<Value> apply_text_filter(std::string_view name, const Value& input,
                                       const Arguments& arguments) {
  if (name == "trim") return call_string_method(printed(input), "strip", arguments);
  if (name == "upper" || name == "lower" || name == "capitalize")
    return call_string_method(printed(input), name, arguments);
  if (name == "string") return printed(input);
  if (name == "tojson") return to_json(input, arguments);
  if (name == "title") return in_title_case(input);
  if (name == "indent") return indented(input, arguments);
  if (name == "format") return interpolated(printed(input), arguments.positional);
  if (name != "replace") return std::nullopt;
  const auto [from, to, count] = arguments.bind("old", "new", "count");
  return call_string_method(printed(input), name, {{printed(from), printed(to), count}, {}});
}

std::optional<Value> apply_list_filter(std::string_view name, const Value& input,
                                       const Arguments& arguments) {
  if (name == "length" || name == "count") return length_of(input);
  if (name == "list") return items_of(input);
  if (name == "first" || name == "last") {
    const Values items = items_of(input);
    return items.empty() ? Value() : name == "first" ? items.front() : items.back();
  }
  if (name == "reverse") {
    Values items = items_of(input);
    std::reverse(items.begin(), items.end());
    return input.if_text() != nullptr ? Value(joined(items, {}))
                                      : Value(std::move(items), ListKind::kGenerator);
  }
  if (name == "items")
    return Value(input.is_undefined() ? Values() : pairs_of(input.dict()), ListKind::kGenerator);
  if (name == "map") return mapped(input, arguments);
  if (name == "select" || name == "reject" || name == "selectattr" || name == "rejectattr")
    return selected(name, input, arguments);
  if (name == "min" || name == "max" || name == "unique") return best_or_unique(name, input, arguments);
  if (name == "sort") {
    const auto [reverses, is_case_sensitive, path] = arguments.bind("reverse", "case_sensitive", "attribute");
    return sorted(with_keys(items_of(input), is_case_sensitive, path), reverses.is_true());
  }
  if (name == "dictsort") {
    const auto [is_case_sensitive, by, reverses] = arguments.bind("case_sensitive", "by", "reverse");
    const size_t side = are_equal(by, Text("value")) ? 1 : 0;
    return sorted(with_keys(pairs_of(input.dict()), is_case_sensitive, side), reverses.is_true());
  }
  if (name == "join") {
    const auto [separator, path] = arguments.bind("d", "attribute");
    Values items = items_of(input);
    for (Value& item : items) item = follow(item, path);
    return joined(items, printed(separator));
  }
  if (name != "sum") return std::nullopt;
  const auto [path, start] = arguments.bind("attribute", "start");
  Value sum = start.is_undefined() ? size_t{0} : start;
  for (const Value& item : items_of(input)) sum = calculate("+", sum, follow(item, path));
  return sum;
}

}  // namespace

Value apply_filter(std::string_view name, const Value& input, const Arguments& arguments) {
  Budget::step();
  if (name == "default" || name == "d") {
    const auto [fallback, if_false] = arguments.bind("default_value", "boolean");
    if (!input.is_undefined() && (input.is_true() || !if_false.is_true())) return input;
    return arguments.positional.empty() && fallback.is_undefined() ? Text() : fallback;
  }
  if (name == "int") return to_integer(input, arguments.bind("default")[0]);
  if (name == "float") {
    const Value fallback = arguments.bind("default")[0];
    const std::optional<double> number = number_in(input);
    return number ? *number : fallback.is_undefined() ? 0.0 : fallback;
  }
  if (name == "abs") return calculate(input.number() < 0 ? "-" : "+", size_t{0}, input);
  if (std::optional<Value> result = apply_text_filter(name, input, arguments)) return *result;
  if (std::optional<Value> result = apply_list_filter(name, input, arguments)) return *result;
  fail("the filter '{}' is not supported", printable(name));
}

bool apply_test(std::string_view name, const Value& input, const Arguments& arguments) {
  Budget::step();
  if (name == "defined" || name == "undefined") return input.is_undefined() == (name == "undefined");
  if (name == "none") return input.is_none();
  if (name == "string") return input.if_text() != nullptr;
  if (name == "mapping") return input.if_dict() != nullptr;
  if (name == "boolean") return input.is_bool();
  if (name == "true" || name == "false") return input.is_bool() && input.is_true() == (name == "true");
  if (name == "number") return input.is_number();
  if (name == "integer") return input.is_integer() && !input.is_bool();
  if (name == "float") return input.is_float();
  if (name == "callable") return input.if_function() != nullptr || input.is_undefined();
  if (name == "iterable" || name == "sequence") {
    if (const List* list = input.if_list()) return name == "iterable" || list->kind != ListKind::kGenerator;
    return input.if_text() != nullptr || input.if_dict() != nullptr || input.is_undefined();
  }
  if (name == "lower" || name == "upper")
    return call_string_method(printed(input), name == "lower" ? "islower" : "isupper", {}).is_true();
  if (name == "odd" || name == "even") return calculate("%", input, size_t{2}).is_true() == (name == "odd");
  const Value other = arguments.bind("other")[0];
  if (name == "divisibleby") return !calculate("%", input, other).is_true();
  if (name == "sameas") {
    if (!other.is_bool() && !other.is_none()) other.refuse("true, false or none after 'sameas'");
    return input.is_bool() == other.is_bool() && are_equal(input, other);
  }
  static const std::map<std::string_view, std::string_view> operators{
      {"eq", "=="}, {"equalto", "=="}, {"ne", "!="},         {"lt", "<"},  {"lessthan", "<"},
      {"le", "<="}, {"gt", ">"},       {"greaterthan", ">"}, {"ge", ">="}, {"in", "in"}};
  for (const auto& [word, symbol] : operators) {
    if (name == word || name == symbol) return compare(symbol, input, other);
  }
  fail("the test '{}' is not supported", printable(name));
}

}  // namespace tolka::text::jinja
