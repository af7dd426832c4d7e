#include "formats/gathered_weights.h"

#include <fmt/ranges.h>

#include "core/ascii.h"
#include "core/error.h"
#include "formats/stored_model.h"

namespace tolka::formats {
namespace {

// Sinusoids are computed, so no file's size bounds their table.
constexpr int kMaxSinusoidWidth = 1 << 14;

void check(const std::string& what, int value, int least, int most) {
  require(value >= least && value <= most, "the {} is {}, but Tolka supports {} to {}", what, value, least,
          most);
}

void check_stack(const std::string& name, const model::StackConfig& stack) {
  check(name + "'s number of layers", stack.layers, 1, kMaxLayers);
  check(name + "'s head size", stack.head_size, ops::kMinHeadSize, ops::kMaxHeadSize);
  check(name + "'s number of heads", stack.heads, 1, kMaxWidth / ops::kMaxHeadSize);
  check(name + "'s number of key heads", stack.kv_heads, 1, stack.heads);
  require(stack.heads % stack.kv_heads == 0, "the {}'s {} key heads do not divide its {} heads", name,
          stack.kv_heads, stack.heads);
  check(name + "'s feed-forward width", stack.hidden_width, 1, kMaxWidth);
  check(name + "'s vocabulary size", stack.vocabulary, 2, kMaxVocabulary);
}

}  // namespace

void check_sizes(const model::Config& config) {
  const bool has_sinusoids = config.positions == model::Positions::kSinusoidal;
  check("width", config.width, 4, has_sinusoids ? kMaxSinusoidWidth : kMaxWidth);
  require(!has_sinusoids || config.width % 2 == 0, "the width is {}, but sinusoids need an even one",
          config.width);
  check("number of positions", config.max_positions, 8, kMaxPositions);
  check("number of mel bins", config.mel_bins, 0, kMaxMelBins);
  if (config.has_encoder()) check_stack("encoder", config.encoder);
  if (config.has_decoder() || !config.has_encoder()) check_stack("decoder", config.decoder);
}

model::ParameterSource gather_weights(const model::Config& config,
                                      const std::function<StoredTensor(const model::Parameter&)>& fetch) {
  check_sizes(config);
  const auto tensors = std::make_shared<StoredTensors>();
  for (const model::Parameter& parameter : model::list_parameters(config)) {
    tensors->emplace(parameter.name, fetch(parameter));
  }
  return [tensors](const std::string& name, const std::vector<Index>& shape) {
    const auto found = tensors->find(name);
    require(found != tensors->end(), "the model has no parameter {}", name);
    expect_shape(name, found->second, shape);
    return found->second;
  };
}

ParameterName::ParameterName(std::string_view name) : is_bias(ends_with(name, ".bias")) {
  name = name.substr(0, name.rfind('.'));
  if (const size_t dot = name.find('.'); dot != std::string_view::npos) {
    stack = name.substr(0, dot);
    name.remove_prefix(dot + 1);
  }
  if (const std::optional<Index> number = parse_count(name.substr(0, name.find('.')))) {
    layer = static_cast<int>(*number);
    name.remove_prefix(name.find('.') + 1);
  }
  part = name;
}

void expect_shape(std::string_view name, const StoredTensor& tensor, const std::vector<Index>& shape) {
  if (tensor.shape == shape) return;
  fail("the tensor {} has shape [{}], but the rest of the model calls for [{}]", printable(name),
       fmt::format("{}", fmt::join(tensor.shape, ", ")), fmt::format("{}", fmt::join(shape, ", ")));
}

StoredTensor rows_of(StoredTensor tensor, Index first, Index count) {
  tensor.data += first * tensor.strides.front() * size_of(tensor.dtype);
  tensor.shape.front() = count;
  if (tensor.scales && tensor.scales->size() > 1) {
    const auto start = tensor.scales->begin() + first;
    tensor.scales = std::make_shared<const std::vector<float>>(start, start + count);
  }
  return tensor;
}

StoredTensor swap_axes(StoredTensor tensor) {
  std::swap(tensor.shape.front(), tensor.shape.back());
  std::swap(tensor.strides.front(), tensor.strides.back());
  return tensor;
}

StoredTensor zero_vector(Index size) {
  return StoredTensor::of(std::vector<float>(size), {size});
}

}  // namespace tolka::formats
