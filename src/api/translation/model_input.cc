#include "api/translation/model_input.h"

#include "api/translation/characters.h"
#include "api/translation/sentences.h"
#include "text/stages/normalizers.h"

namespace tolka::api {
namespace {

bool has_unknown(const text::Tokenizer& tokenizer, const text::Tokens& tokens) {
  return std::any_of(tokens.begin(), tokens.end(),
                     [&](int32_t token) { return tokenizer.is_special(token); });
}

bool carries(const text::Tokenizer& tokenizer, std::string_view text) {
  return !has_unknown(tokenizer, tokenizer.encode(text));
}

bool spells(const text::Tokenizer& tokenizer, const std::string& text) {
  return text::trim(tokenizer.decode(tokenizer.encode(" " + text))) == text;
}

// What means the same, in characters that more vocabularies have.
std::string plainer(std::string_view unit) {
  const char32_t code = code_at(unit, 0);
  if (text::is_one_of(code, U"‘’‚‛´`′")) return "'";
  if (text::is_one_of(code, U"“”„‟«»‹›″")) return "\"";
  if (text::is_one_of(code, U"‐‑‒–—―−")) return "-";
  if (code == U'…') return "...";
  if (text::is_space(code) || code == 0x200b || code == 0x200c) return " ";
  return text::is_zero_width(code)
             ? ""
             : text::normalize({text::unicode_normalizer(text::UnicodeForm::kNfkc)}, unit);
}

// A term as near as the model can write it, or nothing.
std::string spelling_of(const std::string& term, const text::Tokenizer& tokenizer) {
  if (spells(tokenizer, term)) return term;
  const std::string bare = text::normalize(
      {text::unicode_normalizer(text::UnicodeForm::kNfkd), text::without_nonspacing_marks()}, term);
  return !bare.empty() && spells(tokenizer, bare) ? bare : "";
}

}  // namespace

PreparedText::PreparedText(const Inlines& inlines, const Glossary& glossary)
    : MarkedText(inlines), spans(find_protected_spans(text)), terms(glossary.find(text)) {
  // A term gives way to code, but may hold a sign.
  const auto is_in_code = [&](const Glossary::Match& term) {
    const Span span{term.offset, term.offset + term.size};
    for (auto kept = first_after(spans, span.start); kept != spans.end() && kept->span.overlaps(span);
         ++kept) {
      if (kept->span.start < span.start || kept->span.end > span.end ||
          kept->kind == ProtectedSpan::kSeparator)
        return true;
    }
    return span.of(text).find_first_of("\n\r\t") != std::string_view::npos;
  };
  terms.erase(std::remove_if(terms.begin(), terms.end(), is_in_code), terms.end());
  sentences = find_sentences(text, spans, terms);
}

// Its offsets are in the sentence.
class ModelInput::Builder {
 public:
  Builder(const PreparedText& passage, Span sentence, const formats::StoredModel& model, ModelInput& input)
      : passage_(passage),
        sentence_(sentence.of(passage.text)),
        source_(*model.source_tokenizer),
        target_(*model.target_tokenizer),
        input_(input) {
    for (auto kept = first_after(passage.spans, sentence.start);
         kept != passage.spans.end() && kept->span.start < sentence.end; ++kept)
      spans_.push_back({{kept->span.start - sentence.start, kept->span.end - sentence.start}, kept->kind});
    auto term =
        std::partition_point(passage.terms.begin(), passage.terms.end(),
                             [&](const Glossary::Match& other) { return other.offset < sentence.start; });
    for (; term != passage.terms.end() && term->offset < sentence.end; ++term) {
      const size_t start = term->offset - sentence.start;
      terms_.push_back({{start, std::min(start + term->size, sentence_.size())}, term->target});
    }
  }

  void build(bool keeps_capitals) {
    Capitals capitals = keeps_capitals ? Capitals() : find_capitals(sentence_, spans_, source_);
    input_.is_in_capitals = capitals.is_whole;
    capitals_ = std::move(capitals.edits);
    compose();
    // A sign that only the source's vocabulary has would be lost as well.
    if (has_unknown(source_, input_.tokens) || (&source_ != &target_ && !is_ascii(sentence_))) {
      const bool had_words = input_.needs_model;
      if (protect_unknown()) compose();
      input_.is_unreadable = had_words && !input_.needs_model && terms_.empty();
    }
  }

 private:
  // Returns whether it found any.
  bool protect_unknown() {
    const bool reads_all = !has_unknown(source_, input_.tokens);
    std::vector<ProtectedSpan> unknown;
    for (size_t at = 0; at < sentence_.size();) {
      const auto [code, size] = text::character_at(sentence_, at);
      const Span unit{at, skip_forward(sentence_, at + size,
                                       is_in_spaced_word(code) ? is_in_spaced_word : text::is_mark)};
      at = unit.end;
      if (code == ' ' || any_overlaps(spans_, unit)) continue;
      const auto capital = first_after(capitals_, unit.start);
      const bool is_changed = capital != capitals_.end() && capital->span.overlaps(unit);
      const std::string_view seen = is_changed ? capital->text : unit.of(sentence_);
      const bool is_currency = (code >= U'¢' && code <= U'¥') || (code >= 0x20a0 && code <= 0x20cf);
      if ((reads_all || carries(source_, seen)) && (!is_currency || carries(target_, seen))) continue;
      if (std::string plain = plainer(seen); !is_currency && !is_changed && carries(source_, plain)) {
        respellings_.push_back({unit, std::move(plain)});
      } else {
        unknown.push_back(
            {any_overlaps(terms_, unit) ? unit : with_attached(sentence_, unit), ProtectedSpan::kSign});
      }
    }
    spans_.insert(spans_.end(), unknown.begin(), unknown.end());
    merge(sentence_, spans_);
    return !unknown.empty() || !respellings_.empty();
  }

  // With their spans in the sentence, and no spellings for the stand-ins yet.
  std::vector<Demand> list_demands() const {
    std::vector<Demand> demands;
    for (const auto& [span, term] : terms_) {
      Demand& demand = demands.emplace_back(Demand{span, {}, spelling_of(term, target_), term});
      demand.has_stand_in = demand.spelling.empty() || any_overlaps(spans_, span);
    }
    for (const ProtectedSpan& kept : spans_) {
      Span rest = kept.span;
      for (auto term = first_after(terms_, rest.start); !rest.empty(); ++term) {
        const bool meets_term = term != terms_.end() && term->span.overlaps(rest);
        const Span before{rest.start, meets_term ? std::max(term->span.start, rest.start) : rest.end};
        if (const std::string_view part = text::trim(before.of(sentence_)); !part.empty())
          demands.push_back({span_of(part, sentence_), {}, "", ""});
        rest.start = meets_term ? std::min(term->span.end, rest.end) : rest.end;
        if (!meets_term) break;
      }
    }
    sort_by_start(demands);
    return demands;
  }

  // Translators copy numbers, and names of a letter and a digit, more surely than anything else. A number
  // also gives the words around it their right forms.
  void choose_stand_in(Demand& demand) {
    const std::string shown = demand.term.empty() ? passage_.shown(in_passage(demand.span)) : "";
    demand.is_positional = !shown.empty() && is_positional(shown);
    const bool is_number = !shown.empty() && is_like_number(shown);
    const auto take = [&](std::string candidate) {
      const auto is_it = [&](const Demand& other) { return other.spelling == candidate; };
      if (sentence_.find(candidate) != std::string_view::npos || !carries(source_, candidate) ||
          !carries(target_, candidate) || std::any_of(input_.demands.begin(), input_.demands.end(), is_it))
        return false;
      demand.is_number = candidate[0] != 'X';
      demand.spelling = std::move(candidate);
      return true;
    };
    const auto take_number = [&] {
      return std::any_of(kStandInNumbers.begin(), kStandInNumbers.end(),
                         [&](int number) { return take(std::to_string(number)); });
    };
    demand.spelling.clear();
    if ((shown == "1" && take("1")) || (is_number && take_number())) return;
    constexpr int kTries = 16;
    for (int i = 0; i < kTries; ++i) {
      if (take(stand_in_name(++names_))) return;
    }
    take_number();
  }

  Span in_passage(Span span) const { return {input_.start_ + span.start, input_.start_ + span.end}; }

  void copy_until(size_t end) {
    while (edit_ != edits_.end() && edit_->span.start < end) {
      if (edit_->span.start >= done_ && edit_->span.end <= end) {
        const Span seen = replace(edit_->span, edit_->text);
        if (!input_.is_in_capitals && any_overlaps(capitals_, edit_->span)) input_.capitals.push_back(seen);
      }
      ++edit_;
    }
    input_.text += Span{done_, end}.of(sentence_);
    done_ = end;
  }

  Span replace(Span span, std::string_view replacement) {
    std::string& text = input_.text;
    text += Span{done_, span.start}.of(sentence_);
    const Span seen{text.size(), text.size() + replacement.size()};
    text += replacement;
    input_.changes_.push_back({seen, in_passage(span)});
    done_ = span.end;
    return seen;
  }

  void compose() {
    input_.text.clear();
    input_.demands.clear();
    input_.capitals.clear();
    input_.changes_.clear();
    edits_ = capitals_;
    edits_.insert(edits_.end(), respellings_.begin(), respellings_.end());
    sort_by_start(edits_);
    edit_ = edits_.begin();
    done_ = names_ = 0;

    std::vector<Demand> demands = list_demands();
    input_.needs_model = demands.empty() || has_letter(sentence_.substr(demands.back().span.end));
    for (size_t i = 0; i < demands.size() && !input_.needs_model; ++i)
      input_.needs_model =
          has_letter(Span{i > 0 ? demands[i - 1].span.end : 0, demands[i].span.start}.of(sentence_));
    // Korean and its like put their endings right after a foreign word.
    const auto would_join = [](char32_t code) { return is_cased(code) || text::is_digit(code); };
    for (Demand& demand : demands) {
      copy_until(demand.span.start);
      if (demand.has_stand_in) {
        choose_stand_in(demand);
        const size_t before = would_join(code_before(input_.text, input_.text.size())) ? 1 : 0;
        const size_t after = would_join(code_at(sentence_, demand.span.end)) ? 1 : 0;
        const Span seen =
            replace(demand.span, std::string(before, ' ') + demand.spelling + std::string(after, ' '));
        demand.seen = {seen.start + before, seen.end - after};
      } else {
        demand.seen.start = input_.text.size();
        copy_until(demand.span.end);
        demand.seen.end = input_.text.size();
      }
      demand.span = in_passage(demand.span);
      input_.demands.push_back(std::move(demand));
    }
    copy_until(sentence_.size());
    input_.tokens = source_.encode(input_.text);
  }

  const PreparedText& passage_;
  std::string_view sentence_;
  const text::Tokenizer& source_;
  const text::Tokenizer& target_;
  ModelInput& input_;

  std::vector<ProtectedSpan> spans_;
  std::vector<Edit> terms_;  // With their translations.
  std::vector<Edit> capitals_;
  std::vector<Edit> respellings_;

  // Of compose().
  std::vector<Edit> edits_;
  std::vector<Edit>::const_iterator edit_;
  size_t done_ = 0;
  size_t names_ = 0;
};

ModelInput::ModelInput(const PreparedText& passage, Span sentence, const formats::StoredModel& model,
                       bool keeps_capitals)
    : start_(sentence.start) {
  Builder(passage, sentence, model, *this).build(keeps_capitals);
}

Span ModelInput::source_of(Span seen) const {
  const auto offset_of = [&](size_t at, bool is_end) {
    const auto change = first_after(changes_, at - (is_end ? 1 : 0));
    if (change != changes_.end() && change->span.start + (is_end ? 1 : 0) <= at)
      return is_end ? change->source.end : change->source.start;
    return change == changes_.begin() ? start_ + at
                                      : std::prev(change)->source.end + at - std::prev(change)->span.end;
  };
  const size_t start = offset_of(seen.start, false);
  return {start, seen.empty() ? start : offset_of(seen.end, true)};
}

std::vector<Span> ModelInput::marks_of(const MarkedText& passage, Span sentence) const {
  const auto seen_at = [&](size_t offset) -> std::optional<size_t> {
    const auto next = std::partition_point(changes_.begin(), changes_.end(),
                                           [&](const Change& change) { return change.source.end <= offset; });
    if (next != changes_.end() && next->source.start < offset) return std::nullopt;
    return next == changes_.begin() ? offset - start_
                                    : std::prev(next)->span.end + offset - std::prev(next)->source.end;
  };
  std::vector<Span> marks;
  const std::vector<Element>& elements = passage.elements;
  const auto is_before = [&](const Element& element) { return element.span.start < sentence.start; };
  for (auto element = std::partition_point(elements.begin() + 1, elements.end(), is_before);
       element != elements.end() && element->span.start < sentence.end; ++element) {
    const Span span = span_of(text::trim(element->span.of(passage.text)), passage.text);
    if (element->open.kind != Inline::kOpen || span.empty() || span.end > sentence.end ||
        span.size() == sentence.size())
      continue;
    if (const auto start = seen_at(span.start), end = seen_at(span.end); start && end)
      marks.push_back({*start, *end});
  }
  return marks;
}

}  // namespace tolka::api
