// Usage: run_byte_pairs FOLDER
// Answers each line of JSON: a string with its ids, and a list of ids with its text.

#include <iostream>
#include <nlohmann/json.hpp>

#include "text/byte_pair_tokenizer.h"

int main(int argc, char** argv) {
  using Json = nlohmann::json;
  if (argc != 2) return 2;
  const auto tokenizer = tolka::text::BytePairTokenizer::read(argv[1]);
  for (std::string line; std::getline(std::cin, line);) {
    const Json given = Json::parse(line);
    std::cout << (given.is_string() ? Json(tokenizer->encode(given.get<std::string>()))
                                    : Json(tokenizer->decode(given.get<tolka::text::Tokens>())))
              << '\n';
  }
}
