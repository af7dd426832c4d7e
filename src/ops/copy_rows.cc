#include "ops/copy_rows.h"

#include <cstring>

#include "core/error.h"
#include "ops/training/tape.h"

namespace tolka::ops {

void copy_rows(Backend& backend, const Tensor& source, const Tensor& target, const Tensor& places) {
  require(source.cols == target.cols && (source.dtype == DType::kInt32) == (target.dtype == DType::kInt32),
          "copy_rows: cannot copy {} columns of {} to {} of {}", source.cols, name_of(source.dtype),
          target.cols, name_of(target.dtype));
  require(places ? places.rows == source.rows : target.rows >= source.rows,
          "copy_rows: not all of the {} rows have a place", source.rows);
  submit(backend, CopyRows{source, target, places});
}

void reference(const CopyRows& op) {
  for (Index row = 0; row < op.source.rows; ++row) {
    const Index place = op.places ? op.places.as<int>()[row] : row;
    if (place >= 0)
      std::memcpy(op.target.row(place), op.source.row(row), op.source.cols * size_of(op.source.dtype));
  }
}

}  // namespace tolka::ops
