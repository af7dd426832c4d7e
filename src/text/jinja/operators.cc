#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/printing.h"
#include "text/unicode.h"

namespace tolka::text::jinja {
namespace {

int64_t calculate_integers(std::string_view name, int64_t a, int64_t b) {
  int64_t result = 1;
  bool overflows = false;
  if (name == "+") {
    overflows = __builtin_add_overflow(a, b, &result);
  } else if (name == "-") {
    overflows = __builtin_sub_overflow(a, b, &result);
  } else if (name == "*") {
    overflows = __builtin_mul_overflow(a, b, &result);
  } else if (name == "**") {
    for (int64_t i = 0; i < b && !overflows; ++i, Budget::step())
      overflows = __builtin_mul_overflow(result, a, &result);
  } else if (b == -1) {
    return name == "%" ? 0 : calculate_integers("-", 0, a);
  } else {
    const bool rounds_down = a % b != 0 && (a < 0) != (b < 0);
    result = name == "%" ? a % b + (rounds_down ? b : 0) : a / b - (rounds_down ? 1 : 0);
  }
  require(!overflows, "integers beyond 64 bits are not supported");
  return result;
}

Value calculate_numbers(std::string_view name, const Value& left, const Value& right) {
  const double a = left.number();
  const double b = right.number();
  require(b != 0 || (name[0] != '/' && name != "%"), "division by zero");
  if (left.is_integer() && right.is_integer() && name != "/" && (name != "**" || b >= 0))
    return calculate_integers(name, left.integer(), right.integer());
  if (name == "+" || name == "-") return name == "+" ? a + b : a - b;
  if (name == "*" || name == "/") return name == "*" ? a * b : a / b;
  if (name == "**") return std::pow(a, b);
  double rest = std::fmod(a, b);
  if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
  return name == "%" ? rest : std::round((a - rest) / b);
}

const List* if_indexed(const Value& value) {
  const List* list = value.if_list();
  return list != nullptr && list->kind != ListKind::kGenerator ? list : nullptr;
}

Value repeated(const Value& sequence, int64_t times) {
  const List* list = if_indexed(sequence);
  Text text;
  Values items;
  for (int64_t i = 0; i < times && sequence.is_true(); ++i) {
    if (list == nullptr) text.append(sequence.text());
    if (list != nullptr) items.insert(items.end(), list->items.begin(), list->items.end());
  }
  return list != nullptr ? Value(std::move(items), list->kind) : Value(std::move(text));
}

bool contains(const Value& whole, const Value& part) {
  if (const Text* text = whole.if_text()) return text->find(part.text().bytes()) != std::string_view::npos;
  const auto has = [&](const Values& items) {
    return std::any_of(items.begin(), items.end(), [&](const Value& item) { return are_equal(item, part); });
  };
  return whole.if_list() != nullptr ? has(whole.if_list()->items) : has(items_of(whole));
}

const Entries* if_entries(const Value& object) {
  return object.if_namespace() != nullptr ? &object.if_namespace()->entries : object.if_dict();
}

Value method_of(const Value& object, std::string_view name) {
  const std::string_view method = find_method(object, name);
  if (method.empty()) return {};
  return Function{method, nullptr, {}, std::allocate_shared<Value>(Counted<Value>(), object)};
}

// Characters `first` up to `end`.
Text characters_of(const Text& text, int64_t first, int64_t end) {
  const auto after = [&](size_t at, int64_t count) {
    for (; count > 0; --count) at += character_at(text.bytes(), at).size;
    return at;
  };
  Budget::scan(4 * end);
  const size_t begin = after(0, first);
  return text.part(begin, after(begin, end - first));
}

}  // namespace

Value calculate(std::string_view name, const Value& left, const Value& right) {
  if (name == "~" || (name == "+" && left.if_text() != nullptr)) {
    Text text = printed(left);
    name == "~" ? print(right, text) : text.append(right.text());
    return text;
  }
  if (name == "%" && left.if_text() != nullptr) {
    const List* list = right.if_list();
    return interpolated(left.text(),
                        list != nullptr && list->kind == ListKind::kTuple ? list->items : Values{right});
  }
  if (const List* list = if_indexed(left); name == "+" && list != nullptr) {
    if (right.if_list() == nullptr || right.if_list()->kind != list->kind)
      right.refuse("a list of the same kind");
    Values items = list->items;
    items.insert(items.end(), right.if_list()->items.begin(), right.if_list()->items.end());
    return {std::move(items), list->kind};
  }
  const auto is_sequence = [](const Value& v) { return v.if_text() != nullptr || if_indexed(v) != nullptr; };
  if (name == "*" && is_sequence(left)) return repeated(left, right.integer());
  if (name == "*" && is_sequence(right)) return repeated(right, left.integer());
  return calculate_numbers(name, left, right);
}

bool compare(std::string_view name, const Value& left, const Value& right) {
  if (name == "==" || name == "!=") return are_equal(left, right) == (name == "==");
  if (name == "in" || name == "not in") return contains(right, left) == (name == "in");
  const bool is_strictly = name[0] == '<' ? is_less(left, right) : is_less(right, left);
  return is_strictly || (name.size() == 2 && are_equal(left, right));
}

Value attribute_of(const Value& object, std::string_view name) {
  if (object.is_undefined()) object.refuse("");
  if (Value method = method_of(object, name); !method.is_undefined()) return method;
  const Value* found = if_entries(object) != nullptr ? find(*if_entries(object), name) : nullptr;
  return found != nullptr ? *found : Undefined{name};
}

Value item_of(const Value& object, const Value& key) {
  if (object.is_undefined()) object.refuse("");
  if (const Entries* entries = if_entries(object)) {
    if (const Value* found = find(*entries, key)) return *found;
  } else if (key.is_integer() && (object.if_text() != nullptr || if_indexed(object) != nullptr)) {
    const auto length = static_cast<int64_t>(length_of(object));
    const int64_t index = key.integer() + (key.integer() < 0 ? length : 0);
    if (index < 0 || index >= length) return {};
    if (const Text* text = object.if_text()) return characters_of(*text, index, index + 1);
    return object.if_list()->items[index];
  }
  return key.if_text() != nullptr ? method_of(object, key.text().bytes()) : Value();
}

Value slice_of(const Value& object, const Value& start, const Value& stop, const Value& step) {
  const Text* text = object.if_text();
  if (text == nullptr && if_indexed(object) == nullptr) object.refuse("a string or a list");
  const auto length = static_cast<int64_t>(length_of(object));
  const int64_t stride = step.is_none() ? 1 : std::clamp(step.integer(), -length - 1, length + 1);
  require(stride != 0, "a slice's step is 0");
  const int64_t least = stride > 0 ? 0 : -1;
  const auto place = [&](const Value& index, bool is_at_end) {
    if (index.is_none()) return is_at_end ? least + length : least;
    return std::clamp(index.integer() + (index.integer() < 0 ? length : 0), least, least + length);
  };
  const int64_t first = place(start, stride < 0);
  const int64_t end = place(stop, stride > 0);
  if (text != nullptr && stride == 1) return characters_of(*text, first, std::max(first, end));
  const Values characters = text != nullptr ? items_of(object) : Values();
  const Values& all = text != nullptr ? characters : object.if_list()->items;
  Values items;
  for (int64_t i = first; stride > 0 ? i < end : i > end; i += stride) items.push_back(all[i]);
  return text != nullptr ? Value(joined(items, {})) : Value(std::move(items), object.if_list()->kind);
}

}  // namespace tolka::text::jinja
