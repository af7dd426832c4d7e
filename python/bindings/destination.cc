// The files that python/tolka/ctranslate2 writes. Paths are bytes, as they need not be UTF-8.

#include "core/destination.h"

#include "bindings/bindings.h"
#include "compat/ct2/model.h"

namespace tolka::python {
namespace {

// Python's object outlives a failure, in the traceback, so close() ends the Destination.
class Output {
 public:
  Output(const nb::bytes& path, const std::vector<nb::bytes>& inputs, const Held<compat::ct2::Model>& model) {
    const std::string name(path.c_str(), path.size());
    FileSet read = model.get().files_read();
    for (const nb::bytes& input : inputs) read.emplace(input.c_str(), input.size());
    if (is_among(name, read)) throw OptionError(name + " is both an input and the output");
    without_lock([&] {
      file_ = std::make_unique<Destination>(name);
      file_->create();
    });
  }

  void write(const std::string& text) {
    without_lock([&] { file_->write(text); });
  }

  void commit() {
    without_lock([&] { file_->commit(); });
  }

  // The last call. It tells where an unfinished output is.
  nb::bytes close() {
    const std::string partial = std::exchange(file_, nullptr)->describe_partial();
    return nb::bytes(partial.data(), partial.size());
  }

 private:
  std::unique_ptr<Destination> file_;
};

}  // namespace

void bind_destination(nb::module_& module) {
  nb::class_<Output>(module, "Destination")
      .def(nb::init<const nb::bytes&, const std::vector<nb::bytes>&, const Held<compat::ct2::Model>&>())
      .def("write", &Output::write)
      .def("commit", &Output::commit)
      .def("close", &Output::close);
}

}  // namespace tolka::python
