#include "serve/translating.h"

#include "serve/html/passage.h"
#include "serve/sentences.h"

namespace tolka::serve {
namespace {

// One model at work for one request.
class Stage {
 public:
  Stage(Pool& pool, Exchange& exchange, const Leg& leg, TranslateOptions options)
      : lease_(pool, *leg.model, exchange), exchange_(exchange), options_(std::move(options)) {
    options_.from = leg.from;
    options_.to = leg.to;
    options_.is_cancelled = exchange.cancellation();
    lease_.engine().directions.find(leg.from,
                                    leg.to);  // Refuses a pair even if there is nothing to translate.
  }

  template <typename Text>
  std::vector<Translation> translate(const std::vector<Text>& sentences) {
    check_sentence_count(sentences.size());
    return gather(lease_, exchange_, sentences.size(), [&](size_t i) { return start(sentences[i]); });
  }

  std::vector<TranslatedText> translate_plain(const std::vector<std::string>& texts) {
    std::vector<std::vector<std::string_view>> own;
    std::vector<std::string_view> all;
    for (const std::string& text : texts) {
      own.push_back(sentences_of(text));
      all.insert(all.end(), own.back().begin(), own.back().end());
    }
    const std::vector<Translation> translations = translate(all);
    std::vector<TranslatedText> results;
    for (size_t i = 0, first = 0; i < texts.size(); first += own[i++].size()) {
      const auto at_rank = [&](size_t rank) {
        return with_translations(texts[i], own[i], [&](size_t sentence) -> const std::string& {
          const Translation& best = translations[first + sentence];
          return rank == 0 || rank > best.others.size() ? best.text : best.others[rank - 1].text;
        });
      };
      TranslatedText& result = results.emplace_back(TranslatedText{at_rank(0)});
      for (int rank = 1; rank < options_.n_best; ++rank) {
        std::string other = at_rank(rank);
        if (!other.empty() && other != result.text &&
            std::count(result.alternatives.begin(), result.alternatives.end(), other) == 0)
          result.alternatives.push_back(std::move(other));
      }
    }
    return results;
  }

  std::vector<TranslatedText> translate_html(const std::vector<std::string>& texts) {
    std::vector<std::vector<html::Passage>> documents;
    documents.reserve(texts.size());
    std::vector<std::vector<std::string_view>> own;  // By passage.
    std::vector<std::pair<std::string_view, bool>> all;
    for (const std::string& text : texts) {
      for (const html::Passage& passage : documents.emplace_back(html::passages_of(text))) {
        for (const std::string_view sentence : own.emplace_back(sentences_of(passage.text)))
          all.emplace_back(sentence, passage.has_markup());
      }
    }
    check_sentence_count(all.size());
    // A sentence's attention is far larger than its words, and so is dropped at once.
    const auto keep_words = [&](size_t i, const Translation& translation) {
      return all[i].second ? html::aligned_words(all[i].first, translation, tokenizers())
                           : html::words_of(translation.text);
    };
    std::vector<std::vector<html::Word>> words = gather(
        lease_, exchange_, all.size(),
        [&](size_t i) {
          options_.alignments = all[i].second;
          return start(all[i].first);
        },
        keep_words);

    std::vector<TranslatedText> results;
    auto sentences = own.begin();
    auto next = words.begin();
    for (size_t i = 0; i < texts.size(); ++i) {
      std::string& result = results.emplace_back().text;
      const char* done = texts[i].data();
      for (const html::Passage& passage : documents[i]) {
        result.append(done, passage.source.data());
        result +=
            html::translated(passage, *sentences++, [&](size_t /*sentence*/) { return std::move(*next++); });
        done = passage.source.data() + passage.source.size();
      }
      result.append(done, texts[i].data() + texts[i].size());
    }
    return results;
  }

 private:
  std::future<Translation> start(std::string_view sentence) {
    return api::translate(lease_.engine(), lease_.engine().directions, sentence, options_);
  }

  html::Tokenizers tokenizers() const {
    const Engine& engine = lease_.engine();
    return {*engine.stored.source_tokenizer, *engine.stored.target_tokenizer,
            engine.stored.source_prefix.size() +
                engine.directions.find(options_.from, options_.to).prefix.size()};
  }

  Pool::Lease lease_;
  Exchange& exchange_;
  TranslateOptions options_;
};

}  // namespace

void check_sentence_count(size_t count) {
  constexpr size_t kMost = 1 << 17;
  if (count > kMost) refuse(kTooLarge, "the request has {} sentences, but may have {}", count, kMost);
}

std::vector<TranslatedText> translate_texts(Pool& pool, Exchange& exchange, const TextJob& job,
                                            std::vector<std::string> texts) {
  std::vector<Glossary::Term> terms = job.glossary;
  std::vector<TranslatedText> results;
  for (const Leg& leg : job.route) {
    TranslateOptions options;
    if (!terms.empty()) options.glossary = Glossary(terms);
    if (&leg == &job.route.back() && !job.is_html) options.n_best = 1 + job.alternatives;
    Stage stage(pool, exchange, leg, options);
    results = job.is_html ? stage.translate_html(texts) : stage.translate_plain(texts);
    if (&leg == &job.route.back()) return results;
    for (size_t i = 0; i < texts.size(); ++i) texts[i] = std::move(results[i].text);
    // The English now holds each term's translation, which the second model has to keep.
    for (Glossary::Term& term : terms) term.source = term.target;
  }
  for (std::string& text : texts) results.push_back({std::move(text)});
  return results;
}

std::vector<Translation> translate_lines(Pool& pool, Exchange& exchange, const std::vector<Leg>& route,
                                         std::vector<std::string> lines, const TranslateOptions& options) {
  for (size_t i = 0; i < lines.size(); ++i)
    require(lines[i].size() <= kMaxLineBytes, "line {} has {} bytes, but a sentence may have {}", i + 1,
            lines[i].size(), kMaxLineBytes);
  for (const Leg& leg : route) {
    if (&leg == &route.back()) return Stage(pool, exchange, leg, options).translate(lines);
    std::vector<Translation> english = Stage(pool, exchange, leg, {}).translate(lines);
    for (size_t i = 0; i < lines.size(); ++i) lines[i] = std::move(english[i].text);
  }
  std::vector<Translation> same(lines.size());
  for (size_t i = 0; i < lines.size(); ++i) same[i].text = std::move(lines[i]);
  return same;
}

}  // namespace tolka::serve
