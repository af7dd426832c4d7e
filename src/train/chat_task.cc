#include "core/error.h"
#include "corpus/pair_batches.h"
#include "train/task.h"

namespace tolka::train {
namespace {

constexpr int kUsualLength = 2048;

// Over the answers' tokens.
double loss_of_answers(decode::Scheduler& scheduler, const std::vector<corpus::Example>& examples) {
  const std::vector<decode::Result> results = scheduler.run_together(scorings_of(examples));
  double loss = 0;
  double labels = 0;
  for (size_t i = 0; i < examples.size(); ++i) {
    for (size_t label = 0; label < examples[i].weights.size(); ++label) {
      loss -= examples[i].weights[label] * results[i].token_scores[label];
      labels += examples[i].weights[label];
    }
  }
  return loss / labels;
}

// A base model may have the template of its instruct model, but not stop where that ends a turn.
void stop_at(int turn_end, model::TokenRules& rules) {
  if (turn_end == rules.end || std::count(rules.other_ends.begin(), rules.other_ends.end(), turn_end) > 0)
    return;
  require(rules.other_ends.size() + 1 < ops::kMaxEnds,
          "the model has too many end tokens to stop at its turns too");
  rules.other_ends.push_back(turn_end);
}

}  // namespace

Task chat_task(formats::StoredModel to_tune, const Options& options, Host& host) {
  Task task;
  task.model = std::move(to_tune);
  corpus::ChatFormat format = host.chat_format(task.model, options);
  format.max_length = max_length_for(options, task.model.config, kUsualLength);
  const auto read = [&](const std::string& path) {
    return std::make_shared<const corpus::TokenizedChats>(path, options.text.encoding, format, options.folder,
                                                          options.threads,
                                                          progress_of(host, "tokenizing", "chats"));
  };
  if (!options.valid_chats.empty()) {
    const auto valid = read(options.valid_chats);
    task.validate = [examples = valid->read_all()](decode::Scheduler& scheduler) {
      return Validation{{{"loss", loss_of_answers(scheduler, examples)}}, ""};
    };
    task.validation_fingerprint = valid->fingerprint();
  }
  const auto chats = read(options.chats);
  stop_at(format.turn_end, task.model.rules);
  const corpus::ExampleCounts& counts = chats->counts();
  task.recipe =
      make_recipe(options, {}, task.model.config, format.max_length, {counts.labels, counts.examples});
  task.longest = counts.longest;
  task.description = fmt::format(
      "{} on {} chats of {} tokens; skipped {} with no answer, and in {} the answers beyond {} tokens",
      options.from_model, chats->chats(), counts.labels, counts.empty, counts.too_long, format.max_length);
  task.identity = {{"corpus", chats->fingerprint()}};
  task.batches = [chats, seed = options.seed, labels = task.recipe.batch_tokens](corpus::Position start) {
    return corpus::pair_batches(chats, seed, labels, start);
  };
  return task;
}

}  // namespace tolka::train
