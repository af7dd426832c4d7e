#include "api/loaded_model.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "api/chat/chat_template.h"
#include "api/pooling.h"
#include "core/ascii.h"
#include "cpu/open.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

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
    case ModelKind::kReranker: return {"a reranker", "`tolka rerank`", "a Reranker"};
    case ModelKind::kMetric:
      return {"a learned metric", "`tolka evaluate --metric` or `tolka translate --rerank`", "an Evaluator"};
    case ModelKind::kTranscriber: return {"a speech recogniser", "`tolka transcribe`", "a Transcriber"};
    default: return {"a translator", "`tolka translate` or `tolka score --source --target`", "a Translator"};
  }
}

// Large models often have a few huge activations, which leave a row's others too few of int8's steps.
DType cpu_type_for(const model::Config& config, const StoredType& stored) {
  return stored.blocks != nullptr || (config.has_encoder() && config.has_decoder()) ? DType::kInt8
                                                                                    : DType::kFloat32;
}

bool can_rerank(const formats::StoredModel& model) {
  return (model.config.labels == 1 || model.config.labels == 2) && model.source_has_end;
}

void check_member(const std::string& name, const formats::StoredModel& member,
                  const formats::StoredModel& first) {
  const auto same = [&](const auto& of) { return of(member) == of(first); };
  const auto pieces = [](const formats::StoredModel& m) {
    return std::tie(m.source_tokenizer->pieces(), m.target_tokenizer->pieces());
  };
  const auto tokens = [](const formats::StoredModel& m) {
    return std::tie(m.config.encoder.vocabulary, m.config.decoder.vocabulary, m.config.mel_bins,
                    m.config.sound_positions, m.rules.start, m.rules.end, m.source_prefix, m.source_has_end);
  };
  require(same(pieces) && same(tokens),
          "{} cannot join the ensemble: its vocabulary or special tokens are not the first model's", name);
  require(member.config.max_positions >= first.config.max_positions,
          "{} has {} positions, fewer than the first model's {}; name it first", name,
          member.config.max_positions, first.config.max_positions);
}

std::vector<Replicas::Member> read_ensemble(formats::StoredModel& first, const LoadOptions& options) {
  const std::vector<float> equal(options.ensemble.size() + 1,
                                 1 / static_cast<float>(options.ensemble.size() + 1));
  return assemble_ensemble(
      first, options.ensemble, options.weights.empty() ? equal : options.weights,
      [&](const std::string& name) { return read_model(name, options, kind_of(first.config)); });
}

}  // namespace

std::vector<Replicas::Member> assemble_ensemble(
    formats::StoredModel& first, const std::vector<std::string>& others, const std::vector<float>& weights,
    const std::function<formats::StoredModel(const std::string&)>& read) {
  std::vector<Replicas::Member> members{
      {first.config, std::exchange(first.parameters, nullptr), weights.at(0)}};
  for (const std::string& name : others) {
    const formats::StoredModel member = formats::unmerged(read(name));
    check_member(name, member, first);
    members.push_back({member.config, member.parameters, weights.at(members.size())});
  }
  return members;
}

formats::StoredModel read_model(const std::string& name, const LoadOptions& options, ModelKind kind) {
  check_load_options(options);
  require<OptionError>(kind == ModelKind::kTranslator || !options.shortlist,
                       "only a translator takes a shortlist");
  require<OptionError>(kind == ModelKind::kTranslator || options.other_models.empty(),
                       "only a translator takes other models");
  require<OptionError>(kind == ModelKind::kTranslator || options.rerank.empty(),
                       "only a translator takes a metric to rerank by");
  require<OptionError>((kind != ModelKind::kEncoder && kind != ModelKind::kReranker) ||
                           (options.ensemble.empty() && options.weights.empty()),
                       "encoders cannot form an ensemble");
  require<OptionError>(kind == ModelKind::kEncoder || options.pooling == Pooling::kAuto,
                       "only an encoder takes a pooling");
  const auto check_kind = [&](ModelKind found) {
    const KindWords words = words_for(found);
    require<OptionError>(found == (kind == ModelKind::kReranker ? ModelKind::kEncoder : kind) ||
                             (kind == ModelKind::kTranslator && found == ModelKind::kLanguageModel),
                         "{} is {}, not {}; use {} (in C++, {})", name, words.noun, words_for(kind).noun,
                         words.commands, words.type);
  };
  const auto check_use = [&](const formats::StoredModel& model) {
    if (kind == ModelKind::kEncoder) choose_poolings(name, model.embedding, options.pooling);
    require<OptionError>(
        kind != ModelKind::kReranker || can_rerank(model),
        "{} is no reranker: that has a head for sequence classification with 1 or 2 labels, and this has {}",
        name, model.config.labels > 0 ? std::to_string(model.config.labels) : "none");
  };
  formats::StoredModel model =
      formats::read_model(name, {options.on_download, options.on_wait}, {check_kind, check_use});
  model.embedding.poolings = kind == ModelKind::kEncoder
                                 ? choose_poolings(name, model.embedding, options.pooling)
                                 : std::vector<formats::Pooling>();
  return model;
}

formats::StoredModel read_with_pooling(const std::string& name, const LoadOptions& options, Pooling pooling,
                                       const std::function<void(ModelKind)>& check_kind) {
  const auto embeds = [&](const formats::StoredModel& model) {
    return kind_of(model.config) == ModelKind::kEncoder &&
           (pooling != Pooling::kAuto || use_of(model) != ModelKind::kReranker);
  };
  const auto check_pooling = [&](const formats::StoredModel& model) {
    const KindWords metric = words_for(ModelKind::kMetric);
    require<OptionError>(kind_of(model.config) != ModelKind::kMetric, "{} is {}; use {}", name, metric.noun,
                         metric.commands);
    if (embeds(model)) choose_poolings(name, model.embedding, pooling);
  };
  formats::StoredModel model =
      formats::read_model(name, {options.on_download, options.on_wait}, {check_kind, check_pooling});
  if (embeds(model)) model.embedding.poolings = choose_poolings(name, model.embedding, pooling);
  return model;
}

ModelKind use_of(const formats::StoredModel& model) {
  return can_rerank(model) && model.embedding.poolings.empty() ? ModelKind::kReranker : kind_of(model.config);
}

const char* noun_of(ModelKind kind) {
  return words_for(kind).noun;
}

StoredType stored_type(const formats::StoredModel& model) {
  const std::vector<model::Parameter> all = model::list_parameters(model.config);
  const auto matrix = std::find_if(all.begin(), all.end(), [](const model::Parameter& parameter) {
    return ends_with(parameter.name, ".feed_forward.in.weight");
  });
  const StoredTensor tensor =
      (model.adapter ? model.adapter->parameters : model.parameters)(matrix->name, matrix->shape);
  return {tensor.dtype, tensor.blocks};
}

Index weight_bytes(const model::Config& config, const StoredType& stored, Precision precision, bool on_gpu) {
  Index count = 0;
  for (const model::Parameter& parameter : model::list_parameters(config))
    count += std::accumulate(parameter.shape.begin(), parameter.shape.end(), Index{1}, std::multiplies<>());
  const DType type = type_of(precision, on_gpu ? DType::kFloat16 : cpu_type_for(config, stored));
  const bool keeps_blocks = stored.blocks != nullptr && size_of(type) == (on_gpu ? 2 : 1);
  if (keeps_blocks) return stored.blocks->bytes_of(count) + (on_gpu ? count / 8 : 0);
  return count *
         size_of(!on_gpu && type == DType::kFloat32 && cpu::reads_in_place(stored.type) ? stored.type : type);
}

LoadedModel::LoadedModel(const std::string& name, const LoadOptions& options, ModelKind kind)
    : LoadedModel(read_model(name, options, kind), options) {}

LoadedModel::LoadedModel(formats::StoredModel model, const LoadOptions& options)
    : stored(formats::unmerged(std::move(model))),
      weights_type(stored_type(stored)),
      classifier(use_of(stored) == ModelKind::kReranker ? Classifier(stored) : Classifier()),
      replicas(read_ensemble(stored, options), stored.rules, options, stored.trained_in_bfloat16,
               cpu_type_for(stored.config, weights_type)) {
  const ModelKind kind = kind_of(stored.config);
  const bool searches_text = kind == ModelKind::kTranslator || kind == ModelKind::kLanguageModel;
  if (searches_text && replicas.traits().asynchronous) replicas.warm_up(stored.search);
}

std::string LoadedModel::description() const {
  return replicas.description() + (replicas.remark().empty() ? "" : "; not the GPU, as " + replicas.remark());
}

const ChatTemplate& LoadedModel::chat_template() const {
  std::call_once(has_chat_template_, [this] { chat_template_ = std::make_shared<ChatTemplate>(stored); });
  return *chat_template_;
}

std::future<Score> LoadedModel::score(decode::Request request) {
  const auto promise = std::make_shared<std::promise<Score>>();
  std::future<Score> future = promise->get_future();
  request.finish = [promise](const decode::Result& result) {
    if (result.error) return promise->set_exception(result.error);
    promise->set_value(
        {result.log_probability, static_cast<Index>(result.tokens.size()), result.token_scores});
  };
  if (request.scoring().target.empty()) {
    request.finish({});
  } else {
    replicas.least_busy().submit(std::move(request));
  }
  return future;
}

void check_text(std::string_view text) {
  const size_t valid = text::valid_utf8_length(text);
  require(valid == text.size(), "the text is not UTF-8 at byte {}", valid + 1);
}

}  // namespace tolka::api
