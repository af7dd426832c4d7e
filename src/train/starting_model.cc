#include "train/starting_model.h"

#include "core/ascii.h"
#include "core/error.h"
#include "formats/hf/adapter.h"
#include "train/initial_weights.h"

namespace tolka::train {
namespace {

void check_use(const model::Config& config, const Options& options) {
  const std::string& name = options.from_model;
  require<OptionError>(formats::kind_of(config) != formats::ModelKind::kMetric,
                       "{} is a learned metric, which can be run but not trained", name);
  require<OptionError>(config.has_decoder(), "{} can be run but not trained, as it has no decoder", name);
  require<OptionError>(options.translates() || config.mel_bins == 0,
                       "{} is a speech recogniser; give it a --tsv of sound files and their texts", name);
  require<OptionError>(options.translates() || !config.has_encoder(),
                       "{} is a translator; give it --source and --target, or --tsv", name);
}

// An adapter goes on from its own factors. Where it has none, they start as new ones do.
void add_lora(int rank, const Options& options, formats::StoredModel& model) {
  const bool goes_on = model.adapter != nullptr;
  if (!goes_on)
    model.adapter =
        std::make_shared<formats::Adapter>(formats::hf::adapter_for(model, options.from_model, rank));
  require<OptionError>(model.adapter->lora.rank == rank && !model.adapter->changes_tables,
                       "{} is an adapter of rank {}{}; merge it with tolka convert first{}",
                       options.from_model, model.adapter->lora.rank,
                       model.adapter->changes_tables ? " that changes token tables" : "",
                       model.adapter->changes_tables ? "" : ", or give that rank");
  model.config.lora = model.adapter->lora;
  model.parameters = [goes_on, own = model.adapter->parameters, fresh = initial_factors(options.seed)](
                         const std::string& name, const std::vector<Index>& shape) {
    if (!model::is_lora_factor(name)) return own(name, shape);
    if (!goes_on) return fresh(name, shape);
    StoredTensor factor = own(name, shape);
    std::vector<float> values = factor.read_all();
    if (!ends_with(name, ".lora_a")) return factor;
    const std::vector<float> others = fresh(name, shape).read_all();
    for (Index first = 0; first < shape[0] * shape[1]; first += shape[1]) {
      if (std::count(&values[first], &values[first] + shape[1], 0.0F) == shape[1])
        std::copy_n(&others[first], shape[1], &values[first]);
    }
    return StoredTensor::of(std::move(values), shape);
  };
}

}  // namespace

formats::StoredModel read_model_to_tune(const Options& options, Host& host) {
  formats::StoredModel model =
      formats::read_model(options.from_model, host.on_download(),
                          {{}, [&](const formats::StoredModel& read) { check_use(read.config, options); }});
  if (options.lora_rank) {
    add_lora(*options.lora_rank, options, model);
  } else {
    model.adapter = nullptr;
  }
  return model;
}

}  // namespace tolka::train
