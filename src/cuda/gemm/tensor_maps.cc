#include "cuda/gemm/tensor_maps.h"

#include <vector>

#include "cuda/runtime/driver.h"

namespace tolka::cuda {
namespace {

struct Dimension {
  Index size;
  Index step;  // In rows.
  int box;
};

// The dimensions are those beside the columns, the fastest first.
TensorMap encode(const Tensor& tensor, int box_bytes, const std::vector<Dimension>& dimensions) {
  constexpr int kFetch256 = 3;
  const Index size = size_of(tensor.dtype);
  const int unsigned_type = size == 1 ? 0 : 1;
  const int swizzle = box_bytes == 64 ? 2 : 3;
  std::vector<uint64_t> sizes{static_cast<uint64_t>(tensor.cols)};
  std::vector<uint64_t> strides;
  std::vector<unsigned> box{static_cast<unsigned>(box_bytes / size)};
  for (const Dimension& dimension : dimensions) {
    sizes.push_back(dimension.size);
    strides.push_back(dimension.step * tensor.stride * size);
    box.push_back(dimension.box);
  }
  const unsigned steps[] = {1, 1, 1, 1};
  TensorMap map{};
  check(driver().encode_tensor_map(&map, unsigned_type, static_cast<unsigned>(sizes.size()), tensor.data,
                                   sizes.data(), strides.data(), box.data(), steps, 0, swizzle, kFetch256, 0),
        "describe a matrix");
  return map;
}

}  // namespace

TensorMap tensor_map(const Tensor& tensor, int box_rows, int box_bytes) {
  return tensor ? encode(tensor, box_bytes, {{tensor.rows, 1, box_rows}}) : TensorMap{};
}

TensorMap tensor_map(const Tensor& tensor, const Strips& strips, int box_strips, int box_bytes) {
  return encode(
      tensor, box_bytes,
      {{8, strips.line_step, 8}, {2, strips.half_step, 2}, {strips.count, strips.step, box_strips}});
}

}  // namespace tolka::cuda
