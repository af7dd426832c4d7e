#include "core/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <csignal>

#include "core/error.h"
#include "core/files.h"

namespace tolka {
namespace {

constexpr size_t kMaxOutputBytes = 1 << 20;

// Returns an errno value.
int spawn(std::vector<std::string>& command, int output, bool shows_errors, pid_t& child) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!shows_errors) posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// False if the time runs out first.
bool read_to_end(int input, std::chrono::seconds limit, std::string& text) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + limit;
  std::array<char, 4096> buffer{};
  while (Clock::now() < deadline) {
    pollfd waiting{input, POLLIN, 0};
    if (poll(&waiting, 1, 100) <= 0) continue;
    const ssize_t count = read(input, buffer.data(), buffer.size());
    if (count == 0) return true;
    if (count > 0 && text.size() < kMaxOutputBytes) text.append(buffer.data(), count);
  }
  return false;
}

}  // namespace

Finished run_program(std::vector<std::string> command, std::chrono::seconds limit, bool shows_errors) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {false, system_message(errno)};
  const Descriptor reading(ends[0]);
  pid_t child = 0;
  if (const int error = spawn(command, Descriptor(ends[1]).get(), shows_errors, child); error != 0)
    return {false, fmt::format("cannot run {}: {}", command[0], system_message(error))};

  Finished finished;
  if (!read_to_end(reading.get(), limit, finished.output)) {
    kill(-child, SIGKILL);
    finished.output = fmt::format("{} did not finish in {} s", command[0], limit.count());
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  finished.succeeded = status == 0;
  return finished;
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/._-+:=,").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

}  // namespace tolka
