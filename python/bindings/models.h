// What the bindings of the public classes share.
#pragma once

#include <atomic>

#include "bindings/bindings.h"
#include "tolka/translator.h"

namespace tolka::python {

// Ends the requests that it was given to, when it goes.
class Canceller {
 public:
  Canceller() = default;
  Canceller(const Canceller&) = delete;
  Canceller& operator=(const Canceller&) = delete;
  ~Canceller() { *cancelled_ = true; }

  std::function<bool()> question() const {
    return [cancelled = cancelled_] { return cancelled->load(); };
  }

 private:
  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>(false);
};

template <typename Model, typename Name = std::string>
nb::class_<Held<Model>> bind_model(nb::module_& module, const char* name) {
  const auto load = [](Held<Model>* self, const Name& path, LoadOptions options) {
    std::unique_ptr<Model> model;
    run_interruptibly([&](const std::function<bool()>& is_cancelled) {
      options.on_download = [&](const std::string& /*file*/, std::int64_t /*received*/,
                                std::int64_t /*total*/) {
        if (is_cancelled()) throw Error("the download was cancelled");
      };
      options.on_wait = [&](std::int64_t waited, std::int64_t seconds) {
        if (is_cancelled()) throw Error("the download was cancelled");
        if (waited > 0) return;
        const nb::gil_scoped_acquire lock;
        const nb::object logger = nb::module_::import_("logging").attr("getLogger")("tolka");
        logger.attr("warning")("the hub is limiting requests; waiting %d s", seconds);
      };
      model = std::make_unique<Model>(path, options);
    });
    new (self) Held<Model>(std::move(model));
  };
  return nb::class_<Held<Model>>(module, name)
      .def("__init__", load)
      .def("description", [](const Held<Model>& self) { return self.get().description(); });
}

// Gives `work` the options, with which Ctrl-C cancels it.
template <typename Options, typename Work>
auto interruptibly(Options options, const Work& work) {
  decltype(work(options)) result;
  run_interruptibly([&](const std::function<bool()>& is_cancelled) {
    options.is_cancelled = is_cancelled;
    result = work(options);
  });
  return result;
}

nb::list list_of(const std::vector<Finding>& findings);

// In speech.cc.
nb::tuple translate_transcript(const Held<Translator>& translator, const Transcript& transcript,
                               TranslateOptions options);

}  // namespace tolka::python
