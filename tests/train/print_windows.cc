// Prints the sequences that a language model is trained on, one a line, so that a peer can be given the same.

#include <iostream>
#include <string>

#include "corpus/windows.h"

int main(int argc, char** argv) {
  using namespace tolka::corpus;
  if (argc != 5) {
    std::cerr << "usage: print_windows SHARDS SEED LENGTH COUNT\n";
    return 2;
  }
  const auto batches =
      window_batches(TokenSource::of_shards({argv[1]}, 1 << 16), std::stoul(argv[2]), std::stol(argv[3]), 1);
  for (long count = std::stol(argv[4]); count > 0; --count) {
    const Batch batch = batches->next().value();
    for (const int token : batch.examples.front().target) std::cout << token << ' ';
    std::cout << '\n';
  }
}
