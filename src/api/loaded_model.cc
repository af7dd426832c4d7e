#include "api/loaded_model.h"

#include <utility>

#include "text/unicode.h"

namespace tolka::api {
namespace {

ModelKind kind_of(const model::Config& config) {
  if (!config.has_encoder()) return ModelKind::kLanguageModel;
  if (!config.has_decoder()) return ModelKind::kEncoder;
  return config.mel_bins > 0 ? ModelKind::kTranscriber : ModelKind::kTranslator;
}

struct KindWords {
  const char* noun;
  const char* commands;
  const char* type;
};

KindWords words_for(ModelKind kind) {
  switch (kind) {
    case ModelKind::kLanguageModel:
      return {"a language model", "`tolka generate` or `tolka score --text`", "a Generator"};
    case ModelKind::kEncoder: return {"an encoder", "`tolka embed`", "an Embedder"};
    case ModelKind::kTranscriber: return {"a speech recogniser", "`tolka transcribe`", "a Transcriber"};
    default: return {"a translator", "`tolka translate` or `tolka score --source --target`", "a Translator"};
  }
}

formats::StoredModel read_model(const std::string& name, const LoadOptions& options, ModelKind kind) {
  check_load_options(options);
  formats::StoredModel model = formats::read_model(name, [&](const formats::DownloadProgress& progress) {
    if (options.on_download) options.on_download(progress.file, progress.received, progress.total);
  });
  const KindWords found = words_for(kind_of(model.config));
  require<OptionError>(kind_of(model.config) == kind, "{} is {}, not {}; use {} (in C++, {})", name,
                       found.noun, words_for(kind).noun, found.commands, found.type);
  return model;
}

// GPT-2 and BERT have a few huge activations, which leave a row's others too few of int8's steps.
DType cpu_type_for(const model::Config& config) {
  return kind_of(config) == ModelKind::kTranslator ? DType::kInt8 : DType::kFloat32;
}

}  // namespace

LoadedModel::LoadedModel(const std::string& name, const LoadOptions& options, ModelKind kind)
    : stored(read_model(name, options, kind)),
      device(open_device(options, stored.trained_in_bfloat16, cpu_type_for(stored.config))),
      model(*device.backend, stored.config, std::exchange(stored.parameters, nullptr)),
      scheduler(model, stored.rules, {options.batch_size, 0}) {
  const bool searches_text = kind == ModelKind::kTranslator || kind == ModelKind::kLanguageModel;
  if (searches_text && device.backend->traits().queued) scheduler.warm_up(stored.search);
}

std::string LoadedModel::description() const {
  return device.backend->traits().description +
         (device.remark.empty() ? "" : "; not the GPU, as " + device.remark);
}

std::future<Score> LoadedModel::score(text::Tokens source, text::Tokens target) {
  const auto promise = std::make_shared<std::promise<Score>>();
  std::future<Score> future = promise->get_future();
  const auto finish = [promise](const decode::Result& result) {
    if (result.error) return promise->set_exception(result.error);
    promise->set_value({result.log_probability, static_cast<Index>(result.tokens.size())});
  };
  if (target.empty()) {
    finish({});
  } else {
    scheduler.submit({std::move(source), std::move(target), {}, finish});
  }
  return future;
}

void check_text(std::string_view text) {
  const size_t valid = text::valid_utf8_length(text);
  require(valid == text.size(), "the text is not UTF-8 at byte {}", valid + 1);
}

}  // namespace tolka::api
