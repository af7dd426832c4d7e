#include "documents/html/lexer.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "documents/html/entities.h"

namespace tolka::documents::html {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSpace = " \t\n\r\f";
constexpr std::string_view kVoid =
    " area base basefont br col embed frame hr img input link meta param source track wbr ";
// These hold no tags. Of them, only a title holds prose.
constexpr std::string_view kRawText = " iframe script style textarea title xmp ";
constexpr std::string_view kCdata = "<![CDATA[";

bool is_space(char c) {
  return kSpace.find(c) != kNowhere;
}

size_t or_end(std::string_view text, size_t found) {
  return std::min(found, text.size());
}

bool has_at(std::string_view text, size_t at, std::string_view wanted) {
  return lower_case(text.substr(at, wanted.size())) == wanted;
}

// `at` is at its name.
Attribute attribute_at(std::string_view text, size_t at) {
  const size_t name_end = or_end(text, text.find_first_of(" \t\n\r\f/>=", at + 1));
  Attribute attribute{lower_case(text.substr(at, name_end - at)), {at, name_end}, {name_end, name_end}};
  const size_t equals = or_end(text, text.find_first_not_of(kSpace, name_end));
  if (text.substr(equals, 1) != "=") return attribute;
  const size_t start = or_end(text, text.find_first_not_of(kSpace, equals + 1));
  if (start < text.size() && (text[start] == '"' || text[start] == '\'')) {
    attribute.quote = text[start];
    attribute.value = {start + 1, or_end(text, text.find(text[start], start + 1))};
    attribute.whole.end = or_end(text, attribute.value.end + 1);
  } else {
    attribute.value = {start, or_end(text, text.find_first_of(" \t\n\r\f>", start))};
    attribute.whole.end = attribute.value.end;
  }
  return attribute;
}

// `at` is at a bracket that a name follows. A tag that is never closed takes the rest.
Token tag_at(std::string_view text, size_t at, std::vector<Attribute>* attributes = nullptr) {
  const bool closes = text[at + 1] == '/';
  const size_t start = at + (closes ? 2 : 1);
  size_t end = or_end(text, text.find_first_of(" \t\n\r\f/>", start));
  std::string name = lower_case(text.substr(start, end - start));
  bool closes_itself = false;
  while (end < text.size() && text[end] != '>') {
    closes_itself = text[end] == '/';
    if (closes_itself || is_space(text[end])) {
      ++end;
    } else {
      Attribute attribute = attribute_at(text, end);
      end = attribute.whole.end;
      if (attributes != nullptr) attributes->push_back(std::move(attribute));
    }
  }
  if (end == text.size()) return {Token::kBreak, {at, end}};
  if (closes) return {Token::kClose, {at, end + 1}, std::move(name)};
  if (!closes_itself && !is_among(kVoid, name)) return {Token::kOpen, {at, end + 1}, std::move(name)};
  // XML may spell a void element as a pair.
  if (!closes_itself && has_at(text, end + 1, "</" + name + ">")) end += name.size() + 3;
  return {Token::kEmpty, {at, end + 1}, std::move(name)};
}

// A comment, a declaration or a processing instruction.
Token comment_at(std::string_view text, size_t at, bool is_xml) {
  const bool is_doctype = has_at(text, at, "<!doctype");
  std::string_view close = ">";
  size_t from = at + 2;
  if (has_at(text, at, "<!--")) {
    close = "-->";
  } else if (is_xml && text.substr(at, kCdata.size()) == kCdata) {
    close = "]]>";
  } else if (has_at(text, at, "<?php") || has_at(text, at, "<?=") ||
             (is_xml && text[at + 1] == '?' &&
              !has_at(text, at, "<?xml:"))) {  // Word ends the last with "/>".
    close = "?>";
  } else if (is_doctype && text.substr(or_end(text, text.find_first_of("[>", at)), 1) == "[") {
    from = text.find(']', at);
  }
  const size_t found = text.find(close, from);
  if (found == kNowhere) return {Token::kBreak, {at, text.size()}};
  return {is_doctype ? Token::kBreak : Token::kComment, {at, found + close.size()}};
}

size_t raw_text_end(std::string_view text, const Token& open) {
  for (size_t at = text.find("</", open.span.end); at != kNowhere; at = text.find("</", at + 2)) {
    if (has_at(text, at + 2, open.text) &&
        text.substr(at + 2 + open.text.size(), 1).find_first_of(" \t\n\r\f/>") == 0)
      return at;
  }
  return text.size();
}

bool starts_tag(std::string_view text, size_t at) {
  const std::string first = lower_case(text.substr(at + (has_at(text, at, "</") ? 2 : 1), 1));
  return first >= "a" && first <= "z";
}

}  // namespace

void add_token(Token token, std::vector<Token>& tokens) {
  require(tokens.size() < kMaxTokens, "there are more than {} tags, marks and runs of text; split the file",
          kMaxTokens);
  tokens.push_back(std::move(token));
}

void add_text(std::string_view text, TextRange span, std::vector<Token>& tokens) {
  const auto follows = [&](size_t back, Token::Kind kind) {
    return tokens.size() >= back && tokens[tokens.size() - back].kind == kind;
  };
  const auto join = [&](std::string_view more, size_t end) {
    tokens.back().text += more;
    tokens.back().span.end = end;
  };
  const Token::Kind kind = text.find_first_not_of(kSpace) == kNowhere ? Token::kSpace : Token::kText;
  if (kind == Token::kText && follows(1, Token::kSpace) && follows(2, Token::kText)) {
    const Token space = std::move(tokens.back());
    tokens.pop_back();
    join(space.text, space.span.end);
  }
  follows(1, kind) ? join(text, span.end) : add_token({kind, span, std::string(text)}, tokens);
}

void lex_text(std::string_view source, TextRange span, bool is_attribute, std::vector<Token>& tokens) {
  source = source.substr(0, span.end);
  for (size_t at = span.begin, end = 0; at < span.end; at = end) {
    const Entity entity = source[at] == '&' ? entity_at(source.substr(at), is_attribute) : Entity();
    if (entity.size == 0) {
      end = or_end(source, is_space(source[at]) ? source.find_first_not_of(kSpace, at)
                                                : source.find_first_of(" \t\n\r\f&", at + 1));
      add_text(source.substr(at, end - at), {at, end}, tokens);
      continue;
    }
    end = at + entity.size;
    if (entity.text.empty()) {
      add_token({Token::kObject, {at, end}, std::string(source.substr(at, entity.size))}, tokens);
    } else {
      add_text(entity.text, {at, end}, tokens);
    }
  }
}

void lex(std::string_view source, TextRange span, bool is_xml, std::vector<Token>& tokens) {
  source = source.substr(0, span.end);
  size_t done = span.begin;
  for (size_t at = source.find('<', done); at != kNowhere; at = source.find('<', std::max(at + 1, done))) {
    const bool is_tag = starts_tag(source, at);
    if (!is_tag && !has_at(source, at, "<!") && !has_at(source, at, "<?")) continue;
    lex_text(source, {done, at}, false, tokens);
    const Token token = is_tag ? tag_at(source, at) : comment_at(source, at, is_xml);
    done = token.span.end;
    if (is_xml && token.kind == Token::kComment && source.substr(at, kCdata.size()) == kCdata) {
      add_text(TextRange{at + kCdata.size(), done - 3}.of(source), token.span, tokens);
      continue;
    }
    add_token(token, tokens);
    if (token.kind != Token::kOpen || !is_among(kRawText, token.text)) continue;
    if (is_xml && token.text != "script" && token.text != "style") continue;
    const TextRange contents{done, raw_text_end(source, token)};
    if (token.text == "title") {
      lex_text(source, contents, false, tokens);
    } else {
      add_token({Token::kBreak, contents}, tokens);
    }
    done = contents.end;
  }
  lex_text(source, {done, span.end}, false, tokens);
}

std::vector<Attribute> attributes_of(std::string_view source, const Token& token) {
  std::vector<Attribute> attributes;
  if (!token.is_markdown && (token.kind == Token::kOpen || token.kind == Token::kEmpty))
    tag_at(source.substr(0, token.span.end), token.span.begin, &attributes);
  return attributes;
}

const Attribute* find_attribute(const std::vector<Attribute>& attributes, std::string_view name) {
  const auto found = std::find_if(attributes.begin(), attributes.end(),
                                  [&](const Attribute& attribute) { return attribute.name == name; });
  return found == attributes.end() ? nullptr : &*found;
}

std::string keyword_of(std::string_view source, const std::vector<Attribute>& attributes,
                       std::string_view name) {
  const Attribute* attribute = find_attribute(attributes, name);
  return attribute == nullptr ? "" : lower_case(trim(attribute->value.of(source)));
}

}  // namespace tolka::documents::html
