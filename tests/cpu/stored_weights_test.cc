#include "cpu/stored_weights.h"

#include "cpu/simd/kernels.h"
#include "ops/embed.h"
#include "ops/linear.h"
#include "support/backends.h"
#include "support/scratch.h"

namespace tolka::testing {
namespace {

std::vector<BackendCase> float_cases() {
  std::vector<BackendCase> cases;
  for (const BackendCase& value : cpu_cases()) {
    if (value.type == DType::kFloat32) cases.push_back(value);
  }
  return cases;
}

TOLKA_ON_BACKENDS(StoredWeights, float_cases());

// A random matrix that ends its own file, and starts `offset` bytes into it.
StoredTensor in_file(DType type, Index rows, Index cols, Index offset = 2) {
  std::mt19937 random(rows + cols);
  std::string bytes(offset + rows * cols * size_of(type), '\0');
  from_float(random_matrix(rows, cols, 0.125F, random).values.data(), rows * cols, type, &bytes[offset]);
  const auto file = std::make_shared<const MappedFile>(ScratchFolder().write("weights", bytes));
  return {type, {rows, cols}, {cols, 1}, file->bytes().data() + offset, file};
}

ops::Weights load(ops::Backend& backend, const std::vector<StoredTensor>& matrices) {
  ops::Weights weights;
  backend.load({{matrices, {}, &weights}});
  return weights;
}

// Its values have more bits than either 16-bit type holds.
Matrix random_input(Index rows, Index cols) {
  std::mt19937 random(cols);
  Matrix input = random_matrix(rows, cols, 1, random);
  for (float& value : input.values) value /= 0.9F;
  return input;
}

std::vector<float> multiply(ops::Backend& backend, const ops::Weights& weights, Index rows) {
  return get(backend, ops::linear(backend, put(backend, random_input(rows, weights.inputs)), weights));
}

TEST_P(StoredWeights, AreReadInPlaceAndGiveARowTheSameBitsInAnyBatch) {
  for (const DType type : {DType::kBFloat16, DType::kFloat16}) {
    for (const Index inputs : {32, 1056, 2080}) {
      SCOPED_TRACE(fmt::format("{} inputs in {}", inputs, name_of(type)));
      const std::vector<StoredTensor> stack{in_file(type, 70, inputs), in_file(type, 1, inputs),
                                            in_file(type, 62, inputs)};
      const ops::Weights weights = load(backend(), stack);
      if (type == DType::kBFloat16 || cpu::simd::target().converts_halves) {
        ASSERT_EQ(weights.parts.size(), stack.size());
        for (size_t i = 0; i < stack.size(); ++i) EXPECT_EQ(weights.parts[i].data, stack[i].data);
      }
      const Index most = inputs > 2000 ? 20 : 200;
      const std::vector<float> all = multiply(backend(), weights, most);
      EXPECT_TRUE(are_close(all, multiply(reference, load(reference, stack), most), tolerance()));
      for (const Index rows : {1, 2, 3, 4, 5, 6, 7, 13}) {
        const std::vector<float> some = multiply(backend(), weights, rows);
        EXPECT_TRUE(std::equal(some.begin(), some.end(), all.begin())) << rows << " rows";
      }
    }
  }
}

TEST_P(StoredWeights, MayLieInAnyWay) {
  StoredTensor transposed = in_file(DType::kBFloat16, 64, 37);
  transposed.shape = {37, 64};
  transposed.strides = {1, 37};
  StoredTensor narrowed = in_file(DType::kBFloat16, 9, 75);
  narrowed.shape[1] = 64;
  const std::vector<StoredTensor> in_16_bits{transposed, narrowed,
                                             in_file(DType::kBFloat16, 20, 64, /*offset=*/1)};
  EXPECT_EQ(load(backend(), in_16_bits).format.type, DType::kBFloat16);
  const std::vector<StoredTensor> mixed{narrowed, in_file(DType::kFloat16, 5, 64),
                                        in_file(DType::kFloat32, 5, 64)};
  for (const auto& stack : {in_16_bits, mixed, {in_file(DType::kBFloat16, 9, 50)}}) {
    EXPECT_TRUE(are_close(multiply(backend(), load(backend(), stack), 3),
                          multiply(reference, load(reference, stack), 3), tolerance()));
  }
}

TEST_P(StoredWeights, ServeAsEmbeddingsAndShortlists) {
  const std::vector<int> tokens{299, 0, 64, 7};
  const StoredTensor stored = in_file(DType::kBFloat16, 300, 96);
  const ops::Weights table = load(backend(), {stored});
  const std::vector<float> values = stored.read_all();
  const std::vector<float> logits = multiply(backend(), table, 1);
  std::vector<float> expected_rows;
  std::vector<float> expected_logits;
  for (const int token : tokens) {
    expected_rows.insert(expected_rows.end(), &values[token * table.inputs],
                         &values[token * table.inputs] + table.inputs);
    expected_logits.push_back(logits[token]);
  }
  const Tensor ids = backend().constant(tokens);
  EXPECT_EQ(get(backend(), ops::embed(backend(), {&table, 1, {}}, ids, ids)), expected_rows);
  EXPECT_EQ(multiply(backend(), backend().gather(table, tokens).value(), 1), expected_logits);
}

}  // namespace
}  // namespace tolka::testing
