// Translates its arguments, and shows how likely the model finds each translation.

#include <tolka/translator.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: translate MODEL TARGET_LANGUAGE TEXT...\n";
    return 2;
  }
  try {
    const tolka::Translator translator(argv[1]);
    tolka::TranslateOptions options;
    options.to = argv[2];
    for (const tolka::Translation& translation : translator.translate({argv + 3, argv + argc}, options)) {
      std::cout << translation.text << '\t' << translation.log_probability << '\n';
    }
  } catch (const tolka::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
