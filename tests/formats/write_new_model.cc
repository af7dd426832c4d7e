// For the peer tests: writes a model that is made from scratch, with random weights.

#include <cstdio>

#include "formats/own/folder.h"
#include "support/new_model.h"

int main(int argc, char** argv) try {
  using namespace tolka;
  if (argc != 3)
    throw std::runtime_error("usage: write_new_model SENTENCEPIECE_MODEL|BYTE_PAIR_FOLDER FOLDER");
  const bool translates = !std::filesystem::is_directory(argv[1]);
  formats::StoredModel model = testing::new_random_model(translates);
  if (translates) {
    formats::use_joint_pieces(read_file(argv[1], 1 << 24), model);
  } else {
    formats::use_byte_pairs(argv[1], model);
  }
  formats::write_model(argv[2], model);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
