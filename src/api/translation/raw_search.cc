#include "api/translation/raw_search.h"

#include "api/search_options.h"
#include "api/translation/findings.h"
#include "text/unicode.h"

namespace tolka::api {

bool is_raw(const Searcher& searcher) {
  const formats::TokenizerFiles& files = searcher.model().tokenizer_files;
  const bool takes_tokens =
      files.kind == formats::TokenizerKind::kPieceList && files.contents.count("source.spm") == 0;
  const bool takes_sentences = searcher.direction().translates && !takes_tokens;
  return searcher.options().raw || (!takes_sentences && !searcher.options().split_sentences);
}

void search_raw(const std::shared_ptr<const Searcher>& searcher, const std::string& text,
                Searcher::Done done) {
  const TranslateOptions& options = searcher->options();
  const text::Tokenizer& tokenizer = *searcher->model().target_tokenizer;
  Constraints constraints;
  constraints.prefix = options.prefix;
  constraints.gives_alternatives = options.alternatives;
  for (const auto& [offset, size, term] : options.glossary.find(text)) {
    require<OptionError>(!searcher->samples(), "a glossary needs beam search, not sampling");
    text::Tokens tokens = phrase_tokens(tokenizer, term);
    const std::string spelled(text::trim(tokenizer.decode(tokens)));
    require(spelled == term, "the model cannot write the glossary's '{}', which comes out as '{}'",
            printable(term), printable(spelled));
    constraints.terms.emplace_back(Span{offset, offset + size}, term);
    constraints.phrases.push_back({{offset, offset + size}, std::move(tokens)});
  }
  search(searcher, text, {}, std::move(constraints), std::move(done));
}

std::vector<TranslatedSentence> raw_candidates(const std::string& text, std::vector<Hypothesis> hypotheses) {
  std::vector<TranslatedSentence> candidates;
  for (Hypothesis& hypothesis : hypotheses) {
    const int cost = hypothesis.reached_limit ? 1 : 0;
    if (hypothesis.reached_limit) hypothesis.findings.push_back({"cut", kCutReason, text, hypothesis.text});
    candidates.push_back({std::move(hypothesis), {}, cost});
  }
  return candidates;
}

TranslatedPassage raw_result(std::vector<TranslatedSentence> candidates) {
  TranslatedPassage best{std::move(candidates.front()), {}};
  append_text(best.content, best.text);
  best.others.assign(std::make_move_iterator(candidates.begin() + 1),
                     std::make_move_iterator(candidates.end()));
  return best;
}

}  // namespace tolka::api
