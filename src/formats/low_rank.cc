#include "formats/low_rank.h"

#include <array>

#include "core/thread_pool.h"

namespace tolka::formats {

StoredTensor plus_product(const StoredTensor& matrix, const StoredTensor& up, const StoredTensor& down) {
  constexpr Index kChunk = 32;  // Sums that stay in registers.
  const Index cols = matrix.shape[1];
  const Index padded = round_up(cols, kChunk);
  const Index rank = down.shape[0];
  std::vector<float> downs(rank * padded);
  for (Index k = 0; k < rank; ++k) down.read_row(k, &downs[k * padded]);
  const DType type = matrix.is_quantized() ? DType::kFloat16 : matrix.dtype;
  const auto bytes = std::make_shared<std::string>(matrix.shape[0] * cols * size_of(type), '\0');
  ThreadPool(usable_cores()).run(matrix.shape[0], 64, [&](Index first, Index last, int /*thread*/) {
    std::vector<float> values(padded);
    std::vector<float> ups(rank);
    for (Index row = first; row < last; ++row) {
      matrix.read_row(row, values.data());
      up.read_row(row, ups.data());
      for (Index col = 0; col < padded; col += kChunk) {
        std::array<float, kChunk> sums{};
        for (Index k = 0; k < rank; ++k) {
          for (Index i = 0; i < kChunk; ++i) sums[i] += ups[k] * downs[k * padded + col + i];
        }
        for (Index i = 0; i < kChunk; ++i) values[col + i] += sums[i];
      }
      from_float(values.data(), cols, type, &(*bytes)[row * cols * size_of(type)]);
    }
  });
  return {type, matrix.shape, {cols, 1}, bytes->data(), nullptr, bytes};
}

}  // namespace tolka::formats
