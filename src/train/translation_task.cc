#include "core/error.h"
#include "corpus/hashing.h"
#include "corpus/pair_batches.h"
#include "corpus/vocabulary.h"
#include "formats/from_scratch.h"
#include "train/task.h"

namespace tolka::train {
namespace {

constexpr int kUsualLength = 256;

// Where no language is given, those of the model to be tuned choose a header's columns, if it has them.
corpus::ParallelFiles with_header(corpus::ParallelFiles files, const Options& options,
                                  const formats::Languages& own, Host& host) {
  files.read_header = [&options, own, &host](const std::vector<std::string>& row) {
    try {
      return host.pair_columns(row, options.from.empty() ? own.source : options.from,
                               options.to.empty() ? own.target : options.to);
    } catch (const Error&) {
      return host.pair_columns(row, options.from, options.to);
    }
  };
  return files;
}

formats::StoredModel new_model(const Options& options, const Preset& preset, corpus::ParallelCorpus& corpus,
                               bool resumes, Host& host) {
  formats::StoredModel model;
  model.config = config_of(preset, options.max_length.value_or(0));
  std::string pieces;
  if (!options.vocabulary.empty()) {
    pieces = read_file(options.vocabulary, Index{1} << 30);
  } else if (resumes) {
    pieces = read_file(options.folder / "source.spm", Index{1} << 30);
  } else {
    host.note("learning a vocabulary");
    pieces = corpus::learn_vocabulary(corpus.take_sample(), options.vocabulary_size.value_or(preset.pieces));
  }
  try {
    formats::use_joint_pieces(pieces, model);
  } catch (const Error& error) {
    fail("cannot use {}: {}", options.vocabulary.empty() ? "the vocabulary" : options.vocabulary,
         error.what());
  }
  if (preset.form == Form::kStudent) model.search.beam = 1;
  model.languages.source = options.from;
  model.languages.target = options.to;
  return model;
}

class Validator {
 public:
  Validator(const std::vector<corpus::TextPair>& pairs, const formats::StoredModel& model,
            const corpus::PairFormat& format, const Options& options, Host& host)
      : tokenizer_(model.target_tokenizer) {
    const auto positions = static_cast<size_t>(model.config.max_positions);
    std::vector<std::string> sources;
    std::vector<std::string> references;
    for (const corpus::TextPair& pair : pairs) {
      const auto example = corpus::tokenize_pair(pair, *model.source_tokenizer, *tokenizer_, format);
      if (!example || example->source.size() > positions || example->target.size() > positions) continue;
      add(*example, model,
          1 + (format.prompted ? static_cast<Index>(example->target.size()) - 1 - example->scored_labels()
                               : static_cast<Index>(format.target_prefix.size())));
      sources.push_back(pair.source);
      references.push_back(pair.target);
    }
    require(!references.empty(),
            "no pair of the validation set is usable: all are empty, or longer than {} tokens", positions);
    if (references.size() < pairs.size()) {
      host.note(fmt::format("validation leaves out {} pairs that are empty or too long",
                            pairs.size() - references.size()));
    }
    judge =
        host.judge(options, options.to.empty() ? model.languages.target : options.to, sources, references);
  }

  Validation operator()(decode::Scheduler& scheduler) const {
    std::vector<std::string> hypotheses;
    for (const decode::Result& result : scheduler.run_together(searches_))
      hypotheses.push_back(tokenizer_->decode(result.tokens));
    Validation validation{judge.score(hypotheses), ""};
    validation.scores["loss"] = mean_loss(scheduler, scorings_);
    return validation;
  }

  Judge judge;

 private:
  // The decoder is `given` so many of the target's tokens.
  void add(const corpus::Example& example, const formats::StoredModel& model, Index given) {
    const std::vector<int> start(example.target.begin(), example.target.begin() + given);
    decode::Request request{example.source,
                            decode::ScoreTask{{example.target.begin() + given, example.target.end()}}};
    (model.config.has_encoder() ? request.prompt : request.source) = start;
    if (given == 1 && start.front() == model.rules.start) request.prompt.clear();
    scorings_.push_back(request);
    // A model that has yet to learn to stop would run to its last position on every line.
    decode::SearchTask search{model.search};
    search.max_length = std::min({search.max_length, 3 * static_cast<int>(request.source.size()) + 10,
                                  model.config.max_positions + 1 - static_cast<int>(given)});
    search.min_length = std::min(search.min_length, search.max_length);
    search.controls.prefix.clear();
    if (!model.config.has_encoder()) {
      search.sampling = {};
      search.controls.forgotten = static_cast<int>(given);
      search.ends = std::vector<int>{example.target.back()};
    }
    request.task = search;
    searches_.push_back(std::move(request));
  }

  std::shared_ptr<const text::Tokenizer> tokenizer_;
  std::vector<decode::Request> searches_;
  std::vector<decode::Request> scorings_;
};

}  // namespace

Task translation_task(formats::StoredModel to_tune, const Options& options, bool resumes, Host& host) {
  Task task;
  task.model = std::move(to_tune);
  const bool is_new = options.from_model.empty();
  std::vector<corpus::TextPair> valid_pairs;
  if (options.has_valid_pairs())
    valid_pairs = corpus::read_pairs(with_header(options.valid_pairs, options, task.model.languages, host));
  corpus::SurveyOptions survey{options.folder, static_cast<uint64_t>(options.seed)};
  if (resumes || !is_new || !options.vocabulary.empty()) survey.sample_bytes = 0;
  corpus::ParallelCorpus corpus(with_header(options.pairs, options, task.model.languages, host), survey,
                                progress_of(host, "reading", "pairs"));
  std::optional<Preset> preset;
  if (is_new)
    task.model =
        new_model(options, preset.emplace(preset_for(options, corpus.pairs())), corpus, resumes, host);
  if (!options.pairs.links.empty()) task.model.config.alignment_heads = 1;

  const formats::StoredModel& model = task.model;
  corpus::PairFormat format =
      is_new ? corpus::PairFormat{{}, model.rules.end, model.rules.start, model.rules.end}
             : host.pair_format(model, options);
  format.max_length = max_length_for(options, model.config, (format.prompted ? 4 : 1) * kUsualLength);
  require<OptionError>(
      options.pairs.links.empty() || (!format.prompted && format.has_source_end &&
                                      format.source_suffix.empty() && format.target_prefix.empty()),
      "--alignments needs a translator whose sentences end with their end token, and whose targets have no "
      "tag");
  const auto pairs = std::make_shared<const corpus::TokenizedPairs>(
      corpus, *model.source_tokenizer, *model.target_tokenizer, format, options.folder, options.threads,
      progress_of(host, "tokenizing", "pairs"));
  const corpus::ExampleCounts& counts = pairs->counts();
  task.recipe =
      make_recipe(options, preset, model.config, format.max_length, {counts.labels, counts.examples});
  task.longest = counts.longest;
  task.description = fmt::format(
      "{} on {} pairs of {} {}tokens; skipped {} empty pairs and {} longer than {} tokens",
      is_new ? fmt::format("the preset {}", preset->name) : options.from_model, counts.examples,
      counts.labels, format.prompted ? "" : "target ", counts.empty, counts.too_long, format.max_length);
  task.identity = {
      {"corpus", corpus.fingerprint()},
      {"pair of languages", options.from + " " + options.to},
      {"--vocabulary-size", std::to_string(is_new ? options.vocabulary_size.value_or(preset->pieces) : 0)}};
  if (format.prompted) task.identity["--prompt"] = options.prompt;
  task.batches = [pairs, seed = options.seed, labels = task.recipe.batch_tokens](corpus::Position start) {
    return corpus::pair_batches(pairs, seed, labels, start);
  };
  if (valid_pairs.empty()) return task;
  const Validator validator(valid_pairs, model, format, options, host);
  task.judge = validator.judge;
  task.validate = validator;
  corpus::Fingerprint fingerprint;
  for (const corpus::TextPair& pair : valid_pairs) fingerprint.add(pair.source + '\n' + pair.target);
  task.validation_fingerprint = fingerprint.text();
  return task;
}

}  // namespace tolka::train
