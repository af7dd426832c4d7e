// What the public classes that hold a model share.
#pragma once

#include <future>
#include <mutex>

#include "api/classifier.h"
#include "api/replicas.h"
#include "core/error.h"
#include "core/gathering.h"
#include "formats/stored_model.h"
#include "tolka/score.h"

namespace tolka::api {

class ChatTemplate;

using formats::kind_of;
using formats::ModelKind;

// Refuses a model of another kind, and options that its kind does not take. A language model passes for a
// translator.
formats::StoredModel read_model(const std::string& name, const LoadOptions& options, ModelKind kind);
// Takes any kind that `check_kind`, which may be empty, lets pass. `pooling` is for an encoder; a classifier
// that gets none is a reranker.
formats::StoredModel read_with_pooling(const std::string& name, const LoadOptions& options, Pooling pooling,
                                       const std::function<void(ModelKind)>& check_kind = {});

// Reads the others, and refuses any that does not suit `first`, which gives up its parameters. Each has a
// weight.
std::vector<Replicas::Member> assemble_ensemble(
    formats::StoredModel& first, const std::vector<std::string>& others, const std::vector<float>& weights,
    const std::function<formats::StoredModel(const std::string&)>& read);

// Of a model that read_model() or read_with_pooling() gave.
ModelKind use_of(const formats::StoredModel& model);
// Such as "a translator".
const char* noun_of(ModelKind kind);
// The type that most of a model's weights are stored in.
struct StoredType {
  DType type = DType::kFloat32;
  const BlockFormat* blocks = nullptr;
};
StoredType stored_type(const formats::StoredModel& model);
// About what a model's weights take once they are loaded.
Index weight_bytes(const model::Config& config, const StoredType& stored, Precision precision, bool on_gpu);

// A model on its devices, ready for requests.
struct LoadedModel {
  // A model of another kind is refused before it is put on a device.
  LoadedModel(const std::string& name, const LoadOptions& options, ModelKind kind);
  // Of a model that is read already. The options must have passed check_load_options().
  LoadedModel(formats::StoredModel model, const LoadOptions& options);

  std::string description() const;
  const ChatTemplate& chat_template() const;
  std::future<Score> score(decode::Request request);

  // Runs start(i) for each of `count` items, with a bounded number under way, and gathers the results.
  template <typename Start>
  auto gather(size_t count, const Start& start) const {
    Gathering gathering(count, 32 * replicas.batch_size(), start);
    while (!gathering.work_until(std::chrono::steady_clock::now() + std::chrono::hours(1))) {
    }
    return std::move(gathering.results);
  }

  formats::StoredModel stored;
  StoredType weights_type;
  Classifier classifier;  // Of a reranker.
  Replicas replicas;
  std::atomic<Index> windows_under_way{0};  // Of sound, in all transcriptions together.

 private:
  mutable std::once_flag has_chat_template_;
  mutable std::shared_ptr<const ChatTemplate> chat_template_;
};

// Makes a LoadedModel's subclass, and throws only Errors.
template <typename State>
std::unique_ptr<State> load(const std::string& name, const LoadOptions& options) {
  try {
    return std::make_unique<State>(name, options);
  } catch (const std::bad_alloc&) {
    fail("not enough memory to load {}", printable(name));
  } catch (const std::filesystem::filesystem_error& error) {
    fail("cannot read {}: {}", error.path1().string(), error.code().message());
  }
}

// Throws unless it is UTF-8.
void check_text(std::string_view text);

}  // namespace tolka::api
