#include "console/partial_outputs.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <forward_list>
#include <map>

namespace tolka::cli {
namespace {

std::atomic<const char*> current{""};

void report_and_end(int number) {
  if (const char* notes = current; *notes != '\0') {
    for (const std::string_view piece : {"\ntolka: error: stopped by a signal", notes, "\n"}) {
      if (write(STDERR_FILENO, piece.data(), piece.size()) < 0) break;
    }
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void catch_signals() {
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction old {};
    // One that is ignored, as under nohup, stays so.
    if (sigaction(number, nullptr, &old) == 0 && old.sa_handler == SIG_DFL)
      std::signal(number, report_and_end);
  }
}

}  // namespace

void note_partial_output(const void* output, const std::string& clause) {
  static std::map<const void*, std::string> clauses;
  static std::forward_list<std::string> texts;  // A handler on another thread may be reading an earlier one.
  clauses[output] = clause;
  std::string& text = texts.emplace_front();
  for (const auto& each : clauses) text += each.second.empty() ? "" : "; " + each.second;
  current = text.c_str();
  if (!clause.empty()) catch_signals();
}

const char* partial_outputs() {
  return current;
}

}  // namespace tolka::cli
