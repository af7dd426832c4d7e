#include "model/parameter_store.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tolka::model {
namespace {

// GPT-2's last norm makes a few values hundreds of times larger than the rest. In int8 they would leave the
// others no steps, and would magnify the rounding of their own weights.
std::vector<int> outlier_channels(std::vector<float> gains) {
  constexpr size_t kMostInputs = 8;
  constexpr float kLeastFactor = 4;
  for (float& gain : gains) gain = std::isnan(gain) ? 0 : std::fabs(gain);
  std::vector<int> inputs(gains.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  std::stable_sort(inputs.begin(), inputs.end(), [&](int a, int b) { return gains[a] > gains[b]; });
  const float bar = kLeastFactor * gains[inputs[inputs.size() / 2]];
  size_t count = 0;
  while (count < kMostInputs && gains[inputs[count]] > bar) ++count;
  inputs.resize(count);
  return inputs;
}

// Matrices are only noted, and loaded together at the end, so that a back end can pack and cache them as one.
class DecodingStore : public ParameterStore {
 public:
  DecodingStore(ops::Backend& backend, const ParameterSource& source) : backend_(backend), source_(source) {}

  void place(const std::vector<Parameter>& matrices, const std::vector<Parameter>& biases,
             ops::Weights& target) override {
    ops::WeightsSource& weights = pending_.emplace_back();
    for (const Parameter& matrix : matrices) weights.matrices.push_back(source_(matrix.name, matrix.shape));
    for (const Parameter& bias : biases) {
      weights.biases.push_back(bias.name.empty()
                                   ? StoredTensor::of(std::vector<float>(bias.shape[0]), bias.shape)
                                   : source_(bias.name, bias.shape));
    }
    weights.target = &target;
  }

  Tensor place(const Parameter& parameter) override {
    const std::vector<Index>& shape = parameter.shape;
    const StoredTensor stored = source_(parameter.name, shape);
    const Tensor values = backend_.constant(stored.read_all());
    if (stored.file) stored.file->release_pages();
    return Tensor::over(values.owner, shape[0], values.rows / shape[0], DType::kFloat32);
  }

  void note_token_table() override { pending_.back().is_token_table = true; }

  void note_output_norm(const Parameter& gain, const ops::Weights& output) override {
    for (ops::WeightsSource& weights : pending_) {
      if (weights.target == &output)
        weights.outlier_channels = outlier_channels(source_(gain.name, gain.shape).read_all());
    }
  }

  void finish() override { backend_.load(pending_); }

 private:
  ops::Backend& backend_;
  const ParameterSource& source_;
  std::vector<ops::WeightsSource> pending_;
};

}  // namespace

std::unique_ptr<ParameterStore> load_for_decoding(ops::Backend& backend, const ParameterSource& source) {
  return std::make_unique<DecodingStore>(backend, source);
}

}  // namespace tolka::model
