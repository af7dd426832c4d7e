#include <cmath>

#include "compat/marian/commands.h"
#include "compat/marian/details.h"
#include "compat/marian/engine.h"
#include "compat/marian/streams.h"
#include "compat/marian/vocabulary.h"
#include "core/ascii.h"

namespace tolka::compat::marian {
namespace {

constexpr std::string_view kBar = " ||| ";

OptionTable scorer_options() {
  using K = Kind;
  OptionTable table;
  table.supported = {
      {"model", K::kPath, "model.npz", "The model, an .npz or a .bin", 'm'},
      {"train-sets", K::kPaths, "", "The sources and the targets", 't'},
      {"n-best", K::kSwitch, "",
       "The targets are an n-best list, which is given back with a further feature"},
      {"n-best-feature", K::kValue, "Score", "That feature's name"},
      {"normalize", K::kSwitch, "", "Divide a score by its target's length", 'n'},
      {"summary", K::kValue, "", "Give one figure: cross-entropy, ce-mean-words, ce-sum or perplexity", 0,
       "cross-entropy"},
  };
  table.ignored = {
      {"no-reload"},
      {"workspace", K::kValue, "2048", "", 'w'},
      {"mini-batch", K::kValue, "64"},
      {"maxi-batch", K::kValue, "100"},
      {"maxi-batch-sort", K::kValue, "trg"},
  };
  table.unlisted = {"encryption-key-path"};
  return table.include(engine_options());
}

struct Scored {
  decode::Result result;
  std::string entry;  // Of an n-best list.
};

class Scorer {
 public:
  Scorer(const Settings& settings, Log& log)
      : settings_(settings),
        details_(settings),
        summary_(checked_summary(settings)),
        is_list_(settings.flag("n-best")),
        most_tokens_(settings.flag("max-length-crop") ? settings.integer("max-length", 2, INT64_MAX)
                                                      : INT64_MAX),
        records_(settings, "train-sets", 2, true),
        output_(open_output(settings)),
        engine_(settings, "model", {}, log),
        source_(settings.list("vocabs")[0], *engine_.model().source_tokenizer, false),
        target_(settings.list("vocabs")[1], *engine_.model().target_tokenizer, false) {
    if (is_list_ && records_.has_tabs())
      settings.refuse("n-best", "it needs two files, and not one with tabs");
  }

  void run() {
    records_.run<Scored>(
        32 * engine_.batch_size(), output_, [this] { return start(); },
        [this](const Scored& scored, Index) { write(scored); });
    if (!summary_.empty()) output_.write_line(fmt::format("{:g}", summary()));
    output_.close();
  }

 private:
  static std::string checked_summary(const Settings& settings) {
    const std::string kind = settings.text("summary");
    if (kind.empty() || kind == "false") return "";
    for (const char* key : {"normalize", "n-best", "alignment", "word-scores"}) {
      if (!settings.is_default(key)) settings.refuse(key, "--summary gives no line for each pair");
    }
    for (const char* known : {"true", "cross-entropy", "ce-mean", "ce-mean-words", "ce-sum", "perplexity"}) {
      if (kind == known) return known;
    }
    settings.refuse("summary", "must be cross-entropy, ce-mean, ce-mean-words, ce-sum or perplexity");
  }

  // Reads on in the sources to the one that the list's next entry is for.
  bool next_entry(std::string& entry) {
    text::LineReader& sources = records_.file(0);
    text::LineReader& list = records_.file(1);
    if (!list.next(entry)) return false;
    fields_.resize(2);
    const size_t first = entry.find(kBar);
    const std::optional<Index> id = parse_count(trim(std::string_view(entry).substr(0, first)));
    const size_t second =
        id && first != std::string::npos ? entry.find(kBar, first + kBar.size()) : std::string::npos;
    require(second != std::string::npos,
            "{}, line {}: an n-best list's lines are NUMBER ||| TEXT ||| FEATURES ||| SCORE", list.name(),
            list.line_number());
    require(*id >= sources.line_number() - 1, "{}, line {}: the sentences' numbers must not fall",
            list.name(), list.line_number());
    while (sources.line_number() <= *id) {
      require(sources.next(fields_[0]),
              "{}, line {}: it is for sentence {}, counted from 0, but {} has only {}", list.name(),
              list.line_number(), *id, sources.name(), sources.line_number());
    }
    fields_[1] = entry.substr(first + kBar.size(), second - first - kBar.size());
    return true;
  }

  text::Tokens encode(const Vocabulary& vocabulary, const std::string& text) const {
    text::Tokens tokens = vocabulary.encode(text);
    tokens.resize(std::min(tokens.size(), most_tokens_ - 1));
    tokens.push_back(engine_.model().rules.end);
    return tokens;
  }

  std::optional<cli::Pipeline<Scored>::Item> start() {
    std::string entry;
    if (!(is_list_ ? next_entry(entry) : records_.next(fields_))) return std::nullopt;
    const auto promise = std::make_shared<std::promise<Scored>>();
    cli::Pipeline<Scored>::Item item{
        promise->get_future(), static_cast<Index>(fields_[0].size() + fields_[1].size()), {}};
    try {
      decode::Request request{encode(source_, fields_[0]), decode::ScoreTask{encode(target_, fields_[1])}};
      const size_t longest = std::max(request.source.size(), request.scoring().target.size());
      const size_t positions = engine_.model().config.max_positions;
      require(longest <= positions,
              "a sentence has {} tokens, but the limit is {}; use --max-length-crop with a --max-length up "
              "to that",
              longest, positions);
      request.scoring().gives_alignments = details_.has_alignment();
      engine_.submit({std::move(request)}, [promise, entry](std::vector<decode::Result> results) {
        if (results[0].error) return promise->set_exception(results[0].error);
        promise->set_value({std::move(results[0]), entry});
      });
    } catch (const Error&) {
      promise->set_exception(std::current_exception());
    }
    return item;
  }

  void write(const Scored& scored) {
    const decode::Result& result = scored.result;
    const auto length = static_cast<double>(result.token_scores.size());
    cost_ -= result.log_probability;
    labels_ += length;
    ++sentences_;
    if (!summary_.empty()) return;
    const double score = result.log_probability / (settings_.flag("normalize") ? length : 1);
    if (!is_list_) return output_.write_line(fmt::format("{:.6f}{}", score, details_.of(result)));
    // The features are the last field but for the score, which may be missing.
    std::string entry = scored.entry;
    const size_t text_end = entry.find(kBar, entry.find(kBar) + kBar.size());
    const size_t last = entry.rfind(kBar);
    entry.insert(last > text_end ? last : entry.size(),
                 fmt::format(" {}= {:g}", settings_.text("n-best-feature"), score));
    output_.write_line(entry.insert(text_end, details_.of(result)));
  }

  double summary() const {
    if (summary_ == "ce-sum") return cost_;
    require(sentences_ > 0, "there is no pair to summarise");
    if (summary_ == "ce-mean-words") return cost_ / labels_;
    return summary_ == "perplexity" ? std::exp(cost_ / labels_) : cost_ / sentences_;
  }

  const Settings& settings_;
  Details details_;
  std::string summary_;
  bool is_list_;
  size_t most_tokens_;
  Records records_;
  cli::OutputFile output_;
  Engine engine_;
  Vocabulary source_;
  Vocabulary target_;
  std::vector<std::string> fields_;  // The reading thread's.
  double cost_ = 0;
  double labels_ = 0;
  double sentences_ = 0;
};

}  // namespace

int run_scorer(const std::vector<std::string>& arguments) {
  return run_program("marian-scorer", scorer_options(), arguments, run_timed<Scorer>);
}

}  // namespace tolka::compat::marian
