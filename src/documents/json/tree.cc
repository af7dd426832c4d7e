#include "documents/json/tree.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "text/unicode.h"

namespace tolka::documents::json {
namespace {

constexpr int kMaxDepth = 200;
constexpr char32_t kBeyondAscii = 0x80;

// After the string that starts at `at`, or at the end of the text.
size_t string_end(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

// With spaces in place of the byte-order mark, comments and trailing commas.
std::string strict_json(std::string_view text) {
  std::string strict(text);
  std::fill_n(strict.begin(), text_start(text), ' ');
  size_t comma = std::string::npos;  // If it follows a value, and nothing has followed it.
  char previous = ',';
  int depth = 0;
  for (size_t at = 0; (at = strict.find_first_not_of(" \t\r\n", at)) != std::string::npos;) {
    const std::string_view two = text.substr(at, 2);
    if (two == "//" || two == "/*") {
      const size_t close = two == "//" ? text.find_first_of("\r\n", at) : text.find("*/", at + 2);
      if (two == "/*" && close == std::string::npos) break;
      for (const size_t end = two == "//" ? std::min(close, text.size()) : close + 2; at < end; ++at) {
        if (strict[at] != '\n') strict[at] = ' ';
      }
      continue;
    }
    const char c = text[at];
    if (c == ']' || c == '}') {
      if (comma != std::string::npos) strict[comma] = ' ';
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kMaxDepth) {
      fail("line {}: the JSON is nested more than {} levels deep", LineCounter(text).line_at(at), kMaxDepth);
    }
    comma = c == ',' && previous != ',' && previous != '[' && previous != '{' ? at : std::string::npos;
    previous = c;
    at = c == '"' ? string_end(text, at) : at + 1;
  }
  return strict;
}

// Builds nothing, and throws at the first error.
class Validator final : public nlohmann::json::json_sax_t {
 public:
  explicit Validator(std::string_view text) : text_(text) {}

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(size_t) override { return true; }
  bool key(string_t&) override { return true; }
  bool end_object() override { return true; }
  bool start_array(size_t) override { return true; }
  bool end_array() override { return true; }

  bool parse_error(size_t position, const std::string&, const nlohmann::json::exception& error) override {
    std::string_view reason = error.what();
    const size_t dash = reason.find(" - ");  // What is before it repeats the position.
    reason.remove_prefix(dash != std::string_view::npos ? dash + 3 : reason.find(' ') + 1);
    fail("line {}: invalid JSON: {}", LineCounter(text_).line_at(position - 1),
         printable(reason.substr(0, reason.find("; last read"))));
  }

 private:
  std::string_view text_;
};

// `strict` is valid.
Node read_node(std::string_view strict, size_t& at) {
  const auto skip_separators = [&] { at = strict.find_first_not_of(" \t\r\n,:", at); };
  skip_separators();
  Node node;
  if (strict[at] == '"') {
    node.kind = Node::kString;
    node.range = {at, string_end(strict, at)};
    at = node.range.end;
  } else if (strict[at] == '{' || strict[at] == '[') {
    node.kind = strict[at++] == '{' ? Node::kObject : Node::kArray;
    for (skip_separators(); strict[at] != '}' && strict[at] != ']'; skip_separators()) {
      std::string key = node.kind == Node::kObject ? string_value(strict, read_node(strict, at)) : "";
      node.children.push_back(read_node(strict, at));
      node.children.back().key = std::move(key);
    }
    ++at;
  } else {
    at = strict.find_first_of(",]}", at);
  }
  return node;
}

}  // namespace

const Node* Node::member(std::string_view name) const {
  const auto found =
      std::find_if(children.begin(), children.end(), [&](const Node& child) { return child.key == name; });
  return found == children.end() ? nullptr : &*found;
}

Node parse_tree(std::string_view text) {
  const std::string strict = strict_json(text);
  Validator validator(text);
  nlohmann::json::sax_parse(strict, &validator);
  size_t at = 0;
  return read_node(strict, at);
}

std::string string_value(std::string_view text, const Node& string) {
  const std::string_view spelling = string.range.of(text);
  return nlohmann::json::parse(spelling.begin(), spelling.end()).get<std::string>();
}

StringDecoder::StringDecoder(std::string_view text, const Node& root) {
  std::vector<bool> seen_unescaped(kBeyondAscii + 1);  // The last stands for all the rest of Unicode.
  study(text, root, seen_unescaped);
  ascii_only_ = !seen_unescaped[kBeyondAscii] && escapes_.lower_bound(kBeyondAscii) != escapes_.end();
  escapes_.erase(escapes_.lower_bound(kBeyondAscii), escapes_.end());
  for (char32_t code = 0; code < kBeyondAscii; ++code) {
    if (seen_unescaped[code]) escapes_.erase(code);
  }
}

void StringDecoder::study(std::string_view text, const Node& node, std::vector<bool>& seen_unescaped) {
  for (const Node& child : node.children) study(text, child, seen_unescaped);
  for (size_t at = node.range.begin + 1; at + 1 < node.range.end; ++at) {
    if (text[at] != '\\') {
      seen_unescaped[std::min<char32_t>(static_cast<unsigned char>(text[at]), kBeyondAscii)] = true;
    } else if (text[++at] == '/') {
      escapes_['/'] = "\\/";
    } else if (text[at] == 'u') {
      const std::string digits(text.substr(at + 1, 4));
      escapes_[std::stoi(digits, nullptr, 16)] = "\\u" + digits;
      if (digits.find_first_of("ABCDEF") != std::string::npos) capital_digits_ = true;
      at += digits.size();
    }
  }
}

std::string StringDecoder::quoted(const std::string& value) const {
  const std::string plain = nlohmann::json(value).dump(-1, ' ', ascii_only_);
  std::string result = "\"";
  for (size_t at = 1; at + 1 < plain.size(); ++at) {
    if (plain[at] == '\\') {
      const size_t digits = plain[at + 1] == 'u' ? 4 : 0;
      result.append(plain, at++, 2);
      for (const char digit : plain.substr(at + 1, digits)) {
        result += capital_digits_ ? static_cast<char>(text::upper_case(digit)) : digit;
      }
      at += digits;
    } else if (const auto escape = escapes_.find(plain[at]); escape != escapes_.end()) {
      result += escape->second;
    } else {
      result += plain[at];
    }
  }
  return result + '"';
}

}  // namespace tolka::documents::json
