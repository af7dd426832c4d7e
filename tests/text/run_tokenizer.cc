// Usage: run_tokenizer FOLDER
// Writes the tokenizer's frame, and then answers each line of JSON: a list of ids with its text, and a string
// with two lists of ids, of which the second has special tokens recognised.

#include <iostream>
#include <nlohmann/json.hpp>

#include "text/tokenizer_json.h"

int main(int argc, char** argv) {
  using Json = nlohmann::json;
  using namespace tolka::text;
  if (argc != 2) return 2;
  const FileContents contents = read_files(argv[1], tokenizer_json_file_names());
  const auto tokenizer = read_tokenizer_json({contents, argv[1]});
  std::cout << Json::array({tokenizer->frame().before, tokenizer->frame().after}) << '\n';
  for (std::string line; std::getline(std::cin, line);) {
    const Json given = Json::parse(line);
    if (given.is_string()) {
      const auto text = given.get<std::string>();
      std::cout << Json::array({tokenizer->encode(text), tokenizer->encode_with_special(text)}) << '\n';
    } else {
      std::cout << Json(tokenizer->decode(given.get<Tokens>())) << '\n';
    }
  }
}
