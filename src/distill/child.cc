#include "distill/child.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "core/error.h"

namespace tolka::distill {
namespace {

volatile std::sig_atomic_t child = 0;
volatile std::sig_atomic_t received = 0;

// The child may have got the signal too, and the same one twice would end it at once. So it gets the other.
void pass_on(int number) {
  received = number;
  kill(child, number == SIGINT ? SIGTERM : SIGINT);
}

void handle(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

}  // namespace

int run_child(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "tolka");
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& word : arguments) words.push_back(word.data());
  words.push_back(nullptr);
  const pid_t parent = getpid();
  const pid_t started = fork();
  if (started < 0) fail("cannot start a process: {}", system_message(errno));
  if (started == 0) {
    handle(SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) execv("/proc/self/exe", words.data());
    _exit(127);
  }
  child = started;
  handle(pass_on);
  // Until it is reaped, its number cannot become another process's.
  for (siginfo_t ended{}; waitid(P_PID, started, &ended, WEXITED | WNOWAIT) != 0 && errno == EINTR;) {
  }
  handle(SIG_DFL);
  int status = -1;
  waitpid(started, &status, 0);
  if (received != 0) std::raise(received);
  return status;
}

}  // namespace tolka::distill
