// Times one layer of a Llama-like decoder on a GPU, for each count of rows and each context, and prints a
// Markdown table of microseconds. The weights are random, and too many to stay in the L2 cache. See
// docs/performance.md.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

#include "core/error.h"
#include "cuda/open.h"
#include "ops/attention.h"
#include "ops/linear.h"
#include "ops/rope.h"

namespace tolka::bench {
namespace {

constexpr int kLayersTimed = 12;
constexpr Index kUncachedBytes = 400 << 20;

struct Arguments {
  Index width = 4096;
  Index hidden = 12288;
  int head_size = 128;
  int group = 4;
  bool int8 = false;
  bool prefill = false;
  std::vector<int> rows{1, 4, 8, 16, 32, 64, 128};
  std::vector<int> contexts{128};
};

// bfloat16 of either sign, with magnitudes from 1/128 to 1/64.
std::vector<uint16_t> random_values(Index count) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<uint16_t> values(count);
  const Index period = std::min<Index>(count, 1000003);
  for (Index i = 0; i < period; ++i) values[i] = 0x3c00 | (random() & 0x807f);
  for (Index i = period; i < count; ++i) values[i] = values[i - period];
  return values;
}

class Layers {
 public:
  explicit Layers(const Arguments& arguments)
      : arguments_(arguments),
        backend_(
            cuda::open_backend(0, {arguments.int8 ? DType::kInt8 : DType::kBFloat16, DType::kBFloat16})) {
    const Index width = arguments.width;
    const auto heads = static_cast<int>(width / arguments.head_size);
    rule_ = {heads, heads / arguments.group, arguments.head_size, 0.1F, true, 0, {}};
    rope_ = {heads,
             rule_.kv_heads,
             rule_.head_size,
             {},
             {},
             0,
             backend_->constant(std::vector<float>(rule_.head_size / 2, 0.01F))};
    norm_ = {ops::NormKind::kRms, backend_->constant(std::vector<float>(width, 1)), {}, 1e-5F, 1};
    kv_width_ = Index{2} * rule_.kv_heads * rule_.head_size;
    const std::array<std::array<Index, 2>, 4> shapes{{{width + kv_width_, width},
                                                      {width, width},
                                                      {2 * arguments.hidden, width},
                                                      {width, arguments.hidden}}};
    for (const auto& [outputs, inputs] : shapes) weight_count_ += outputs * inputs;
    values_ = random_values(weight_count_);
    weights_.resize(std::clamp<Index>(kUncachedBytes / weight_count_, 2, kLayersTimed));
    for (auto& layer : weights_) {
      for (size_t i = 0; i < shapes.size(); ++i) {
        const auto [outputs, inputs] = shapes[i];
        const StoredTensor stored{DType::kBFloat16,
                                  {outputs, inputs},
                                  {inputs, 1},
                                  reinterpret_cast<const char*>(values_.data()),
                                  nullptr};
        backend_->load({{{stored}, {}, &layer[i]}});
      }
    }
  }

  // The seconds for `rows` streams that each add one token to `context`, or one stream that adds `rows`
  // tokens.
  double measure(int rows, int context) {
    const int queries = arguments_.prefill ? rows : 1;
    const int keys = context + queries;
    std::vector<ops::AttentionSpan> spans(rows / queries);
    for (int i = 0; i < rows / queries; ++i) spans[i] = {i, queries, i * keys, keys};
    std::vector<int> slots(spans.size() * keys);
    std::iota(slots.begin(), slots.end(), 0);
    // A decoding step's graph serves every length.
    layout_ = {backend_->constant(spans), backend_->constant(slots), queries,
               arguments_.prefill ? keys : 40960};
    positions_ = backend_->constant(std::vector<int>(rows, context));
    stream_ = backend_->constant(std::vector<float>(rows * arguments_.width, 1));
    stream_ = Tensor::over(stream_.owner, rows, arguments_.width, DType::kFloat32);
    const Index cache_count = static_cast<Index>(slots.size()) * kv_width_;
    caches_.resize(std::clamp<Index>(kUncachedBytes / 2 / cache_count, 1, kLayersTimed));
    for (Tensor& cache : caches_) {
      cache = backend_->zeros(static_cast<Index>(slots.size()), kv_width_, DType::kBFloat16);
      for (Index first = 0; first < cache_count; first += weight_count_)
        backend_->upload(cache.as<uint16_t>() + first, values_.data(),
                         2 * std::min(weight_count_, cache_count - first));
    }
    return seconds_per_layer();
  }

 private:
  void run() {
    const Index width = arguments_.width;
    for (size_t i = 0; i < kLayersTimed; ++i) {
      const auto& [qkv, out, up, down] = weights_[i % weights_.size()];
      const Tensor projected = ops::linear(*backend_, stream_, qkv, {&norm_, {}});
      ops::apply_rope(*backend_, rope_, projected, positions_);
      const Tensor attended =
          ops::attention(*backend_, rule_, layout_, projected.columns(0, width), caches_[i % caches_.size()],
                         projected.columns(width, kv_width_));
      const ops::Epilogue adds{ops::Activation::kNone, false, stream_};
      backend_->run(ops::Linear{attended, &out, {}, adds, stream_});
      const Tensor hidden =
          ops::linear(*backend_, stream_, up, {&norm_, {}}, {ops::Activation::kSwish, true, {}});
      backend_->run(ops::Linear{hidden, &down, {}, adds, stream_});
    }
  }

  // The median of five rounds, after two that compile the kernels and record their graph.
  double seconds_per_layer() {
    const int replays = arguments_.prefill ? 1 : 4;
    std::array<double, 7> seconds{};
    for (double& time : seconds) {
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < replays; ++i) backend_->run_graph({}, [&] { run(); });
      backend_->record_event(0);
      backend_->wait_event(0);
      time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / replays;
    }
    backend_->clear_graphs();
    std::sort(seconds.begin() + 2, seconds.end());
    return seconds[4] / kLayersTimed;
  }

  const Arguments& arguments_;
  std::unique_ptr<ops::Backend> backend_;
  ops::AttentionRule rule_;
  ops::RopeParameters rope_;
  ops::Norm norm_;
  Index kv_width_ = 0;
  Index weight_count_ = 0;  // Of a layer.
  std::vector<uint16_t> values_;
  std::vector<std::array<ops::Weights, 4>> weights_;
  ops::AttentionLayout layout_;
  Tensor positions_;
  Tensor stream_;
  std::vector<Tensor> caches_;
};

void print_table(const Arguments& arguments) {
  require(arguments.width % (Index{arguments.head_size} * arguments.group) == 0,
          "--width must be a multiple of --head-size times --group");
  Layers layers(arguments);
  fmt::print("| Context |");
  for (const int rows : arguments.rows) fmt::print(" {} |", rows);
  fmt::print("\n|");
  for (size_t i = 0; i <= arguments.rows.size(); ++i) fmt::print("---|");
  for (const int context : arguments.contexts) {
    fmt::print("\n| {} |", context);
    for (const int rows : arguments.rows) fmt::print(" {:.0f} |", 1e6 * layers.measure(rows, context));
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace tolka::bench

int main(int argc, char** argv) {
  try {
    tolka::bench::Arguments arguments;
    CLI::App app("Measures one decoder layer on a GPU, in bfloat16.");
    app.add_option("--width", arguments.width)->check(CLI::PositiveNumber);
    app.add_option("--hidden", arguments.hidden, "The width of the gated feed-forward layer")
        ->check(CLI::PositiveNumber);
    app.add_option("--head-size", arguments.head_size)->check(CLI::PositiveNumber);
    app.add_option("--group", arguments.group, "The heads that share a key head")->check(CLI::PositiveNumber);
    app.add_flag("--int8", arguments.int8, "Quantises the weights");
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
