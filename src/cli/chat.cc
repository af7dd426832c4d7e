#include <unistd.h>

#include <cstdio>

#include "cli/commands.h"
#include "cli/generate_flags.h"
#include "cli/good_models.h"
#include "core/ascii.h"
#include "core/error.h"

namespace tolka::cli {
namespace {

void declare(const Command& command, GenerateArguments& arguments) {
  add_model_flags(command, arguments.common);
  command.advise_model(good_language_model);
  arguments.common.load.batch_size = 1;
  add_generate_flags(command, arguments);
}

// A line, or several if they end in a backslash.
std::optional<std::string> read_message(text::LineReader& reader, bool shows_prompt) {
  std::string message;
  for (std::string line;;) {
    if (shows_prompt) std::fputs(message.empty() ? "\n> " : "  ", stderr);
    if (!reader.next(line)) return message.empty() ? std::nullopt : std::optional(message);
    message += line;
    if (!ends_with(line, "\\")) return message;
    message.back() = '\n';
  }
}

// Drops the oldest turns until the answer has room. Returns how many.
int forget_to_fit(const Generator& generator, const GenerateOptions& options,
                  std::vector<ChatMessage>& messages) {
  const int positions = generator.max_tokens();
  const auto room =
      static_cast<size_t>(positions - std::min(options.max_length.value_or(positions), positions / 4));
  int turns = 0;
  for (; messages.size() > 1 && generator.chat_tokens(messages, options).size() > room; ++turns)
    messages.erase(messages.begin(), messages.begin() + 2);
  return turns;
}

void run(const GenerateArguments& arguments) {
  const GenerateOptions options = arguments.options();
  text::LineReader reader("-");
  LineJob job(arguments.common);
  const auto generator = job.load<Generator>();
  generator.chat_tokens({{"user", "Hello"}},
                        options);  // Refuses a model that cannot chat before anyone types.
  const bool is_typed = isatty(STDIN_FILENO) != 0;
  if (is_typed) job.status().note("/clear starts anew, a backslash continues a line, and Ctrl-D ends");
  std::vector<ChatMessage> history;
  while (const std::optional<std::string> message = read_message(reader, is_typed)) {
    if (trim(*message) == "/clear") history.clear();
    if (trim(*message) == "/clear" || trim(*message).empty()) continue;
    std::vector<ChatMessage> messages = history;
    messages.push_back({"user", *message});
    try {
      const int forgotten = forget_to_fit(generator, options, messages);
      const Continuation answer = write_answer(
          job, arguments, options, [&](const GenerateOptions& own) { return generator.chat(messages, own); });
      if (forgotten > 0)
        job.status().note(fmt::format("left out the oldest turns ({}), for lack of room", forgotten));
      messages.push_back({"assistant", answer.text, answer.reasoning});
      history = std::move(messages);
    } catch (const OptionError&) {
      throw;
    } catch (const Error& error) {
      if (!is_typed) fail("{}, line {}: {}", reader.name(), reader.line_number(), error.what());
      job.status().say(error.what());
    }
  }
  if (is_typed) std::fputs("\n", stderr);
  job.finish();
}

}  // namespace

void add_chat(Program& program) {
  program.add("chat", "Talk with an instruct model", declare, run);
}

}  // namespace tolka::cli
