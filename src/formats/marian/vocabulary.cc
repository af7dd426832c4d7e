#include "formats/marian/vocabulary.h"

#include <algorithm>

#include "core/ascii.h"
#include "formats/containers/file_bytes.h"
#include "text/unicode.h"

namespace tolka::formats::marian {
namespace {

// Reads `key: id` entries, in block or flow style. A key is plain or quoted, and may follow `? `, with its
// colon on the next line.
class MapParser {
 public:
  explicit MapParser(std::string_view text) : text_(text), rest_(text) {}

  Pieces parse(int size) {
    take("\xef\xbb\xbf");
    take("---\n");
    skip(kBlank);
    const bool is_flow = take("{");
    Pieces pieces;
    while (true) {
      skip(is_flow ? ", \t\r\n" : kBlank);
      if (is_flow ? take("}") : trim(rest_) == "..." || rest_.empty()) return pieces;
      if (!is_flow && take("#")) {
        take_line(rest_);
        continue;
      }
      std::string piece = key();
      const Index id = value();
      if (id >= size) continue;
      pieces.resize(std::max<size_t>(pieces.size(), id + 1));
      if (!pieces[id].empty())
        refuse(fmt::format("the id {} is already that of \"{}\"", id, printable(pieces[id])));
      pieces[id] = std::move(piece);
    }
  }

 private:
  static constexpr const char* kBlank = " \t\r\n";

  bool take(std::string_view prefix) {
    if (!starts_with(rest_, prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  void skip(const char* characters) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(characters), rest_.size()));
  }

  char next() {
    if (rest_.empty() || rest_.front() == '\n') refuse("a quotation mark is not closed");
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    fail("line {}: {}; get the file again", 1 + std::count(text_.begin(), text_.end() - rest_.size(), '\n'),
         reason);
  }

  std::string key() {
    const bool has_own_line = take("? ");
    std::string piece;
    if (take("\"")) {
      for (char c = next(); c != '"'; c = next()) c == '\\' ? unescape(piece) : piece.push_back(c);
    } else if (take("'")) {
      for (char c = next(); c != '\'' || take("'"); c = next()) piece += c;
    } else {
      size_t end = 0;
      while (end < rest_.size() && rest_[end] != '\n' && (has_own_line || rest_.substr(end, 2) != ": "))
        ++end;
      piece = trim(rest_.substr(0, end), " \r");
      rest_.remove_prefix(end);
    }
    skip(has_own_line ? kBlank : " ");
    if (!take(":")) refuse(fmt::format("\"{}\" is not followed by a colon and an id", printable(piece)));
    return piece;
  }

  Index value() {
    skip(" \t");
    const std::string_view word = rest_.substr(0, rest_.find_first_of(",} \t\r\n"));
    const std::optional<Index> id = parse_count(word);
    if (!id) refuse(fmt::format("\"{}\" is not an id", printable(word)));
    rest_.remove_prefix(word.size());
    return *id;
  }

  char32_t hexadecimal(int digits) {
    std::string word;
    for (int i = 0; i < digits; ++i) word += next();
    std::uint32_t code = 0;
    if (std::from_chars(word.data(), word.data() + digits, code, 16).ptr != word.data() + digits) {
      refuse(fmt::format("\"{}\" in an escape is not hexadecimal", printable(word)));
    }
    return code;
  }

  void unescape(std::string& piece) {
    constexpr std::string_view kLetters = "0abtnvfreN_LP \"/\\\t";
    constexpr char32_t kCodes[] = {0,    7,    8,      9,      10,  11,  12,  13,   27,
                                   0x85, 0xa0, 0x2028, 0x2029, ' ', '"', '/', '\\', '\t'};
    const char letter = next();
    if (const size_t found = kLetters.find(letter); found != std::string_view::npos) {
      return text::append_utf8(kCodes[found], piece);
    }
    if (letter != 'x' && letter != 'u' && letter != 'U') {
      refuse(fmt::format("\\{} is not an escape", printable({&letter, 1})));
    }
    char32_t code = hexadecimal(letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
    if (code >> 10 == 0xd800 >> 10 && take("\\u")) {  // JSON's surrogate pair.
      code = 0x10000 + ((code & 0x3ff) << 10) + (hexadecimal(4) & 0x3ff);
    }
    if (code > 0x10ffff || code >> 11 == 0xd800 >> 11) refuse("an escape is not that of a character");
    text::append_utf8(code, piece);
  }

  std::string_view text_;
  std::string_view rest_;
};

bool is_hazard(char32_t code) {
  return (code >= 0x7f && code <= 0x9f) || text::is_one_of(code, U"\u2028\u2029\ufeff\ufffe\uffff");
}

}  // namespace

Pieces parse_vocabulary_map(std::string_view text, int size) {
  return MapParser(text).parse(size);
}

Pieces parse_vocabulary_list(std::string_view text, int size) {
  Pieces pieces;
  while (!text.empty() && pieces.size() < static_cast<size_t>(size)) {
    std::string_view line = take_line(text);
    if (line.size() > 1 && line.back() == '\r') line.remove_suffix(1);
    require(!line.empty(), "line {} is empty, but each must hold a piece", pieces.size() + 1);
    pieces.emplace_back(line);
  }
  return pieces;
}

bool has_yaml_hazard(std::string_view text) {
  for (size_t i = 0; i < text.size(); i += text::character_at(text, i).size) {
    if (is_hazard(text::character_at(text, i).code)) return true;
  }
  return false;
}

std::string yaml_quoted(std::string_view text) {
  std::string quoted = "\"";
  for (size_t i = 0; i < text.size();) {
    const auto [code, size] = text::character_at(text, i);
    if (code == '"' || code == '\\') quoted += '\\';
    if (code < 0x20 || is_hazard(code)) {
      const std::uint32_t number = code;
      quoted += number <= 0xff ? fmt::format("\\x{:02x}", number) : fmt::format("\\u{:04x}", number);
    } else {
      quoted += text.substr(i, size);
    }
    i += size;
  }
  return quoted + '"';
}

std::string vocabulary_entry(std::string_view piece, size_t id) {
  constexpr size_t kMaxSimpleKey = 1024;  // YAML's limit for a key with no `?` before it.
  const std::string key = yaml_quoted(piece);
  return key.size() < kMaxSimpleKey ? fmt::format("{}: {}\n", key, id) : fmt::format("? {}\n: {}\n", key, id);
}

std::string vocabulary_map_text(const Pieces& pieces) {
  std::string text;
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (!pieces[id].empty()) text += vocabulary_entry(pieces[id], id);
  }
  return text;
}

std::string opus_replacements() {
  static constexpr std::pair<std::u32string_view, const char*> kMarks[] = {
      {U"，、", ","}, {U"。．", ". "}, {U"“”《》「」", "\\\""},
      {U"∶：", ":"},  {U"？", "?"},    {U"！", "!"},
      {U"（", "("},   {U"）", ")"},    {U"；", ";"},
      {U"～", "~"},   {U"’", "'"},     {U"…", "..."},
      {U"━", "-"},    {U"〈", "<"},    {U"〉", ">"},
      {U"【", "["},   {U"】", "]"},    {U"％", "%"}};
  // The control and format characters of the basic plane.
  static constexpr std::pair<char32_t, char32_t> kUnseen[] = {
      {0x1, 0x1f},      {0x7f, 0x9f},     {0xad, 0xad},     {0x600, 0x605},   {0x61c, 0x61c},
      {0x6dd, 0x6dd},   {0x70f, 0x70f},   {0x8e2, 0x8e2},   {0x180e, 0x180e}, {0x200b, 0x200f},
      {0x202a, 0x202e}, {0x2060, 0x206f}, {0xfeff, 0xfeff}, {0xfff9, 0xfffb}};
  std::string text;
  const auto add = [&](std::uint32_t code, std::string_view replacement) {
    text += fmt::format("{}\"\\u{:04x}\": \"{}\"", text.empty() ? "{" : ", ", code, replacement);
  };
  for (const auto& [codes, replacement] : kMarks) {
    for (const char32_t code : codes) add(code, replacement);
  }
  for (int digit = 0; digit < 10; ++digit) add(U'０' + digit, std::to_string(digit));
  for (const auto& [first, last] : kUnseen) {
    for (char32_t code = first; code <= last; ++code) add(code, " ");
  }
  return text + "}\n";
}

}  // namespace tolka::formats::marian
