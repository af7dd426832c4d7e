#include "model/parameter_store.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/copy_rows.h"

namespace tolka::model {
namespace {

// A last norm can make a few values far larger than the rest. In int8 they would leave the others no steps,
// and would magnify the rounding of their own weights. GPT-2 and Whisper have a few, which stay in float32.
// T5 has too many for that, and gains more from smoothing.
void ease_outliers(std::vector<float> gains, bool is_translator, ops::WeightsSource& weights) {
  constexpr size_t kMostChannels = 8;
  constexpr float kLeastFactor = 4;
  for (float& gain : gains) gain = std::isfinite(gain) ? std::fabs(gain) : 0;
  std::vector<int> inputs(gains.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  std::stable_sort(inputs.begin(), inputs.end(), [&](int a, int b) { return gains[a] > gains[b]; });
  const float median = gains[inputs[inputs.size() / 2]];
  size_t count = 0;
  while (count < kMostChannels && gains[inputs[count]] > kLeastFactor * median) ++count;
  if (!is_translator) {
    weights.outlier_channels.assign(inputs.begin(), inputs.begin() + static_cast<Index>(count));
  } else if (count > 0 && median > 0) {
    for (const float gain : gains)
      weights.smoothing.push_back(std::sqrt(std::clamp(gain / median, 1.0F, 1e4F)));
  }
}

// Matrices are only noted, and loaded together at the end, so that a back end can pack and cache them as one.
class DecodingStore : public ParameterStore {
 public:
  DecodingStore(ops::Backend& backend, const ParameterSource& source, bool keeps_format)
      : backend_(backend), source_(source), keeps_format_(keeps_format) {}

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
    weights.keeps_format = keeps_format_;
  }

  // Adapters often leave most layers alone.
  ops::Lora place_lora(const LoraParameters& factors) override {
    std::vector<float> up;
    for (size_t i = 0; i < factors.ups.size(); ++i) {
      const StoredTensor stored = source_(factors.ups[i].name, factors.ups[i].shape);
      for (Index row = 0; row < stored.shape[0]; ++row) {
        up.resize(up.size() + factors.ranks());
        stored.read_row(row, &up[up.size() - factors.ranks() + factors.first_column(i)]);
      }
    }
    if (std::all_of(up.begin(), up.end(), [](float value) { return value == 0; })) return {};
    std::vector<float> down;
    for (const Parameter& factor : factors.downs) {
      const std::vector<float> values = source_(factor.name, factor.shape).read_all();
      down.insert(down.end(), values.begin(), values.end());
    }
    down.resize(factors.ranks() * factors.inputs());
    return {narrowed(down, factors.inputs()), narrowed(up, factors.ranks())};
  }

  Tensor place(const Parameter& parameter) override {
    const std::vector<Index>& shape = parameter.shape;
    const StoredTensor stored = source_(parameter.name, shape);
    const Tensor values = backend_.constant(stored.read_all());
    if (stored.file) stored.file->release_pages();
    return Tensor::over(values.owner, shape[0], values.rows / shape[0], DType::kFloat32);
  }

  void note_token_table() override { pending_.back().is_token_table = true; }

  void note_output_norm(const Parameter& gain, const ops::Weights& output, bool is_translator) override {
    for (ops::WeightsSource& weights : pending_) {
      if (weights.target == &output)
        ease_outliers(source_(gain.name, gain.shape).read_all(), is_translator, weights);
    }
  }

  void finish() override {
    if (!pending_.empty()) backend_.load(pending_);
  }

 private:
  Tensor narrowed(const std::vector<float>& values, Index cols) const {
    const Index rows = static_cast<Index>(values.size()) / cols;
    Tensor result = backend_.zeros(rows, cols, backend_.traits().activation_type);
    ops::copy_rows(backend_, Tensor::over(backend_.staged(values).owner, rows, cols, DType::kFloat32),
                   result);
    return result;
  }

  ops::Backend& backend_;
  const ParameterSource& source_;
  bool keeps_format_;
  std::vector<ops::WeightsSource> pending_;
};

}  // namespace

Index LoraParameters::outputs() const {
  Index count = 0;
  for (const Parameter& up : ups) count += up.shape[0];
  return count;
}

std::unique_ptr<ParameterStore> load_for_decoding(ops::Backend& backend, const ParameterSource& source,
                                                  bool keeps_format) {
  return std::make_unique<DecodingStore>(backend, source, keeps_format);
}

}  // namespace tolka::model
