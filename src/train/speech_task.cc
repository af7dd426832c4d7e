#include "core/error.h"
#include "metrics/string_metric.h"
#include "train/task.h"

namespace tolka::train {
namespace {

class Validator {
 public:
  Validator(std::shared_ptr<const corpus::Clips> clips, const formats::StoredModel& model,
            Index prompt_length, const Options& options, Host& host)
      : clips_(std::move(clips)),
        tokenizer_(model.target_tokenizer),
        search_(model.search),
        prompt_length_(prompt_length) {
    search_.max_length =
        std::min(search_.max_length, model.config.max_positions - static_cast<int>(prompt_length));
    search_.min_length = std::min(search_.min_length, search_.max_length);
    search_.sampling = {};
    for (corpus::Example& example : clips_->read_all()) {
      if (examples_.empty() || examples_.back().source != example.source)
        examples_.push_back(std::move(example));
    }
    for (const corpus::Example& example : examples_)
      references_.push_back(
          tokenizer_->decode({example.target.begin() + prompt_length, example.target.end() - 1}));
    judge = host.judge(options, options.to.empty() ? options.from : options.to, {}, references_);
  }

  // Some clips at a time, as their features are large.
  Validation operator()(decode::Scheduler& scheduler) const {
    constexpr size_t kClips = 64;
    double loss = 0;
    double labels = 0;
    std::vector<std::string> hypotheses;
    for (size_t first = 0; first < examples_.size(); first += kClips) {
      std::vector<decode::Request> requests;
      for (size_t i = first; i < std::min(first + kClips, examples_.size()); ++i) add(examples_[i], requests);
      const std::vector<decode::Result> results = scheduler.run_together(requests);
      for (size_t i = 0; i < requests.size(); i += 2) {
        const std::vector<int>& target = requests[i].scoring().target;
        loss -= results[i].log_probability;
        labels += static_cast<double>(target.size());
        hypotheses.push_back(tokenizer_->decode(results[i + 1].tokens));
      }
    }
    Validation validation{judge.score(hypotheses), ""};
    validation.scores["loss"] = loss / labels;
    validation.scores["wer"] = metrics::word_error_rate(hypotheses, references_);
    return validation;
  }

  Judge judge;

 private:
  // A scoring and a search.
  void add(corpus::Example example, std::vector<decode::Request>& requests) const {
    clips_->load_sound(example);
    const auto text = example.target.begin() + prompt_length_;
    decode::Request request{{}, decode::ScoreTask{{text, example.target.end()}}};
    request.prompt = {example.target.begin(), text};
    request.sound = example.sound;
    requests.push_back(request);
    // A model that has yet to learn to stop would run to its last position.
    decode::SearchTask search{search_};
    search.max_length =
        std::min(search.max_length, 3 * static_cast<int>(example.target.size()) + search.min_length);
    request.task = search;
    requests.push_back(std::move(request));
  }

  std::shared_ptr<const corpus::Clips> clips_;
  std::shared_ptr<const text::Tokenizer> tokenizer_;
  model::SearchOptions search_;
  Index prompt_length_;
  std::vector<corpus::Example> examples_;
  std::vector<std::string> references_;
};

}  // namespace

Task speech_task(formats::StoredModel to_tune, const Options& options, Host& host) {
  require<OptionError>(options.prompt.empty() && options.pairs.links.empty(),
                       "a speech recogniser takes no --prompt and no --alignments");
  Task task;
  task.model = std::move(to_tune);
  const model::Config& config = task.model.config;
  corpus::SpeechFormat format = host.speech_format(task.model, options);
  format.max_length = max_length_for(options, config, config.max_positions);
  const auto read = [&](const corpus::ParallelFiles& files) {
    return std::make_shared<const corpus::Clips>(files, format, options.folder, options.threads,
                                                 progress_of(host, "reading", "clips"));
  };
  if (options.has_valid_pairs()) {
    const auto valid = read(options.valid_pairs);
    if (const Index left = valid->counts().empty + valid->counts().too_long; left > 0)
      host.note(fmt::format("validation leaves out {} clips that are empty or too long", left));
    const Validator validator(valid, task.model, format.prompt_length, options, host);
    task.judge = validator.judge;
    task.validate = validator;
    task.validation_fingerprint = valid->fingerprint();
  }
  const auto clips = read(options.pairs);
  const corpus::ExampleCounts& counts = clips->counts();
  task.recipe = make_recipe(options, {}, config, format.max_length, {counts.labels, counts.examples});
  task.longest = std::max<Index>(config.sound_positions, counts.longest);
  task.description =
      fmt::format("{} on {} clips of {:.2f} hours; skipped {} with no text and {} that are too long",
                  options.from_model, clips->clips(), clips->hours(), counts.empty, counts.too_long);
  task.identity = {{"corpus", clips->fingerprint()}, {"pair of languages", options.from + " " + options.to}};
  task.batches = [clips, seed = options.seed, labels = task.recipe.batch_tokens](corpus::Position start) {
    return corpus::clip_batches(clips, seed, labels, start);
  };
  return task;
}

}  // namespace tolka::train
