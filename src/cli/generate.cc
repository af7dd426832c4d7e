#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/generate_flags.h"
#include "cli/good_models.h"
#include "core/ascii.h"
#include "core/error.h"
#include "formats/json_file.h"

namespace tolka::cli {
namespace {

struct Arguments : GenerateArguments {
  std::optional<std::string> prompt;
  std::optional<std::string> input;
};

void declare(const Command& command, Arguments& arguments) {
  add_common_flags(command, arguments.common);
  command.advise_model([&arguments] {
    return arguments.prompt || arguments.input ? good_language_model()
                                               : good_language_model().with({"-p", "Why is the sky blue?"});
  });
  command.add("-p,--prompt", "TEXT", arguments.prompt, "What to answer, or to continue; it may be empty");
  command.add("-i,--input", "FILE", arguments.input,
              "A prompt on each line, or in a .jsonl file a chat; writes a line of JSON for each");
  command.add_switch("--raw", arguments.given.raw, "Continue the text, even with an instruct model");
  add_generate_flags(command, arguments);
}

void check(const Arguments& arguments) {
  require<OptionError>(arguments.prompt.has_value() != arguments.input.has_value(),
                       "give either --prompt, or a file of prompts as --input");
}

// Other keys are the user's own, such as an id.
std::future<Continuation> start_record(const Generator& generator, const std::string& line,
                                       const GenerateOptions& options) {
  const nlohmann::json record = formats::parse_json(line);
  const auto text_in = [](const nlohmann::json& object, const char* key) {
    require(object.contains(key) && object[key].is_string(), "a text is needed as \"{}\"", key);
    return object[key].get<std::string>();
  };
  if (!record.contains("messages")) return generator.generate_async(text_in(record, "prompt"), options);
  require(record["messages"].is_array(), "\"messages\" must be a list");
  std::vector<ChatMessage> messages;
  for (const nlohmann::json& message : record["messages"])
    messages.push_back({text_in(message, "role"), text_in(message, "content")});
  return generator.chat_async(messages, options);
}

void answer_lines(const Arguments& arguments) {
  GenerateOptions options = arguments.options();
  text::LineReader reader(*arguments.input, arguments.common.encoding);
  const std::string name = lower_case(*arguments.input);
  const bool has_records = ends_with(name, ".jsonl") || ends_with(name, ".jsonl.gz");
  LineJob job(arguments.common);
  const auto generator = job.load<Generator>();
  const GenerateOptions shown = options;
  std::string line;
  const auto start = [&]() -> std::optional<Pipeline<Continuation>::Item> {
    do {
      if (!reader.next(line)) return std::nullopt;
    } while (has_records && trim(line).empty());
    Pipeline<Continuation>::Item item{{}, static_cast<Index>(line.size()), reader.fraction_read()};
    at_line(reader, reader.line_number(), [&] {
      item.result =
          has_records ? start_record(generator, line, options) : generator.generate_async(line, options);
    });
    if (options.seed) ++*options.seed;  // Equal lines get different samples.
    return item;
  };
  job.run<Continuation>({&reader}, start,
                        [&](const Continuation& answer, Index /*line*/) { return json_of(answer, shown); });
}

void run(const Arguments& given) {
  if (given.input) return answer_lines(given);
  Arguments arguments = given;
  arguments.common.load.batch_size = 1;
  const GenerateOptions options = arguments.options();
  LineJob job(arguments.common);
  const auto generator = job.load<Generator>();
  write_answer(job, arguments, options,
               [&](const GenerateOptions& own) { return generator.generate(*arguments.prompt, own); });
  job.finish();
}

}  // namespace

void add_generate(Program& program) {
  program.add("generate", "Answer or continue a prompt with a language model", declare, run, check);
}

}  // namespace tolka::cli
