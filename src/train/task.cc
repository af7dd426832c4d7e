#include "train/task.h"

#include "core/error.h"
#include "train/forward_backward.h"

namespace tolka::train {

formats::StoredModel read_model_to_tune(const Options& options, Host& host) {
  const auto check = [&](const formats::StoredModel& model) {
    if (const char* part = untrainable_part(model.config))
      fail<OptionError>("{} can be run but not trained, as it has {}", options.from_model, part);
    require<OptionError>(options.translates() || !model.config.has_encoder(),
                         "{} is a translator; give it --source and --target, or --tsv", options.from_model);
  };
  return formats::read_model(options.from_model, host.on_download(), {{}, check});
}

int max_length_for(const Options& options, const model::Config& config, int usual) {
  const int length = options.max_length.value_or(std::min(usual, config.max_positions));
  require<OptionError>(length <= config.max_positions,
                       "--max-length is {}, but the model has only {} positions", length,
                       config.max_positions);
  return length;
}

std::vector<decode::Request> scorings_of(const std::vector<corpus::Example>& windows) {
  std::vector<decode::Request> requests;
  requests.reserve(windows.size());
  for (const corpus::Example& window : windows)
    requests.push_back(
        {{window.target.front()}, decode::ScoreTask{{window.target.begin() + 1, window.target.end()}}});
  return requests;
}

double mean_loss(decode::Scheduler& scheduler, const std::vector<decode::Request>& requests) {
  double loss = 0;
  for (const decode::Result& result : scheduler.run_together(requests)) loss -= result.log_probability;
  double tokens = 0;
  for (const decode::Request& request : requests)
    tokens += static_cast<double>(request.scoring().target.size());
  return loss / tokens;
}

}  // namespace tolka::train
