#include "train/signals.h"

#include <csignal>
#include <initializer_list>

namespace tolka::train {
namespace {

volatile std::sig_atomic_t received = 0;

bool install_handlers() {
  struct sigaction action {};
  action.sa_handler = [](int number) { received = number; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  return true;
}

}  // namespace

int caught_signal() {
  [[maybe_unused]] static const bool installed = install_handlers();
  return received;
}

void raise_unless_caught(int signal) {
  if (received == 0) std::raise(signal);
}

}  // namespace tolka::train
