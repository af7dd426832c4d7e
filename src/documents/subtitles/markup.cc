#include "documents/subtitles/markup.h"

#include "core/ascii.h"
#include "core/error.h"
#include "documents/html/entities.h"
#include "text/markup.h"

namespace tolka::documents::subtitles {
namespace {

constexpr size_t kMaxDepth = 32;

const std::string& srt_tag_names() {
  static const std::string names = R"((?i:[ibuscv]|font|span|ruby|rt|lang|br)(?![-\w]))";
  return names;
}

std::vector<TextRange> find_tags(std::string_view line, Dialect dialect) {
  static const std::string both = R"((?i:<rt>[^<>]{0,200}(?:</rt>)?)|\{\\[^{}]{1,200}\}|)";
  static const text::Pattern srt = text::regex_pattern(
      both + "</?" + srt_tag_names() + R"([^<>]{0,200}(?<!--)>|<[0-9:.,]{5,20}>|\\N|\{[yYcC]:[^{}]{1,20}\})");
  static const text::Pattern vtt = text::regex_pattern(both + R"(</?[A-Za-z0-9][^<>]{0,200}(?<!--)>)");
  return find_matches(dialect == Dialect::kSrt ? srt : vtt, line);
}

// Also changes `style`, if the tag does.
Token::Kind read_tag(std::string_view tag, Styles& styles, Style& style) {
  if (tag == "\\N") return Token::kBreak;
  bool closes = tag[1] == '/';
  std::string end_tag;
  if (tag[0] == '{') {
    // Of the overrides that SRT has from SubStation Alpha, only {\i1} and its like come in pairs.
    if (tag.size() != 5 || !text::is_one_of(tag[2], U"ibus") || (tag[3] != '0' && tag[3] != '1')) {
      return Token::kFixedTag;
    }
    closes = tag[3] == '0';
    end_tag = fmt::format("{}0}}", tag.substr(0, 3));
  } else {
    const std::string_view rest = tag.substr(closes ? 2 : 1);
    const std::string_view name = rest.substr(0, rest.find_first_of(" \t./>"));
    const std::string lower = lower_case(name);
    if (lower == "v") return closes ? Token::kBreak : Token::kVoice;
    if (lower == "br") return Token::kBreak;
    if (lower == "rt") return Token::kDroppedTag;
    if (std::string_view(" i b u s c font span ruby lang ").find(" " + lower + " ") ==
        std::string_view::npos) {
      return Token::kFixedTag;
    }
    end_tag = fmt::format("</{}>", name);
  }
  const std::optional<Style> next =
      closes ? styles.closed(style, end_tag) : styles.opened(style, tag, end_tag);
  style = next.value_or(style);
  return next ? Token::kStyleTag : Token::kDroppedTag;
}

}  // namespace

Style Styles::opened(Style outer, std::string_view start_tag, std::string_view end_tag) {
  const auto [found, is_new] = numbers_.try_emplace({outer, std::string(start_tag)}, nodes_.size());
  if (is_new) {
    const size_t depth = nodes_[outer].depth + 1;
    require(depth <= kMaxDepth, "more than {} tags are open at once", kMaxDepth);
    nodes_.push_back({outer, depth, std::string(start_tag), std::string(end_tag)});
  }
  return found->second;
}

std::optional<Style> Styles::closed(Style style, std::string_view end_tag) const {
  for (; style != kPlain; style = nodes_[style].outer) {
    if (lower_case(nodes_[style].end_tag) == lower_case(end_tag)) return nodes_[style].outer;
  }
  return {};
}

Style Styles::common(Style a, Style b) const {
  while (a != b) {
    Style& deeper = nodes_[a].depth > nodes_[b].depth ? a : b;
    deeper = nodes_[deeper].outer;
  }
  return a;
}

std::vector<Style> Styles::path(Style outer, Style inner) const {
  std::vector<Style> styles;
  for (; inner != outer; inner = nodes_[inner].outer) styles.push_back(inner);
  std::reverse(styles.begin(), styles.end());
  return styles;
}

std::string Styles::transition(Style from, Style to) const {
  const Style shared = common(from, to);
  std::string tags;
  for (; from != shared; from = nodes_[from].outer) tags += nodes_[from].end_tag;
  for (const Style style : path(shared, to)) tags += nodes_[style].start_tag;
  return tags;
}

std::vector<Token> tokenize(std::string_view text, TextRange line, Dialect dialect, Styles& styles,
                            Style& style) {
  const std::string_view source = line.of(text);
  const std::vector<TextRange> tags = find_tags(source, dialect);
  auto tag = tags.begin();
  std::vector<Token> tokens;
  for (size_t at = 0; at < source.size();) {
    Token token;
    token.before = style;
    size_t size = text::character_at(source, at).size;
    if (tag != tags.end() && tag->begin == at) {
      size = tag->end - at;
      token.kind = read_tag((tag++)->of(source), styles, style);
      if (token.kind == Token::kVoice || token.kind == Token::kBreak) token.text = "\n";
    } else {
      html::Entity entity;
      if (dialect == Dialect::kVtt && source[at] == '&') entity = html::entity_at(source.substr(at));
      token.text = entity.text.empty() ? std::string(source.substr(at, size)) : entity.text;
      if (!entity.text.empty()) size = entity.size;
      if (token.text == "\t") token.text = " ";
    }
    token.range = {line.begin + at, line.begin + at + size};
    token.after = style;
    tokens.push_back(std::move(token));
    at += size;
  }
  return tokens;
}

std::string plain_text_of(const std::vector<Token>& tokens) {
  std::string plain;
  for (const Token& token : tokens) plain += token.text;
  return plain;
}

std::string escape_cue_text(std::string_view text, Dialect dialect) {
  if (dialect == Dialect::kVtt) return text::escape_markup(text);
  static const text::Pattern markup_start =
      text::regex_pattern("<(?=/?" + srt_tag_names() + R"()|--(?=>)|\{(?=\\)|\\(?=N))");
  std::vector<Replacement> spaces;
  for (const TextRange& match : find_matches(markup_start, text))
    spaces.push_back({{match.end, match.end}, " "});
  return with_replacements(text, spaces);
}

}  // namespace tolka::documents::subtitles
