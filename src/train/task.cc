#include "train/task.h"

#include "core/error.h"

namespace tolka::train {

corpus::Progress progress_of(Host& host, const char* doing, const char* things) {
  return [&host, doing, things](Index count, std::optional<double> fraction) {
    host.progress(fraction, [&] { return fmt::format("{}: {} {}", doing, count, things); });
  };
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
  for (const corpus::Example& window : windows) {
    decode::Request& request = requests.emplace_back();
    request.source = {window.target.front()};
    request.task = decode::ScoreTask{{window.target.begin() + 1, window.target.end()}};
  }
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
