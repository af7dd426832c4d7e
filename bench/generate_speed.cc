// Times a loaded, warm Generator through the public API, with greedy search. generating.py starts it.

#include "harness.h"
#include "tolka/generator.h"

namespace {

struct Arguments {
  std::string model;
  std::string prompt;
  tolka::LoadOptions load;
  int streams = 1;
  int length = 256;
  bool scores = false;
};

void measure(const Arguments& arguments) {
  const tolka::Generator generator(arguments.model, arguments.load);
  int requests = 0;
  const auto generate = [&](int length) {
    if (arguments.scores) return generator.score({arguments.prompt}).front().token_count;
    tolka::GenerateOptions options;
    options.raw = true;
    options.temperature = 0;
    options.min_length = options.max_length = length;
    std::vector<std::future<tolka::Continuation>> futures(arguments.streams);
    for (auto& future : futures) {
      options.cache_key = std::to_string(requests++);  // The peers read each prompt anew.
      future = generator.generate_async(arguments.prompt, options);
    }
    std::int64_t tokens = 0;
    for (auto& future : futures) tokens += future.get().token_count;
    return tokens;
  };
  generate(arguments.length);
  tolka::bench::report([&] { return generate(arguments.length); });
}

}  // namespace

int main(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Measures generation speed, and prints it as JSON.");
  tolka::bench::add_load_flags(app, arguments.model, arguments.load);
  app.add_option("--prompt", arguments.prompt)->required();
  app.add_option("--streams", arguments.streams)->check(CLI::PositiveNumber);
  app.add_option("--length", arguments.length, "The new tokens of each stream");
  app.add_flag("--score", arguments.scores, "Scores the prompt instead");
  return tolka::bench::run(app, argc, argv, [&] { measure(arguments); });
}
