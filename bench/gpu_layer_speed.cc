// Times one layer of a Llama-like decoder on a GPU, for each width, count of rows and context, and prints a
// Markdown table of microseconds. The weights are random, and too many to stay in the L2 cache. See
// docs/performance.md.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "core/error.h"
#include "cuda/open.h"
#include "ops/attention.h"
#include "ops/copy_rows.h"
#include "ops/linear.h"
#include "ops/rope.h"

namespace tolka::bench {
namespace {

constexpr Index kMaxLayers = 12;
constexpr Index kUncachedBytes = 400 << 20;
constexpr Index kKvCacheBytes = Index{4} << 30;
constexpr Index kBlockRows = 64;  // Matrices repeat a block of random values.

struct Arguments {
  std::vector<Index> widths{4096};
  int expansion = 3;
  int head_size = 128;
  int group = 4;
  DType precision = DType::kBFloat16;
  bool prefill = false;
  std::vector<int> rows{1, 4, 8, 16, 32, 64, 128};
  std::vector<int> contexts{128};
};

// bfloat16 of either sign, with magnitudes from 1/128 to 1/64.
std::vector<uint16_t> random_values(Index count) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<uint16_t> values(count);
  for (uint16_t& value : values) value = 0x3c00 | (random() & 0x807f);
  return values;
}

class Layers {
 public:
  Layers(ops::Backend& backend, const Arguments& arguments, Index width)
      : backend_(backend), prefills_(arguments.prefill), width_(width) {
    require(width % (Index{arguments.head_size} * arguments.group) == 0 && width % kBlockRows == 0,
            "a width must be a multiple of {}, and of --head-size times --group", kBlockRows);
    const auto heads = static_cast<int>(width / arguments.head_size);
    rule_ = {heads, heads / arguments.group, arguments.head_size, 0.1F, true, 0, {}};
    rope_ = {heads,
             rule_.kv_heads,
             rule_.head_size,
             {},
             {},
             0,
             backend.constant(std::vector<float>(rule_.head_size / 2, 0.01F))};
    norm_ = {ops::NormKind::kRms, backend.constant(std::vector<float>(width, 1)), {}, 1e-5F, 1};
    const Index kv_width = Index{2} * rule_.kv_heads * rule_.head_size;
    const Index hidden = arguments.expansion * width;
    const std::vector<uint16_t> values = random_values(kBlockRows * std::max(hidden, kv_width));
    load_weights(values, {{{width + kv_width, width}, {width, width}, {2 * hidden, width}, {width, hidden}}});
    fill_kv_cache(values, kv_width);
  }

  // Makes the inputs for `rows` streams that each add one token to `context`, or for one stream that adds
  // `rows` tokens. False if their keys do not fit.
  bool stage(int rows, int context) {
    const int queries = prefills_ ? rows : 1;
    const int keys = context + queries;
    std::vector<ops::AttentionSpan> spans(rows / queries);
    if (static_cast<Index>(spans.size()) * keys > kv_cache_.rows) return false;
    for (int i = 0; i < rows / queries; ++i) spans[i] = {i, queries, i * keys, keys};
    std::vector<int> slots(spans.size() * keys);
    std::iota(slots.begin(), slots.end(), 0);
    // A decoding step's graph serves every length.
    layout_ = {backend_.constant(spans), backend_.constant(slots), queries, prefills_ ? keys : 40960};
    const Index padded = backend_.padded_rows(rows);
    positions_ = backend_.constant(std::vector<int>(padded, context));
    std::vector<float> stream(padded * width_);
    to_float(random_values(padded * width_).data(), DType::kBFloat16, padded * width_, stream.data());
    stream_ = Tensor::over(backend_.constant(stream).owner, padded, width_, DType::kFloat32);
    return true;
  }

  void run(Index layers) {
    const Index slots = layout_.slots.rows;
    for (Index i = 0; i < layers; ++i) {
      const auto& [qkv, out, up, down] = weights_[i % weights_.size()];
      const Tensor projected = ops::linear(backend_, stream_, qkv, {&norm_, {}});
      const ops::Rope rope{&rope_, projected, positions_};
      const Tensor attended = ops::attention(backend_, rule_, layout_, projected.columns(0, width_),
                                             kv_cache_.slice(i % (kv_cache_.rows / slots) * slots, slots),
                                             projected.columns(width_, kv_cache_.cols), &rope);
      const ops::Epilogue adds{ops::Activation::kNone, false, stream_};
      backend_.run(ops::Linear{attended, &out, {}, adds, stream_});
      const Tensor hidden =
          ops::linear(backend_, stream_, up, {&norm_, {}}, {ops::Activation::kSwish, true, {}});
      backend_.run(ops::Linear{hidden, &down, {}, adds, stream_});
    }
  }

  // The median of five rounds of about 3 ms each, or of one layer.
  double seconds_per_layer() {
    const auto one = [&] { run(1); };
    const auto count = static_cast<Index>(std::ceil(3e-3 / std::min(time(one), time(one))));
    const Index layers = std::min(count, kMaxLayers);
    const Index replays = ceil_div(count, layers);
    const auto replay = [&] { backend_.run_graph({}, [&] { run(layers); }); };
    time([&] {
      replay();
      replay();  // This one records the graph.
    });
    std::array<double, 5> seconds{};
    for (double& round : seconds) {
      round = time([&] {
        for (Index i = 0; i < replays; ++i) replay();
      });
    }
    backend_.clear_graphs();
    std::sort(seconds.begin(), seconds.end());
    return seconds[2] / static_cast<double>(layers * replays);
  }

 private:
  double time(const std::function<void()>& work) {
    const auto wait = [&] {
      backend_.record_event(0);
      backend_.wait_event(0);
      return std::chrono::steady_clock::now();
    };
    const auto start = wait();
    work();
    return std::chrono::duration<double>(wait() - start).count();
  }

  // A shape is a matrix's outputs and inputs.
  void load_weights(const std::vector<uint16_t>& values, const std::array<std::array<Index, 2>, 4>& shapes) {
    Index count = 0;
    for (const auto& [outputs, inputs] : shapes) count += outputs * inputs;
    weights_.resize(std::clamp<Index>(kUncachedBytes / count, 1, kMaxLayers));
    std::vector<ops::WeightsSource> sources;
    for (auto& layer : weights_) {
      for (size_t i = 0; i < shapes.size(); ++i) {
        const auto [outputs, inputs] = shapes[i];
        const StoredTensor block{DType::kBFloat16,
                                 {kBlockRows, inputs},
                                 {inputs, 1},
                                 reinterpret_cast<const char*>(values.data()),
                                 nullptr};
        sources.push_back({std::vector(ceil_div(outputs, kBlockRows), block), {}, &layer[i]});
      }
    }
    backend_.load(sources);
  }

  void fill_kv_cache(const std::vector<uint16_t>& values, Index width) {
    const DType type = backend_.traits().kv_cache_type;
    kv_cache_ = backend_.zeros(kKvCacheBytes / width / size_of(type), width, type);
    const Tensor block = backend_.zeros(kBlockRows, width, DType::kBFloat16);
    backend_.upload(block.data, values.data(), 2 * kBlockRows * width);
    ops::copy_rows(backend_, block, kv_cache_.slice(0, kBlockRows));
    for (Index filled = kBlockRows; filled < kv_cache_.rows; filled *= 2) {
      const Index count = std::min(filled, kv_cache_.rows - filled);
      ops::copy_rows(backend_, kv_cache_.slice(0, count), kv_cache_.slice(filled, count));
    }
  }

  ops::Backend& backend_;
  bool prefills_;
  Index width_;
  ops::AttentionRule rule_;
  ops::RopeParameters rope_;
  ops::Norm norm_;
  std::vector<std::array<ops::Weights, 4>> weights_;
  Tensor kv_cache_;  // Layers take parts of it in turn.
  ops::AttentionLayout layout_;
  Tensor positions_;
  Tensor stream_;
};

void print_table(const Arguments& arguments) {
  const auto backend = cuda::open_backend(0, {arguments.precision, DType::kBFloat16});
  fmt::print("| Width | Context |");
  for (const int rows : arguments.rows) fmt::print(" {} |", rows);
  fmt::print("\n|---|");
  for (size_t i = 0; i <= arguments.rows.size(); ++i) fmt::print("---|");
  for (const Index width : arguments.widths) {
    Layers layers(*backend, arguments, width);
    backend->prepare([&] {
      for (const int rows : arguments.rows) {
        if (layers.stage(rows, 0)) layers.run(1);
      }
    });
    for (const int context : arguments.contexts) {
      fmt::print("\n| {} | {} |", width, context);
      for (const int rows : arguments.rows)
        layers.stage(rows, context) ? fmt::print(" {:.1f} |", 1e6 * layers.seconds_per_layer())
                                    : fmt::print(" |");
    }
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace tolka::bench

int main(int argc, char** argv) {
  try {
    tolka::bench::Arguments arguments;
    CLI::App app("Measures one decoder layer on a GPU.");
    app.add_option("--widths", arguments.widths)->check(CLI::PositiveNumber);
    app.add_option("--expansion", arguments.expansion, "How many times wider the gated feed-forward layer is")
        ->check(CLI::PositiveNumber);
    app.add_option("--head-size", arguments.head_size)->check(CLI::PositiveNumber);
    app.add_option("--group", arguments.group, "The heads that share a key head")->check(CLI::PositiveNumber);
    std::map<std::string, tolka::DType> precisions;
    for (const auto& format : tolka::ops::kWeightFormats) precisions[name_of(format.type)] = format.type;
    app.add_option("--precision", arguments.precision)->transform(CLI::CheckedTransformer(precisions));
    app.add_flag("--prefill", arguments.prefill, "The rows are one prompt's tokens, and not streams");
    app.add_option("--rows", arguments.rows)->check(CLI::PositiveNumber);
    app.add_option("--contexts", arguments.contexts, "The tokens in each stream's KV cache")
        ->check(CLI::NonNegativeNumber);
    CLI11_PARSE(app, argc, argv);
    tolka::bench::print_table(arguments);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
