#include "model/parameter_store.h"

namespace tolka::model {
namespace {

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
