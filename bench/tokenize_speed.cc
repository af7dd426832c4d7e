// Usage: tokenize_speed FOLDER FILE
// Encodes each line of a file once, on one thread, and prints the tokens and the seconds. tokenize_speed.py
// starts it.

#include <chrono>
#include <fstream>
#include <iostream>

#include "text/byte_pair_tokenizer.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const auto tokenizer = tolka::text::BytePairTokenizer::read(argv[1]);
  std::ifstream input(argv[2]);
  std::vector<std::string> lines;
  for (std::string line; std::getline(input, line);) lines.push_back(line);

  size_t tokens = 0;
  const auto start = std::chrono::steady_clock::now();
  for (const std::string& line : lines) tokens += tokenizer->encode(line).size();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::cout << tokens << ' ' << seconds.count() << '\n';
}
