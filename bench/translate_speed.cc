// Times a loaded, warm Translator through the public API, text in and text out. run.py starts it.

#include <CLI/CLI.hpp>
#include <chrono>
#include <fstream>
#include <iostream>
#include <map>

#include "tolka/translator.h"

namespace {

struct Arguments {
  std::string model;
  std::string input;
  std::string output;
  std::string lengths;
  tolka::LoadOptions load;
  tolka::TranslateOptions options;
  bool one_at_a_time = false;
  size_t warm_up_lines = 32;
};

struct Line {
  std::string text;
  tolka::TranslateOptions options;
};

std::vector<Line> read_lines(const Arguments& arguments) {
  std::ifstream input(arguments.input);
  std::ifstream lengths(arguments.lengths);
  std::vector<Line> lines;
  for (Line line{"", arguments.options}; std::getline(input, line.text);) {
    if (int length = 0; lengths >> length) line.options.min_length = line.options.max_length = length;
    lines.push_back(line);
  }
  return lines;
}

std::vector<tolka::Translation> translate(const tolka::Translator& translator, const std::vector<Line>& lines,
                                          size_t count, bool one_at_a_time) {
  std::vector<std::future<tolka::Translation>> futures;
  for (size_t i = 0; i < count; ++i) {
    futures.push_back(translator.translate_async(lines[i].text, lines[i].options));
    if (one_at_a_time) futures.back().wait();
  }
  std::vector<tolka::Translation> translations;
  translations.reserve(count);
  for (auto& future : futures) translations.push_back(future.get());
  return translations;
}

long peak_kilobytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  long kilobytes = 0;
  status >> kilobytes;
  return kilobytes;
}

void measure(const Arguments& arguments) {
  using Clock = std::chrono::steady_clock;
  const std::vector<Line> lines = read_lines(arguments);
  const tolka::Translator translator(arguments.model, arguments.load);
  translate(translator, lines, std::min(lines.size(), arguments.warm_up_lines), arguments.one_at_a_time);
  const Clock::time_point start = Clock::now();
  const std::vector<tolka::Translation> translations =
      translate(translator, lines, lines.size(), arguments.one_at_a_time);
  const std::chrono::duration<double> elapsed = Clock::now() - start;

  std::ofstream output(arguments.output);
  std::int64_t tokens = 0;
  for (const tolka::Translation& translation : translations) {
    output << translation.text << '\n';
    tokens += translation.token_count;
  }
  std::cerr << translator.description() << '\n';
  std::cout << R"({"tokens": )" << tokens << R"(, "seconds": )" << elapsed.count()
            << R"(, "peak_kilobytes": )" << peak_kilobytes() << "}\n";
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, tolka::Precision> precisions{{"float32", tolka::Precision::kFloat32},
                                                           {"float16", tolka::Precision::kFloat16},
                                                           {"bfloat16", tolka::Precision::kBFloat16},
                                                           {"int8", tolka::Precision::kInt8}};
  Arguments arguments;
  CLI::App app("Measures translation speed, and prints it as JSON.");
  app.add_option("--model", arguments.model)->required();
  app.add_option("--input", arguments.input)->required()->check(CLI::ExistingFile);
  app.add_option("--output", arguments.output, "Receives the translations");
  app.add_option("--lengths", arguments.lengths, "Forces each line's output to a number of tokens")
      ->check(CLI::ExistingFile);
  app.add_option("--device", arguments.load.device);
  app.add_option("--precision", arguments.load.precision)->transform(CLI::CheckedTransformer(precisions));
  app.add_option("--threads", arguments.load.threads);
  app.add_option("--batch-size", arguments.load.batch_size);
  app.add_option("--beam", arguments.options.beam);
  app.add_option("--max-length", arguments.options.max_length);
  app.add_flag("--one-at-a-time", arguments.one_at_a_time, "Waits for each line before it starts the next");
  app.add_option("--warm-up-lines", arguments.warm_up_lines);
  CLI11_PARSE(app, argc, argv);
  try {
    measure(arguments);
  } catch (const tolka::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
