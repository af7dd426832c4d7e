// Sweeps the two halves of a Llama-like layer on the CPU: its GEMMs over widths and rows, and its attention
// over rows and contexts. It prints Markdown tables of microseconds, and each cliff: a cell that takes over
// 10% longer than one with more work. Weights and keys are random, and too many to stay in the caches.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <random>

#include "core/error.h"
#include "cpu/open.h"
#include "ops/attention.h"
#include "ops/linear.h"

namespace tolka::bench {
namespace {

constexpr Index kUncachedBytes = 256 << 20;
constexpr double kCliff = 1.1;

struct Arguments {
  std::vector<DType> precisions{DType::kFloat32, DType::kBFloat16, DType::kFloat16, DType::kInt8};
  std::vector<Index> widths{512, 576, 768, 1024, 1536, 2048, 3072, 4096, 8192};
  std::vector<Index> rows{1,  2,  3,  4,  5,  6,  7,   8,   12,  13,  16,
                          24, 32, 48, 63, 64, 96, 128, 144, 145, 256, 512};
  std::vector<Index> attention_widths{512, 4096};
  std::vector<Index> contexts{1, 7, 8, 32, 47, 48, 64, 128, 255, 256, 512, 1000, 2000, 4000, 16000, 32000};
  int head_size = 128;
  int group = 4;
  int threads = 0;
};

// Values of either sign below 1/32, in memory that is kept alive by `owner`.
StoredTensor random_matrix(Index rows, Index cols, DType type) {
  constexpr Index kPeriod = 4093;
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<float> values(kPeriod);
  for (float& value : values) value = static_cast<float>(static_cast<int>(random() % 255) - 127) / 4096;
  const auto bytes = std::make_shared<std::vector<char>>(round_up(rows * cols, kPeriod) * size_of(type));
  from_float(values.data(), kPeriod, type, bytes->data());
  const Index step = kPeriod * size_of(type);
  for (auto part = bytes->begin() + step; part < bytes->end(); part += step)
    std::copy_n(bytes->begin(), step, part);
  return {type, {rows, cols}, {cols, 1}, bytes->data(), nullptr, bytes};
}

Tensor random_tensor(Index rows, Index cols, DType type, ops::Backend& backend) {
  Tensor tensor = backend.zeros(rows, cols, type);
  backend.upload(tensor.data, random_matrix(rows, cols, type).data, rows * cols * size_of(type));
  return tensor;
}

// The mean of as many calls as take 10 ms.
double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int calls = 1;; ++calls) {
    work();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (seconds >= 0.01) return seconds / calls;
  }
}

// Work grows along both axes. `measure` returns 0 for a cell that is left out.
class Sweep {
 public:
  Sweep(std::vector<Index> lines, std::vector<Index> columns, std::function<double(Index, Index)> measure)
      : lines_(std::move(lines)), columns_(std::move(columns)), measure_(std::move(measure)) {
    for (const Index line : lines_) {
      for (const Index column : columns_) seconds_[{line, column}] = measure_(line, column);
    }
    // Noise only adds time, so a cell's best counts.
    for (int round = 0; round < 3; ++round) {
      for (auto& [cell, seconds] : seconds_) {
        if (!faster_with_more_work(cell).empty() || (round == 0 && seconds > 0 && seconds < 0.1))
          seconds = std::min(seconds, measure_(cell.first, cell.second));
      }
    }
  }

  // Returns the number of cliffs.
  int print(const std::string& title, const char* line_name) const {
    fmt::print("\n{}\n\n| {} |", title, line_name);
    for (const Index column : columns_) fmt::print(" {} |", column);
    fmt::print("\n|---|");
    for (size_t i = 0; i < columns_.size(); ++i) fmt::print("---|");
    for (const Index line : lines_) {
      fmt::print("\n| {} |", line);
      for (const Index column : columns_) {
        const double seconds = seconds_.at({line, column});
        fmt::print(" {} |", seconds > 0 ? fmt::format("{:.{}f}", 1e6 * seconds, seconds < 1e-4 ? 1 : 0) : "");
      }
    }
    fmt::print("\n\n");
    int cliffs = 0;
    for (const auto& [cell, seconds] : seconds_) {
      for (const Cell& other : faster_with_more_work(cell)) {
        const double ratio = ratio_in_turn(cell, other);
        if (ratio <= kCliff) continue;
        fmt::print("- Cliff: {} x {} takes {:.0f}% longer than {} x {}.\n", cell.first, cell.second,
                   100 * (ratio - 1), other.first, other.second);
        ++cliffs;
        break;
      }
    }
    std::fflush(stdout);
    return cliffs;
  }

 private:
  using Cell = std::pair<Index, Index>;

  std::vector<Cell> faster_with_more_work(const Cell& cell) const {
    std::vector<Cell> found;
    for (const auto& [other, seconds] : seconds_) {
      if (other.first >= cell.first && other.second >= cell.second && seconds > 0 &&
          seconds * kCliff < seconds_.at(cell))
        found.push_back(other);
    }
    return found;
  }

  // A shared machine's speed changes from second to second, so only neighbouring runs can be compared.
  double ratio_in_turn(const Cell& cell, const Cell& other) const {
    std::array<double, 9> ratios{};
    for (double& ratio : ratios)
      ratio = measure_(cell.first, cell.second) / measure_(other.first, other.second);
    std::sort(ratios.begin(), ratios.end());
    return ratios[ratios.size() / 2];
  }

  std::vector<Index> lines_;
  std::vector<Index> columns_;
  std::function<double(Index, Index)> measure_;
  std::map<Cell, double> seconds_;
};

// With a gated feed-forward layer of twice the width.
class Gemms {
 public:
  Gemms(ops::Backend& backend, DType type, Index width)
      : width(width),
        backend_(backend),
        norm_{ops::NormKind::kRms, backend.constant(std::vector<float>(width, 1)), {}, 1e-5F, 1},
        layers_(ceil_div(kUncachedBytes, 8 * width * width * size_of(type))) {
    const Index shapes[][2] = {
        {width + width / 2, width}, {width, width}, {4 * width, width}, {width, 2 * width}};
    std::vector<ops::WeightsSource> sources;
    for (auto& layer : layers_) {
      for (size_t i = 0; i < layer.size(); ++i) {
        const DType stored = type == DType::kInt8 ? DType::kBFloat16 : type;
        sources.push_back({{random_matrix(shapes[i][0], shapes[i][1], stored)}, {}, &layer[i]});
      }
    }
    backend.load(sources);
  }

  double measure(Index rows) {
    const Tensor stream = random_tensor(rows, width, DType::kFloat32, backend_);
    const ops::Epilogue adds{ops::Activation::kNone, false, stream};
    return seconds_of([&] {
      const auto& [qkv, out, up, down] = layers_[calls_++ % layers_.size()];
      const Tensor queries = ops::linear(backend_, stream, qkv, {&norm_, {}}).columns(0, width);
      const Tensor sum = ops::linear(backend_, queries, out, {}, adds);
      ops::linear(backend_, ops::linear(backend_, sum, up, {&norm_, {}}, {ops::Activation::kSwish, true, {}}),
                  down, {}, adds);
    });
  }

  Index width;

 private:
  ops::Backend& backend_;
  ops::Norm norm_;
  std::vector<std::array<ops::Weights, 4>> layers_;
  size_t calls_ = 0;
};

class Attention {
 public:
  Attention(ops::Backend& backend, int heads, const Arguments& arguments)
      : backend_(backend), rule_{heads, heads / arguments.group, arguments.head_size, 0.1F, true, 0, {}} {
    rule_.long_contexts = true;
    const DType type = backend.traits().kv_cache_type;
    const Index cols = Index{2} * rule_.kv_heads * rule_.head_size;
    const Index longest = *std::max_element(arguments.contexts.begin(), arguments.contexts.end()) +
                          *std::max_element(arguments.rows.begin(), arguments.rows.end());
    cache_ = random_tensor(std::max(longest, kUncachedBytes / cols / size_of(type)), cols, type, backend);
    std::vector<int> slots(2 * cache_.rows);
    std::iota(slots.begin(), slots.end(), 0);
    for (int& slot : slots) slot %= static_cast<int>(cache_.rows);
    slots_ = backend.constant(slots);
  }

  // Each stream adds so many tokens to its context.
  double measure(Index streams, Index queries, Index context) {
    const Index keys = context + queries;
    if (streams * keys > cache_.rows) return 0;
    const Index width = Index{rule_.heads} * rule_.head_size;
    const Tensor qkv = random_tensor(streams * queries, width + cache_.cols, DType::kFloat32, backend_);
    const ops::AttentionLayout layout{backend_.constant(std::vector<ops::AttentionSpan>(streams)), slots_,
                                      static_cast<int>(queries), static_cast<int>(keys)};
    return seconds_of([&] {
      for (Index i = 0; i < streams; ++i, next_ = (next_ + keys) % cache_.rows) {
        *layout.spans.row<ops::AttentionSpan>(i) = {static_cast<int>(i * queries), static_cast<int>(queries),
                                                    static_cast<int>(next_), static_cast<int>(keys)};
      }
      ops::attention(backend_, rule_, layout, qkv.columns(0, width), cache_, qkv.columns(width, cache_.cols));
    });
  }

 private:
  ops::Backend& backend_;
  ops::AttentionRule rule_;
  Tensor cache_;
  Tensor slots_;
  Index next_ = 0;  // The slot that the next stream starts at.
};

int sweep(const Arguments& arguments, DType type) {
  const auto backend = cpu::open_backend(type == DType::kInt8 ? type : DType::kFloat32, arguments.threads);
  std::optional<Gemms> gemms;
  int cliffs = Sweep(arguments.widths, arguments.rows, [&](Index width, Index rows) {
                 if (!gemms || gemms->width != width) gemms.emplace(*backend, type, width);
                 return gemms->measure(rows);
               }).print(fmt::format("GEMMs with {} weights, by rows:", name_of(type)), "Width");
  gemms.reset();
  if (size_of(type) == 2) return cliffs;  // Attention is as with float32.
  for (const Index width : arguments.attention_widths) {
    require(width % (Index{arguments.head_size} * arguments.group) == 0,
            "--attention-widths must be multiples of --head-size times --group");
    Attention attention(*backend, static_cast<int>(width / arguments.head_size), arguments);
    for (const bool prefills : {false, true}) {
      cliffs +=
          Sweep(arguments.contexts, arguments.rows,
                [&](Index context, Index rows) {
                  return prefills ? attention.measure(1, rows, context) : attention.measure(rows, 1, context);
                })
              .print(fmt::format("Attention of width {} over a {} KV cache, by {}:", width,
                                 name_of(backend->traits().kv_cache_type),
                                 prefills ? "the tokens of a prompt's chunk" : "decoding streams"),
                     "Context");
    }
  }
  return cliffs;
}

}  // namespace
}  // namespace tolka::bench

int main(int argc, char** argv) {
  try {
    tolka::bench::Arguments arguments;
    std::map<std::string, tolka::DType> types;
    for (const tolka::DType type : arguments.precisions) types[name_of(type)] = type;
    CLI::App app("Finds where less work takes longer on the CPU. The exit status is 1 if it does anywhere.");
    app.add_option("--precisions", arguments.precisions, "Of the weights")
        ->transform(CLI::CheckedTransformer(types));
    app.add_option("--widths", arguments.widths, "Of the GEMMs")->check(CLI::PositiveNumber);
    app.add_option("--attention-widths", arguments.attention_widths)->check(CLI::PositiveNumber);
    app.add_option("--head-size", arguments.head_size)->check(CLI::PositiveNumber);
    app.add_option("--group", arguments.group, "The heads that share a key head")->check(CLI::PositiveNumber);
    app.add_option("--rows", arguments.rows)->check(CLI::PositiveNumber);
    app.add_option("--contexts", arguments.contexts, "The tokens in a stream's KV cache")
        ->check(CLI::NonNegativeNumber);
    app.add_option("--threads", arguments.threads)->check(CLI::NonNegativeNumber);
    CLI11_PARSE(app, argc, argv);
    int cliffs = 0;
    for (const tolka::DType type : arguments.precisions) cliffs += tolka::bench::sweep(arguments, type);
    fmt::print("\nCliffs: {}\n", cliffs);
    return cliffs > 0 ? 1 : 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
