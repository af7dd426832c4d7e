#include <cmath>
#include <random>
#include <utility>

#include "compat/marian/commands.h"
#include "compat/marian/details.h"
#include "compat/marian/engine.h"
#include "compat/marian/parts.h"
#include "compat/marian/streams.h"
#include "compat/marian/vocabulary.h"
#include "compat/marian/words.h"
#include "formats/marian/decoding.h"

namespace tolka::compat::marian {
namespace {

using Parts = std::vector<Part>;
using Promise = std::shared_ptr<std::promise<Parts>>;

OptionTable decoder_options() {
  using K = Kind;
  OptionTable table;
  table.supported = {
      {"models", K::kPaths, "", "The models of the ensemble, each an .npz or a .bin", 'm'},
      {"weights", K::kList, "", "One for each model (default: 1 each)"},
      {"input", K::kPaths, "stdin", "The sources, and with --force-decode the prefixes", 'i'},
      {"beam-size", K::kValue, "12", "Up to 32", 'b'},
      {"normalize", K::kValue, "0", "Divide a score by the length to this power", 'n', "1"},
      {"word-penalty", K::kValue, "0", "Before that, take this off for each token"},
      {"max-length-factor", K::kValue, "3", "A translation is at most this many times as long as its source"},
      {"max-length-break", K::kValue, "0",
       "Translate a longer sentence in parts of this many tokens, unless 0"},
      {"n-best", K::kSwitch, "", "Give all of the beam's hypotheses, with their scores"},
      {"allow-unk", K::kSwitch, "", "A translation may have <unk>"},
      {"allow-special", K::kSwitch, "", "A translation may have the pieces of control bytes"},
      {"shortlist", K::kPaths, "", "A lexical shortlist; in text form, FILE [FIRST [BEST [THRESHOLD]]]"},
      {"force-decode", K::kSwitch, "", "Start each translation with a prefix, from a second file or field"},
      {"output-sampling", K::kList, "", "With a beam of 1: full [T], topk [K [T]] or nucleus [P]", 0, "full"},
      {"skip-cost", K::kSwitch, "", "With a beam of 1, where it changes no translation"},
      {"no-spm-encode", K::kSwitch, "", "The input is pieces between spaces"},
      {"no-spm-decode", K::kSwitch, "", "The output is pieces between spaces"},
      {"dump-quantmult", K::kSwitch, "",
       "Describe each product's inputs on standard error, for extract_stats.py"},
  };
  table.ignored = {{"model-mmap"}, {"stat-freq", K::kValue, "0"}, {"bergamot-mode", K::kValue}};
  table.refused = {
      {"output-approx-knn", K::kList},
      {"ssplit-mode", K::kValue, "sentence",
       "give a sentence a line, or use `tolka translate --split-sentences`"},
      {"ssplit-prefix-file", K::kValue},
  };
  table.unlisted = {"max-length-break", "bergamot-mode", "ssplit-mode", "ssplit-prefix-file"};
  return table.include(engine_options());
}

model::Sampling sampling_of(const Settings& settings) {
  const std::string key = "output-sampling";
  const Settings::Words& words = settings.list(key);
  model::Sampling sampling;
  if (words.empty() || truth_of(words[0]) == false) return sampling;
  const std::string method = truth_of(words[0]) ? "full" : words[0];
  const size_t temperature = method == "full" ? 1 : 2;
  if ((method != "full" && method != "topk" && method != "nucleus") || words.size() > temperature + 1)
    settings.refuse(key, "only full [T], topk [K [T]] and nucleus [P] are supported");
  sampling.temperature = static_cast<float>(
      words.size() > temperature ? settings.number(key, 1e-6, model::kMaxTemperature, temperature) : 1);
  if (method == "topk")
    sampling.top_k = words.size() > 1 ? static_cast<int>(settings.integer(key, 1, INT32_MAX, 1)) : 10;
  if (method == "nucleus") {
    sampling.top_p = words.size() > 1 ? static_cast<float>(settings.number(key, 0, 1, 1)) : 0.9F;
    // Marian cuts before it divides by the temperature, and Tolka after.
    if (sampling.temperature != 1) settings.refuse(key, "nucleus is supported only at a temperature of 1");
  }
  sampling.seed = settings.integer("seed", 0, INT64_MAX);
  if (sampling.seed == 0) sampling.seed = std::random_device()();
  return sampling;
}

// Without its limit on length, which depends on the model.
model::SearchOptions search_of(const Settings& settings) {
  model::SearchOptions search;
  try {
    search = formats::marian::read_search(settings.given_options(), 1);
  } catch (const Error& error) {
    throw OptionError(error.what());
  }
  search.sampling = sampling_of(settings);
  if (search.beam > 1 && search.sampling.temperature > 0)
    settings.refuse("output-sampling", "it is supported only with --beam-size 1");
  if (search.beam > 1 && settings.flag("skip-cost"))
    settings.refuse("skip-cost", "it is supported only with --beam-size 1");
  search.hypotheses = settings.flag("n-best") ? search.beam : 1;
  search.controls.scores_prefix = true;
  return search;
}

std::vector<float> weights_of(const Settings& settings) {
  std::vector<float> weights(settings.list("models").size(), 1);
  const size_t given = settings.list("weights").size();
  if (given != 0 && given != weights.size())
    settings.refuse("weights", fmt::format("there are {} models", weights.size()));
  for (size_t i = 0; i < given; ++i)
    weights[i] = static_cast<float>(settings.number("weights", 1e-6, 1000, i));
  return weights;
}

std::optional<model::Shortlist> shortlist_of(const Settings& settings, const formats::StoredModel& model) {
  const Settings::Words& words = settings.list("shortlist");
  if (words.empty()) return std::nullopt;
  if (words.size() > 4) settings.refuse("shortlist", "to write a binary one, use marian-conv");
  model::Shortlist list = formats::parse_shortlist(formats::FileBytes::open(words[0]), model,
                                                   formats::marian::read_pruning(settings.given_options()));
  list.copies_source = settings.list("vocabs")[0] == settings.list("vocabs")[1];
  return list;
}

// Fulfils the promise with an error if a result has one.
bool has_failed(const std::vector<decode::Result>& results, const Promise& promise) {
  for (const decode::Result& result : results) {
    if (!result.error) continue;
    promise->set_exception(result.error);
    return true;
  }
  return false;
}

// The search keeps only an ensemble's weighted sum, so each member's own share takes a pass of scoring.
void score_members(Engine& engine, const std::vector<text::Tokens>& sources, Parts parts,
                   const Promise& promise) {
  std::vector<decode::Request> requests;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const decode::Result& hypothesis : parts[i].hypotheses) {
      requests.push_back({sources[i], decode::ScoreTask{hypothesis.tokens}});
      if (!hypothesis.reached_limit) requests.back().scoring().target.push_back(engine.model().rules.end);
    }
  }
  engine.submit(std::move(requests),
                [parts = std::move(parts), promise](std::vector<decode::Result> scores) mutable {
                  if (has_failed(scores, promise)) return;
                  auto next = scores.begin();
                  for (Part& part : parts) {
                    for (decode::Result& hypothesis : part.hypotheses)
                      hypothesis.member_scores = next++->member_scores;
                  }
                  promise->set_value(std::move(parts));
                });
}

Part part_of(const text::Tokens& source, decode::Result result) {
  Part part{source.size(), std::exchange(result.runners_up, {})};
  part.hypotheses.insert(part.hypotheses.begin(), std::move(result));
  return part;
}

class Decoder {
 public:
  Decoder(const Settings& settings, Log& log)
      : log_(log),
        details_(settings),
        search_(search_of(settings)),
        weights_(weights_of(settings)),
        gives_list_(settings.flag("n-best")),
        logs_translations_(!settings.flag("quiet-translation")),
        crops_(settings.flag("max-length-crop")),
        max_length_(settings.integer("max-length", 2, INT64_MAX)),
        part_length_(settings.is_default("max-length-break")
                         ? INT64_MAX
                         : settings.integer("max-length-break", 2, INT64_MAX)),
        records_(settings, "input", settings.flag("force-decode") ? 2 : 1, false),
        output_(open_output(settings)),
        engine_(settings, "models", weights_, log),
        shortlist_(shortlist_of(settings, engine_.model())),
        source_(settings.list("vocabs")[0], *engine_.model().source_tokenizer,
                settings.flag("no-spm-encode")),
        prefix_(settings.list("vocabs")[1], *engine_.model().target_tokenizer,
                settings.flag("no-spm-encode")),
        target_(settings.list("vocabs")[1], *engine_.model().target_tokenizer,
                settings.flag("no-spm-decode")) {
    search_.max_length = engine_.model().config.max_positions;
    search_.alignments = details_.has_alignment();
  }

  void run() {
    if (engine_.dump() != nullptr) {
      run_in_batches();
    } else {
      records_.run<Parts>(
          32 * engine_.batch_size(), output_, [this] { return start(); },
          [this](const Parts& parts, Index number) { write(parts, number); });
    }
    output_.close();
  }

 private:
  // A dump depends on which lines share a product, so that must not depend on timing.
  void run_in_batches() {
    std::vector<std::future<Parts>> batch;
    Index number = 0;
    const auto finish = [&] {
      engine_.dump()->run_held();
      for (std::future<Parts>& result : std::exchange(batch, {})) write(result.get(), number++);
    };
    while (auto item = start()) {
      batch.push_back(std::move(item->result));
      if (static_cast<Index>(batch.size()) == engine_.batch_size()) finish();
    }
    finish();
  }

  // Marian loses a line that is too long, and all the lines after it. Here it is translated in parts.
  std::vector<text::Tokens> cut(text::Tokens tokens) {
    if (crops_) tokens.resize(std::min(tokens.size(), max_length_ - 1));
    const size_t limit = std::min<size_t>(max_length_, search_.max_length);
    if (tokens.size() >= limit && limit < part_length_) {
      log_.warn(
          fmt::format("[tolka] Line {} has {} tokens with its end, more than {}, and is translated in parts",
                      records_.file(0).line_number(), tokens.size() + 1, limit));
    }
    const size_t step = std::min(limit, part_length_) - 1;
    std::vector<text::Tokens> sources;
    for (size_t first = 0; first < tokens.size(); first += step) {
      sources.emplace_back(tokens.begin() + first, tokens.begin() + std::min(first + step, tokens.size()))
          .push_back(engine_.model().rules.end);
    }
    return sources;
  }

  decode::Request request_for(const text::Tokens& source, text::Tokens prefix) {
    decode::Request request{source, decode::SearchTask{search_}};
    model::SearchOptions& search = request.search();
    const auto limit =
        static_cast<size_t>(std::ceil(search.max_length_factor * static_cast<float>(source.size())));
    search.max_length =
        static_cast<int>(std::min<size_t>(std::max(limit, prefix.size() + 1), search.max_length));
    search.controls.prefix = std::move(prefix);
    if (shortlist_)
      search.controls.shortlist = shortlist_->tokens_for(source, engine_.model().config.decoder.vocabulary);
    // Runs with neighbouring seeds must not share their lines' streams.
    search.sampling.seed = search.sampling.seed * 0x9e3779b97f4a7c15U + requests_++;
    return request;
  }

  void submit(const std::vector<std::string>& fields, const Promise& promise) {
    const std::vector<text::Tokens> sources = cut(source_.encode(fields[0]));
    text::Tokens prefix = fields.size() > 1 ? prefix_.encode(fields[1]) : text::Tokens();
    if (crops_) prefix.resize(std::min(prefix.size(), max_length_ - 1));
    std::vector<decode::Request> requests;
    requests.reserve(sources.size());
    for (const text::Tokens& source : sources)
      requests.push_back(request_for(source, std::exchange(prefix, {})));
    const bool needs_members = gives_list_ && weights_.size() > 1;
    engine_.submit(std::move(requests), [&engine = engine_, sources, needs_members, promise](auto results) {
      if (has_failed(results, promise)) return;
      try {
        Parts parts;
        for (size_t i = 0; i < sources.size(); ++i)
          parts.push_back(part_of(sources[i], std::move(results[i])));
        needs_members ? score_members(engine, sources, std::move(parts), promise)
                      : promise->set_value(std::move(parts));
      } catch (...) {
        promise->set_exception(std::current_exception());
      }
    });
  }

  std::optional<cli::Pipeline<Parts>::Item> start() {
    std::vector<std::string> fields;
    if (!records_.next(fields)) return std::nullopt;
    const auto promise = std::make_shared<std::promise<Parts>>();
    cli::Pipeline<Parts>::Item item{promise->get_future(), static_cast<Index>(fields[0].size()), {}};
    try {
      submit(fields, promise);
    } catch (const Error&) {
      promise->set_exception(std::current_exception());
    }
    return item;
  }

  void write(const Parts& parts, Index number) {
    std::vector<decode::Result> results = join_parts(parts, search_, weights_.size());
    for (decode::Result& result : results) {
      const std::string text = target_.decode(result.tokens) + details_.of(result);
      // Marian logs the first six lines, and then the 10th, 20th, 40th and so on.
      const bool is_sample = number <= 5 || (number % 10 == 0 && (number / 10 & (number / 10 - 1)) == 0);
      if (logs_translations_ && is_sample && &result == &results.front())
        log_.info(fmt::format("Best translation {} : {}", number, text));
      if (!gives_list_) return output_.write_line(text);
      if (weights_.size() == 1) result.member_scores = {result.log_probability / weights_.front()};
      std::string line = fmt::format("{} ||| {} |||", number, text);
      for (size_t i = 0; i < weights_.size(); ++i)
        line += fmt::format(" F{}= {:g}", i, result.member_scores[i]);
      output_.write_line(fmt::format("{} ||| {:g}", line, result.score));
    }
  }

  Log& log_;
  Details details_;
  model::SearchOptions search_;
  std::vector<float> weights_;
  bool gives_list_;
  bool logs_translations_;
  bool crops_;
  size_t max_length_;
  size_t part_length_;
  Records records_;
  cli::OutputFile output_;
  Engine engine_;
  std::optional<model::Shortlist> shortlist_;
  Vocabulary source_;
  Vocabulary prefix_;
  Vocabulary target_;
  std::uint64_t requests_ = 0;  // The reading thread's.
};

}  // namespace

int run_decoder(const std::vector<std::string>& arguments) {
  return run_program("marian-decoder", decoder_options(), arguments, run_timed<Decoder>);
}

}  // namespace tolka::compat::marian
