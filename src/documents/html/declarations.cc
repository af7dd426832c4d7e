#include "documents/html/declarations.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "documents/document.h"
#include "documents/html/entities.h"
#include "text/encoding.h"
#include "text/unicode.h"

namespace tolka::documents::html {
namespace {

// The value after `key` and an equals sign. Empty if there is none.
TextRange value_after(std::string_view source, TextRange span, std::string_view key) {
  const std::string text = lower_case(span.of(source));
  const size_t found = text.find(key);
  if (found == std::string::npos) return {};
  const size_t begin = std::min(text.find_first_not_of(" \t\n\r=\"'", found + key.size()), text.size());
  const size_t end = std::min(text.find_first_of(" \t\n\r;\"'?/>", begin), text.size());
  return {span.begin + begin, span.begin + end};
}

// Browsers read these labels as the larger encodings that Windows made of them.
std::string iconv_name(const std::string& label) {
  if (is_among(" ascii iso-8859-1 iso8859-1 latin1 us-ascii ", label)) return "windows-1252";
  if (is_among(" gb2312 gbk ", label)) return "gb18030";
  if (is_among(" shift-jis shift_jis sjis x-sjis ", label)) return "cp932";
  if (is_among(" euc-kr ks_c_5601-1987 ", label)) return "cp949";
  if (label == "iso-8859-8-i") return "iso-8859-8";
  return starts_with(label, "utf") ? "" : label;
}

bool is_right_to_left(const std::string& target) {
  std::string tag = lower_case(target);
  std::replace(tag.begin(), tag.end(), '_', '-');
  const size_t dash = std::min(tag.find('-'), tag.size());
  const std::string rest = tag.substr(std::min(dash + 1, tag.size()));
  if (const std::string script = rest.substr(0, rest.find('-')); script.size() == 4)
    return is_among(" adlm arab hebr nkoo rohg syrc thaa ", script);
  return is_among(
      " acm acq aeb ajp apc ar arb ars ary arz azb ckb dv fa he iw ks nqo pbt pes prs ps sd syr ug ur ydd "
      "yi ",
      tag.substr(0, dash));
}

std::string attribute_text(std::string_view name, std::string_view value) {
  return fmt::format("{}=\"{}\"", name, escaped(value, true, '"'));
}

void set(std::string_view source, const Attribute& attribute, std::string_view value,
         std::vector<Replacement>& edits) {
  if (attribute.value.of(source) == value) return;
  edits.push_back(attribute.quote != 0 ? Replacement{attribute.value, escaped(value, true, attribute.quote)}
                                       : Replacement{attribute.whole, attribute_text(attribute.name, value)});
}

}  // namespace

std::string decoded_page(std::string_view bytes, const std::string& encoding) {
  // ISO-2022-JP is valid UTF-8 too, but has escape characters.
  const bool is_utf8 = text::is_valid_utf8(bytes) && bytes.find('\x1b') == std::string_view::npos;
  if (!encoding.empty() || is_utf8) return decoded(bytes, encoding);
  std::vector<Token> tokens;
  lex(bytes, {0, bytes.size()}, false, tokens);
  const std::vector<TextRange> charsets = find_charsets(bytes, tokens);
  const std::string name = charsets.empty() ? "" : iconv_name(lower_case(charsets[0].of(bytes)));
  try {
    text::check_encoding(name);
  } catch (const OptionError&) {
    fail("the page declares the unknown encoding '{}'; name its real encoding with --encoding",
         printable(name));
  }
  return decoded(bytes, name);
}

std::vector<TextRange> find_charsets(std::string_view source, const std::vector<Token>& tokens) {
  std::vector<TextRange> charsets;
  for (const Token& token : tokens) {
    TextRange label;
    if (token.kind == Token::kComment && starts_with(token.span.of(source), "<?xml ")) {
      label = value_after(source, token.span, "encoding");
    } else if (token.kind == Token::kEmpty && token.text == "meta") {
      const std::vector<Attribute> attributes = attributes_of(source, token);
      const Attribute* content = find_attribute(attributes, "content");
      if (const Attribute* charset = find_attribute(attributes, "charset")) {
        label = value_after(source, charset->whole, "charset");
      } else if (content != nullptr && keyword_of(source, attributes, "http-equiv") == "content-type") {
        label = value_after(source, content->value, "charset");
      }
    }
    if (label.end > label.begin) charsets.push_back(label);
  }
  return charsets;
}

std::string language_attributes(const std::string& target) {
  return " " + attribute_text("lang", target) + (is_right_to_left(target) ? " dir=\"rtl\"" : "");
}

std::vector<Replacement> language_edits(std::string_view source, const Layout& layout, size_t root,
                                        bool is_xml, const std::string& target) {
  const std::string_view direction = is_right_to_left(target) ? "rtl" : "ltr";
  std::vector<Replacement> edits;
  for (size_t at = root; at < layout.tokens.size(); ++at) {
    const Token& tag = layout.tokens[at];
    // On code, `lang` often names a programming language.
    if (layout.elements[at].is_forbidden || is_among(" code pre script style ", tag.text)) continue;
    const std::vector<Attribute> attributes = attributes_of(source, tag);
    for (const Attribute& attribute : attributes) {
      if (attribute.name == "lang" || attribute.name == "xml:lang") set(source, attribute, target, edits);
      if (attribute.name == "dir" && (at == root || tag.text == "body") &&
          lower_case(attribute.value.of(source)) != "auto")
        set(source, attribute, direction, edits);
    }
    if (at != root) continue;
    std::string added;
    const auto add = [&](std::string_view name, std::string_view value) {
      if (find_attribute(attributes, name) == nullptr) added += " " + attribute_text(name, value);
    };
    add("lang", target);
    if (is_xml) add("xml:lang", target);
    if (direction == "rtl") add("dir", direction);
    const size_t name_end = tag.span.begin + 1 + tag.text.size();
    edits.push_back({{name_end, name_end}, added});
  }
  return edits;
}

}  // namespace tolka::documents::html
