#include <atomic>
#include <future>

#include "bindings/bindings.h"

namespace tolka::python {
namespace {

struct ErrorTypes {
  PyObject* error;
  PyObject* option_error;
};

void raise_as(PyObject* type, std::string_view message) {
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "replace"));
  PyErr_SetObject(type, text.ptr());
}

void bind_errors(nb::module_& module) {
  static ErrorTypes types;
  types.error = PyErr_NewExceptionWithDoc(
      "tolka.Error", "The message says what was found and what to do about it.", PyExc_RuntimeError, nullptr);
  const nb::tuple bases = nb::make_tuple(nb::handle(types.error), nb::handle(PyExc_ValueError));
  types.option_error = PyErr_NewExceptionWithDoc(
      "tolka.OptionError", "An option has a value that Tolka, or the model at hand, does not accept.",
      bases.ptr(), nullptr);
  module.attr("Error") = nb::handle(types.error);
  module.attr("OptionError") = nb::handle(types.option_error);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const OptionError& error) {
      raise_as(types.option_error, error.what());
    } catch (const Error& error) {
      raise_as(types.error, error.what());
    }
  });
}

}  // namespace

void without_lock(const std::function<void()>& work) {
  std::exception_ptr error;
  PyThreadState* state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  // An interpreter that is shutting down ends a daemon thread here by unwinding it, which the frames above
  // cannot bear. So that thread sleeps until the process is gone, as later releases of Python have it do.
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    for (;;) pause();
  }
  if (error) std::rethrow_exception(error);
}

void keep_trying(const std::function<bool(Deadline)>& attempt) {
  for (bool done = false;;) {
    without_lock([&] { done = attempt(std::chrono::steady_clock::now() + std::chrono::milliseconds(50)); });
    if (done) return;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

void run_interruptibly(const std::function<void(const std::function<bool()>&)>& work) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  std::future<void> done = std::async(std::launch::async, work, [cancelled] { return cancelled->load(); });
  try {
    keep_trying([&](Deadline deadline) { return done.wait_until(deadline) == std::future_status::ready; });
  } catch (const nb::python_error&) {
    *cancelled = true;
    without_lock([&] { done.wait(); });
    throw;
  }
  done.get();
}

nb::ndarray<nb::numpy, float, nb::ndim<1>> array_of(std::vector<float> values) {
  auto* kept = new std::vector<float>(std::move(values));
  const nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<std::vector<float>*>(held); });
  return {kept->data(), {kept->size()}, owner};
}

}  // namespace tolka::python

NB_MODULE(_engine, module) {  // NOLINT(performance-unnecessary-value-param)
  // Models that a program still holds at its end are no fault.
  nanobind::set_leak_warnings(false);
  module.attr("version") = TOLKA_VERSION;
  tolka::python::bind_errors(module);
  tolka::python::bind_models(module);
  tolka::python::bind_evaluator(module);
  tolka::python::bind_speech(module);
  nanobind::module_ ct2 = module.def_submodule("ct2");
  tolka::python::bind_ct2(ct2);
  tolka::python::bind_destination(ct2);
}
