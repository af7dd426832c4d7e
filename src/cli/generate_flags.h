// What `generate` and `chat` share.
#pragma once

#include "cli/search_flags.h"
#include "console/line_job.h"

namespace tolka::cli {

struct GenerateArguments {
  CommonArguments common;
  GenerateOptions given;
  std::optional<int64_t> seed;
  std::vector<std::string> biases;
  bool no_thinking = false;

  GenerateOptions options() const;
};

void add_generate_flags(const Command& command, GenerateArguments& arguments);

// Has `ask` run with the options, and writes the answer as it comes. Reasoning goes to standard error.
Continuation write_answer(LineJob& job, const GenerateArguments& arguments, GenerateOptions options,
                          const std::function<Continuation(const GenerateOptions&)>& ask);

}  // namespace tolka::cli
