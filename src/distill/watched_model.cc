#include "distill/watched_model.h"

#include <map>
#include <utility>

#include "cpu/open.h"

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
  void note_output_norm(const model::Parameter& gain, const ops::Weights& output,
                        bool is_translator) override {
    store_->note_output_norm(gain, output, is_translator);
  }
  void finish() override { store_->finish(); }

  std::map<std::string, const ops::Weights*> places;

 private:
  std::unique_ptr<model::ParameterStore> store_;
};

}  // namespace

WatchedModel::WatchedModel(const formats::StoredModel& model, int threads, Index batch_size,
                           Listener listener)
    : backend_(cpu::open_backend(DType::kFloat32, threads)) {
  NamingStore store(model::load_for_decoding(*backend_, model.parameters));
  transformer_.emplace(*backend_, model.config, store);
  std::multimap<const ops::Weights*, std::string> names;
  for (const auto& [name, weights] : store.places) names.emplace(weights, name);
  backend_->on_gemm_input = [this, names, listener = std::move(listener)](
                                const ops::Weights& weights, const Tensor& input, const ops::Norm* norm) {
    const Tensor values = norm != nullptr ? ops::normalize(*backend_, input, *norm, DType::kFloat32) : input;
    for (auto [name, end] = names.equal_range(&weights); name != end; ++name) listener(name->second, values);
  };
  scheduler_.emplace(*transformer_, model.rules, decode::BatchLimits{batch_size, 0});
}

std::vector<decode::Result> WatchedModel::run(std::vector<decode::Request> requests) {
  return scheduler_->run_together(std::move(requests));
}

}  // namespace tolka::distill
