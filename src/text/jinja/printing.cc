#include "text/jinja/printing.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "text/unicode.h"

namespace tolka::text::jinja {
namespace {

std::string number_text(const Value& value) {
  if (value.is_integer()) return std::to_string(value.integer());
  std::string digits = fmt::format("{}", value.number());
  if (digits.find_first_not_of("-0123456789") == std::string::npos) digits += ".0";
  return digits;
}

// `escape` gives what stands for a character, or nothing if that stays.
template <typename Escape>
void print_escaped(const Text& text, char quote, Text& output, const Escape& escape) {
  output.append(std::string_view(&quote, 1));
  size_t done = 0;
  Budget::scan(8 * text.size());
  for (size_t at = 0; at < text.size();) {
    const Character c = character_at(text.bytes(), at);
    const size_t common = std::u32string_view(U"\n\r\t\\").find(c.code);
    const std::string escaped = c.code == static_cast<char32_t>(quote) ? std::string{'\\', quote}
                                : common != std::string::npos          ? std::string{'\\', "nrt\\"[common]}
                                                                       : escape(c.code);
    if (!escaped.empty()) {
      output.append(text, done, at);
      output.append(escaped, text.is_quoted(at));
      done = at + c.size;
    }
    at += c.size;
  }
  output.append(text, done);
  output.append(std::string_view(&quote, 1));
}

// As repr().
void represent(const Value& value, Text& output) {
  if (value.is_undefined()) return output.append("Undefined");
  const Text* text = value.if_text();
  if (text == nullptr) return print(value, output);
  const bool takes_double = text->find("'") != std::string::npos && text->find("\"") == std::string::npos;
  print_escaped(*text, takes_double ? '"' : '\'', output, [](uint32_t code) -> std::string {
    const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code));
    if (code == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS)) return "";
    if (code < 0x100) return fmt::format("\\x{:02x}", code);
    return code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
  });
}

class JsonWriter {
 public:
  explicit JsonWriter(const Arguments& arguments) {
    const auto [ascii, indent, separators, sorts] =
        arguments.bind("ensure_ascii", "indent", "separators", "sort_keys");
    is_ascii_ = ascii.is_true();
    sorts_ = sorts.is_true();
    if (!indent.is_absent()) {
      indent_ = indent.is_integer() ? Text() : indent.text();
      for (int64_t i = 0; indent.is_integer() && i < indent.integer(); ++i) indent_->append(" ");
      comma_ = Text(",");
    }
    if (separators.is_absent()) return;
    const Values both = items_of(separators);
    require(both.size() == 2, "tojson needs two separators");
    comma_ = both[0].text();
    colon_ = both[1].text();
  }

  void write(const Value& value, int level) {
    if (value.is_none() || value.is_bool())
      return output.append(value.is_none() ? "null" : value.is_true() ? "true" : "false");
    if (value.is_number()) {
      if (std::isfinite(value.number())) return output.append(number_text(value));
      return output.append(value.number() > 0 ? "Infinity" : value.number() < 0 ? "-Infinity" : "NaN");
    }
    if (const Text* text = value.if_text()) return write_text(*text);
    if (const Entries* entries = value.if_dict()) return write_dict(*entries, level);
    const List* list = value.if_list();
    if (list == nullptr || list->kind > ListKind::kTuple) value.refuse("a value that JSON has");
    write_all("[]", list->items, level, [&](const Value& item) { write(item, level + 1); });
  }

  Text output;

 private:
  void write_text(const Text& text) {
    print_escaped(text, '"', output, [&](uint32_t code) -> std::string {
      if (code == '\b' || code == '\f') return code == '\b' ? "\\b" : "\\f";
      if (code >= ' ' && (code < 0x7f || !is_ascii_)) return "";
      if (code < 0x10000) return fmt::format("\\u{:04x}", code);
      return fmt::format("\\u{:04x}\\u{:04x}", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
    });
  }

  void write_dict(Entries entries, int level) {
    if (sorts_) {
      std::stable_sort(entries.begin(), entries.end(),
                       [](const auto& a, const auto& b) { return is_less(a.first, b.first); });
    }
    write_all("{}", entries, level, [&](const auto& entry) {
      const Value& key = entry.first;
      if (key.if_text() == nullptr && !key.is_number() && !key.is_none()) key.refuse("a key that JSON has");
      write_text(key.if_text() != nullptr ? key.text() : to_json(key, {}));
      output.append(colon_);
      write(entry.second, level + 1);
    });
  }

  template <typename Items, typename Write>
  void write_all(std::string_view brackets, const Items& items, int level, const Write& write_one) {
    output.append(brackets.substr(0, 1));
    for (size_t i = 0; i < items.size(); ++i) {
      if (i > 0) output.append(comma_);
      start_line(level + 1);
      write_one(items[i]);
    }
    if (!items.empty()) start_line(level);
    output.append(brackets.substr(1));
  }

  void start_line(int level) {
    if (!indent_) return;
    output.append("\n");
    for (int i = 0; i < level; ++i) output.append(*indent_);
  }

  bool is_ascii_;
  bool sorts_;
  std::optional<Text> indent_;
  Text comma_{", "};
  Text colon_{": "};
};

}  // namespace

void print(const Value& value, Text& output) {
  if (const Text* text = value.if_text()) return output.append(*text);
  if (value.is_undefined()) return;
  if (value.is_none() || value.is_bool())
    return output.append(value.is_none() ? "None" : value.is_true() ? "True" : "False");
  if (value.is_number()) return output.append(number_text(value));
  if (const Entries* entries = value.if_dict()) {
    output.append("{");
    for (const auto& entry : *entries) {
      if (&entry != entries->data()) output.append(", ");
      represent(entry.first, output);
      output.append(": ");
      represent(entry.second, output);
    }
    return output.append("}");
  }
  const List* list = value.if_list();
  if (list == nullptr || list->kind > ListKind::kTuple) value.refuse("a value that can be printed");
  output.append(list->kind == ListKind::kList ? "[" : "(");
  for (const Value& item : list->items) {
    if (&item != list->items.data()) output.append(", ");
    represent(item, output);
  }
  output.append(list->kind == ListKind::kList ? "]" : list->items.size() == 1 ? ",)" : ")");
}

Text printed(const Value& value) {
  Text text;
  print(value, text);
  return text;
}

Text to_json(const Value& value, const Arguments& arguments) {
  JsonWriter writer(arguments);
  writer.write(value, 0);
  return std::move(writer.output);
}

}  // namespace tolka::text::jinja
