#include "distill/calibrate.h"

#include <cmath>
#include <utility>

#include "distill/watched_model.h"

namespace tolka::distill {
namespace {

// Of the largest size among each product's inputs.
class Peaks {
 public:
  void add(const Tensor& inputs) {
    double peak = 0;
    for (Index row = 0; row < inputs.rows; ++row) {
      for (Index i = 0; i < inputs.cols; ++i)
        peak = std::max<double>(peak, std::fabs(inputs.row<float>(row)[i]));
    }
    ++count_;
    sum_ += peak;
    squares_ += peak * peak;
  }

  float limit() const {
    constexpr double kDeviations = 1.1;
    const double mean = sum_ / count_;
    return static_cast<float>(mean + kDeviations * std::sqrt(std::max(squares_ / count_ - mean * mean, 0.0)));
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

}  // namespace

std::map<std::string, float> input_limits(const formats::StoredModel& model,
                                          const std::vector<std::string>& sources, int threads) {
  // A peak grows with its batch, so batches are of a fixed size, and like those of a browser.
  constexpr size_t kBatchLines = 16;
  constexpr size_t kMaxLines = 2000;
  std::map<std::string, Peaks> peaks;
  {
    WatchedModel watched(model, threads, kBatchLines,
                         [&](const std::string& matrix, const Tensor& inputs) { peaks[matrix].add(inputs); });
    std::vector<decode::Request> batch;
    for (size_t i = 0; i < std::min(sources.size(), kMaxLines); ++i) {
      decode::Request& request = batch.emplace_back();
      request.source = model.source_tokenizer->encode(sources[i]);
      request.source.resize(std::min<size_t>(request.source.size(), model.config.max_positions / 2));
      request.source.push_back(model.rules.end);
      request.search().beam = 1;
      request.search().max_length =
          std::min(2 * static_cast<int>(request.source.size()), model.config.max_positions);
      if (batch.size() == kBatchLines) watched.run(std::exchange(batch, {}));
    }
    watched.run(std::move(batch));
  }
  std::map<std::string, float> limits;
  for (const auto& [name, own] : peaks) limits[name] = own.limit();
  return limits;
}

}  // namespace tolka::distill
