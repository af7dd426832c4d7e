// Weights that keep the format of their file: one row for each output, read in place where the file is
// mapped. The matrices of a stack stay apart, as ops::Weights::parts.
#pragma once

#include "ops/weights.h"

namespace tolka::cpu {

// Their rows are whole cache lines of inputs.
constexpr Index kStoredStep = 32;

// Whether a kernel reads these matrices' format on this processor.
bool stays_as_stored(const ops::WeightsSource& source);
// Fills in the target but for its bias. A matrix that cannot be read in place, such as a transposed one, is
// copied in its own type. Returns the bytes that are mapped.
Index keep_as_stored(const ops::WeightsSource& source);

// Calls body(rows, offset) for each run of the outputs [first, first + count) that lies in one part.
template <typename Body>
void for_each_part(const ops::Weights& weights, Index first, Index count, const Body& body) {
  Index offset = 0;
  for (const Tensor& part : weights.parts) {
    const Index rows = std::min(count - offset, part.rows - first);
    if (rows > 0) {
      // It does not own the memory: threads would contend for the count of references.
      body(Tensor{nullptr, part.row(first), part.dtype, rows, part.cols, part.stride}, offset);
      offset += rows;
    }
    first = std::max<Index>(first - part.rows, 0);
  }
}

}  // namespace tolka::cpu
