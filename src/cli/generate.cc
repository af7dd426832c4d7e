#include "cli/commands.h"
#include "cli/good_models.h"
#include "cli/search_flags.h"
#include "console/line_job.h"
#include "core/error.h"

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
  command.advise_model([command] {
    return command.is_given("--prompt") ? good_language_model()
                                        : good_language_model().with({"-p", "Once upon a time"});
  });
  arguments.common.load.batch_size = 1;
  command.add("-p,--prompt", "TEXT", arguments.prompt, "The text to continue; it may be empty").required();
  command.add("--max-length", "N", options.max_length, "The most tokens to add (default: all that fit)");
  add_search_flags(command, options, arguments.seed);
  add_ensemble_flags(command, arguments.common.load);
}

void run(const Arguments& arguments) {
  LineJob job(arguments.common);
  const auto generator = job.load<Generator>();
  GenerateOptions options = arguments.options;
  options.seed = arguments.seed;
  options.on_text = [&](std::string_view piece) {
    if (!options.token_scores) job.write_now(piece);
    return true;
  };
  const Continuation continuation = generator.generate(arguments.prompt, options);
  if (options.token_scores) job.write_now(json_of(continuation));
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
