#include "distill/fingerprints.h"

#include "api/evaluation/learned_metric.h"
#include "api/loaded_model.h"
#include "core/error.h"
#include "corpus/hashing.h"
#include "formats/own/folder.h"
#include "formats/own/shortlist_file.h"

namespace tolka::distill {

std::string fingerprint_of_file(const Path& file) {
  constexpr size_t kStretchBytes = 16 << 20;
  const MappedFile mapped(file);
  corpus::Fingerprint fingerprint;
  for (size_t at = 0; at < mapped.bytes().size(); at += kStretchBytes) {
    fingerprint.add(mapped.bytes().substr(at, kStretchBytes));
    mapped.release_pages();
  }
  return fingerprint.text();
}

bool is_language_model(const std::string& name) {
  bool is_one = false;
  const auto stop = [&](api::ModelKind kind) {
    is_one = kind == api::ModelKind::kLanguageModel;
    fail("its kind is known");
  };
  try {
    formats::read_model(name, {}, {stop});
  } catch (const Error&) {
    return is_one;
  }
  return is_one;
}

std::string fingerprint_of_model(const std::string& name, Role role, const hub::Progress& progress) {
  const bool translates = role == Role::kTranslator || role == Role::kTeacher;
  const formats::StoredModel model =
      translates ? formats::read_model(name, progress) : api::read_metric(name, progress);
  const model::Config& config = model.config;
  const api::ModelKind kind = api::kind_of(config);
  require<OptionError>(!translates || kind == api::ModelKind::kTranslator ||
                           (role == Role::kTeacher && kind == api::ModelKind::kLanguageModel),
                       "{} is not a translator", name);
  require<OptionError>(role != Role::kMetricWithoutReference || !api::needs_reference(config.estimator),
                       "{} needs references, which the pairs to filter lack; take CometKiwi or MetricX-24",
                       name);
  corpus::Fingerprint fingerprint;
  fingerprint.add(formats::config_text(model));
  for (const auto& file : model.tokenizer_files.contents) fingerprint.add(file.second);
  if (model.shortlist) fingerprint.add(formats::own::shortlist_text(*model.shortlist));
  for (const model::Parameter& parameter : model::list_parameters(config)) {
    const StoredTensor tensor = model.parameters(parameter.name, parameter.shape);
    const std::vector<float> values = tensor.read_all();
    fingerprint.add({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
    if (tensor.file) tensor.file->release_pages();
  }
  return fingerprint.text();
}

}  // namespace tolka::distill
