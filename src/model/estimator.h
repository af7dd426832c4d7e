// COMET: a learned mix of an encoder's layers makes a vector of each text, and a small network scores a
// translation by the vectors of its texts.
#pragma once

#include "model/transformer.h"

namespace tolka::model {

// Encodes the pass, and adds each sequence's vector to its row of `vectors`, which is float32.
void add_text_vectors(const Transformer& model, Pass pass, const Tensor& spans, const Tensor& vectors);

// float32 [ops::Triples, 1], before any sigmoid. The network is never quantised, since the products of the
// encoder's outlier channels would leave the other features no steps.
Tensor estimate(const Transformer& model, const Tensor& vectors, const Tensor& triples);

}  // namespace tolka::model
