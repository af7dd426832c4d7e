#include "api/translation/findings.h"

#include <fmt/format.h>

#include "text/unicode.h"

namespace tolka::api {

std::string text_of(const std::vector<Word>& words, const MarkedText& passage) {
  std::string text;
  for (const Word& word : words)
    text += word.gap + (word.copy.empty() ? word.text : passage.shown(word.copy));
  return text;
}

std::vector<Finding> findings_of(const Candidate& candidate, const Restorer& restorer,
                                 const std::vector<Word>& words) {
  const Faults& faults = candidate.faults;
  const ModelInput& input = restorer.input;
  const MarkedText& passage = restorer.passage;
  std::vector<Finding> findings;
  const auto add = [&](const char* kind, std::string reason) {
    findings.push_back({kind, std::move(reason)});
  };
  const auto shown = [&](Span seen) { return passage.shown(input.source_of(seen)); };
  if (input.is_unreadable) add("untranslated", "the model cannot read this script, so the text is copied");
  if (!faults.loop.empty()) add("loop", "the translation repeats itself");
  if (candidate.reached_limit) add("cut", kCutReason);
  if (text::is_blank(candidate.text) && input.needs_model) {
    add("untranslated", "the model gave no translation, so the text is copied");
  } else {
    if (faults.is_reply) add("untranslated", "the model seems to have answered or copied the text");
    if (faults.is_short) add("length", "the translation is far shorter than its source");
    if (faults.is_long) add("length", "the translation is far longer than its source");
    for (const NumberChanges::Lost& lost : faults.numbers.lost)
      add("number", fmt::format("the number {} is {}", shown(lost.span),
                                faults.numbers.added.empty() ? "lost" : "lost or changed"));
    const auto add_guess = [&](const std::string& what) {
      add("placement", fmt::format("the model left out '{}', so its place is a guess", what));
    };
    for (const size_t missing : faults.missing) add_guess(passage.shown(input.demands[missing].span));
    for (const Span& seen : faults.misplaced) add_guess(shown(seen));
    if (faults.is_reordered)
      add("placement", "unnumbered placeholders keep their order, which the model had changed");
    if (!faults.unknown.empty()) add("unknown", "the model wrote a character that its vocabulary lacks");
  }
  if (findings.empty()) return findings;
  const std::string translation = text_of(words, passage);
  for (Finding& finding : findings) {
    finding.source = passage.shown(restorer.sentence);
    finding.translation = translation;
  }
  return findings;
}

}  // namespace tolka::api
