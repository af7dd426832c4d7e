#include "api/translation/sentences.h"

#include "api/translation/characters.h"
#include "text/segments.h"

namespace tolka::api {
namespace {

// A longer sentence is cut, so that no one part of a request can fill the batch.
constexpr Index kMaxSentenceBytes = 2048;

// Of the same size, with a word in place of each protected span, and a line feed wherever no sentence goes
// on.
std::string masked(std::string_view text, const std::vector<ProtectedSpan>& spans,
                   const std::vector<Glossary::Match>& terms) {
  std::string mask(text);
  for (const Glossary::Match& term : terms) {
    const auto start = mask.begin() + static_cast<Index>(term.offset);
    std::replace(start, start + static_cast<Index>(term.size) - 1, '.', 'x');
  }
  for (const auto& [span, kind] : spans) {
    mask.replace(span.start, span.size(), span.size(), kind == ProtectedSpan::kSeparator ? '\n' : 'x');
    if (kind != ProtectedSpan::kSeparator) mask[span.start] = span.size() > 1 ? 'X' : '0';
  }
  for (size_t at = 0; at < mask.size();) {
    const auto [code, size] = text::character_at(mask, at);
    const size_t end = code == ' ' ? std::min(mask.find_first_not_of(' ', at), mask.size()) : at + size;
    // Two spaces may be a slip, but they do part an option from its explanation.
    const bool parts_columns =
        code == ' ' &&
        (end - at > 2 || (end - at == 2 && mask[0] == ' ' && at > 0 && any_overlaps(spans, {at - 1, at})));
    if (parts_columns || (code >= '\t' && code <= '\r') || code == 0x85 || code == 0x2028 || code == 0x2029)
      mask.replace(at, end - at, end - at, '\n');
    at = end;
  }
  return mask;
}

// Without "- ", "# ", "2. " and their like.
std::string_view without_bullet(std::string_view sentence) {
  size_t end = skip_forward(sentence, 0, [](char32_t code) { return text::is_one_of(code, U"-*+#•‣⁃·–—"); });
  const bool is_numbered = end == 0;
  if (is_numbered) {
    end = skip_forward(sentence, 0, text::is_digit);
    if (end == 0 || end > 2 || code_at(sentence, end++) != ')') return sentence;
  }
  const size_t next = skip_forward(sentence, end, text::is_space);
  return next > end && !text::is_digit(code_at(sentence, next)) ? sentence.substr(next) : sentence;
}

bool has_letter_outside(std::string_view text, Span sentence, const std::vector<ProtectedSpan>& spans) {
  for (auto kept = first_after(spans, sentence.start); kept != spans.end() && kept->span.start < sentence.end;
       sentence.start = kept++->span.end) {
    if (has_letter(Span{sentence.start, kept->span.start}.of(text))) return true;
  }
  return has_letter(sentence.of(text));
}

}  // namespace

std::vector<Span> find_sentences(std::string_view text, const std::vector<ProtectedSpan>& spans,
                                 const std::vector<Glossary::Match>& terms) {
  const std::string mask = masked(text, spans, terms);
  std::vector<Span> sentences;
  size_t done = 0;
  const auto add = [&](std::string_view piece) {
    Span span = span_of(piece, mask);
    span.start = std::max(span.start, done);
    if (const auto cut = first_after(spans, span.end); cut != spans.end() && cut->span.start < span.end)
      span.end = cut->span.end;
    if (span.start >= span.end) return;
    done = span.end;
    span.start = span.end - text::trim_left(span.of(text)).size();
    if (has_letter_outside(text, span, spans)) sentences.push_back(span);
  };
  const auto bytes = [](std::string_view piece) { return static_cast<Index>(piece.size()); };
  for (size_t start = 0, end = 0; start < mask.size(); start = end + 1) {
    end = std::min(mask.find('\n', start), mask.size());
    for (std::string_view sentence : text::split_sentences(Span{start, end}.of(mask))) {
      sentence = without_bullet(sentence);
      if (bytes(sentence) <= kMaxSentenceBytes) {
        add(sentence);
        continue;
      }
      for (const std::string_view piece : text::split_to_fit(sentence, kMaxSentenceBytes, bytes)) add(piece);
    }
  }
  return sentences;
}

std::vector<Span> as_paragraphs(std::string_view text, const std::vector<Span>& sentences) {
  constexpr size_t kMaxParagraphBytes = 1024;
  std::vector<Span> paragraphs;
  for (const Span& sentence : sentences) {
    const std::string_view gap =
        paragraphs.empty() ? "\n" : Span{paragraphs.back().end, sentence.start}.of(text);
    if ((gap.empty() || gap == " ") && sentence.end - paragraphs.back().start <= kMaxParagraphBytes) {
      paragraphs.back().end = sentence.end;
    } else {
      paragraphs.push_back(sentence);
    }
  }
  return paragraphs;
}

}  // namespace tolka::api
