#include "cli/commands.h"
#include "cli/line_job.h"
#include "core/error.h"
#include "tolka/generator.h"

namespace tolka::cli {
namespace {

struct Arguments {
  CommonArguments common;
  std::string prompt;
  GenerateOptions options;
  std::optional<int64_t> seed;
};

void declare(const Command& command, Arguments& arguments) {
  GenerateOptions& options = arguments.options;
  add_model_flags(command, arguments.common);
  arguments.common.load.batch_size = 1;
  command.add("-p,--prompt", "TEXT", arguments.prompt, "The text to continue; it may be empty").required();
  command.add("--max-length", "N", options.max_length, "The most tokens to add (default: all that fit)");
  command.add("--temperature", "T", options.temperature,
              "0 is greedy (default: the model's, or 0; 1 with one of the next three flags)");
  command.add("--top-k", "K", options.top_k, "Sample among the K likeliest tokens");
  command.add("--top-p", "P", options.top_p,
              "Sample among the likeliest tokens whose probabilities sum to P");
  command.add("--seed", "N", arguments.seed, "Makes sampling repeatable");
}

void run(const Arguments& arguments) {
  LineJob job(arguments.common, {});
  const auto generator = job.load<Generator>();
  GenerateOptions options = arguments.options;
  options.seed = arguments.seed;
  options.on_text = [&job](std::string_view piece) {
    job.write_now(piece);
    return true;
  };
  const Continuation continuation = generator.generate(arguments.prompt, options);
  job.end_line(continuation.token_count);
  if (continuation.reached_limit && continuation.token_count != options.max_length) {
    job.status().note(fmt::format("stopped after {} tokens, at the model's limit", continuation.token_count));
  }
  job.finish();
}

}  // namespace

void add_generate(Program& program) {
  program.add("generate", "Continue a prompt with a language model", declare, run);
}

}  // namespace tolka::cli
