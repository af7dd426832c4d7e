// What the parts of the extension share. No Python code ever runs on a model's thread: results wait there for
// the Python thread that asked for them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <chrono>
#include <functional>
#include <memory>

#include "tolka/error.h"

// Binds a member of the type that is called Bound.
#define TOLKA_FIELD(name) def_rw(#name, &Bound::name)

namespace tolka::python {

namespace nb = nanobind;

using Deadline = std::chrono::steady_clock::time_point;

// Lets other Python threads run while `work` does.
void without_lock(const std::function<void()>& work);
// Calls `attempt` in that way until it returns true, which it should try for until the deadline. Between the
// calls signals are handled, so Ctrl-C raises.
void keep_trying(const std::function<bool(Deadline)>& attempt);
// Runs `work` on a thread of its own. After Ctrl-C, its argument returns true, and it is waited for.
void run_interruptibly(const std::function<void(const std::function<bool()>& is_cancelled)>& work);

nb::ndarray<nb::numpy, float, nb::ndim<1>> array_of(std::vector<float> values);

// A model. Its threads do not survive a fork, so in a child it can be neither used nor destroyed.
template <typename Model>
class Held {
 public:
  explicit Held(std::unique_ptr<Model> model)
      : model_(model.release(), [process = process_](Model* held) {
          if (getpid() == process) delete held;
        }) {}

  const Model& get() const {
    if (getpid() != process_)
      throw Error("a model cannot be used after a fork; load it in the child process");
    return *model_;
  }

 private:
  pid_t process_ = getpid();
  std::shared_ptr<Model> model_;
};

void bind_models(nb::module_& module);
void bind_evaluator(nb::module_& module);
void bind_speech(nb::module_& module);
void bind_ct2(nb::module_& module);
void bind_destination(nb::module_& module);

}  // namespace tolka::python
