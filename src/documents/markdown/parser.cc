// md4c tells where text is, but not where a span's delimiters are. An opening one is found by going back from
// the text after it, and a closing one by going on from the text before it.

#include "documents/markdown/parser.h"

#include <md4c.h>

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "documents/markdown/dialect.h"
#include "documents/markdown/link_tail.h"
#include "text/unicode.h"
#include "text/url.h"

namespace tolka::documents::markdown {
namespace {

// md4c fills up each row, and copies a definition for each link to it. These keep that work linear.
constexpr size_t kMaxColumns = 1000;
constexpr size_t kMaxLinkBytesPerByte = 100;

bool is_link(MD_SPANTYPE type) {
  return type == MD_SPAN_A || type == MD_SPAN_IMG;
}

bool is_verbatim(MD_SPANTYPE type) {
  return type == MD_SPAN_CODE || type == MD_SPAN_LATEXMATH || type == MD_SPAN_LATEXMATH_DISPLAY;
}

const char* name_of(MD_SPANTYPE type) {
  if (is_link(type)) return type == MD_SPAN_A ? "a" : "img";
  return type == MD_SPAN_EM ? "em" : type == MD_SPAN_STRONG ? "strong" : "del";
}

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source), input_(source) {
    parsed_.view = source;
    cursor_ = input_.source_offset(0);
  }

  Parsed parse() && {
    MD_PARSER parser{};
    parser.flags = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS | MD_FLAG_LATEXMATHSPANS;
    parser.enter_block = call<&Parser::enter_block, MD_BLOCKTYPE, void*>;
    parser.leave_block = call<&Parser::leave_block, MD_BLOCKTYPE, void*>;
    parser.enter_span = call<&Parser::enter_span, MD_SPANTYPE, void*>;
    parser.leave_span = call<&Parser::leave_span, MD_SPANTYPE, void*>;
    parser.text = call<&Parser::text, MD_TEXTTYPE, const char*, MD_SIZE>;
    const int status =
        md_parse(input_.text().data(), static_cast<MD_SIZE>(input_.text().size()), &parser, this);
    if (error_) std::rethrow_exception(error_);
    require(status == 0, "md4c could not parse the Markdown");
    for (const Token& token : parsed_.tokens)
      note_target(html::keyword_of(parsed_.view, html::attributes_of(parsed_.view, token), "href"));
    return std::move(parsed_);
  }

 private:
  struct OpenSpan {
    MD_SPANTYPE type;
    size_t token = 0;
  };

  // No exception may pass through md4c.
  template <auto kMethod, typename... Arguments>
  static int call(Arguments... arguments, void* data) {
    auto& self = *static_cast<Parser*>(data);
    try {
      if (!self.error_) (self.*kMethod)(arguments...);
    } catch (...) {
      self.error_ = std::current_exception();
    }
    return self.error_ ? -1 : 0;
  }

  void enter_block(MD_BLOCKTYPE type, void* detail) {
    finish_block();
    if (type == MD_BLOCK_TABLE) {
      const unsigned columns = static_cast<MD_BLOCK_TABLE_DETAIL*>(detail)->col_count;
      require(columns <= kMaxColumns, "a table has {} columns, but may have {}", columns, kMaxColumns);
    }
    block_type_ = type;
  }

  void leave_block(MD_BLOCKTYPE /*type*/, void* /*detail*/) {
    finish_block();
    block_type_ = MD_BLOCK_P;  // The items of a tight list hold text with no block around it.
  }

  void finish_block() {
    flush();
    if (first_token_ > 0) {
      parsed_.blocks.push_back({{first_token_, parsed_.tokens.size() - 1},
                                block_type_ == MD_BLOCK_H,
                                block_type_ == MD_BLOCK_TH || block_type_ == MD_BLOCK_TD});
      parsed_.tokens.push_back({Token::kClose, {cursor_, cursor_}, "p", true});
    }
    if (!parsed_.tokens.empty() && parsed_.tokens.back().kind != Token::kBreak)
      parsed_.tokens.push_back({Token::kBreak, {cursor_, cursor_}, "", true});
    first_token_ = 0;
    may_repeat_closer_ = false;
    spans_.clear();
    placed_ = 0;
  }

  // Makes ready for a token that starts at `begin`. A line break takes all up to it.
  void start_token(size_t begin) {
    if (first_token_ == 0) {
      parsed_.tokens.push_back({Token::kOpen, {begin, begin}, "p", true});
      first_token_ = parsed_.tokens.size();
    } else if (follows_line_break()) {
      parsed_.tokens.back().span.end = begin;
    }
  }

  bool follows_line_break() const {
    const Token& last = parsed_.tokens.back();
    return last.kind == Token::kWrap || (last.kind == Token::kBreak && last.text == "br");
  }

  // Of a token that follows the last at once.
  size_t next_place() const { return follows_line_break() ? skip(source_, cursor_, " \t>") : cursor_; }

  // On a few tangles of delimiters, md4c reports spans that the file does not have. To go on would corrupt
  // it.
  void expect(bool is_found) const {
    if (is_found) return;
    fail(
        "line {}: the brackets, emphasis or code from here on are too tangled to keep; escape the delimiters "
        "that are only text",
        LineCounter(source_).line_at(cursor_));
  }

  // The token starts with one of `starts`.
  void add(Token::Kind kind, TextRange span, std::string text, std::string_view starts) {
    expect(cursor_ <= span.begin && span.begin < span.end && span.end <= source_.size() &&
           is_any_of(source_[span.begin], starts));
    cursor_ = span.end;
    start_token(span.begin);
    html::add_token({kind, span, std::move(text), true}, parsed_.tokens);
  }

  size_t run_start(size_t end, char c) const {
    while (end > cursor_ && source_[end - 1] == c) --end;
    return end;
  }

  // Adds the opening delimiters that wait for a place. The last ends at `end`.
  void place_openers(size_t end) {
    std::vector<TextRange> places;
    for (size_t i = spans_.size(); i-- > placed_; end = places.back().begin) {
      const MD_SPANTYPE type = spans_[i].type;
      const size_t size = type == MD_SPAN_DEL                             ? end - run_start(end, '~')
                          : type == MD_SPAN_STRONG || type == MD_SPAN_IMG ? 2
                                                                          : 1;
      places.push_back({end - std::min(size, end), end});
    }
    for (; placed_ < spans_.size(); ++placed_, places.pop_back()) {
      add(Token::kOpen, places.back(), name_of(spans_[placed_].type),
          is_link(spans_[placed_].type) ? "![" : "*_~");
      spans_[placed_].token = parsed_.tokens.size() - 1;
    }
  }

  // The same for a span that is empty, or starts with a line break.
  void place_openers_before_no_text() {
    if (placed_ == spans_.size()) return;
    size_t at = cursor_;
    for (; at < source_.size(); ++at) {
      if (!is_any_of(source_[at], is_link(spans_.back().type) ? "[" : "*_~")) continue;
      if (source_[at] != '[' && byte_at(source_, at + 1) != '\\') continue;
      const std::string_view next = source_.substr(at + 1, 2);
      if (next == "](" || next == "][" || is_any_of(byte_at(source_, skip(source_, at + 1, " \t\\")), "\r\n"))
        break;
    }
    expect(at < source_.size());
    place_openers(at + 1);
  }

  void note_target(std::string_view target) {
    if (starts_with(target, "#"))
      parsed_.fragments.insert(lower_case(text::percent_decoded(std::string(target.substr(1)))));
  }

  void enter_span(MD_SPANTYPE type, void* detail) {
    flush();
    if (is_verbatim(type)) return;
    spans_.push_back({type});
    if (!is_link(type)) return;
    const auto note = [&](const MD_ATTRIBUTE& target, const MD_ATTRIBUTE& title) {
      link_bytes_ += target.size + title.size;
      require(link_bytes_ / kMaxLinkBytesPerByte <= source_.size(),
              "the targets of the links add up to more than {} times the file", kMaxLinkBytesPerByte);
      note_target({target.text, target.size});
    };
    if (type == MD_SPAN_A) {
      note(static_cast<MD_SPAN_A_DETAIL*>(detail)->href, static_cast<MD_SPAN_A_DETAIL*>(detail)->title);
    } else {
      note(static_cast<MD_SPAN_IMG_DETAIL*>(detail)->src, static_cast<MD_SPAN_IMG_DETAIL*>(detail)->title);
    }
  }

  void leave_span(MD_SPANTYPE type, void* /*detail*/) {
    if (is_verbatim(type)) return add_verbatim(type == MD_SPAN_CODE ? '`' : '$');
    flush();
    if (is_in_autolink_) {
      is_in_autolink_ = false;
      return;
    }
    expect(!spans_.empty());
    place_openers_before_no_text();
    const OpenSpan open = spans_.back();
    spans_.pop_back();
    placed_ = spans_.size();
    if (!is_link(open.type)) {
      const TextRange opener = parsed_.tokens[open.token].span;
      return add(Token::kClose, {cursor_, cursor_ + opener.end - opener.begin}, name_of(open.type),
                 opener.of(source_));
    }
    const size_t bracket = next_place();
    const Tail tail = tail_at(source_, bracket + 1);
    add(Token::kClose, {bracket, tail.end}, name_of(open.type), "]");
    const std::string title = unescaped(on_one_line(tail.title.of(source_)));
    if (text::is_blank(title)) return;
    parsed_.titles.push_back(
        {{tail.title, {open.token, open.token}, true, source_[tail.title.end]}, {{Inline::kText, title}}});
  }

  void add_verbatim(char delimiter) {
    const std::string_view set(&delimiter, 1);
    size_t begin = pending_ ? pending_->begin : skip(source_, skip_to(source_, cursor_, set), set);
    const TextRange contents = pending_.value_or(TextRange{begin, begin});
    pending_.reset();
    while (begin > cursor_ && source_[begin - 1] != delimiter) --begin;
    const size_t size = begin - run_start(begin, delimiter);
    place_openers(begin - size);
    add(Token::kObject, {begin - size, skip_to(source_, contents.end, set) + size},
        on_one_line(contents.of(source_)), set);
    may_repeat_closer_ =
        delimiter == '`' && !contents.empty() && !follows_line_end_ &&
        TextRange{contents.end, cursor_}.of(source_).find_first_of("\r\n") != std::string_view::npos;
    follows_line_end_ = false;
  }

  void add_line_break(bool is_hard) {
    flush();
    place_openers_before_no_text();
    if (first_token_ == 0) return;
    const size_t end = skip_to(source_, cursor_, "\r\n");
    add(is_hard ? Token::kBreak : Token::kWrap,
        {next_place(), end + (source_.substr(end, 2) == "\r\n" ? 2 : 1)}, is_hard ? "br" : "", " \t\r\n\\");
  }

  void text(MD_TEXTTYPE type, const char* text, MD_SIZE size) {
    if (type == MD_TEXT_BR || type == MD_TEXT_SOFTBR) {
      if (!may_repeat_closer_) add_line_break(type == MD_TEXT_BR);
      return;
    }
    const size_t offset =
        reinterpret_cast<uintptr_t>(text) - reinterpret_cast<uintptr_t>(input_.text().data());
    if (offset >= input_.text().size()) {  // md4c's own line end or indentation, within code or HTML.
      follows_line_end_ = type == MD_TEXT_HTML || type == MD_TEXT_CODE;
      return;
    }
    if (is_in_autolink_ || size == 0) return;
    TextRange span{input_.source_offset(offset), input_.source_offset(offset + size)};
    if (std::exchange(may_repeat_closer_, false)) span.begin = std::min(cursor_, span.end);
    if (span.empty()) return;
    expect(span.begin >= (pending_ ? pending_->end : cursor_));
    if (block_type_ == MD_BLOCK_CODE) {
      cursor_ = span.end;
      return;
    }
    if (type == MD_TEXT_ENTITY) type = MD_TEXT_NORMAL;
    if (type != pending_type_ || (type == MD_TEXT_HTML && !follows_line_end_ && block_type_ != MD_BLOCK_HTML))
      flush();
    follows_line_end_ = false;
    if (pending_) {
      const size_t gap = span.begin - pending_->end;
      if (type == MD_TEXT_HTML)
        std::replace(&parsed_.view[pending_->end], &parsed_.view[pending_->end] + gap, '>', ' ');
      pending_->end = span.end;
      return;
    }
    const char before = span.begin > cursor_ ? source_[span.begin - 1] : '\0';
    if (type == MD_TEXT_NORMAL && before == '<' && placed_ < spans_.size()) return add_autolink(span.begin);
    if (type == MD_TEXT_NORMAL && before == '\\') --span.begin;
    pending_ = span;
    pending_type_ = type;
  }

  void add_autolink(size_t begin) {
    spans_.pop_back();
    place_openers(begin - 1);
    const size_t end = skip_to(source_, begin, ">");
    add(Token::kObject, {begin - 1, end + 1}, std::string(TextRange{begin, end}.of(source_)), "<");
    is_in_autolink_ = true;
  }

  // The tag that starts a block of HTML must keep its place. md4c joins the blocks that comments start.
  void add_html_block(TextRange span) {
    std::vector<Token> tokens;
    html::lex(parsed_.view, {skip(source_, span.begin, " \t"), span.end}, false, tokens);
    for (size_t i = 0; i < tokens.size(); ++i) {
      const size_t end = tokens[i].span.end;
      html::add_token(tokens[i], parsed_.tokens);
      if (i == 0 || (tokens[0].kind == Token::kComment && tokens[i].kind == Token::kComment))
        parsed_.tokens.push_back({Token::kBreak, {end, end}, "", true});
    }
    cursor_ = span.end;
  }

  // Makes tokens of the text or the HTML that has gathered.
  void flush() {
    if (!pending_) return;
    const TextRange span = *pending_;
    pending_.reset();
    if (block_type_ == MD_BLOCK_HTML) return add_html_block(span);
    std::vector<Token>& tokens = parsed_.tokens;
    place_openers(span.begin);
    const bool starts_line = first_token_ == 0 || follows_line_break();
    start_token(span.begin);
    cursor_ = span.end;
    if (pending_type_ != MD_TEXT_HTML) return lex_prose(source_, span, starts_line, tokens);
    std::vector<Token> tag;
    html::lex(parsed_.view, span, false, tag);
    const bool is_one_tag = tag[0].span.end == span.end && tag[0].kind > Token::kSpace;
    html::add_token(is_one_tag ? tag[0] : Token{Token::kComment, span}, tokens);
  }

  std::string_view source_;
  Md4cInput input_;
  Parsed parsed_;
  std::exception_ptr error_;
  size_t cursor_ = 0;  // The end of the last token, or of the last line of code.
  MD_BLOCKTYPE block_type_ = MD_BLOCK_DOC;
  size_t first_token_ = 0;  // Of the block. 0 until it has one.
  std::vector<OpenSpan> spans_;
  size_t placed_ = 0;  // Of the spans, those whose opening delimiter is a token.
  std::optional<TextRange> pending_;
  MD_TEXTTYPE pending_type_ = MD_TEXT_NORMAL;
  bool follows_line_end_ = false;  // Within code or HTML.
  // If code drops the line end before its closing backticks, md4c 0.4.8 then gives both as if they were
  // prose.
  bool may_repeat_closer_ = false;
  bool is_in_autolink_ = false;
  size_t link_bytes_ = 0;
};

}  // namespace

Parsed parse(std::string_view source) {
  return Parser(source).parse();
}

}  // namespace tolka::documents::markdown
