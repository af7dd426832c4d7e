#include "support/peer_readers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tolka::testing::accepts(tolka::testing::read_llmc_checkpoint, data, size);
  return 0;
}
