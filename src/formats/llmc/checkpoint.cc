#include "formats/llmc/checkpoint.h"

#include "formats/gathered_weights.h"
#include "formats/llmc/header.h"
#include "formats/size_limits.h"

namespace tolka::formats::llmc {
namespace {

using model::Config;
using model::Parameter;

constexpr int32_t kMagic = 20240326;
constexpr int32_t kLlamaMagic = 20240803;
constexpr int32_t kStateMagic = 20240527;
constexpr int32_t kFloat32Version = 3;
constexpr int32_t kBFloat16Version = 5;
constexpr float kNormEpsilon = 1e-5F;

int32_t padded_vocabulary(const Config& config) {
  return static_cast<int32_t>(round_up(config.decoder.vocabulary, 128));
}

// The parameters in the file's order: each kind for all layers, before the next kind.
std::vector<Parameter> file_order(const Config& config, Index padded) {
  const Index width = config.width;
  std::vector<Parameter> order{{"decoder.embedding.weight", {padded, width}},
                               {"decoder.positions.weight", {config.max_positions, width}}};
  const auto add = [&](std::initializer_list<const char*> parts, const std::vector<Index>& shape) {
    for (const bool is_bias : {false, true}) {
      for (int layer = 0; layer < config.decoder.layers; ++layer) {
        for (const char* part : parts) {
          order.push_back({fmt::format("decoder.{}.{}.{}", layer, part, is_bias ? "bias" : "weight"),
                           is_bias ? std::vector<Index>{shape[0]} : shape});
        }
      }
    }
  };
  add({"self.norm"}, {width});
  add({"self.query", "self.key", "self.value"}, {width, width});
  add({"self.out"}, {width, width});
  add({"feed_forward.norm"}, {width});
  add({"feed_forward.in"}, {4 * width, width});
  add({"feed_forward.out"}, {width, 4 * width});
  order.push_back({"decoder.norm.weight", {width}});
  order.push_back({"decoder.norm.bias", {width}});
  return order;
}

Index count_of(const Parameter& parameter) {
  return parameter.shape[0] * (parameter.shape.size() == 2 ? parameter.shape[1] : 1);
}

// Takes one value for each of the config's parameters, and for the rows that pad its vocabulary.
model::ParameterSource take_parameters(const FileBytes& file, ByteReader& reader, const Config& config,
                                       Index padded, DType dtype) {
  StoredTensors tensors;
  for (const Parameter& parameter : file_order(config, padded)) {
    tensors[parameter.name] =
        file.tensor(reader.take(count_of(parameter) * size_of(dtype)), dtype, parameter.shape);
  }
  return gather_weights(config, [&](const Parameter& parameter) {
    return rows_of(tensors.at(parameter.name), 0, parameter.shape[0]);
  });
}

}  // namespace

Config config_of(int positions, int vocabulary, int layers, int heads, int width) {
  if (heads < 1 || width < 1 || width > kMaxWidth || width % heads != 0) {
    fail_damaged("the header gives a width of {} and {} heads", width, heads);
  }
  Config config;
  config.width = width;
  config.decoder = {layers, heads, heads, width / heads, 4 * width, vocabulary};
  config.max_positions = positions;
  config.norm_place = model::NormPlace::kBeforeSublayer;
  config.norm_epsilon = kNormEpsilon;
  config.activation = ops::Activation::kGeluTanh;
  config.positions = model::Positions::kLearned;
  check_sizes(config);
  return config;
}

bool is_checkpoint(std::string_view start) {
  return has_magic(start, kMagic) || has_magic(start, kLlamaMagic);
}

StoredModel parse_checkpoint(const FileBytes& file) {
  ByteReader reader(file.bytes, "the checkpoint");
  const auto [magic, version, positions, vocabulary, layers, heads, width, padded] = read_header(reader);
  require(magic == kMagic, "it is not a GPT-2 checkpoint, the one kind of llm.c's that is supported");
  require(
      version == kFloat32Version || version == kBFloat16Version,
      "it has version {}, but only 3 (float32) and 5 (bfloat16) are supported; export it with a newer llm.c",
      version);
  StoredModel model;
  model.config = config_of(positions, vocabulary, layers, heads, width);
  if (padded < vocabulary) fail_damaged("the header pads {} tokens to {}", vocabulary, padded);
  model.trained_in_bfloat16 = version == kBFloat16Version;
  const DType dtype = model.trained_in_bfloat16 ? DType::kBFloat16 : DType::kFloat32;
  model.parameters = take_parameters(file, reader, model.config, padded, dtype);
  if (!reader.rest().empty())
    fail_damaged("{} bytes follow the tensors that the header gives", reader.rest().size());
  return model;
}

TrainingState parse_state(const FileBytes& file, const Config& config) {
  ByteReader reader(file.bytes, "the state");
  const Header header = read_header(reader);
  require(header[0] == kStateMagic && header[1] == 1, "it is not llm.c's training state of version 1");
  require(header[2] == 1, "it is one of {} processes' states, and only a single process's is supported",
          header[2]);
  const auto take = [&] {
    return take_parameters(file, reader, config, padded_vocabulary(config), DType::kFloat32);
  };
  TrainingState state{take(), take(), nullptr};
  if (header[4] != 0) state.weights = take();
  return state;
}

Index stored_values(const Config& config) {
  Index count = 0;
  for (const Parameter& parameter : file_order(config, padded_vocabulary(config)))
    count += count_of(parameter);
  return count;
}

void require_expressible(const Config& config) {
  const model::StackConfig& stack = config.decoder;
  require(!config.has_encoder(), "it is not a language model");
  require(config.positions == model::Positions::kLearned, "its positions are not learned");
  require(config.norm == ops::NormKind::kLayer && config.norm_place == model::NormPlace::kBeforeSublayer &&
              config.last_norm && !config.embedding_norm && config.norm_epsilon == kNormEpsilon,
          "its norms are not layer norms, before each sublayer and at the end, with an epsilon of 1e-5");
  require(config.activation == ops::Activation::kGeluTanh && !config.gated &&
              stack.hidden_width == 4 * config.width,
          "its feed-forward networks are not four times its width, with the tanh form of GELU and no gate");
  require(stack.kv_heads == stack.heads && stack.heads * stack.head_size == config.width &&
              config.scale_attention && !config.has_rare_settings() && config.window == 0 &&
              !config.recurrent,
          "its attention is not GPT-2's");
  require(config.biases, "its layers have no biases");
  require(config.tie_output && !config.output_bias && config.embedding_scale == 1 && config.output_scale == 1,
          "its output layer is not just its unscaled embeddings");
}

void write_checkpoint(const Path& path, const StoredModel& model, DType dtype) {
  const Config& config = model.config;
  const model::StackConfig& stack = config.decoder;
  const int32_t padded = padded_vocabulary(config);
  AtomicFile file(path);
  file.write(header_bytes({kMagic, dtype == DType::kFloat32 ? kFloat32Version : kBFloat16Version,
                           config.max_positions, stack.vocabulary, stack.layers, stack.heads, config.width,
                           padded}));
  for (const Parameter& parameter : file_order(config, padded)) {
    std::vector<Index> shape = parameter.shape;
    if (parameter.name == "decoder.embedding.weight") shape[0] = stack.vocabulary;
    const std::vector<float> values = model.parameters(parameter.name, shape).read_all();
    std::string bytes(count_of(parameter) * size_of(dtype), '\0');
    from_float(values.data(), static_cast<Index>(values.size()), dtype, bytes.data());
    file.write(bytes);
  }
  file.commit();
}

}  // namespace tolka::formats::llmc
