#include <algorithm>
#include <mutex>
#include <sstream>

#include "cli/commands.h"
#include "cli/good_models.h"
#include "cli/pooling_flag.h"
#include "console/status.h"
#include "core/error.h"
#include "core/ranges.h"
#include "serve/server.h"
#include "text/line_reader.h"
#include "text/unicode.h"

namespace tolka::cli {
namespace {

constexpr const char* kKeysVariable = "TOLKA_API_KEYS";

struct Arguments {
  serve::Settings settings;
  std::vector<std::string> poolings;
  std::optional<std::string> key_file;
  bool quiet = false;
};

void declare(const Command& command, Arguments& arguments) {
  serve::Settings& settings = arguments.settings;
  command
      .add("-m,--model", "[NAME=]MODEL", settings.models,
           "A model; repeat it for more. A NAME such as en-de gives its languages")
      .required();
  command.advise_model([] { return good_translator(); });
  command.add("--pooling", "[NAME=]MODE", arguments.poolings,
              "cls, mean, max or last, for the encoder NAME or for all (default: as their files say)");
  command.add("--host", "ADDRESS", settings.host, "Where to listen (default: 127.0.0.1, this machine only)");
  command.add("--port", "N", settings.port, "0 takes any that is free (default: 5000)");
  command.add_device(settings.load,
                     "auto is float16 on a GPU; on a CPU, int8 for a translator and else float32");
  command.add("--batch-size", "N", settings.load.batch_size,
              "The most sentences that a model decodes at once (default: by device)");
  command.add("--memory", "MB", settings.memory_megabytes,
              "For the loaded models (default: three quarters of what is free)");
  command.add("--api-key-file", "FILE", arguments.key_file,
              "The keys that clients may use, one a line; also see TOLKA_API_KEYS");
  command.add("--allow-origin", "ORIGIN", settings.origins,
              "A site whose pages may call the server; repeat it for more");
  command.add("--max-body", "BYTES", settings.max_body_bytes, "Of a request or a message (default: 4194304)");
  command.add("--max-sound", "BYTES", settings.max_sound_bytes,
              "Of a request to transcribe (default: 67108864)");
  command.add("--max-file", "BYTES", settings.max_file_bytes,
              "Of a request to translate a file (default: 67108864)");
  command.add("--keep-files", "SECONDS", settings.file_seconds,
              "Until a translated file is deleted (default: 1800)");
  command.add("--max-connections", "N", settings.max_connections, "Open at once (default: 2048)");
  command.add("--max-requests", "N", settings.max_requests, "That wait or run at once (default: 1024)");
  command.add("--idle-timeout", "SECONDS", settings.idle_seconds,
              "For a client that sends or reads nothing (default: 60)");
  command.add_switch("-q,--quiet", arguments.quiet, "Show only warnings and errors");
}

void check(const serve::Settings& settings) {
  check_range("--port", settings.port, 0, 65535);
  check_range("--memory", settings.memory_megabytes, 0, Index{1} << 30);
  check_range("--max-body", settings.max_body_bytes, 1, Index{1} << 30);
  check_range("--max-sound", settings.max_sound_bytes, 1, Index{1} << 32);
  check_range("--max-file", settings.max_file_bytes, 1, Index{1} << 29);
  check_range("--keep-files", settings.file_seconds, 1, 1 << 20);
  check_range("--max-connections", settings.max_connections, 1, 1 << 20);
  check_range("--max-requests", settings.max_requests, 1, 1 << 15);
  check_range("--idle-timeout", settings.idle_seconds, 1, 1 << 20);
}

void add_pooling(const std::string& argument, serve::Settings& settings) {
  const size_t start = argument.rfind('=') + 1;  // 0 if there is no name.
  const auto words = pooling_words();
  const auto word = std::find_if(words.begin(), words.end(),
                                 [&](const auto& entry) { return entry.first == argument.substr(start); });
  require<OptionError>(word != words.end(), "--pooling is '{}', but its mode must be cls, mean, max or last",
                       printable(argument));
  (start == 0 ? settings.load.pooling : settings.poolings[argument.substr(0, start - 1)]) = word->second;
}

// A file or a variable with no key is refused, as the server would then be open to all.
std::vector<std::string> keys_of(const Arguments& arguments) {
  std::vector<std::string> keys;
  if (arguments.key_file) {
    text::LineReader reader(*arguments.key_file);
    for (std::string line; reader.next(line);) {
      const std::string_view key = text::trim(line);
      if (key.empty() || key.front() == '#') continue;
      require<OptionError>(key.find_first_of(" \t") == std::string_view::npos,
                           "{}, line {}: a key has no spaces; start a comment's line with #", reader.name(),
                           reader.line_number());
      keys.emplace_back(key);
    }
    require<OptionError>(!keys.empty(), "{} has no API key", reader.name());
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
  if (const char* variable = std::getenv(kKeysVariable)) {
    const size_t before = keys.size();
    std::istringstream words(variable);
    for (std::string key; words >> key;) keys.push_back(key);
    require<OptionError>(keys.size() > before, "{} has no API key", kKeysVariable);
  }
  return keys;
}

void run(const Arguments& arguments) {
  serve::Settings settings = arguments.settings;
  check(settings);
  for (const std::string& pooling : arguments.poolings) add_pooling(pooling, settings);
  settings.keys = keys_of(arguments);
  Status status(arguments.quiet);
  std::mutex mutex;
  settings.note = [&](const std::string& text) {
    const std::lock_guard lock(mutex);
    status.note(text);
  };
  settings.warn = [&](const std::string& text) {
    const std::lock_guard lock(mutex);
    status.say("tolka: warning: " + text);
  };
  status.follow_downloads(settings.load);
  serve::run_server(settings, [&](const std::string& address) { settings.note("listening on " + address); });
}

}  // namespace

void add_serve(Program& program) {
  program.add("serve", "Answer many clients over HTTP and WebSocket", declare, run);
}

}  // namespace tolka::cli
