#include "api/speech/transcript_translation.h"

#include <algorithm>
#include <utility>

#include "api/speech/text_pieces.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

// A sentence also ends at a long pause. One that the model gave no full stop ends at the first width with a
// clause or a segment, and at the second anywhere.
constexpr Index kLongPauseMs = 3000;
constexpr Index kLongSentence = 250;
constexpr Index kMaxSentence = 400;

// No word of a translation is timed across such a pause.
constexpr Index kPauseMs = 400;

using Pieces = std::vector<TextPiece>;

struct Sentence {
  Pieces pieces;
  const Segment* first;  // Where it starts.
};

// Of segments in one language.
std::vector<Sentence> sentences_of(const Segment* begin, const Segment* end) {
  Pieces pieces;
  std::vector<const Segment*> origins;
  for (const Segment* segment = begin; segment != end; ++segment) {
    for (TextPiece& piece : pieces_of(*segment)) {
      if (!pieces.empty() && origins.back() != segment)
        piece.follows_space = needs_space(pieces.back().text, piece.text);
      pieces.push_back(std::move(piece));
      origins.push_back(segment);
    }
  }
  mark_sentence_ends(pieces);
  std::vector<Sentence> sentences;
  Index width = 0;
  for (size_t i = 0; i < pieces.size(); ++i) {
    const auto is_over = [&](const TextPiece& last) {
      const bool ends_clause = origins[i - 1] != origins[i] ||
                               text::is_clause_mark(text::character_before(last.text, last.text.size()).code);
      return last.ends_sentence || pieces[i].start - last.end >= kLongPauseMs ||
             width >= (ends_clause ? kLongSentence : kMaxSentence);
    };
    if (i == 0 || is_over(pieces[i - 1])) {
      sentences.push_back({{}, origins[i]});
      width = 0;
    }
    sentences.back().pieces.push_back(pieces[i]);
    width += pieces[i].width + 1;
  }
  return sentences;
}

double seconds_of(Index milliseconds) {
  return static_cast<double>(milliseconds) / 1000;
}

// Each word of `text` is timed as the speech that is as far into `speech` as the word is into the text.
std::vector<TimedWord> spread_over(const Pieces& speech, const std::string& text) {
  const Pieces pieces = pieces_of({0, 0, text});
  const auto total_width = [](const Pieces& all) {
    double total = 0;
    for (const TextPiece& piece : all) total += static_cast<double>(piece.width);
    return total;
  };
  // The stretches between pauses, each with the share of the speech up to its end.
  std::vector<std::pair<TimeRange, double>> stretches;
  const double speech_width = total_width(speech);
  double share = 0;
  for (size_t i = 0; i < speech.size(); ++i) {
    if (i == 0 || speech[i].start - speech[i - 1].end >= kPauseMs)
      stretches.push_back({{seconds_of(speech[i].start), 0}, 0});
    share += static_cast<double>(speech[i].width) / speech_width;
    stretches.back().first.end = seconds_of(speech[i].end);
    stretches.back().second = share;
  }
  std::vector<TimedWord> words;
  const double text_width = total_width(pieces);
  size_t at = 0;
  share = 0;
  for (const TextPiece& piece : pieces) {
    const double before = std::exchange(share, share + static_cast<double>(piece.width) / text_width);
    while (at + 1 < stretches.size() && stretches[at].second < (before + share) / 2) ++at;
    const auto time_at = [&](double place) {
      const double first = at > 0 ? stretches[at - 1].second : 0;
      const TimeRange range = stretches[at].first;
      return range.start + (range.end - range.start) *
                               std::clamp((place - first) / (stretches[at].second - first), 0.0, 1.0);
    };
    words.push_back({time_at(before), time_at(share), (piece.follows_space ? " " : "") + piece.text});
  }
  return words;
}

Segment segment_of(const Sentence& sentence, const Translation& translation, const std::string& language) {
  const Segment& first = *sentence.first;
  Segment segment{seconds_of(sentence.pieces.front().start), seconds_of(sentence.pieces.back().end),
                  std::string(text::trim(translation.text)), translation.token_count};
  if (segment.text.empty()) segment.text = text_of(sentence.pieces, 0, sentence.pieces.size());
  if (!first.words.empty()) segment.words = spread_over(sentence.pieces, segment.text);
  segment.language = language;
  segment.mean_log_probability = first.mean_log_probability;
  segment.no_speech_probability = first.no_speech_probability;
  segment.temperature = first.temperature;
  return segment;
}

class TranscriptTranslation {
 public:
  TranscriptTranslation(Translators& translators, Wish wish, const TranslateOptions& options)
      : translators_(translators), routes_(translators.routes()), wish_(std::move(wish)), options_(options) {
    require<OptionError>(options.prefix.empty() && !options.alternatives && options.n_best == 1 &&
                             !options.token_scores && !options.alignments,
                         "a transcript does not go with a prefix, n-best lists or tokens");
    wish_.to = routes_.target_of(wish_);
    wish_.is_direct = false;
    if (wish_.detects()) wish_.from.clear();
    require<OptionError>(!wish_.to.empty(), "name the language to translate the speech into (--to)");
    target_ = routes_.listed_code(wish_.to);
    const auto& targets = routes_.targets();
    const auto reaches_target = [&](const auto& source) { return source.second.count(target_) > 0; };
    require<OptionError>(targets.empty() || std::any_of(targets.begin(), targets.end(), reaches_target),
                         "no model translates into '{}'", printable(wish_.to));
    if (!wish_.from.empty() && routes_.listed_code(wish_.from) != target_) routes_.find(wish_, "");
  }

  TranslatedTranscript run(const Transcript& transcript) && {
    const std::vector<Segment>& segments = transcript.segments;
    const std::string& fallback = wish_.from.empty() ? transcript.language : wish_.from;
    for (const Segment *begin = segments.data(), *last = begin + segments.size(); begin != last;) {
      const Segment* end =
          std::find_if(begin, last, [&](const Segment& other) { return other.language != begin->language; });
      add_speech(begin, end, begin->language.empty() ? fallback : begin->language);
      begin = end;
    }
    const std::vector<Translation> translations = translate(translators_, std::move(trips_), options_);
    for (size_t i = 0; i < translations.size(); ++i) {
      const auto& [sentence, index] = sentences_[i];
      segments_[index] = segment_of(sentence, translations[i], target_);
      for (Finding finding : translations[i].findings) {
        finding.line = static_cast<Index>(index) + 1;
        findings_.push_back(std::move(finding));
      }
    }
    std::stable_sort(findings_.begin(), findings_.end(),
                     [](const Finding& a, const Finding& b) { return a.line < b.line; });
    return {{std::move(segments_), transcript.language, transcript.reached_limit, transcript.missed,
             transcript.seconds, transcript.error},
            std::move(findings_),
            {missing_.begin(), missing_.end()}};
  }

 private:
  void add_speech(const Segment* begin, const Segment* end, const std::string& language) {
    const Route route = route_from(language);
    if (route.is_missing) {
      missing_.insert(language);
      findings_.push_back({"untranslated",
                           fmt::format("no model translates from {} into '{}', so the text is copied",
                                       language_name(language), printable(wish_.to)),
                           begin->text, begin->text, static_cast<Index>(segments_.size()) + 1});
    }
    if (route.legs.empty()) {
      segments_.insert(segments_.end(), begin, end);
      return;
    }
    for (Sentence& sentence : sentences_of(begin, end)) {
      trips_.emplace_back(text_of(sentence.pieces, 0, sentence.pieces.size()), route);
      sentences_.emplace_back(std::move(sentence), segments_.size());
      segments_.emplace_back();
    }
  }

  Route route_from(const std::string& language) const {
    if (routes_.listed_code(language) == target_) return {};
    try {
      return routes_.find({language, wish_.to, wish_.model}, "");
    } catch (const OptionError&) {
      return {{}, {}, /*is_missing=*/true};
    }
  }

  Translators& translators_;
  const Routes& routes_;
  Wish wish_;
  const TranslateOptions& options_;
  std::string target_;

  std::vector<Segment> segments_;
  std::vector<Finding> findings_;
  std::set<std::string> missing_;
  // For each sentence to translate: its trip, and itself with the index of its segment.
  std::vector<Trip> trips_;
  std::vector<std::pair<Sentence, size_t>> sentences_;
};

}  // namespace

TranslatedTranscript translate_transcript(Translators& translators, Wish wish, const Transcript& transcript,
                                          const TranslateOptions& options) {
  return TranscriptTranslation(translators, std::move(wish), options).run(transcript);
}

bool ends_sentence(const Segment& segment) {
  Pieces pieces = pieces_of({0, 0, segment.text + " The next"});
  mark_sentence_ends(pieces);
  return pieces.size() > 2 && pieces[pieces.size() - 3].ends_sentence;
}

}  // namespace tolka::api
