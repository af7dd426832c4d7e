// A template's values, which behave as Python's do.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "text/jinja/budget.h"

namespace tolka::text::jinja {

template <typename T>
using Vector = std::vector<T, Counted<T>>;

// UTF-8 that knows, through every cut and join, which of its bytes are quoted.
class Text {
 public:
  Text() = default;
  explicit Text(std::string_view bytes, bool is_quoted = false) { append(bytes, is_quoted); }

  std::string_view bytes() const { return bytes_; }
  std::string_view quoted() const { return quoted_; }
  size_t size() const { return bytes_.size(); }
  bool is_quoted(size_t at) const { return quoted_[at] != 0; }

  void append(std::string_view bytes, bool is_quoted = false);
  void append(const Text& other, size_t begin = 0, size_t end = std::string_view::npos);
  Text part(size_t begin, size_t end) const;
  // In linear time.
  size_t find(std::string_view wanted, size_t from = 0) const;

 private:
  using Bytes = std::basic_string<char, std::char_traits<char>, Counted<char>>;
  Bytes bytes_;
  Bytes quoted_;
};

class Value;
struct Node;
struct Scope;
using Values = Vector<Value>;
using Entries = Vector<std::pair<Value, Value>>;

struct Undefined {
  std::string_view name;  // For messages. It lies in the template.
};

enum class ListKind {
  kList,
  kTuple,
  kView,       // From range() or a dictionary.
  kGenerator,  // From map(), select() and their like. It has no length, and is true even if it is empty.
};

struct List {
  Values items;
  ListKind kind;
};

// The one thing that a template can change. The interpreter owns it, so a cycle leaks nothing.
struct Namespace {
  Entries entries;
};

// A macro, a global function, or a method with its object.
struct Function {
  std::string_view name;
  const Node* macro = nullptr;
  std::weak_ptr<Scope> scope = {};
  std::shared_ptr<const Value> self = {};
};

// Cheap to copy.
class Value {
 public:
  Value() = default;
  Value(Undefined undefined) : data_(undefined) {}
  Value(std::nullptr_t) : data_(nullptr) {}
  Value(bool flag) : data_(flag) {}
  Value(int64_t integer) : data_(integer) {}
  Value(size_t count) : data_(static_cast<int64_t>(count)) {}
  Value(double number) : data_(number) {}
  Value(Namespace* names) : data_(names) {}
  Value(Text text);
  Value(Values items, ListKind kind = ListKind::kList);
  Value(Entries entries);
  Value(Function function);
  Value(const char*) = delete;

  bool is_undefined() const { return std::holds_alternative<Undefined>(data_); }
  bool is_none() const { return std::holds_alternative<std::nullptr_t>(data_); }
  bool is_bool() const { return std::holds_alternative<bool>(data_); }
  bool is_float() const { return std::holds_alternative<double>(data_); }
  // As in Python, a bool is an integer too.
  bool is_integer() const { return is_bool() || std::holds_alternative<int64_t>(data_); }
  bool is_number() const { return is_integer() || is_float(); }
  // An optional argument that is left out or None.
  bool is_absent() const { return is_undefined() || is_none(); }

  // Null if it is something else.
  const Text* if_text() const { return shared<Text>(); }
  const List* if_list() const { return shared<List>(); }
  const Entries* if_dict() const { return shared<Entries>(); }
  const Function* if_function() const { return shared<Function>(); }
  Namespace* if_namespace() const;

  // These throw if it is something else.
  int64_t integer() const;
  double number() const;
  const Text& text() const;
  const Entries& dict() const;
  // Throws "expected `what`", or that the value is undefined.
  [[noreturn]] void refuse(std::string_view what) const;

  bool is_true() const;

 private:
  template <typename T>
  const T* shared() const {
    const auto* held = std::get_if<std::shared_ptr<const T>>(&data_);
    return held != nullptr ? held->get() : nullptr;
  }
  void contain(const Value& inner);

  std::variant<Undefined, std::nullptr_t, bool, int64_t, double, Namespace*, std::shared_ptr<const Text>,
               std::shared_ptr<const List>, std::shared_ptr<const Entries>, std::shared_ptr<const Function>>
      data_;
  int depth_ = 0;  // Bounds the recursion of whatever walks or frees it.
};

bool are_equal(const Value& a, const Value& b);
// Throws for values that have no order.
bool is_less(const Value& a, const Value& b);

const Value* find(const Entries& entries, const Value& key);
const Value* find(const Entries& entries, std::string_view key);
void assign(Entries& entries, const Value& key, Value value);

// What a loop goes through: a list's items, a string's characters or a dictionary's keys.
Values items_of(const Value& value);
size_t length_of(const Value& value);
// Tuples of a key and its value.
Values pairs_of(const Entries& entries);

struct Arguments {
  Values positional;
  Vector<std::pair<std::string_view, Value>> named;

  // By the parameters' names. Those that are not given are undefined.
  template <typename... Names>
  std::array<Value, sizeof...(Names)> bind(Names... names) const {
    std::array<Value, sizeof...(Names)> values;
    bind_into({names...}, values.data());
    return values;
  }
  void bind_into(const std::vector<std::string_view>& names, Value* values) const;
};

}  // namespace tolka::text::jinja
