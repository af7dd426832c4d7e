#include "api/translation/pipeline.h"

#include <tuple>
#include <utility>

#include "api/languages.h"

namespace tolka::api {
namespace {

// Enough to tell their language by.
std::string sample_of(const std::vector<documents::Passage>& passages) {
  constexpr size_t kEnough = 64 << 10;
  std::string sample;
  for (size_t i = 0; i < passages.size() && sample.size() < kEnough; ++i) {
    for (const Inline& item : passages[i].content) sample += item.kind == Inline::kText ? item.text : " ";
    sample += '\n';
  }
  return sample;
}

// Those that take the same model in the same way next.
std::vector<Trip*> next_group(std::vector<Trip>& trips) {
  const auto key = [](const Trip& trip) {
    const Leg& leg = *trip.next_leg();
    const std::vector<Leg>& legs = trip.route().legs;
    return std::make_tuple(leg.model, leg.from, leg.to, &leg == &legs.front(), &leg == &legs.back());
  };
  std::vector<Trip*> group;
  for (Trip& trip : trips) {
    if (trip.next_leg() != nullptr && (group.empty() || key(trip) == key(*group.front())))
      group.push_back(&trip);
  }
  return group;
}

}  // namespace

Trip::Trip(std::string_view text, Route route) : passages_(1), route_(std::move(route)) {
  append_text(passages_.front().content, text);
}

Trip::Trip(std::unique_ptr<documents::Document> document, Route route)
    : document_(std::move(document)), passages_(document_->passages), route_(std::move(route)) {}

size_t Trip::count_sentences() const {
  size_t count = 0;
  for (const documents::Passage& passage : passages_) {
    const Message message(passage.content);
    for (const Inlines& part : message.parts()) count += PreparedText(part, {}).sentences.size();
  }
  return count;
}

std::vector<documents::Passage> Trip::take_passages() {
  std::vector<documents::Passage> taken;
  taken.reserve(passages_.size());
  for (documents::Passage& passage : passages_)
    taken.push_back({std::move(passage.content), passage.line, passage.part});
  return taken;
}

TranslateOptions Trip::options_for_leg(const std::vector<Trip*>& group, const TranslateOptions& options) {
  const Trip& first = *group.front();
  const bool is_last = first.done_ + 1 == first.route_.legs.size();
  TranslateOptions own = is_last ? options : TranslateOptions();
  own.from = first.next_leg()->from;
  own.to = first.next_leg()->to;
  if (first.route_.legs.size() == 1) return own;
  own.raw = options.raw;
  own.candidates = options.candidates;
  own.cache_key = options.cache_key;
  own.split_sentences = options.split_sentences;
  own.is_cancelled = options.is_cancelled;
  std::vector<Glossary::Term> carried;
  for (Trip* trip : group) {
    for (size_t i = 0; i < trip->passages_.size() && !is_last; ++i) {
      for (const Glossary::Match& match : options.glossary.find(MarkedText(trip->passages_[i].content).text))
        trip->carried_terms_.push_back({match.target, match.target});
    }
    carried.insert(carried.end(), trip->carried_terms_.begin(), trip->carried_terms_.end());
  }
  own.glossary = is_last ? Glossary(carried) : options.glossary;
  return own;
}

void Trip::arrive(std::vector<TranslatedPassage> translations) {
  ++done_;
  std::vector<Finding> findings = std::move(result_.findings);
  result_ = {};
  for (size_t i = 0; i < passages_.size(); ++i) {
    passages_[i].content = std::move(translations[i].content);
    document_ ? add_figures(translations[i], result_) : void(result_ = std::move(translations[i]));
  }
  result_.findings.insert(result_.findings.begin(), findings.begin(), findings.end());
}

Translation Trip::result() && {
  const std::string& language = route_.detected.language;
  if (route_.is_missing) {
    const std::string sample = passages_.empty() ? "" : text_of(passages_.front().content);
    result_.findings.push_back(
        {"untranslated",
         fmt::format("no model translates from {}, so the text is copied", language_name(language)), sample,
         sample});
  }
  if (document_) {
    std::vector<Inlines> translations;
    translations.reserve(passages_.size());
    for (documents::Passage& passage : passages_) translations.push_back(std::move(passage.content));
    result_.text = document_->write(translations);
  } else if (route_.legs.empty()) {
    result_.text = text_of(passages_.front().content);
  }
  result_.language = language;
  result_.confidence = route_.detected.confidence;
  return std::move(result_);
}

Trip document_trip(Translators& translators, const Wish& wish, const documents::Format& format,
                   std::string_view contents, documents::ReadOptions reading,
                   const TranslateOptions& options) {
  for (const auto& [name, is_given] : {std::pair{"raw", options.raw},
                                       {"a prefix", !options.prefix.empty()},
                                       {"alternatives", options.alternatives},
                                       {"n-best", options.n_best != 1},
                                       {"token scores", options.token_scores},
                                       {"alignments", options.alignments}})
    require<OptionError>(!is_given, "the format {} does not go with {}", format.name, name);
  const Routes& routes = translators.routes();
  reading.target = language_tag(routes.target_of(wish));
  if (wish.model && wish.to.empty() && !wish.detects()) {
    translators.use(*wish.model, [&](Engine& engine, const Pace& /*pace*/) {
      const Direction direction = engine.directions.find(wish.from, "");
      require<OptionError>(!direction.needs_tag,
                           "this model translates into several languages; choose one (--to)");
      if (!direction.target.empty()) reading.target = direction.target;
      return 0;
    });
  }
  std::unique_ptr<documents::Document> document = format.read(contents, reading);
  Route route = routes.find(wish, wish.detects() ? sample_of(document->passages) : "");
  require(!route.is_missing, "it is in {}, and no model translates from that into '{}'",
          language_name(route.detected.language), printable(routes.target_of(wish)));
  return {std::move(document), std::move(route)};
}

std::shared_ptr<const Searcher> searcher_for(Engine& engine, TranslateOptions options) {
  Direction direction = engine.directions.find(options.from, options.to);
  return std::make_shared<Searcher>(engine, std::move(direction), std::move(options));
}

std::vector<Translation> translate(Translators& translators, std::vector<Trip> trips,
                                   const TranslateOptions& options,
                                   const std::function<void(double)>& on_progress) {
  for (std::vector<Trip*> group; !(group = next_group(trips)).empty();) {
    const Trip& first = *group.front();
    const TranslateOptions own = Trip::options_for_leg(group, options);
    std::vector<documents::Passage> passages;
    std::vector<size_t> ends;
    for (Trip* trip : group) {
      for (documents::Passage& passage : trip->take_passages()) passages.push_back(std::move(passage));
      ends.push_back(passages.size());
    }
    std::vector<TranslatedPassage> results;
    translators.use(first.next_leg()->model, [&](Engine& engine, Pace pace) {
      const std::vector<Leg>& legs = first.route().legs;
      pace.on_progress = [&, before = static_cast<double>(first.next_leg() - legs.data())](size_t done) {
        if (on_progress)
          on_progress((before + static_cast<double>(done) / static_cast<double>(ends.back())) /
                      static_cast<double>(legs.size()));
      };
      results = run_batch(searcher_for(engine, own), std::move(passages), std::move(pace));
      Index tokens = 0;
      for (const TranslatedPassage& result : results) tokens += result.token_count;
      return tokens;
    });
    const auto at = [&](size_t index) {
      return std::make_move_iterator(results.begin() + static_cast<Index>(index));
    };
    for (size_t i = 0; i < group.size(); ++i) group[i]->arrive({at(i > 0 ? ends[i - 1] : 0), at(ends[i])});
  }
  std::vector<Translation> translations;
  translations.reserve(trips.size());
  for (Trip& trip : trips) translations.push_back(std::move(trip).result());
  return translations;
}

}  // namespace tolka::api
