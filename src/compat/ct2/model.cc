#include "compat/ct2/model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "api/search_options.h"
#include "cuda/open.h"
#include "formats/shortlist_file.h"

namespace tolka::compat::ct2 {
namespace {

const char* class_for(api::ModelKind kind) {
  switch (kind) {
    case api::ModelKind::kLanguageModel: return "Generator";
    case api::ModelKind::kEncoder: return "Encoder";
    case api::ModelKind::kTranscriber: return "models.Whisper";
    default: return "Translator";
  }
}

// One of supported_compute_types(), and never a bare "int8".
std::string resolve_compute_type(std::string type, const std::string& device,
                                 const formats::ct2::TokenModel& files) {
  const bool is_gpu = device == "cuda";
  const std::string half = files.float_type == DType::kBFloat16 ? "bfloat16" : "float16";
  if (type == "float") type = "float32";
  if (type == "default" && files.weight_type != DType::kInt8)
    return is_gpu ? name_of(files.weight_type) : "float32";
  if (type == "default" || type == "auto" || type == "int8") return "int8_" + (is_gpu ? half : "float32");
  const std::vector<std::string> known = supported_compute_types(device);
  if (std::count(known.begin(), known.end(), type) == 0) {
    fail<OptionError>("the compute type is '{}', but on {} it must be default, auto, {}", printable(type),
                      is_gpu ? "a GPU" : "a CPU", fmt::format("{}", fmt::join(known, ", ")));
  }
  return type;
}

Precision precision_of(const std::string& compute_type) {
  if (compute_type == "float32") return Precision::kFloat32;
  if (compute_type == "float16") return Precision::kFloat16;
  return compute_type == "bfloat16" ? Precision::kBFloat16 : Precision::kInt8;
}

}  // namespace

std::string resolve_device(const std::string& device) {
  if (device == "auto") return cuda::count_gpus() > 0 ? "cuda" : "cpu";
  require<OptionError>(device == "cpu" || device == "cuda",
                       "the device is '{}', but must be cpu, cuda or auto", printable(device));
  return device;
}

std::vector<std::string> supported_compute_types(const std::string& device) {
  if (resolve_device(device) == "cpu") return {"float32", "int8", "int8_float32"};
  return {"float32", "float16", "bfloat16", "int8", "int8_float16", "int8_bfloat16"};
}

Vocabulary::Vocabulary(const text::Tokenizer& pieces, const formats::ct2::SpecialTokens& special)
    : unknown(pieces.find(special.unknown).value_or(pieces.find(special.end).value_or(0))),
      begin(pieces.find(special.begin).value_or(unknown)),
      end(pieces.find(special.end).value_or(unknown)),
      pieces_(pieces) {}

Ids Vocabulary::ids_of(const Tokens& tokens) const {
  Ids ids(tokens.size());
  std::transform(tokens.begin(), tokens.end(), ids.begin(),
                 [&](const std::string& token) { return id_of(token); });
  return ids;
}

std::string Vocabulary::token_of(int id) const {
  return api::piece_of(pieces_, id);
}

Tokens Vocabulary::tokens_of(const Ids& ids) const {
  Tokens tokens(ids.size());
  std::transform(ids.begin(), ids.end(), tokens.begin(), [&](int id) { return token_of(id); });
  return tokens;
}

void Vocabulary::truncate(Ids& ids, int limit) const {
  require<OptionError>(limit >= 0, "max_input_length is {}, but must be 0 (no limit) or more", limit);
  if (limit == 0 || ids.size() <= static_cast<size_t>(limit)) return;
  const int kept = ids.back() == end ? 1 : (ids[ids.size() - 2] == end && limit >= 2 ? 2 : 0);
  ids.erase(ids.begin() + (limit - kept), ids.end() - kept);
}

Model::Model(ModelOptions options, api::ModelKind kind) {
  const ReadLog reads;
  const std::string device = resolve_device(options.device);
  const std::set<int> indices(options.device_indices.begin(), options.device_indices.end());
  require<OptionError>(!indices.empty(), "device_index is empty, but must have a device index");
  for (const int index : indices)
    require<OptionError>(index == 0 || (device == "cuda" && index > 0),
                         "there is no device index {} on {}; see device_index", index, device);
  const formats::ct2::Bundle folder = options.files.empty()
                                          ? formats::ct2::Bundle(options.path)
                                          : formats::ct2::Bundle(options.path, std::move(options.files));
  require(folder.has("model.bin"),
          "cannot open file model.bin in '{}'; give the folder of a CTranslate2 model", options.path);
  files_ = formats::ct2::read_token_model(folder);
  const api::ModelKind found = api::kind_of(files_.model.config);
  require(found == kind, "the model in '{}' cannot be used by {}; it needs the class {}", options.path,
          class_for(kind), class_for(found));
  if (kind == api::ModelKind::kTranslator && folder.has("vmap.txt"))
    vocabulary_map_ = formats::parse_shortlist(folder.open("vmap.txt"), files_.model);

  const std::string compute_type = resolve_compute_type(options.compute_type, device, files_);
  LoadOptions load;
  load.precision = precision_of(compute_type);
  // With "auto", a GPU that cannot be used gives way to the CPU.
  load.device = device == "cpu" ? device : fmt::format("cuda:{}", fmt::join(indices, ","));
  if (options.device == "auto" && load.device == "cuda:0") load.device = "auto";
  load.threads = options.threads;
  api::check_load_options(load);
  has_int8_weights_ = load.precision == Precision::kInt8;
  files_.model.trained_in_bfloat16 = compute_type == "int8_bfloat16";
  loaded_ = std::make_unique<api::LoadedModel>(std::move(files_.model), load);
  source_.emplace(*loaded_->stored.source_tokenizer, files_.special);
  target_.emplace(*loaded_->stored.target_tokenizer, files_.special);
  files_read_ = ReadLog::files();
}

std::string Model::device() const {
  return loaded_->replicas.traits().asynchronous ? "cuda" : "cpu";
}

std::string Model::compute_type() const {
  return (has_int8_weights_ ? "int8_" : "") +
         std::string(name_of(loaded_->replicas.traits().activation_type));
}

}  // namespace tolka::compat::ct2
