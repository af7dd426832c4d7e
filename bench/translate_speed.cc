// Times a loaded, warm Translator through the public API, text in and text out. run.py starts it.

#include "harness.h"
#include "tolka/translator.h"

namespace {

struct Arguments {
  std::string model;
  std::string input;
  std::string output;
  tolka::LoadOptions load;
  tolka::TranslateOptions options;
  bool one_at_a_time = false;
  size_t warm_up_lines = 32;
};

std::vector<std::string> read_lines(const std::string& path) {
  std::ifstream input(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(input, line);) lines.push_back(line);
  return lines;
}

std::vector<tolka::Translation> translate(const tolka::Translator& translator,
                                          const std::vector<std::string>& lines, size_t count,
                                          const Arguments& arguments) {
  std::vector<std::future<tolka::Translation>> futures;
  for (size_t i = 0; i < count; ++i) {
    futures.push_back(translator.translate_async(lines[i], arguments.options));
    if (arguments.one_at_a_time) futures.back().wait();
  }
  std::vector<tolka::Translation> translations;
  translations.reserve(count);
  for (auto& future : futures) translations.push_back(future.get());
  return translations;
}

void measure(const Arguments& arguments) {
  const std::vector<std::string> lines = read_lines(arguments.input);
  const tolka::Translator translator(arguments.model, arguments.load);
  for (size_t left = arguments.warm_up_lines; left > 0 && !lines.empty();)
    left -= translate(translator, lines, std::min(lines.size(), left), arguments).size();
  std::vector<tolka::Translation> translations;
  tolka::bench::report([&] {
    translations = translate(translator, lines, lines.size(), arguments);
    std::int64_t tokens = 0;
    for (const tolka::Translation& translation : translations) tokens += translation.token_count;
    return tokens;
  });
  std::ofstream output(arguments.output);
  for (const tolka::Translation& translation : translations) output << translation.text << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Measures translation speed, and prints it as JSON.");
  tolka::bench::add_load_flags(app, arguments.model, arguments.load);
  app.add_option("--input", arguments.input)->required()->check(CLI::ExistingFile);
  app.add_option("--output", arguments.output, "Receives the translations");
  app.add_option("--beam", arguments.options.beam);
  app.add_option("--min-length", arguments.options.min_length);
  app.add_option("--max-length", arguments.options.max_length);
  app.add_flag("--raw", arguments.options.raw);
  app.add_flag("--one-at-a-time", arguments.one_at_a_time, "Waits for each line before it starts the next");
  app.add_option("--warm-up-lines", arguments.warm_up_lines, "Beyond the input's end, it starts again");
  return tolka::bench::run(app, argc, argv, [&] { measure(arguments); });
}
