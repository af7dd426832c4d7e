#include "formats/ct2/variables.h"

#include <algorithm>
#include <cmath>

#include "formats/containers/inflate.h"

namespace tolka::formats::ct2 {
namespace {

constexpr std::uint64_t kNewestVersion = 6;
constexpr std::uint64_t kMaxVariables = 1 << 18;
constexpr float kOldInt16Scale = 1000;

std::string read_text(ByteReader& reader) {
  const std::string_view text = reader.take(reader.number(2));
  if (text.empty()) fail_damaged("a name is empty");
  return std::string(text.substr(0, text.size() - 1));
}

std::uint64_t read_count(ByteReader& reader) {
  const std::uint64_t count = reader.number(4);
  if (count > kMaxVariables)
    fail_damaged("it claims {} variables, and the limit is {}", count, kMaxVariables);
  return count;
}

void check_revision(const std::string& spec, std::uint64_t revision) {
  static const std::map<std::string, std::uint64_t> newest{{"", 7},
                                                           {"TransformerBase", 7},
                                                           {"TransformerBig", 7},
                                                           {"TransformerSpec", 7},
                                                           {"TransformerDecoderSpec", 8},
                                                           {"TransformerEncoderSpec", 1},
                                                           {"WhisperSpec", 3}};
  const auto found = newest.find(spec);
  require(found != newest.end(), "it holds a {}, which is not supported", printable(spec));
  require(revision <= found->second,
          "it has revision {} of {}, but this release reads up to {}; update Tolka", revision, spec,
          found->second);
}

// The first models kept the names of TensorFlow's variables.
std::string modern_name(std::string name) {
  const auto replace = [&](std::string_view from, std::string_view to) {
    if (const size_t found = name.find(from); found != std::string::npos)
      name.replace(found, from.size(), to);
  };
  replace("transformer/", "");
  replace(":0", "");
  replace("w_embs", "embeddings/weight");
  replace("kernel", "weight");
  replace("LayerNorm", "layer_norm");
  replace("dense", "projection");
  replace("conv1d_", "linear_");
  replace("conv1d", "linear_0");
  replace("masked_multi_head", "self_attention");
  replace("multi_head", name.find("encoder") != std::string::npos ? "self_attention" : "attention");
  return name;
}

struct Header {
  int version = 0;
  std::string spec = {};
  std::uint64_t revision = 1;
};

Header read_header(ByteReader& reader) {
  const std::uint64_t version = reader.number(4);
  require(
      version >= 1 && version <= kNewestVersion,
      "it has binary version {}, but this release reads 1 to {}; update Tolka, or download the model again",
      version, kNewestVersion);
  Header header{static_cast<int>(version)};
  if (version >= 2) {
    header.spec = read_text(reader);
    header.revision = reader.number(4);
  }
  check_revision(header.spec, header.revision);
  return header;
}

}  // namespace

std::string spec_of(std::string_view start) {
  ByteReader reader(start, "the model");
  return read_header(reader).spec;
}

bool is_model_file(std::string_view start) {
  // Marian's and safetensors' files open with a small number too, but one of 8 bytes.
  if (start.size() < 8) return false;
  ByteReader reader(start, "the model");
  const std::uint64_t version = reader.number(4);
  return version >= 1 && version <= 4 * kNewestVersion && reader.number(4) != 0;
}

Variables::Variables(FileBytes file) : file_(std::move(file)) {
  ByteReader reader(file_.bytes, "the model");
  const Header header = read_header(reader);
  version_ = header.version;
  spec_ = header.spec;
  const bool has_old_names = header.revision == 1 && spec_ != "TransformerDecoderSpec" &&
                             spec_ != "TransformerEncoderSpec" && spec_ != "WhisperSpec";
  for (std::uint64_t count = read_count(reader); count > 0; --count) {
    const std::string name = has_old_names ? modern_name(read_text(reader)) : read_text(reader);
    if (!variables_.emplace(name, read_variable(name, reader)).second) {
      fail_damaged("the variable {} appears twice", printable(name));
    }
  }
  if (version_ >= 3) read_aliases(reader);
}

Variables::Variable Variables::read_variable(const std::string& name, ByteReader& reader) const {
  constexpr std::uint64_t kWidths[] = {4, 1, 2, 4, 2, 2};  // By Type.
  Variable variable;
  variable.shape.resize(reader.number(1));
  for (Index& size : variable.shape) size = static_cast<Index>(reader.number(4));
  // Old files give the type by its width, and count elements and not bytes.
  const bool is_old = version_ < 4;
  const std::uint64_t code = reader.number(1);
  const size_t type = is_old ? std::find(std::begin(kWidths), std::end(kWidths), code) - kWidths : code;
  if (type >= std::size(kWidths))
    fail_damaged("the variable {} has the unknown type {}", printable(name), code);
  variable.type = static_cast<Type>(type);
  variable.data = reader.take(reader.number(4) * (is_old ? kWidths[type] : 1));
  if (variable.data.empty() && variable.shape == std::vector<Index>{0}) return variable;
  if (count_within(name, variable.shape, variable.data.size() / kWidths[type]) * kWidths[type] !=
      variable.data.size()) {
    fail_damaged("the variable {} has more bytes than its shape calls for", printable(name));
  }
  return variable;
}

void Variables::read_aliases(ByteReader& reader) {
  std::uint64_t bytes = 0;
  for (std::uint64_t count = read_count(reader); count > 0; --count) {
    const std::string alias = read_text(reader);
    const std::string original = read_text(reader);
    for (const char* suffix : {"", "_scale", "_zero"}) {
      const auto found = variables_.find(original + suffix);
      if (found == variables_.end()) break;
      variables_.emplace(alias + suffix, found->second);
      bytes += found->second.data.size();
    }
    if (bytes > max_unpacked_bytes(file_.bytes.size())) fail_damaged("its aliases stand for {} bytes", bytes);
  }
}

const Variables::Variable& Variables::find(const std::string& name) const {
  require(has(name), "it has no variable {}", name);
  return variables_.at(name);
}

bool Variables::is_integer(const std::string& name) const {
  const Type type = find(name).type;
  return type == Type::kInt8 || type == Type::kInt16 || type == Type::kInt32;
}

bool Variables::are_same(const std::string& first, const std::string& second) const {
  const auto data = [&](const std::string& name) { return has(name) ? find(name).data.data() : nullptr; };
  const auto scales = [&](const std::string& name) {
    return has(name + "_scale") ? find(name + "_scale").data : std::string_view();
  };
  return has(first) && data(first) == data(second) && scales(first) == scales(second);
}

int Variables::size(const std::string& name, size_t rank, size_t dimension) const {
  const std::vector<Index>& shape = find(name).shape;
  require(shape.size() == rank, "the variable {} has {} dimensions, not {}", name, shape.size(), rank);
  return static_cast<int>(std::min<Index>(shape[dimension], INT32_MAX));
}

std::optional<float> Variables::scalar(const std::string& name) {
  if (!has(name)) return std::nullopt;
  Variable& variable = variables_.at(name);
  require(variable.shape.empty(), "the variable {} is not a scalar", name);
  variable.understood = true;
  if (!is_integer(name)) {
    const float value = tensor(name).read_all().front();
    if (!std::isfinite(value)) fail_damaged("the variable {} is {}", printable(name), value);
    return value;
  }
  const std::uint64_t bits = ByteReader(variable.data, "a scalar").number(variable.data.size());
  const Index sign = Index{1} << (8 * variable.data.size() - 1);
  return static_cast<float>((static_cast<Index>(bits) ^ sign) - sign);
}

std::string Variables::text(const std::string& name, const std::string& fallback) {
  if (!has(name)) return fallback;
  variables_.at(name).understood = true;
  return std::string(find(name).data);
}

std::vector<float> Variables::inverse_scales(const std::string& name, Index rows) {
  const std::string scale_name = name + "_scale";
  require(!is_integer(scale_name), "the variable {} does not hold floating-point numbers", scale_name);
  std::vector<float> scales = tensor(scale_name).read_all();
  if (scales.size() != 1 && static_cast<Index>(scales.size()) != rows) {
    fail_damaged("{} has {} rows, but {} scales", name, rows, scales.size());
  }
  for (float& scale : scales) {
    if (!std::isfinite(1 / scale)) fail_damaged("{} has the scale {}", name, scale);
    scale = 1 / scale;
  }
  return scales;
}

StoredTensor Variables::tensor(const std::string& name) {
  const Variable& variable = find(name);
  variables_.at(name).understood = true;
  std::vector<Index> shape = variable.shape;
  require(shape.size() <= 3 && !variable.data.empty(), "the variable {} is empty, or has too many dimensions",
          printable(name));
  if (shape.size() == 3) shape = {shape[0], shape[1] * shape[2]};
  if (shape.empty()) shape = {1};
  switch (variable.type) {
    case Type::kFloat32: return file_.tensor(variable.data, DType::kFloat32, shape);
    case Type::kFloat16: return file_.tensor(variable.data, DType::kFloat16, shape);
    case Type::kBFloat16: return file_.tensor(variable.data, DType::kBFloat16, shape);
    case Type::kInt16: {
      const float factor = has(name + "_scale") ? inverse_scales(name, 1).front() : 1 / kOldInt16Scale;
      return StoredTensor::of(widen_int16(variable.data, factor), shape);
    }
    case Type::kInt8: {
      StoredTensor tensor = file_.tensor(variable.data, DType::kInt8, shape);
      tensor.scales =
          std::make_shared<const std::vector<float>>(inverse_scales(name, shape.size() == 2 ? shape[0] : 1));
      return tensor;
    }
    case Type::kInt32: break;
  }
  fail("the variable {} holds packed integers, as AWQ models do, which is not supported", name);
}

void Variables::refuse_rest() {
  for (const auto& [name, variable] : variables_) {
    require(variable.understood || (variable.shape.empty() && scalar(name) == 0.0F),
            "it has the variable {}, whose effect is not supported", printable(name));
  }
}

}  // namespace tolka::formats::ct2
