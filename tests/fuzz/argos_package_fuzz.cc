#include "support/peer_readers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tolka::testing::accepts(tolka::testing::read_argos_package, data, size);
  return 0;
}
