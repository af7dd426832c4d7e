// For the tests of model families: writes a model's logits, or an encoder's last states, as raw float32 rows.

#include <cstdio>
#include <cstring>
#include <sstream>

#include "api/devices.h"
#include "core/error.h"
#include "formats/stored_model.h"
#include "model/packed_sequences.h"
#include "ops/search/logits_processors.h"

namespace tolka {
namespace {

constexpr const char* kUsage =
    "usage: print_outputs MODEL DEVICE PRECISION SOURCE TARGET, where the last two are ids with spaces "
    "between, "
    "or SOURCE is a file of float32 frames of sound";

std::vector<int> ids_in(const std::string& text) {
  std::istringstream words(text);
  std::vector<int> ids;
  for (int id = 0; words >> id;) ids.push_back(id);
  return ids;
}

model::PackedSequences source_of(const std::string& argument, const model::Config& config) {
  model::PackedSequences source;
  if (config.mel_bins == 0) {
    source.add(ids_in(argument));
    return source;
  }
  static std::vector<float> frames;  // It must outlast the source.
  frames.resize(size_t{2} * config.sound_positions * config.mel_bins);
  const std::string bytes = read_file(argument, static_cast<Index>(frames.size() * sizeof(float)));
  std::memcpy(frames.data(), bytes.data(), bytes.size());
  source.add_sound(frames, config);
  return source;
}

void print(ops::Backend& backend, const Tensor& tensor, Index rows) {
  std::vector<float> values(tensor.cols);
  for (Index row = 0; row < rows; ++row) {
    backend.download(values.data(), tensor.row<float>(row),
                     static_cast<Index>(values.size() * sizeof(float)));
    std::fwrite(values.data(), sizeof(float), values.size(), stdout);
  }
}

void run(const std::vector<std::string>& arguments) {
  require(arguments.size() == 5, kUsage);
  const std::map<std::string, Precision> precisions{
      {"auto", Precision::kAuto},         {"float32", Precision::kFloat32}, {"float16", Precision::kFloat16},
      {"bfloat16", Precision::kBFloat16}, {"int8", Precision::kInt8},       {"fp8", Precision::kFp8}};
  LoadOptions options;
  options.device = arguments[1];
  options.precision = precisions.at(arguments[2]);
  options.threads = 1;
  const formats::StoredModel stored = formats::unmerged(formats::read_model(arguments[0], {}));
  const model::Config& config = stored.config;
  const api::Device device = api::open_device(options, false);
  ops::Backend& backend = *device.backend;
  const model::Transformer model(backend, config, stored.parameters);

  model::PackedSequences source;
  if (config.has_encoder()) source = source_of(arguments[3], config);
  if (!config.has_decoder())
    return print(backend, model.encode(source.stage(backend), DType::kFloat32), source.rows());
  model::PackedSequences target;
  const std::vector<int> ids = ids_in(arguments[4]);
  target.add(ids, config.position_offset(static_cast<Index>(ids.size())));
  model::Pass pass = target.stage(backend);
  if (config.has_encoder()) {
    pass.encoded = model.encode(source.stage(backend));
    pass.cross = target.attending_to(backend, source);
  }
  const Tensor states = model.decode(pass);
  const ops::OutputLayer layer = model.output_layer();
  print(backend, ops::logits(backend, states, layer).columns(0, layer.weights->outputs), target.rows());
}

}  // namespace
}  // namespace tolka

int main(int argc, char** argv) try {
  tolka::run({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
