#include <cmath>

#include "ops/embed.h"
#include "ops/linear.h"
#include "support/backends.h"

namespace tolka::testing {
namespace {

std::vector<BackendCase> int8_cases() {
  std::vector<BackendCase> cases;
  for (const BackendCase& value : cpu_cases()) {
    if (value.type == DType::kInt8) cases.push_back(value);
  }
  return cases;
}

TOLKA_ON_BACKENDS(CpuBlocks, int8_cases());
TOLKA_ON_EVERY_BACKEND(Blocks);

constexpr BlockType kIntegerTypes[] = {BlockType::kQ80, BlockType::kQ40, BlockType::kQ41,
                                       BlockType::kQ50, BlockType::kQ51, BlockType::kQ4K,
                                       BlockType::kQ5K, BlockType::kQ6K, BlockType::kQ4Z};

// Random bytes, or else all of one value, with small scales of either sign. Some of those are subnormal.
StoredTensor random_blocks(BlockType type, Index rows, Index cols, std::optional<uint8_t> byte = {}) {
  const BlockFormat& format = block_format(type);
  std::mt19937 random(rows + cols);
  const auto bytes = std::make_shared<std::string>(format.bytes_of(rows * cols), '\0');
  for (char& place : *bytes) place = static_cast<char>(byte.value_or(random()));
  for (size_t block = 0; block < bytes->size(); block += format.bytes) {
    from_float(random_matrix(1, 2, 1e-4F, random).values.data(), format.bytes % 4 == 2 ? 1 : 2,
               DType::kFloat16, &(*bytes)[block + (type == BlockType::kQ6K ? format.bytes - 2 : 0)]);
  }
  return StoredTensor::in_blocks(format, {rows, cols}, bytes->data(), bytes);
}

// Each group is a multiple of integers that reach 127, so rounding to int8 changes nothing.
Matrix exact_input(Index rows, Index cols) {
  std::mt19937 random(cols);
  Matrix input{rows, cols, {}};
  for (Index i = 0; i < rows * cols; ++i) {
    const int integer = i % 32 == 5 || i < 64 ? 127 : static_cast<int>(random() % 255) - 127;
    input.values.push_back(std::ldexp(static_cast<float>(integer), -static_cast<int>(i / 32 % 3)));
  }
  return input;
}

ops::Weights load(ops::Backend& backend, const std::vector<StoredTensor>& matrices) {
  ops::Weights weights;
  backend.load({{matrices, {}, &weights}});
  return weights;
}

std::vector<float> multiply(ops::Backend& backend, const ops::Weights& weights, const Matrix& input) {
  return get(backend, ops::linear(backend, put(backend, input), weights));
}

// The first `rows` rows of the result.
std::vector<float> first_rows(std::vector<float> values, Index rows, Index of) {
  values.resize(values.size() / of * rows);
  return values;
}

TEST_P(Blocks, EachFormatAndMixedStacksMultiplyAndEmbedAsTheReference) {
  std::vector<std::vector<BlockType>> stacks{{BlockType::kQ4K, BlockType::kQ6K},
                                             {BlockType::kQ51, BlockType::kQ80}};
  for (const BlockType type : kIntegerTypes) stacks.push_back({type});
  for (const std::vector<BlockType>& types : stacks) {
    SCOPED_TRACE(fmt::format("{} formats from {} on", types.size(), block_format(types[0]).name));
    const Index inputs = 256 + block_format(types[0]).weights;
    std::vector<StoredTensor> stack;
    stack.reserve(types.size());
    for (const BlockType& type : types)
      stack.push_back(random_blocks(type, &type == &types.back() ? 67 : 64, inputs));
    const ops::Weights ours = load(backend(), stack);
    const ops::Weights theirs = load(reference, stack);
    for (const Index rows : {1, 70}) {
      const Matrix input = exact_input(rows, inputs);
      EXPECT_TRUE(
          are_close(multiply(backend(), ours, input), multiply(reference, theirs, input), tolerance()))
          << rows << " rows";
    }
    const auto embed = [](ops::Backend& on, const ops::Weights& table) {
      const Tensor tokens = on.constant(std::vector<int>{66, 0, 17, static_cast<int>(table.outputs) - 1});
      return get(on, ops::embed(on, {&table, 1, {}}, tokens, tokens));
    };
    EXPECT_TRUE(are_close(embed(backend(), ours), embed(reference, theirs), tolerance()));
  }
}

TEST_P(Blocks, ALargeGatedLayerWithANormMatchesTheReference) {
  constexpr Index kRows = 65;
  constexpr Index kInputs = 2304;
  const auto run = [](ops::Backend& on, const ops::Weights& weights, Index rows) {
    ops::Norm norm;
    norm.kind = ops::NormKind::kRms;
    norm.gain = on.constant(std::vector<float>(kInputs, 1));
    return get(on, ops::linear(on, put(on, exact_input(rows, kInputs)), weights, {&norm, {}},
                               {ops::Activation::kSwish, true, {}}));
  };
  for (const BlockType type : {BlockType::kQ40, BlockType::kQ6K}) {
    const std::vector<StoredTensor> stack{random_blocks(type, 384, kInputs)};
    const ops::Weights weights = load(backend(), stack);
    const std::vector<float> expected = run(reference, load(reference, stack), kRows);
    for (const Index rows : {Index{1}, Index{3}, Index{8}, Index{9}, Index{40}, kRows})
      EXPECT_TRUE(are_close(run(backend(), weights, rows), first_rows(expected, rows, kRows), tolerance()))
          << rows << " rows";
  }
}

TEST_P(CpuBlocks, MatchTheReferenceAndGiveARowTheSameBitsInAnyBatch) {
  for (const BlockType type : kIntegerTypes) {
    const BlockFormat& format = block_format(type);
    for (const Index inputs : {format.weights, 512 + format.weights}) {
      SCOPED_TRACE(fmt::format("{} inputs in {}", inputs, format.name));
      const std::vector<StoredTensor> stack{random_blocks(BlockType::kQ80, 64, inputs),
                                            random_blocks(type, 67, inputs)};
      const ops::Weights weights = load(backend(), stack);
      ASSERT_EQ(weights.blocks.size(), stack.size());
      const Matrix input = exact_input(inputs > 512 ? 14 : 150, inputs);
      const std::vector<float> all = multiply(backend(), weights, input);
      EXPECT_TRUE(are_close(all, multiply(reference, load(reference, stack), input), 1e-5));
      for (const Index rows : {1, 2, 3, 4, 5, 6, 7, 13}) {
        const std::vector<float> some = multiply(backend(), weights, exact_input(rows, inputs));
        EXPECT_TRUE(std::equal(some.begin(), some.end(), all.begin())) << rows << " rows";
      }
    }
  }
}

TEST_P(CpuBlocks, TheLargestProductsDoNotOverflow) {
  for (const BlockType type : kIntegerTypes) {
    for (const uint8_t byte : {0x7f, 0x80, 0xff}) {
      const std::vector<StoredTensor> matrix{random_blocks(type, 3, 256, byte)};
      const Matrix input = exact_input(1, 256);
      EXPECT_TRUE(are_close(multiply(backend(), load(backend(), matrix), input),
                            multiply(reference, load(reference, matrix), input), 1e-3))
          << block_format(type).name;
    }
  }
}

TEST_P(CpuBlocks, ServeAsAShortlistsLayer) {
  for (const BlockType type : kIntegerTypes) {
    const StoredTensor matrix = random_blocks(type, 70, 512);
    const ops::Weights weights = load(backend(), {matrix});
    const std::vector<int> tokens{69, 0, 17};
    const ops::Weights chosen = backend().gather(weights, tokens).value();
    const std::vector<float> all = multiply(backend(), weights, exact_input(1, 512));
    EXPECT_EQ(multiply(backend(), chosen, exact_input(1, 512)), std::vector({all[69], all[0], all[17]}));
  }
}

TEST_P(CpuBlocks, AnInputThatIsNotFiniteSpoilsItsRowAlone) {
  const ops::Weights weights = load(backend(), {random_blocks(BlockType::kQ80, 1, 64)});
  Matrix input = exact_input(4, 64);
  input.values[40] = NAN;
  input.values[64] = INFINITY;
  std::fill_n(&input.values[128], 64, 0.0F);
  const std::vector<float> output = multiply(backend(), weights, input);
  EXPECT_TRUE(std::isnan(output[0]) && std::isnan(output[1]) && output[2] == 0 && std::isfinite(output[3]));
}

TEST_P(CpuBlocks, AStackThatDoesNotMeetAtStripsIsExact) {
  const std::vector<StoredTensor> stack{random_blocks(BlockType::kQ40, 8, 64),
                                        random_blocks(BlockType::kQ40, 8, 64)};
  ops::Weights odd;
  ops::Weights even;
  backend().load({{stack, {}, &odd}, {{stack[0]}, {}, &even}});
  const Matrix input = exact_input(2, 64);
  EXPECT_TRUE(
      are_close(multiply(backend(), odd, input), multiply(reference, load(reference, stack), input), 1e-5));
}

}  // namespace
}  // namespace tolka::testing
