#include "formats/gguf/folder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/gguf/architecture.h"
#include "formats/gguf/vocabulary.h"

namespace tolka::formats::gguf {
namespace {

// Ours and theirs. In a layer they follow "decoder.N." and "blk.N.".
constexpr std::pair<std::string_view, const char*> kNames[] = {{"decoder.embedding", "token_embd"},
                                                               {"decoder.norm", "output_norm"},
                                                               {"output", "output"},
                                                               {"self.norm", "attn_norm"},
                                                               {"self.query", "attn_q"},
                                                               {"self.key", "attn_k"},
                                                               {"self.value", "attn_v"},
                                                               {"self.query_norm", "attn_q_norm"},
                                                               {"self.key_norm", "attn_k_norm"},
                                                               {"self.out", "attn_output"},
                                                               {"self.output_norm", "post_attention_norm"},
                                                               {"feed_forward.norm", "ffn_norm"},
                                                               {"feed_forward.gate", "ffn_gate"},
                                                               {"feed_forward.in", "ffn_up"},
                                                               {"feed_forward.out", "ffn_down"},
                                                               {"feed_forward.output_norm", "post_ffw_norm"}};

// llama.cpp's Llama rotates neighbouring elements of a head, and so its queries and keys have their rows in
// another order.
StoredTensor in_halves(const StoredTensor& tensor, Index head_size, Index rotary_size) {
  const Index row_bytes = tensor.strides[0] * size_of(tensor.dtype);
  const auto bytes = std::make_shared<std::string>(tensor.data, tensor.shape[0] * row_bytes);
  for (Index row = 0; row < tensor.shape[0]; ++row) {
    const Index i = row % head_size;
    if (i >= rotary_size) continue;
    std::memcpy(&(*bytes)[(row - i + i % 2 * rotary_size / 2 + i / 2) * row_bytes],
                tensor.data + row * row_bytes, row_bytes);
  }
  if (tensor.file) tensor.file->release_pages();
  StoredTensor result = tensor;
  result.data = bytes->data();
  result.file = nullptr;
  result.owner = bytes;
  return result;
}

// Gives each parameter its tensor, or its rows of one that stacks several.
class Namer {
 public:
  Namer(const Path& file, const model::Config& config, const StoredTensors& tensors)
      : file_(file), sizes_(config.decoder), tensors_(tensors) {}

  StoredTensor find(const model::Parameter& parameter) {
    const size_t dot = parameter.name.rfind('.');
    const std::string ending = parameter.name.substr(dot);
    std::string part = parameter.name.substr(0, dot);
    std::string layer;
    if (const size_t digits = part.find_first_of("0123456789"); digits != std::string::npos) {
      const size_t end = part.find('.', digits) + 1;
      layer = "blk." + part.substr(digits, end - digits);
      part.erase(0, end);
    }
    part = std::find_if(std::begin(kNames), std::end(kNames), [&](const auto& pair) {
             return pair.first == part;
           })->second;
    const Index queries = Index{sizes_.heads} * sizes_.head_size;
    const Index keys = Index{sizes_.kv_heads} * sizes_.head_size;
    const Index rows = parameter.shape[0];
    if ((part == "attn_q" || part == "attn_k" || part == "attn_v") &&
        tensors_.count(layer + "attn_qkv" + ending) > 0) {
      const Index first = part == "attn_q" ? 0 : queries + (part == "attn_v" ? keys : 0);
      return rows_of(layer + "attn_qkv" + ending, parameter, first, queries + 2 * keys);
    }
    if ((part == "ffn_gate" || part == "ffn_up") && tensors_.count(layer + "ffn_gate" + ending) == 0)
      return rows_of(layer + "ffn_up" + ending, parameter, part == "ffn_up" ? rows : 0, 2 * rows);
    return rows_of(layer + part + ending, parameter, 0, rows);
  }

  void refuse_unused() const {
    for (const auto& [name, tensor] : tensors_)
      require(used_.count(name) > 0, "{} has the tensor {}, which is not supported in this architecture",
              file_.string(), printable(name));
  }

 private:
  StoredTensor rows_of(const std::string& name, const model::Parameter& parameter, Index first, Index all) {
    const auto found = tensors_.find(name);
    // A config has biases everywhere or nowhere.
    if (found == tensors_.end() && ends_with(name, ".bias"))
      return StoredTensor::of(std::vector<float>(parameter.shape[0]), parameter.shape);
    require(found != tensors_.end(), "{} has no tensor {}; download it again", file_.string(), name);
    StoredTensor tensor = found->second;
    std::vector<Index> whole = parameter.shape;
    whole[0] = all;
    require(tensor.shape == whole && (whole.size() == 2 || tensor.blocks == nullptr),
            "{}: the tensor {} has shape [{}], but the metadata calls for [{}]{}; download it again",
            file_.string(), name, fmt::format("{}", fmt::join(tensor.shape, ", ")),
            fmt::format("{}", fmt::join(whole, ", ")), whole.size() == 1 ? " of floats" : "");
    used_.insert(name);
    tensor.shape = parameter.shape;
    tensor.data += first * tensor.strides[0] * size_of(tensor.dtype);
    return tensor;
  }

  const Path& file_;
  const model::StackConfig& sizes_;
  const StoredTensors& tensors_;
  std::set<std::string> used_;
};

model::ParameterSource parameters_of(const Path& file, const model::Config& config,
                                     const StoredTensors& tensors, bool is_interleaved) {
  Namer namer(file, config, tensors);
  StoredTensors named;
  for (const model::Parameter& parameter : model::list_parameters(config))
    named[parameter.name] = namer.find(parameter);
  namer.refuse_unused();
  const Index head_size = config.decoder.head_size;
  const Index rotary_size = config.rope.rotary_size > 0 ? config.rope.rotary_size : head_size;
  return [=](const std::string& name, const std::vector<Index>& shape) {
    const auto found = named.find(name);
    require(found != named.end() && found->second.shape == shape, "{} has no parameter {} of that shape",
            file.string(), name);
    const bool is_rotated =
        name.find(".self.query.") != std::string::npos || name.find(".self.key.") != std::string::npos;
    return is_interleaved && is_rotated ? in_halves(found->second, head_size, rotary_size) : found->second;
  };
}

std::vector<std::string> models_in(const Path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.push_back(entry.path().filename());
  return model_files(names);
}

}  // namespace

std::vector<std::string> model_files(const std::vector<std::string>& names) {
  std::vector<std::string> models;
  for (const std::string& name : names) {
    const std::string lower = lower_case(name);
    if (ends_with(lower, ".gguf") && lower.find("mmproj") == std::string::npos &&
        lower.find("imatrix.") == std::string::npos)
      models.push_back(part_names(name).front());
  }
  std::sort(models.begin(), models.end());
  models.erase(std::unique(models.begin(), models.end()), models.end());
  return models;
}

bool has_tag(const std::string& name, const std::string& tag) {
  const std::string stem =
      "." + lower_case(name.substr(0, name.size() - (part_names(name).size() > 1 ? 20 : 5)));
  return ends_with(stem, lower_case(tag)) && stem.size() > tag.size() &&
         std::strchr("-._/", stem[stem.size() - tag.size() - 1]) != nullptr;
}

bool is_file(const Path& file) {
  return is_gguf(MappedFile(file).bytes());
}

bool is_folder(const Path& folder) {
  return !models_in(folder).empty();
}

StoredModel model_of(const Path& file, Container container) {
  const Settings metadata(file, std::move(container.metadata));
  StoredModel model;
  model.config = read_architecture(metadata, container.tensors);
  model.parameters =
      parameters_of(file, model.config, container.tensors, metadata.text("general.architecture") == "llama");
  model.trained_in_bfloat16 = true;  // As all of these families were.
  read_vocabulary(metadata, model);
  model.search.beam = 1;
  model.search.max_length = model.config.max_positions;
  if (metadata.has("general.sampling.temp")) {
    model.search.sampling.temperature =
        metadata.number("general.sampling.temp", 0, model::kMaxTemperature, 1);
    model.search.sampling.top_k = metadata.integer("general.sampling.top_k", 0, INT32_MAX, 0);
    model.search.sampling.top_p = metadata.number("general.sampling.top_p", 0, 1, 1);
  }
  return model;
}

StoredModel read_file(const Path& file) {
  return model_of(file, read_container(file));
}

StoredModel read_folder(const Path& folder) {
  const std::vector<std::string> models = models_in(folder);
  require(models.size() == 1, "{} holds several models; give one of its files: {}", folder.string(),
          printable(fmt::format("{}", fmt::join(models, ", "))));
  return gguf::read_file(folder / models.front());
}

}  // namespace tolka::formats::gguf
