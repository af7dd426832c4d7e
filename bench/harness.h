// What the programs that time the public API share.
#pragma once

#include <CLI/CLI.hpp>
#include <chrono>
#include <fstream>
#include <iostream>
#include <map>

#include "tolka/error.h"
#include "tolka/load_options.h"

namespace tolka::bench {

inline void add_load_flags(CLI::App& app, std::string& model, LoadOptions& load) {
  const std::map<std::string, Precision> precisions{{"float32", Precision::kFloat32},
                                                    {"float16", Precision::kFloat16},
                                                    {"bfloat16", Precision::kBFloat16},
                                                    {"int8", Precision::kInt8},
                                                    {"fp8", Precision::kFp8}};
  app.add_option("--model", model)->required();
  app.add_option("--device", load.device);
  app.add_option("--precision", load.precision)->transform(CLI::CheckedTransformer(precisions));
  app.add_option("--threads", load.threads);
  app.add_option("--batch-size", load.batch_size);
}

// Prints the tokens that `work` returns, its time and the process's peak memory, as JSON.
inline void report(const std::function<std::int64_t()>& work) {
  const auto start = std::chrono::steady_clock::now();
  const std::int64_t tokens = work();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  long kilobytes = 0;
  status >> kilobytes;
  std::cout << R"({"tokens": )" << tokens << R"(, "seconds": )" << elapsed.count()
            << R"(, "peak_kilobytes": )" << kilobytes << "}\n";
}

inline int run(CLI::App& app, int argc, char** argv, const std::function<void()>& measure) {
  CLI11_PARSE(app, argc, argv);
  try {
    measure();
    return 0;
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace tolka::bench
