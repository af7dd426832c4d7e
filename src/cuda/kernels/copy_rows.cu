// A thread for each PACK elements. Between equal types the bits are copied, which serves int32 too.

#include "cuda/kernels/prelude.cuh"

extern "C" __global__ void copy_rows(CopyRowsArguments a) {
  using Source = Element<SOURCE_TYPE>;
  using Target = Element<TARGET_TYPE>;
  await_inputs();
  const long long index = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  const int row = index / (a.cols / PACK);
  const int column = index % (a.cols / PACK) * PACK;
  if (row >= a.rows) return;
  const int place = a.places != nullptr ? a.places[row] : row;
  if (place < 0) return;
  const Pack<Source, PACK> pack = load_pack<PACK>(row_of<Source>(a.source, row) + column);
#if SOURCE_TYPE == TARGET_TYPE
  store_pack(pack, row_of<Target>(a.target, place) + column);
#else
  store_pack(convert<Target>(convert<float>(pack)), row_of<Target>(a.target, place) + column);
#endif
}
