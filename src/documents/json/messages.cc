#include "documents/readers.h"

#include <optional>

#include "documents/json/prose.h"
#include "documents/json/tree.h"
#include "text/unicode.h"

namespace tolka::documents {
namespace json {
namespace {

// What Chrome's messages.json has beside each "message".
bool is_chrome_note(const Node& node) {
  return node.key == "description" || node.key == "placeholders" || node.key == "meaning" ||
         node.key == "example" || node.key == "hash";
}

// Other files have the odd object with a "message" and a "description" too, and both are for readers.
bool is_chrome_messages(const Node& root) {
  if (root.kind != Node::kObject) return false;
  Index majority = 0;
  for (const Node& node : root.children) {
    if (is_metadata_key(node.key)) continue;
    const bool has_message = node.member("message") != nullptr;
    if (has_message && node.member("placeholders") != nullptr) return true;
    const size_t notes = std::count_if(node.children.begin(), node.children.end(), is_chrome_note);
    majority += has_message && notes + 1 == node.children.size() ? 1 : -1;
  }
  return majority > 0;
}

// What message libraries replace, beyond the placeholders that any text may have.
std::vector<TextRange> find_references(std::string_view value) {
  static const std::string references =
      R"(\$\$|\$t\([^()]{0,300}(?:\([^()]{0,99}\)[^()]{0,99})?\))"  // i18next
      R"(|\$[A-Za-z0-9_@]{1,99}\$|\$[1-9](?![.,]?[0-9]))"           // Chrome
      R"(|@(?:\.[a-z]{1,20})?:(?:\([^()]{1,200}\)|\{[^{}]{1,200}\}|[-\w./]{0,200}\w)|\{'[^']{1,99}'\})"  // vue-i18n
      R"(|\{\$\w{1,99}\})";  // Angular
  static const text::Pattern in_icu = text::regex_pattern(references);
  static const text::Pattern elsewhere =
      text::regex_pattern(references + R"(|\{\{\{[^{}]{1,300}\}\}\}|\{\{[^{}]{1,300}\}\})");
  // In an ICU message, "{{name}}" is a branch that holds a placeholder.
  static const text::Pattern icu = text::regex_pattern(R"(, ?(?:plural|select|selectordinal) ?,)");
  return find_matches(has_match(icu, value) ? in_icu : elsewhere, value);
}

// The parts between the bars that separate plural forms in vue-i18n, Laravel and Polyglot.
std::vector<TextRange> split_at_bars(std::string_view value) {
  std::vector<TextRange> parts{{0, value.size()}};
  int depth = 0;
  for (size_t at = 0; at < value.size(); ++at) {
    if (value[at] == '{' || value[at] == '(') ++depth;
    if ((value[at] == '}' || value[at] == ')') && depth > 0) --depth;
    if (value[at] != '|' || depth > 0) continue;
    parts.back().end = at;
    parts.push_back({at + 1, value.size()});
  }
  return parts;
}

class Messages final : public Document {
 public:
  Messages(std::string text, const std::string& target) : text_(std::move(text)) {
    Node root = parse_tree(text_);
    token_decoder_.emplace(text_, root);
    const bool is_chrome = is_chrome_messages(root);
    // Docusaurus has files of the same shape, in which a dollar sign is only text.
    doubles_dollars_ = is_chrome && (text_.find("$$") != std::string::npos ||
                                     text_.find("\"placeholders\"") != std::string::npos);
    for (Node& node : root.children) {
      if (!is_chrome || node.member("message") == nullptr) continue;
      node.children.erase(std::remove_if(node.children.begin(), node.children.end(), is_chrome_note),
                          node.children.end());
    }
    LineCounter lines(text_);
    visit(root, root.key, false, lines);
    set_locale(root, target);
  }

  std::string write(const std::vector<Inlines>& translations) const override {
    std::vector<Replacement> replacements;
    for (const Message& message : messages_) {
      std::vector<Replacement> changes;
      for (size_t i = 0; i < message.parts.size(); ++i) {
        const size_t passage = message.first_passage + i;
        if (translations[passage] == passages[passage].content) continue;
        changes.push_back(
            {message.parts[i], spell(translations[passage], message.parts[i].of(message.value))});
      }
      if (changes.empty()) continue;
      replacements.push_back(
          {message.range, token_decoder_->quoted(with_replacements(message.value, changes))});
    }
    if (locale_) {
      const auto later = [&](const Replacement& other) { return other.range.begin > locale_->range.begin; };
      replacements.insert(std::find_if(replacements.begin(), replacements.end(), later), *locale_);
    }
    return with_replacements(text_, replacements);
  }

 private:
  struct Message {
    TextRange range;
    std::string value;
    std::vector<TextRange> parts;  // In `value`, one for each passage.
    size_t first_passage = 0;
  };

  // The items of an array count as having its key. An object among them is a record, and keeps its id.
  void visit(const Node& node, std::string_view key, bool in_array, LineCounter& lines) {
    if (node.kind == Node::kString) return add_message(node, key, lines);
    if (const Node* only = node.member("defaultMessage"))
      return visit(*only, only->key, false, lines);  // FormatJS
    const bool is_array = node.kind == Node::kArray;
    for (const Node& child : node.children) {
      if (is_metadata_key(child.key) || (in_array && child.key == "id")) continue;
      visit(child, is_array ? key : child.key, is_array, lines);
    }
  }

  void add_message(const Node& node, std::string_view key, LineCounter& lines) {
    Message message{node.range, string_value(text_, node), {}, passages.size()};
    if (!is_prose(key, message.value)) return;
    for (const TextRange& part : split_at_bars(message.value)) {
      const std::string_view text = text::trim(part.of(message.value));
      Inlines content = parse(text);
      if (!has_letters(content)) continue;
      const size_t begin = text.data() - message.value.data();
      message.parts.push_back({begin, begin + text.size()});
      passages.push_back({std::move(content), lines.line_at(node.range.begin)});
    }
    if (!message.parts.empty()) messages_.push_back(std::move(message));
  }

  Inlines parse(std::string_view text) const {
    Inlines content;
    size_t done = 0;
    for (const TextRange& reference : find_references(text)) {
      append_text(content, TextRange{done, reference.begin}.of(text));
      if (reference.of(text) == "$$") {
        append_text(content, doubles_dollars_ ? "$" : "$$");
      } else {
        content.push_back({Inline::kObject, std::string(reference.of(text)), content.size()});
      }
      done = reference.end;
    }
    append_text(content, text.substr(done));
    return content;
  }

  std::string spell(const Inlines& translation, std::string_view source) const {
    const bool had_bar = source.find('|') != std::string_view::npos;
    std::string result;
    bool after_link = false;
    for (const Inline& item : translation) {
      std::string text = item.text;
      if (item.kind == Inline::kText) {
        if (doubles_dollars_) text::replace_all(text, "$", "$$");
        if (!had_bar) text::replace_all(text, "|", "/");  // It would start another plural form.
      }
      // "@:key" must not run on into a word.
      const char32_t first = text::character_at(text, 0).code;
      if (after_link && (text::is_letter(first) || text::is_digit(first) || first == '-')) result += ' ';
      result += text;
      after_link = item.kind == Inline::kObject && text[0] == '@' && text.back() != ')' && text.back() != '}';
    }
    return result;
  }

  void set_locale(const Node& root, std::string tag) {
    const Node* node = root.member("@@locale");
    if (node != nullptr) {
      std::replace(tag.begin(), tag.end(), '-', '_');
    } else if (root.member("translations") != nullptr) {  // Angular
      node = root.member("locale");
    }
    if (tag.empty() || node == nullptr || node->kind != Node::kString) return;
    const auto is_it = [&](const Message& message) { return message.range.begin == node->range.begin; };
    if (std::none_of(messages_.begin(), messages_.end(), is_it))
      locale_ = {node->range, token_decoder_->quoted(tag)};
  }

  std::string text_;
  std::optional<StringDecoder> token_decoder_;
  bool doubles_dollars_ = false;
  std::vector<Message> messages_;
  std::optional<Replacement> locale_;
};

}  // namespace
}  // namespace json

std::unique_ptr<Document> read_json_messages(std::string_view bytes, const ReadOptions& options) {
  return std::make_unique<json::Messages>(decoded(bytes, options.encoding), options.target);
}

}  // namespace tolka::documents
