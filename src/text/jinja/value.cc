#include "text/jinja/value.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "text/unicode.h"

namespace tolka::text::jinja {
namespace {

constexpr int kMaxNesting = 64;

template <typename T>
std::shared_ptr<const T> share(T value) {
  return std::allocate_shared<T>(Counted<T>(), std::move(value));
}

const char* noun_of(const Value& value) {
  if (value.is_none()) return "None";
  if (value.is_number()) return value.is_bool() ? "a boolean" : value.is_float() ? "a float" : "an integer";
  if (const List* list = value.if_list())
    return list->kind == ListKind::kList    ? "a list"
           : list->kind == ListKind::kTuple ? "a tuple"
                                            : "an iterator";
  if (value.if_text() != nullptr) return "a string";
  if (value.if_dict() != nullptr) return "a dictionary";
  return value.if_function() != nullptr ? "a function" : "a namespace";
}

}  // namespace

void Text::append(std::string_view bytes, bool is_quoted) {
  Budget::scan(bytes.size());
  bytes_.append(bytes);
  quoted_.append(bytes.size(), is_quoted ? 1 : 0);
}

void Text::append(const Text& other, size_t begin, size_t end) {
  Budget::scan(std::min(end, other.size()) - begin);
  bytes_.append(other.bytes_, begin, end - begin);
  quoted_.append(other.quoted_, begin, end - begin);
}

Text Text::part(size_t begin, size_t end) const {
  Text text;
  text.append(*this, begin, end);
  return text;
}

size_t Text::find(std::string_view wanted, size_t from) const {
  if (wanted.empty()) return from;
  const auto* found =
      static_cast<const char*>(memmem(bytes_.data() + from, size() - from, wanted.data(), wanted.size()));
  const size_t at = found != nullptr ? found - bytes_.data() : std::string_view::npos;
  Budget::scan(std::min(at, size()) - from + wanted.size());
  return at;
}

Value::Value(Text text) : data_(share(std::move(text))) {}

Value::Value(Values items, ListKind kind) {
  for (const Value& item : items) contain(item);
  data_ = share(List{std::move(items), kind});
}

Value::Value(Entries entries) {
  for (const auto& [key, value] : entries) {
    contain(key);
    contain(value);
  }
  data_ = share(std::move(entries));
}

Value::Value(Function function) {
  if (function.self) contain(*function.self);
  data_ = share(std::move(function));
}

void Value::contain(const Value& inner) {
  depth_ = std::max(depth_, inner.depth_ + 1);
  require(depth_ <= kMaxNesting, "values are nested more than {} deep", kMaxNesting);
}

Namespace* Value::if_namespace() const {
  Namespace* const* names = std::get_if<Namespace*>(&data_);
  return names != nullptr ? *names : nullptr;
}

int64_t Value::integer() const {
  if (!is_integer()) refuse("an integer");
  return is_bool() ? static_cast<int64_t>(std::get<bool>(data_)) : std::get<int64_t>(data_);
}

double Value::number() const {
  if (!is_number()) refuse("a number");
  return is_float() ? std::get<double>(data_) : static_cast<double>(integer());
}

const Text& Value::text() const {
  if (if_text() == nullptr) refuse("a string");
  return *if_text();
}

const Entries& Value::dict() const {
  if (if_dict() == nullptr) refuse("a dictionary");
  return *if_dict();
}

void Value::refuse(std::string_view what) const {
  if (!is_undefined()) fail("expected {}, but found {}", what, noun_of(*this));
  const std::string_view name = std::get<Undefined>(data_).name;
  fail("{} is undefined", name.empty() ? "a value" : "'" + printable(name) + "'");
}

bool Value::is_true() const {
  if (is_number()) return number() != 0;
  if (const Text* text = if_text()) return text->size() > 0;
  if (const List* list = if_list()) return !list->items.empty() || list->kind == ListKind::kGenerator;
  if (const Entries* entries = if_dict()) return !entries->empty();
  return !is_absent();
}

bool are_equal(const Value& a, const Value& b) {
  Budget::step();
  if (a.is_integer() && b.is_integer()) return a.integer() == b.integer();
  if (a.is_number() && b.is_number()) return a.number() == b.number();
  if (a.if_text() != nullptr && b.if_text() != nullptr) {
    if (a.text().size() != b.text().size()) return false;
    Budget::scan(a.text().size());
    return a.text().bytes() == b.text().bytes();
  }
  if (const List* x = a.if_list(), *y = b.if_list(); x != nullptr && y != nullptr) {
    return x->kind == y->kind &&
           std::equal(x->items.begin(), x->items.end(), y->items.begin(), y->items.end(), are_equal);
  }
  if (a.if_dict() != nullptr && b.if_dict() != nullptr) {
    return a.dict().size() == b.dict().size() &&
           std::all_of(a.dict().begin(), a.dict().end(), [&](const auto& entry) {
             const Value* other = find(b.dict(), entry.first);
             return other != nullptr && are_equal(entry.second, *other);
           });
  }
  if (a.if_namespace() != nullptr) return a.if_namespace() == b.if_namespace();
  if (a.if_function() != nullptr) return a.if_function() == b.if_function();
  return (a.is_none() && b.is_none()) || (a.is_undefined() && b.is_undefined());
}

bool is_less(const Value& a, const Value& b) {
  Budget::step();
  if (a.is_integer() && b.is_integer()) return a.integer() < b.integer();
  if (a.is_number()) return a.number() < b.number();
  if (const Text* text = a.if_text()) {
    Budget::scan(std::min(text->size(), b.text().size()));
    return text->bytes() < b.text().bytes();
  }
  const List* x = a.if_list();
  const List* y = b.if_list();
  if (x == nullptr) a.refuse("a value with an order");
  if (y == nullptr || x->kind != y->kind) b.refuse(noun_of(a));
  const auto [i, j] =
      std::mismatch(x->items.begin(), x->items.end(), y->items.begin(), y->items.end(), are_equal);
  return j != y->items.end() && (i == x->items.end() || is_less(*i, *j));
}

const Value* find(const Entries& entries, const Value& key) {
  for (const auto& entry : entries) {
    if (are_equal(entry.first, key)) return &entry.second;
  }
  return nullptr;
}

const Value* find(const Entries& entries, std::string_view key) {
  Budget::scan(entries.size() * (8 + key.size()));
  for (const auto& entry : entries) {
    if (const Text* name = entry.first.if_text(); name != nullptr && name->bytes() == key)
      return &entry.second;
  }
  return nullptr;
}

void assign(Entries& entries, const Value& key, Value value) {
  for (auto& entry : entries) {
    if (!are_equal(entry.first, key)) continue;
    entry.second = std::move(value);
    return;
  }
  entries.emplace_back(key, std::move(value));
}

Values items_of(const Value& value) {
  if (const List* list = value.if_list()) return list->items;
  Values items;
  if (const Text* text = value.if_text()) {
    for (size_t at = 0, end = 0; at < text->size(); at = end) {
      end = at + character_at(text->bytes(), at).size;
      items.emplace_back(text->part(at, end));
    }
  } else if (const Entries* entries = value.if_dict()) {
    for (const auto& entry : *entries) items.push_back(entry.first);
  } else if (!value.is_undefined()) {
    value.refuse("a sequence");
  }
  return items;
}

size_t length_of(const Value& value) {
  if (const Text* text = value.if_text()) {
    Budget::scan(text->size());
    return std::count_if(text->bytes().begin(), text->bytes().end(),
                         [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
  }
  if (const List* list = value.if_list(); list != nullptr && list->kind != ListKind::kGenerator)
    return list->items.size();
  if (const Entries* entries = value.if_dict()) return entries->size();
  if (!value.is_undefined()) value.refuse("a value with a length");
  return 0;
}

Values pairs_of(const Entries& entries) {
  Values pairs;
  for (const auto& [key, value] : entries) pairs.emplace_back(Values{key, value}, ListKind::kTuple);
  return pairs;
}

void Arguments::bind_into(const std::vector<std::string_view>& names, Value* values) const {
  Budget::step(names.size() * (1 + named.size()));
  require(positional.size() <= names.size(), "{} arguments are given where at most {} are supported",
          positional.size(), names.size());
  std::copy(positional.begin(), positional.end(), values);
  for (const auto& [name, value] : named) {
    const auto place = std::find(names.begin() + positional.size(), names.end(), name);
    require(place != names.end(), "the argument '{}' is not supported here", printable(name));
    values[place - names.begin()] = value;
  }
}

}  // namespace tolka::text::jinja
