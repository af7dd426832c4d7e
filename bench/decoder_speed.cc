// Times prefill and decoding apart, through the public API, and prints a line of JSON for each job.
// real_sizes.py starts it, with a model in which each letter is a token, and each token has text.

#include <algorithm>
#include <random>

#include "harness.h"
#include "tolka/generator.h"

namespace {

struct Arguments {
  std::string model;
  tolka::LoadOptions load;
  std::vector<int> streams;  // Of each job.
  std::vector<int> prompts;
  int length = 128;
  int runs = 3;
};

using Clock = std::chrono::steady_clock;

struct Speeds {
  double prefill;
  double decoding;
  double output;  // All new tokens, over all the time.
};

// Prefill lasts until every stream has its first token. The tokens after that are those of decoding.
Speeds run_job(const tolka::Generator& generator, const std::vector<std::string>& prompts, int length) {
  std::vector<std::vector<Clock::time_point>> arrivals(prompts.size());
  std::vector<std::future<tolka::Continuation>> futures(prompts.size());
  const auto start = Clock::now();
  for (size_t i = 0; i < prompts.size(); ++i) {
    tolka::GenerateOptions options;
    options.raw = true;
    options.temperature = 0;
    options.min_length = options.max_length = 1 + length;
    options.on_text = [&own = arrivals[i]](std::string_view) {
      own.push_back(Clock::now());
      return true;
    };
    futures[i] = generator.generate_async(prompts[i], options);
  }
  for (auto& future : futures) future.get();
  const auto end = Clock::now();
  auto prefilled = start;
  for (const auto& own : arrivals) prefilled = std::max(prefilled, own.at(0));
  double decoded = 0;
  for (const auto& own : arrivals)
    decoded += static_cast<double>(own.end() - std::upper_bound(own.begin(), own.end(), prefilled));
  using Seconds = std::chrono::duration<double>;
  return {static_cast<double>(prompts.size() * prompts[0].size()) / Seconds(prefilled - start).count(),
          decoded / Seconds(end - prefilled).count(),
          static_cast<double>(prompts.size()) * (1 + length) / Seconds(end - start).count()};
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void measure(const Arguments& arguments) {
  if (arguments.streams.size() != arguments.prompts.size())
    throw tolka::Error("--streams and --prompts need one number each for every job");
  const tolka::Generator generator(arguments.model, arguments.load);
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (size_t job = 0; job < arguments.streams.size(); ++job) {
    std::vector<std::string> prompts(arguments.streams[job], std::string(arguments.prompts[job], ' '));
    std::vector<double> prefill;
    std::vector<double> decoding;
    std::vector<double> output;
    // The first run warms up. No prompt comes twice.
    for (int run = 0; run <= arguments.runs; ++run) {
      for (std::string& prompt : prompts)
        std::generate(prompt.begin(), prompt.end(), [&] { return static_cast<char>('a' + random() % 26); });
      const Speeds speeds = run_job(generator, prompts, arguments.length);
      if (run == 0) continue;
      prefill.push_back(speeds.prefill);
      decoding.push_back(speeds.decoding);
      output.push_back(speeds.output);
    }
    std::cout << R"({"streams": )" << prompts.size() << R"(, "prompt": )" << prompts[0].size()
              << R"(, "prefill": )" << median(prefill) << R"(, "decoding": )" << median(decoding)
              << R"(, "output": )" << median(output) << "}\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Measures the tokens a second of prefill and of decoding, and prints them as JSON.");
  tolka::bench::add_load_flags(app, arguments.model, arguments.load);
  app.add_option("--streams", arguments.streams, "Of each job")->required()->check(CLI::PositiveNumber);
  app.add_option("--prompts", arguments.prompts, "For each job, the tokens of a stream's prompt")
      ->required()
      ->check(CLI::PositiveNumber);
  app.add_option("--length", arguments.length, "The tokens that each stream decodes after its first");
  app.add_option("--runs", arguments.runs)->check(CLI::PositiveNumber);
  return tolka::bench::run(app, argc, argv, [&] { measure(arguments); });
}
