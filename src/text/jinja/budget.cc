#include "text/jinja/budget.h"

#include "core/error.h"

namespace tolka::text::jinja {
namespace {

thread_local Budget* current = nullptr;

}  // namespace

Budget::Budget(const Limits& limits) : limits_(limits), left_(limits) {
  current = this;
}

Budget::~Budget() {
  current = nullptr;
}

void Budget::step(size_t count) {
  if (count > current->left_.steps) fail("it takes more than {} steps", current->limits_.steps);
  current->left_.steps -= count;
}

void Budget::hold(size_t bytes) {
  if (bytes > current->left_.bytes) fail("it needs more than {} bytes", current->limits_.bytes);
  scan(bytes);
  current->left_.bytes -= bytes;
}

void Budget::release(size_t bytes) {
  current->left_.bytes += bytes;
}

}  // namespace tolka::text::jinja
