#include "distill/calibrate.h"

#include <cmath>
#include <utility>

#include "core/error.h"
#include "cpu/backend.h"
#include "cpu/open.h"
#include "decode/scheduler.h"

namespace tolka::distill {
namespace {

// Notes the peak of each product's input.
class Watcher : public cpu::CpuBackend {
 public:
  using CpuBackend::CpuBackend;
  using CpuBackend::run;

  void run(const ops::Linear& op) override {
    watch(op.input, op.prologue.norm, op.weights);
    CpuBackend::run(op);
  }

  void run(const ops::TopTokens& op) override {
    watch(op.input, op.layer.norm, op.layer.weights);
    CpuBackend::run(op);
  }

  // Nothing for a matrix that was never multiplied.
  std::optional<float> limit_of(const ops::Weights* weights) const {
    constexpr double kDeviations = 1.1;
    const auto found = peaks_.find(weights);
    if (found == peaks_.end()) return std::nullopt;
    const auto [count, sum, squares] = found->second;
    const double mean = sum / count;
    return static_cast<float>(mean + kDeviations * std::sqrt(std::max(squares / count - mean * mean, 0.0)));
  }

 private:
  struct Peaks {
    double count = 0;
    double sum = 0;
    double squares = 0;
  };

  void watch(const Tensor& input, const ops::Norm* norm, const ops::Weights* weights) {
    const Tensor values = norm != nullptr ? ops::normalize(*this, input, *norm, DType::kFloat32) : input;
    double peak = 0;
    for (Index row = 0; row < values.rows; ++row) {
      for (Index i = 0; i < values.cols; ++i)
        peak = std::max<double>(peak, std::fabs(values.row<float>(row)[i]));
    }
    Peaks& peaks = peaks_[weights];
    peaks = {peaks.count + 1, peaks.sum + peak, peaks.squares + peak * peak};
  }

  std::map<const ops::Weights*, Peaks> peaks_;
};

// Notes where each matrix is loaded.
class NamingStore : public model::ParameterStore {
 public:
  explicit NamingStore(std::unique_ptr<model::ParameterStore> store) : store_(std::move(store)) {}

  void place(const std::vector<model::Parameter>& matrices, const std::vector<model::Parameter>& biases,
             ops::Weights& target) override {
    for (const model::Parameter& matrix : matrices) places[matrix.name] = &target;
    store_->place(matrices, biases, target);
  }
  Tensor place(const model::Parameter& parameter) override { return store_->place(parameter); }
  void note_output_norm(const model::Parameter& gain, const ops::Weights& output) override {
    store_->note_output_norm(gain, output);
  }
  void finish() override { store_->finish(); }

  std::map<std::string, const ops::Weights*> places;

 private:
  std::unique_ptr<model::ParameterStore> store_;
};

}  // namespace

std::map<std::string, float> input_limits(const formats::StoredModel& model,
                                          const std::vector<std::string>& sources, int threads) {
  // A peak grows with its batch, so batches are of a fixed size, and like those of a browser.
  constexpr size_t kBatchLines = 16;
  constexpr size_t kMaxLines = 2000;
  Watcher watcher(DType::kFloat32, threads > 0 ? threads : cpu::default_threads());
  NamingStore store(model::load_for_decoding(watcher, model.parameters));
  const model::Transformer transformer(watcher, model.config, store);
  {
    decode::Scheduler scheduler(transformer, model.rules, {kBatchLines, 0});
    std::vector<decode::Request> batch;
    for (size_t i = 0; i < std::min(sources.size(), kMaxLines); ++i) {
      decode::Request& request = batch.emplace_back();
      request.source = model.source_tokenizer->encode(sources[i]);
      request.source.resize(std::min<size_t>(request.source.size(), model.config.max_positions / 2));
      request.source.push_back(model.rules.end);
      request.search.beam = 1;
      request.search.max_length =
          std::min(2 * static_cast<int>(request.source.size()), model.config.max_positions);
      if (batch.size() == kBatchLines) scheduler.run_together(std::exchange(batch, {}));
    }
    scheduler.run_together(std::move(batch));
  }
  std::map<std::string, float> limits;
  for (const auto& [name, weights] : store.places) {
    if (const std::optional<float> limit = watcher.limit_of(weights)) limits[name] = *limit;
  }
  return limits;
}

}  // namespace tolka::distill
