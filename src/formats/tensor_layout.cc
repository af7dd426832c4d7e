#include "formats/tensor_layout.h"

#include <algorithm>

#include "formats/bad_file.h"

namespace tolka::formats {
namespace {

constexpr size_t kMaxRank = 16;
constexpr size_t kMaxNameBytes = 1024;
constexpr Index kMaxElements = Index{1} << 40;
// An empty tensor's other dimensions are backed by no bytes, yet a caller may size a buffer by one of them.
constexpr Index kMaxSpanOfEmpty = Index{1} << 24;

constexpr ElementType kElementTypes[] = {
    {"F32", "torch.float32", "torch.FloatStorage", 4, DType::kFloat32},
    {"F16", "torch.float16", "torch.HalfStorage", 2, DType::kFloat16},
    {"BF16", "torch.bfloat16", "torch.BFloat16Storage", 2, DType::kBFloat16},
    {"F64", "torch.float64", "torch.DoubleStorage", 8, {}},
    {"I64", "torch.int64", "torch.LongStorage", 8, {}},
    {"I32", "torch.int32", "torch.IntStorage", 4, {}},
    {"I16", "torch.int16", "torch.ShortStorage", 2, {}},
    {"I8", "torch.int8", "torch.CharStorage", 1, {}},
    {"U64", "torch.uint64", "", 8, {}},
    {"U32", "torch.uint32", "", 4, {}},
    {"U16", "torch.uint16", "", 2, {}},
    {"U8", "torch.uint8", "torch.ByteStorage", 1, {}},
    {"BOOL", "torch.bool", "torch.BoolStorage", 1, {}},
    {"C64", "torch.complex64", "torch.ComplexFloatStorage", 8, {}},
    {"", "torch.complex128", "torch.ComplexDoubleStorage", 16, {}},
    {"F8_E4M3", "torch.float8_e4m3fn", "", 1, {}},
    {"F8_E5M2", "torch.float8_e5m2", "", 1, {}},
    {"", "", "torch.storage.UntypedStorage", 1, {}},
};

// A stride that is never stepped along may hold anything, so it is given the value of a dense tensor's.
std::vector<Index> effective_strides(const TensorLayout& layout, Index count) {
  std::vector<Index> strides(layout.shape.size());
  Index dense = 1;
  for (size_t i = strides.size(); i-- > 0;) {
    const bool stepped = !layout.strides.empty() && count > 0 && layout.shape[i] > 1;
    strides[i] = stepped ? layout.strides[i] : dense;
    dense *= std::max<Index>(layout.shape[i], 1);
  }
  return strides;
}

bool stays_within(const StoredTensor& tensor, Index offset, Index capacity) {
  if (offset < 0 || offset >= capacity) return false;
  Index room = capacity - 1 - offset;
  for (size_t i = 0; i < tensor.shape.size(); ++i) {
    const Index steps = tensor.shape[i] - 1;
    if (steps == 0) continue;
    if (tensor.strides[i] < 0 || tensor.strides[i] > room / steps) return false;
    room -= steps * tensor.strides[i];
  }
  return true;
}

}  // namespace

const ElementType* find_element_type(std::string_view ElementType::*naming, std::string_view name) {
  for (const ElementType& type : kElementTypes) {
    if (!name.empty() && type.*naming == name) return &type;
  }
  return nullptr;
}

Index count_elements(const TensorLayout& layout) {
  if (layout.shape.size() > kMaxRank) {
    fail_damaged("tensor '{}' has {} dimensions, and the limit is {}", printable(layout.name),
                 layout.shape.size(), kMaxRank);
  }
  const bool empty = std::find(layout.shape.begin(), layout.shape.end(), 0) != layout.shape.end();
  const Index limit = empty ? kMaxSpanOfEmpty : kMaxElements;
  Index product = 1;
  for (const Index extent : layout.shape) {
    if (extent < 0 || extent > limit / product) {
      fail_damaged("tensor '{}' has an impossible shape, with a dimension of {}", printable(layout.name),
                   extent);
    }
    product *= std::max<Index>(extent, 1);
  }
  return empty ? 0 : product;
}

void add_tensor(const TensorLayout& layout, StoredTensors& tensors) {
  const std::string name = printable(layout.name);
  if (layout.name.size() > kMaxNameBytes) {
    fail_damaged("the name of tensor '{}' is longer than {} bytes", name, kMaxNameBytes);
  }
  const Index count = count_elements(layout);
  const Index capacity = static_cast<Index>(layout.storage.size()) / layout.type->size;
  if (count > capacity) {
    fail(
        "tensor '{}' claims {} elements, but its storage holds {}; download the file again, or if the tensor "
        "was expanded, save a contiguous copy of it",
        name, count, capacity);
  }
  StoredTensor tensor;
  tensor.shape = layout.shape;
  tensor.strides = effective_strides(layout, count);
  if (count > 0 && !stays_within(tensor, layout.offset, capacity)) {
    fail_damaged("the offset and strides of tensor '{}' reach outside its storage of {} elements", name,
                 capacity);
  }
  if (!layout.type->dtype) return;
  tensor.dtype = *layout.type->dtype;
  tensor.data = layout.storage.data() + (count > 0 ? layout.offset * layout.type->size : 0);
  if (!tensors.emplace(layout.name, std::move(tensor)).second)
    fail_damaged("tensor '{}' appears twice", name);
}

}  // namespace tolka::formats
