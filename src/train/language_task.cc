#include <algorithm>

#include "core/error.h"
#include "corpus/language_tokenizer.h"
#include "corpus/tokenize_documents.h"
#include "corpus/windows.h"
#include "formats/from_scratch.h"
#include "train/hellaswag_evaluation.h"
#include "train/task.h"

namespace tolka::train {
namespace {

constexpr Index kMaxValidTokens = Index{1} << 20;
constexpr int kSampleLength = 64;

corpus::TokenSource read_tokens(const corpus::DocumentFiles& text, const std::vector<std::string>& shards,
                                const Options& options, const formats::StoredModel& model, Host& host) {
  if (!shards.empty()) return corpus::TokenSource::of_shards(shards, model.config.decoder.vocabulary);
  return corpus::tokenize_to_source(text, *model.target_tokenizer, model.rules.end, options.folder,
                                    options.threads, progress_of(host, "tokenizing", "tokens"));
}

class Validator {
 public:
  Validator(const corpus::TokenSource& tokens, int length, const formats::StoredModel& model,
            const Options& options, Host& host)
      : tokenizer_(model.target_tokenizer),
        windows_(scorings_of(corpus::first_windows(tokens, length, ceil_div(kMaxValidTokens, length)))) {
    sample_.source = {model.rules.start};
    sample_.search().beam = 1;
    sample_.search().min_length = sample_.search().max_length =
        std::min(kSampleLength, model.config.max_positions);
    sample_.search().sampling = {1, 0, 1, static_cast<uint64_t>(options.seed)};
    if (options.hellaswag.empty()) return;
    hellaswag_.emplace(corpus::read_hellaswag(options.hellaswag, *tokenizer_), model.config.max_positions);
    if (!hellaswag_->remark().empty()) host.note(hellaswag_->remark());
  }

  Validation operator()(decode::Scheduler& scheduler) const {
    Validation result{{{"loss", mean_loss(scheduler, windows_)}},
                      tokenizer_->decode(scheduler.run_together({sample_})[0].tokens)};
    if (hellaswag_) {
      result.scores["hellaswag"] = 100 * static_cast<double>(hellaswag_->count_right(scheduler)) /
                                   static_cast<double>(hellaswag_->items());
    }
    return result;
  }

 private:
  std::shared_ptr<const text::Tokenizer> tokenizer_;
  std::vector<decode::Request> windows_;
  decode::Request sample_;
  std::optional<HellaSwagEvaluation> hellaswag_;
};

}  // namespace

Task language_task(formats::StoredModel to_tune, const Options& options, Host& host) {
  Task task;
  formats::StoredModel& model = task.model = std::move(to_tune);
  const bool is_new = options.from_model.empty();
  if (is_new) {
    const std::string name =
        options.tokenizer.empty() ? corpus::kDefaultLanguageTokenizer : options.tokenizer;
    formats::use_byte_pairs(corpus::load_language_tokenizer(name, host.on_download()).folder, model);
  }
  corpus::TokenSource tokens = read_tokens(options.text, options.shards, options, model, host);
  std::optional<Preset> preset;
  if (is_new) preset = preset_for(options, tokens.size());
  if (is_new) {
    const int vocabulary = model.config.decoder.vocabulary;
    model.config = config_of(*preset, options.max_length.value_or(0));
    model.config.decoder.vocabulary = vocabulary;
    model.search.max_length = model.config.max_positions;
  }
  const int length = max_length_for(options, model.config, 1024);
  task.identity = {{"corpus", tokens.fingerprint()}};

  if (options.valid_every != 0) {
    const bool holds_out = options.valid_text.paths.empty() && options.valid_shards.empty();
    const corpus::TokenSource valid =
        holds_out ? tokens.hold_out(std::clamp<Index>(tokens.size() / 50, 2, kMaxValidTokens))
                  : read_tokens(options.valid_text, options.valid_shards, options, model, host);
    if (holds_out) host.note(fmt::format("the last {} tokens are held out for validation", valid.size()));
    task.validate = Validator(valid, length, model, options, host);
    task.validation_fingerprint = valid.fingerprint();
    task.validation_limits = {1, 2 * Index{kSampleLength}};
  } else {
    require<OptionError>(options.hellaswag.empty(),
                         "--hellaswag is part of validation, which --valid-every 0 turns off");
  }
  task.identity["number of training tokens"] = std::to_string(tokens.size());
  task.recipe = make_recipe(options, preset, model.config, length, {tokens.size()});
  task.longest = length;
  task.description = fmt::format("{} on {} tokens, in sequences of {}",
                                 is_new ? fmt::format("the preset {}", preset->name) : options.from_model,
                                 tokens.size(), length);
  task.batches = [tokens, seed = options.seed, length,
                  sequences = task.recipe.batch_tokens / length](corpus::Position start) {
    return corpus::window_batches(tokens, seed, length, sequences, start);
  };
  return task;
}

}  // namespace tolka::train
