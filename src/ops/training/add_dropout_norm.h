// In training, the end of one sublayer and the start of the next are one pass over the residual stream.
#pragma once

#include "ops/dropout.h"
#include "ops/norm.h"

namespace tolka::ops {

// sum = stream_norm(stream) + dropout(branch), and output = norm(sum).
struct AddDropoutNorm {
  Tensor stream;  // float32 [rows, width].
  Tensor branch;  // Optional, in the activation type.
  Dropout dropout;
  const Norm* norm = nullptr;  // Optional.
  Tensor sum;                  // float32. It may be the stream, and is without a branch.
  Tensor output;               // In the activation type.
  Tensor moments;              // float32 [rows, 2]: with a norm, each row's mean and inverse deviation.
  // Optional, with a branch. A post-norm stream is normalised a second time here, which costs less than
  // storing it.
  const Norm* stream_norm = nullptr;
};

struct AddDropoutNormBackward {
  Tensor sum;
  Tensor moments;
  Dropout dropout;
  const Norm* norm = nullptr;
  Tensor output_gradient;       // In the activation type, or float32.
  Tensor wide_output_gradient;  // Optional: from the next AddDropoutNorm, whose stream_norm this norm was.
  Tensor sum_gradient;          // Optional: from the sum's other readers.
  Tensor stream_gradient;       // It may be one of the two above.
  Tensor branch_gradient;       // Optional.
  // Optional, and added to: the gradients of the norm's parameters, and the column sums of the branch's.
  Tensor gain_gradient;
  Tensor bias_gradient;
  Tensor branch_bias_gradient;
};

void reference(const AddDropoutNorm& op);
void reference(const AddDropoutNormBackward& op);

}  // namespace tolka::ops
