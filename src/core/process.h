#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace tolka {

struct Finished {
  bool succeeded = false;
  std::string output;  // The start of its standard output and error together, or why it did not run.
};

// Runs a program, found through $PATH if it has no folder, with no shell and no input. After `limit` it is
// killed, with its children. With `shows_errors`, its standard error is this process's.
Finished run_program(std::vector<std::string> command, std::chrono::seconds limit, bool shows_errors = false);

// As one word of a shell's command.
std::string shell_word(const std::string& text);

}  // namespace tolka
