#include "documents/readers.h"

#include <algorithm>

#include "core/ascii.h"
#include "documents/html/declarations.h"
#include "documents/html/entities.h"

namespace tolka::documents {
namespace html {
namespace {

bool is_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

class Page final : public Document {
 public:
  Page(std::string_view bytes, const ReadOptions& options, bool is_xml)
      : source_(decoded_page(bytes, options.encoding)), is_xml_(is_xml) {
    const TextRange all{text_start(source_), source_.size()};
    is_xml_ = is_xml_ || starts_with(all.of(source_), "<?xml ");
    std::vector<Token> tokens;
    lex(source_, all, is_xml_, tokens);
    if (const size_t root = find_tag(tokens, "html"); !is_xml_ && root < tokens.size()) {
      is_xml_ = keyword_of(source_, attributes_of(source_, tokens[root]), "xmlns") ==
                "http://www.w3.org/1999/xhtml";
      if (is_xml_) {
        tokens.clear();
        lex(source_, all, true, tokens);
      }
    }
    layout_ = lay_out(source_, std::move(tokens), passages);
    declare_language(options.target);

    const std::vector<TextRange> charsets = find_charsets(source_, layout_.tokens);
    for (const TextRange label : charsets) {
      if (lower_case(label.of(source_)) != "utf-8") edits_.push_back({label, "utf-8"});
    }
    const bool is_head_in_passage = std::any_of(
        layout_.segments.begin(), layout_.segments.end(),
        [&](const Segment& segment) { return segment.span.begin < head_ && head_ < segment.span.end; });
    // A page in UTF-8 that got by with no declaration needs none now.
    may_need_charset_ = head_ > 0 && !is_head_in_passage && charsets.empty() && all.begin == 0 && !is_xml &&
                        (is_ascii(bytes) || bytes != source_);
  }

  std::string write(const std::vector<Inlines>& translations) const override {
    Splicer splicer(source_);
    for (const Replacement& edit : edits_) splicer.replace(edit.range, edit.text);
    for (size_t i = passages.size(); i-- > 0;) {
      if (translations[i] == passages[i].content) continue;
      splice(layout_, i, translations[i], is_xml_, splicer);
      if (head_ > 0) keep_value_of_option(i, splicer);
    }
    std::string page = splicer.text();
    if (may_need_charset_ && !is_ascii(page)) {
      page.insert(splicer.text_of({0, head_}).size(),
                  is_xml_ ? R"(<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>)"
                          : R"(<meta charset="utf-8">)");
    }
    return page;
  }

 private:
  static size_t find_tag(const std::vector<Token>& tokens, std::string_view name) {
    const auto is_it = [&](const Token& token) { return token.kind == Token::kOpen && token.text == name; };
    return static_cast<size_t>(std::find_if(tokens.begin(), tokens.end(), is_it) - tokens.begin());
  }

  // Also finds the head.
  void declare_language(const std::string& target) {
    const std::vector<Token>& tokens = layout_.tokens;
    const auto doctype = std::find_if(tokens.begin(), tokens.end(), [](const Token& token) {
      return token.kind != Token::kSpace && token.kind != Token::kComment;
    });
    if (const size_t root = find_tag(tokens, "html"); root < tokens.size()) {
      head_ = tokens[root].span.end;
      if (!target.empty()) edits_ = language_edits(source_, layout_, root, is_xml_, target);
    } else if (!is_xml_ && doctype != tokens.end() && source_[doctype->span.end - 1] == '>' &&
               starts_with(lower_case(doctype->span.of(source_)), "<!doctype html")) {
      head_ = doctype->span.end;
      if (!target.empty())
        edits_.push_back({{head_ - 1, head_}, "><html" + language_attributes(target) + ">"});
    }
    if (const size_t head = find_tag(tokens, "head"); head_ > 0 && head < tokens.size())
      head_ = tokens[head].span.end;
  }

  // A form sends the text of an option that has no value.
  void keep_value_of_option(size_t passage, Splicer& splicer) const {
    const Segment& segment = layout_.segments[passage];
    size_t at = segment.tokens.first;
    if (at > 0 && layout_.tokens[at - 1].kind == Token::kSpace) --at;
    if (at == 0 || segment.is_attribute || passages[passage].content.size() > 1) return;
    const Token& tag = layout_.tokens[at - 1];
    if (tag.kind != Token::kOpen || tag.text != "option" ||
        find_attribute(attributes_of(source_, tag), "value") != nullptr)
      return;
    const size_t name_end = tag.span.begin + 1 + tag.text.size();
    splicer.replace({name_end, name_end},
                    " value=\"" + escaped(passages[passage].content[0].text, is_xml_, '"') + "\"");
  }

  std::string source_;
  bool is_xml_;
  Layout layout_;
  std::vector<Replacement> edits_;
  size_t head_ = 0;  // The byte where the contents of the head start. 0 in a fragment.
  bool may_need_charset_ = false;
};

}  // namespace
}  // namespace html

std::unique_ptr<Document> read_html(std::string_view bytes, const ReadOptions& options) {
  return std::make_unique<html::Page>(bytes, options, false);
}

std::unique_ptr<Document> read_xhtml(std::string_view bytes, const ReadOptions& options) {
  return std::make_unique<html::Page>(bytes, options, true);
}

}  // namespace tolka::documents
