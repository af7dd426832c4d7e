#include "support/peer_readers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tolka::testing::accepts(tolka::testing::read_marian_model, data, size);
  return 0;
}
