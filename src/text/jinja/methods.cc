// The methods of dictionaries and lists.

#include <algorithm>

#include "core/error.h"
#include "text/jinja/builtins.h"

namespace tolka::text::jinja {
namespace {

// Python's, supported or not. Those that would change their object are undefined in transformers' sandbox.
constexpr std::string_view kStringMethods =
    " capitalize casefold center count encode endswith expandtabs find format format_map index isalnum "
    "isalpha"
    " isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust"
    " lower lstrip maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit"
    " rstrip split splitlines startswith strip swapcase title translate upper zfill ";
constexpr std::string_view kDictMethods = " copy fromkeys get items keys values ";
constexpr std::string_view kListMethods = " copy count index ";

Value call_dict_method(const Value& object, std::string_view name, const Arguments& arguments) {
  const Entries& entries = object.dict();
  if (name == "get") {
    const auto [key, fallback] = arguments.bind("key", "default");
    const Value* found = find(entries, key);
    return found != nullptr ? *found : arguments.positional.size() > 1 ? fallback : nullptr;
  }
  require(name != "fromkeys", "the method 'fromkeys' is not supported");
  arguments.bind();
  if (name == "copy") return object;
  if (name == "items") return {pairs_of(entries), ListKind::kView};
  Values items;
  for (const auto& [key, value] : entries) items.push_back(name == "keys" ? key : value);
  return {std::move(items), ListKind::kView};
}

}  // namespace

std::string_view find_method(const Value& object, std::string_view name) {
  const std::string_view names = object.if_text() != nullptr   ? kStringMethods
                                 : object.if_dict() != nullptr ? kDictMethods
                                 : object.if_list() != nullptr ? kListMethods
                                                               : "";
  for (size_t at = 1, end = 0; at < names.size(); at = end + 1) {
    end = names.find(' ', at);
    if (names.substr(at, end - at) == name) return names.substr(at, end - at);
  }
  return {};
}

Value call_method(const Value& object, std::string_view name, const Arguments& arguments) {
  if (const Text* text = object.if_text()) return call_string_method(*text, name, arguments);
  if (object.if_dict() != nullptr) return call_dict_method(object, name, arguments);
  if (name == "copy") return object;
  const Values& items = object.if_list()->items;
  const Value wanted = arguments.bind("value")[0];
  const auto is_wanted = [&](const Value& item) { return are_equal(item, wanted); };
  if (name == "count") return static_cast<size_t>(std::count_if(items.begin(), items.end(), is_wanted));
  const auto found = std::find_if(items.begin(), items.end(), is_wanted);
  require(found != items.end(), "'index' does not find its value");
  return static_cast<size_t>(found - items.begin());
}

}  // namespace tolka::text::jinja
