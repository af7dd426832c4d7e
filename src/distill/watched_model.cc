#include "distill/watched_model.h"

#include <map>
#include <utility>

#include "cpu/backend.h"
#include "cpu/open.h"
#include "ops/search/logits_processors.h"

namespace tolka::distill {
namespace {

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

class WatchedModel::Backend : public cpu::CpuBackend {
 public:
  Backend(int threads, Listener listener)
      : CpuBackend(DType::kFloat32, threads), listener_(std::move(listener)) {}

  using CpuBackend::run;

  void run(const ops::Linear& op) override {
    if (op.weights != output) show(op.input, op.prologue.norm, op.weights);
    CpuBackend::run(op);
  }

  void run(const ops::TopTokens& op) override {
    extend_states(op.input, op.layer.norm);
    CpuBackend::run(op);
  }

  void run(const ops::ProcessedTokens& op) override {
    extend_states(op.members.front().input, op.members.front().layer.norm);
    CpuBackend::run(op);
  }

  void run(const ops::SearchStep& op) override {
    show(std::exchange(states_, {}), last_norm_, output);
    CpuBackend::run(op);
  }

  std::multimap<const ops::Weights*, std::string> names;
  const ops::Weights* output = nullptr;

 private:
  // A step's rows meet the output layer in adjacent slices, one for each shortlist, but count as one product.
  void extend_states(const Tensor& slice, const ops::Norm* norm) {
    if (states_) {
      states_.rows += slice.rows;
    } else {
      states_ = slice;
    }
    last_norm_ = norm;
  }

  void show(const Tensor& input, const ops::Norm* norm, const ops::Weights* weights) {
    const Tensor values = norm != nullptr ? ops::normalize(*this, input, *norm, DType::kFloat32) : input;
    for (auto [name, end] = names.equal_range(weights); name != end; ++name) listener_(name->second, values);
  }

  Listener listener_;
  Tensor states_;
  const ops::Norm* last_norm_ = nullptr;
};

WatchedModel::WatchedModel(const formats::StoredModel& model, int threads, Index batch_size,
                           Listener listener)
    : backend_(
          std::make_unique<Backend>(threads > 0 ? threads : cpu::default_threads(), std::move(listener))) {
  NamingStore store(model::load_for_decoding(*backend_, model.parameters));
  transformer_.emplace(*backend_, model.config, store);
  for (const auto& [name, weights] : store.places) backend_->names.emplace(weights, name);
  backend_->output = transformer_->output_layer().weights;
  scheduler_.emplace(*transformer_, model.rules, decode::BatchLimits{batch_size, 0});
}

WatchedModel::~WatchedModel() = default;

std::vector<decode::Result> WatchedModel::run(std::vector<decode::Request> requests) {
  return scheduler_->run_together(std::move(requests));
}

}  // namespace tolka::distill
