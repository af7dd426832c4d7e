#include "documents/html/elements.h"

#include <algorithm>
#include <unordered_map>

#include "text/unicode.h"

namespace tolka::documents::html {
namespace {

// Each of these ends a paragraph whose closing tag was left out.
constexpr std::string_view kFlowBlocks =
    " address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr li listing main menu nav ol p pre search section summary "
    "table tbody td tfoot th thead tr ul xmp ";
// Any element in neither list is inline, as in a browser.
constexpr std::string_view kOtherBlocks =
    " audio base body br canvas caption col colgroup datalist frame frameset head html iframe label legend "
    "link meta noframes noscript object optgroup option script style template title video ";
constexpr std::string_view kNotProse =
    " code kbd listing math pre rp rt samp script style svg textarea tt var xmp ";
constexpr std::string_view kControls = " input meter output progress select textarea ";
constexpr std::string_view kAsides = " img rp rt svg ";

bool is_block(const std::string& name) {
  return is_among(kFlowBlocks, name) || is_among(kOtherBlocks, name);
}

// Whether the start of `next` ends `open`, whose closing tag is optional.
bool ends(const std::string& open, const std::string& next) {
  if (open == "p") return is_among(kFlowBlocks, next);
  if (open == "li") return next == "li";
  if (open == "dd" || open == "dt") return next == "dd" || next == "dt";
  if (open == "td" || open == "th") return is_among(" tbody td tfoot th tr ", next);
  if (open == "tr") return is_among(" tbody tfoot tr ", next);
  if (open == "tbody" || open == "thead") return next == "tbody" || next == "tfoot";
  if (open == "option") return next == "option" || next == "optgroup";
  return (open == "optgroup" && next == "optgroup") || (open == "head" && next == "body");
}

size_t longest_word(std::string_view text) {
  size_t longest = 0;
  for (size_t at = 0, letters = 0; at < text.size();) {
    const auto [code, size] = text::character_at(text, at);
    letters = text::is_letter(code) ? letters + 1 : 0;
    longest = std::max(longest, letters);
    at += size;
  }
  return longest;
}

// Whether the text starts with a plain word in lower case, and not with an address or a name.
bool starts_in_lower_case(std::string_view text) {
  const char32_t first = text::character_at(text, 0).code;
  std::string_view word = text.substr(0, text.find_first_of(" \t\n\r\f"));
  word = word.substr(0, word.find_last_not_of(".,;:!?") + 1);
  return text::upper_case(first) != first && word.find_first_of("@./:=_") == std::string_view::npos;
}

class Classifier {
 public:
  Classifier(std::string_view source, const std::vector<Token>& tokens)
      : source_(source), tokens_(tokens), elements_(tokens.size()) {}

  std::vector<Element> classify() && {
    for (size_t at = 0; at < tokens_.size(); ++at) {
      const Token& token = tokens_[at];
      elements_[at].last = at;
      if (token.kind == Token::kOpen || token.kind == Token::kEmpty) {
        open(at);
      } else if (token.kind == Token::kClose) {
        close(at);
      } else {
        elements_[at].role = role_of_content(token);
        if (token.kind == Token::kBreak && token.is_markdown) after_break_ = at + 1;
        if (token.kind == Token::kText || token.kind == Token::kObject) after_text_ = at + 1;
      }
    }
    return std::move(elements_);
  }

 private:
  struct Open {
    size_t token = 0;
    size_t block = 0;  // The depth of the nearest block, itself included. 0 if there is none.
    Element::Role role = Element::kBreak;  // If it is closed.
    bool is_forbidden = false;
    bool is_code = false;
    bool is_note = false;
  };

  static std::string key_of(const Token& tag) { return tag.is_markdown ? " " + tag.text : tag.text; }

  Element::Role role_of_content(const Token& token) const {
    constexpr size_t kShortestWordOfNote = 4;  // Less is a footnote's mark, or "TM".
    const Open& parent = open_.back();
    switch (token.kind) {
      case Token::kText: {
        const bool is_mark = parent.is_note && longest_word(token.text) < kShortestWordOfNote;
        return parent.is_forbidden || parent.is_code || is_mark ? Element::kBreak : Element::kText;
      }
      case Token::kSpace: return Element::kSpace;
      case Token::kWrap: return Element::kWrap;
      case Token::kComment: return Element::kAnchor;
      case Token::kObject: return Element::kObject;
      default: return Element::kBreak;
    }
  }

  // The nearest token on one side that is neither white space nor an inline tag. Null if there is none near.
  const Token* neighbour(size_t at, int step) const {
    constexpr int kReach = 8;
    for (int i = 0; i < kReach && (at += static_cast<size_t>(step)) < tokens_.size(); ++i) {
      const Token& token = tokens_[at];
      const bool is_tag = token.kind == Token::kOpen || token.kind == Token::kClose;
      if (is_tag ? is_block(token.text) : token.kind != Token::kSpace) return &token;
    }
    return nullptr;
  }

  // Whether a sentence plainly runs on over a line break.
  bool runs_on(size_t at) const {
    const Token* before = neighbour(at, -1);
    const Token* after = neighbour(at, 1);
    if (before == nullptr || before->kind != Token::kText || after == nullptr || after->kind != Token::kText)
      return false;
    const char32_t last = text::character_before(before->text, before->text.size()).code;
    return (text::is_letter(last) || last == ',') && starts_in_lower_case(after->text);
  }

  // A footnote's mark or an exponent would run into the word before it. The ending of "1st" belongs to its
  // own.
  bool is_note(size_t at) const {
    if (tokens_[at].text != "sup") return false;
    if (at == 0 || at + 1 == tokens_.size() || tokens_[at - 1].kind != Token::kText) return true;
    const Token& next = tokens_[at + 1];
    return !text::is_digit(static_cast<unsigned char>(tokens_[at - 1].text.back())) ||
           next.kind != Token::kText || longest_word(next.text) < 2;
  }

  Open opened(size_t at) const {
    const Token& tag = tokens_[at];
    const std::vector<Attribute> attributes = attributes_of(source_, tag);
    const std::string translate = keyword_of(source_, attributes, "translate");
    std::string classes = " " + keyword_of(source_, attributes, "class") + " ";
    std::replace_if(
        classes.begin(), classes.end(), [](char c) { return c >= '\t' && c <= '\r'; }, ' ');
    const bool forbids = translate == "no" || is_among(classes, "notranslate");
    const std::string name = tag.text.substr(tag.text.find(':') + 1);
    const bool is_code = is_among(kNotProse, name);

    Open open = open_.back();
    open.token = at;
    open.is_forbidden = forbids || (open.is_forbidden && translate != "yes");
    open.is_code = is_code || (open.is_code && translate != "yes");
    open.is_note = open.is_note || is_note(at);
    if (is_block(tag.text)) {
      open.block = open_.size();
      open.role = name == "br" && runs_on(at) ? Element::kWrap : Element::kBreak;
    } else if (is_among(kControls, name) && keyword_of(source_, attributes, "type") != "hidden") {
      open.role = Element::kControl;
    } else if (tag.kind == Token::kEmpty || is_among(kAsides, name) || is_note(at)) {
      open.role = Element::kAnchor;
    } else {
      open.role = forbids || is_code ? Element::kObject : Element::kOpen;
    }
    return open;
  }

  void pop_to(size_t depth) {
    for (; open_.size() > depth; open_.pop_back()) --counts_[key_of(tokens_[open_.back().token])];
  }

  void open(size_t at) {
    const Token& tag = tokens_[at];
    while (open_.back().block > 0 && ends(tokens_[open_[open_.back().block].token].text, tag.text))
      pop_to(open_.back().block);
    const Open open = opened(at);
    elements_[at].is_forbidden = open.is_forbidden;
    // What is taken whole is a break until it is closed.
    if (tag.kind == Token::kEmpty || open.role == Element::kOpen) elements_[at].role = open.role;
    if (tag.kind == Token::kEmpty) return;
    open_.push_back(open);
    ++counts_[key_of(tag)];
  }

  void close(size_t at) {
    const std::string key = key_of(tokens_[at]);
    if (counts_[key] == 0) return;
    size_t depth = open_.size() - 1;
    while (key_of(tokens_[open_[depth].token]) != key) --depth;
    const Open open = open_[depth];
    pop_to(depth);
    Element& element = elements_[open.token];
    element.last = at;
    if (open.role == Element::kOpen) {
      elements_[at].role = Element::kClose;
    } else if (after_break_ <= open.token) {
      element.role =
          open.role == Element::kObject && after_text_ <= open.token ? Element::kAnchor : open.role;
    }
  }

  std::string_view source_;
  const std::vector<Token>& tokens_;
  std::vector<Element> elements_;
  std::vector<Open> open_{1};                       // The first stands for the document.
  std::unordered_map<std::string, size_t> counts_;  // Of those, by name.
  size_t after_break_ = 0;                          // The token after the latest end of a Markdown block.
  size_t after_text_ = 0;
};

}  // namespace

std::vector<Element> elements_of(std::string_view source, const std::vector<Token>& tokens) {
  return Classifier(source, tokens).classify();
}

std::vector<Attribute> prose_attributes(std::string_view source, const Token& tag) {
  constexpr std::string_view kEverywhere =
      " alt aria-description aria-label aria-placeholder aria-roledescription aria-valuetext placeholder "
      "title ";
  constexpr std::string_view kDescriptions =
      " description og:description og:image:alt og:title twitter:description twitter:image:alt "
      "twitter:title ";
  std::vector<Attribute> attributes = attributes_of(source, tag);
  const auto has = [&](std::string_view name, std::string_view values) {
    return is_among(values, keyword_of(source, attributes, name));
  };
  std::string_view own;
  if (tag.text == "input" && has("type", " button reset submit ")) own = "value";
  if (tag.text == "meta" && (has("name", kDescriptions) || has("property", kDescriptions))) own = "content";
  if (is_among(" optgroup option track ", tag.text)) own = "label";
  if (tag.text == "table") own = "summary";
  if (tag.text == "th") own = "abbr";
  // A style sheet's title is the name of its set.
  if (tag.text == "style" || (tag.text == "link" && has("rel", " stylesheet "))) return {};
  const auto is_other = [&](const Attribute& attribute) {
    return attribute.name != own && !is_among(kEverywhere, attribute.name);
  };
  attributes.erase(std::remove_if(attributes.begin(), attributes.end(), is_other), attributes.end());
  return attributes;
}

}  // namespace tolka::documents::html
