#include "documents/subtitles/phrases.h"

#include "text/segments.h"

namespace tolka::documents::subtitles {
namespace {

bool is_music(std::string_view sign) {
  return text::is_one_of(text::character_at(sign, 0).code, U"#♩♪♫♬🎵🎶");
}

bool touches_words(const Token& token) {
  return token.kind == Token::kStyleTag || token.kind == Token::kDroppedTag;
}

// Two sentences with no space between them stay together, as their translations may need one.
std::vector<TextRange> sentences_in(std::string_view plain, TextRange range) {
  std::vector<TextRange> found;
  for (const std::string_view sentence : text::split_sentences(range.of(plain))) {
    const size_t begin = sentence.data() - plain.data();
    if (text::is_blank(sentence)) continue;
    if (found.empty() || found.back().end < begin) found.push_back({begin, 0});
    found.back().end = begin + sentence.size();
  }
  return found;
}

// The number of tokens from `first` up to the last dot or space of an ellipsis; 0 if there is none.
template <typename Iterator>
size_t ellipsis_size(Iterator first, Iterator last) {
  size_t dots = 0;
  size_t size = 0;
  for (Iterator token = first; token != last; ++token) {
    if (token->kind != Token::kCharacter) continue;
    if (token->text != "." && token->text != "…" && !text::is_blank(token->text)) return dots >= 2 ? size : 0;
    dots += token->text == "." ? 1 : token->text == "…" ? 3 : 0;
    size = token - first + 1;
  }
  return 0;
}

}  // namespace

std::string_view possible_speaker(std::string_view line) {
  static const text::Pattern label = text::regex_pattern(
      R"(\A[-–—‐>\s]*+\p{Lu}[-\p{L}.'’]{0,30}(?: [\p{Lu}0-9#][-\p{L}0-9.'’]{0,30}){0,2}(?: \([^()]{1,30}\))?:(?= |\z))");
  if (line.find(':') == std::string_view::npos) return {};
  const std::vector<TextRange> found = find_matches(label, line);
  if (found.empty()) return {};
  size_t begin = 0;
  for (text::Character c; c = text::character_at(line, begin), !text::is_letter(c.code);) begin += c.size;
  return TextRange{begin, found[0].end - 1}.of(line);
}

std::vector<TextRange> PhraseFinder::find_separators(std::string_view plain) const {
  static const text::Pattern separator = text::regex_pattern(
      R"(\n|^ *+(?:[-–—‐]++(?![0-9])|>>++|#(?= ))|(?<=[.!?…] )[-–—](?=[ \p{Lu}])|(?<= )(?:>>++|#(?= *+\z)))"
      R"(|[\[\]()♩♪♫♬🎵🎶])");
  static const text::Pattern capitals =
      text::regex_pattern(R"(\A\p{Lu}[^\p{Ll} (]++(?: [^\p{Ll} (]++)?(?: [#0-9]++)?(?: \(|\z))");
  std::vector<TextRange> found = find_matches(separator, plain);
  const std::string_view name = possible_speaker(plain);
  if (speakers_->count(name) == 0 && !has_match(capitals, name)) return found;
  const TextRange label{static_cast<size_t>(name.data() - plain.data()),
                        name.data() - plain.data() + name.size() + 1};
  const auto first =
      std::find_if(found.begin(), found.end(), [&](TextRange r) { return r.begin >= label.begin; });
  const auto last = std::find_if(first, found.end(), [&](TextRange r) { return r.begin >= label.end; });
  found.insert(found.erase(first, last), label);
  return found;
}

void PhraseFinder::set_speaker(std::string_view name) {
  if (name != speaker_) at_boundary_ = true;
  speaker_ = name;
}

void PhraseFinder::pass(std::string_view separator) {
  if (separator == "\n") return;
  if (separator.back() == ':') return set_speaker(separator);
  at_boundary_ = true;
  has_music_ = has_music_ || is_music(text::trim(separator));
  if (separator == "(" || separator == ")") in_parentheses_ = separator == "(";
}

std::vector<Phrase> PhraseFinder::split(const std::vector<Token>& line, std::string_view text) {
  const std::string plain = plain_text_of(line);
  std::vector<size_t> token_at;  // By byte of `plain`.
  for (size_t i = 0; i < line.size(); ++i) token_at.insert(token_at.end(), line[i].text.size(), i);

  std::vector<Phrase> phrases;
  size_t taken = 0;
  const auto add_phrases = [&](TextRange range) {
    bool is_first = true;
    for (const TextRange& sentence : sentences_in(plain, range)) {
      size_t first = token_at[sentence.begin];
      size_t end = token_at[sentence.end - 1] + 1;
      if (first < taken) continue;  // A character reference can stand for two characters.
      while (first > taken && touches_words(line[first - 1])) --first;
      while (end < line.size() && touches_words(line[end])) ++end;
      phrases.push_back({{line.begin() + first, line.begin() + end}, at_boundary_ || !is_first});
      at_boundary_ = is_first = false;
      taken = end;
    }
  };
  size_t done = 0;
  for (const TextRange& separator : find_separators(plain)) {
    // Parentheses describe a sound only where a sentence could start.
    const std::string_view before = text::trim_right(TextRange{done, separator.begin}.of(plain));
    const bool within_sentence =
        !before.empty() && !text::is_one_of(text::character_before(before, before.size()).code, U".!?…");
    if (separator.of(plain) == "(" ? within_sentence : separator.of(plain) == ")" && !in_parentheses_)
      continue;
    add_phrases({done, separator.begin});
    const Token& token = line[token_at[separator.begin]];
    if (token.kind == Token::kVoice) set_speaker(token.range.of(text));
    pass(separator.of(plain));
    done = separator.end;
  }
  add_phrases({done, plain.size()});
  return phrases;
}

void PhraseFinder::end_cue() {
  at_boundary_ = at_boundary_ || has_music_;
  has_music_ = in_parentheses_ = false;
}

bool remove_leading_ellipsis(Phrase& phrase) {
  const size_t size = ellipsis_size(phrase.tokens.begin(), phrase.tokens.end());
  phrase.tokens.erase(phrase.tokens.begin(), phrase.tokens.begin() + size);
  return size > 0;
}

bool remove_trailing_ellipsis(Phrase& phrase) {
  const size_t size = ellipsis_size(phrase.tokens.rbegin(), phrase.tokens.rend());
  phrase.tokens.resize(phrase.tokens.size() - size);
  return size > 0;
}

}  // namespace tolka::documents::subtitles
