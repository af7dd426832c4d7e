// src/compat/ct2, for python/tolka/ctranslate2.

#include <nanobind/stl/variant.h>

#include "bindings/bindings.h"
#include "compat/ct2/methods.h"
#include "cuda/open.h"

namespace tolka::python {
namespace {

using namespace compat::ct2;
using Batch = nb::ndarray<const float, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

// A call, which keeps its model alive.
class Running {
 public:
  Running(Held<Model> model, Call call) : model_(std::move(model)), call_(std::move(call)) {}

  size_t size() const { return call_.size(); }
  bool done(size_t input) const { return call_.wait(input, {}); }
  void cancel() { call_.cancel(); }
  void stop(int input, int hypothesis, int step) { call_.stop({input, hypothesis, step, 0, 0, false}); }

  void wait(size_t input) const {
    model_.get();
    if (!done(input)) keep_trying([&](Deadline deadline) { return call_.wait(input, deadline); });
  }

  Output take(size_t input) {
    wait(input);
    Output output;
    without_lock([&] { output = call_.take(input); });
    return output;
  }

  auto logits_of(int input, int hypothesis, int step, bool is_last) {
    wait(input);
    std::vector<float> logits;
    without_lock([&] { logits = call_.logits_of({input, hypothesis, step, 0, 0, is_last}); });
    return array_of(std::move(logits));
  }

  nb::object next_step() {
    const Model& model = model_.get();
    keep_trying([&](Deadline deadline) { return call_.wait_for_step(deadline); });
    const std::optional<Step> step = call_.take_step();
    if (!step) return nb::none();
    return nb::make_tuple(step->step, step->input, step->id, step->hypothesis,
                          model.target().token_of(step->id), step->log_probability, step->is_last);
  }

 private:
  Held<Model> model_;
  Call call_;
};

Running start(const Held<Model>& held, const std::function<Call(const Model&)>& method) {
  std::optional<Call> call;
  without_lock([&] { call.emplace(method(held.get())); });
  return {held, std::move(*call)};
}

// Of a method whose arguments need no conversion.
template <typename... Arguments>
auto starting(Call (*method)(const Model&, Arguments...)) {
  return [method](const Held<Model>& self, Arguments... arguments) {
    return start(self, [&](const Model& model) { return method(model, arguments...); });
  };
}

// The same, with the encoder's output for its first argument.
template <typename... Arguments>
auto hearing(Call (*method)(const Model&, const std::vector<Sound>&, Arguments...)) {
  return [method](const Held<Model>& self, const Batch& encoded, Arguments... arguments) {
    return start(self, [&](const Model& model) {
      std::vector<Sound> sounds(encoded.shape(0));
      const size_t size = encoded.shape(1) * encoded.shape(2);
      for (size_t i = 0; i < sounds.size(); ++i)
        sounds[i] = std::make_shared<const std::vector<float>>(encoded.data() + i * size,
                                                               encoded.data() + (i + 1) * size);
      return method(model, sounds, arguments...);
    });
  };
}

Running encode_features(const Held<Model>& self, const Batch& features) {
  const model::Config& config = self.get().config();
  const auto frames = static_cast<Index>(features.shape(2));
  const Index most = Index{2} * config.sound_positions;
  require<OptionError>(
      features.shape(1) == static_cast<size_t>(config.mel_bins) && frames >= 1 && frames <= most,
      "the features are {} bins of {} frames, but must be {} bins of 1 to {}", features.shape(1), frames,
      config.mel_bins, most);
  return start(self, [&](const Model& model) {
    return encode_sounds(model, features.data(), features.shape(0), frames);
  });
}

void bind_decoding_options(nb::module_& module) {
  using Bound = DecodingOptions;
  nb::class_<Bound>(module, "DecodingOptions")
      .def(nb::init<>())
      .TOLKA_FIELD(beam_size)
      .TOLKA_FIELD(patience)
      .TOLKA_FIELD(num_hypotheses)
      .TOLKA_FIELD(length_penalty)
      .TOLKA_FIELD(coverage_penalty)
      .TOLKA_FIELD(repetition_penalty)
      .TOLKA_FIELD(no_repeat_ngram_size)
      .TOLKA_FIELD(disable_unk)
      .TOLKA_FIELD(suppress_sequences)
      .TOLKA_FIELD(end_token)
      .TOLKA_FIELD(return_end_token)
      .TOLKA_FIELD(prefix_bias_beta)
      .TOLKA_FIELD(max_input_length)
      .TOLKA_FIELD(max_length)
      .TOLKA_FIELD(min_length)
      .TOLKA_FIELD(return_logits_vocab)
      .TOLKA_FIELD(return_attention)
      .TOLKA_FIELD(return_alternatives)
      .TOLKA_FIELD(min_alternative_expansion_prob)
      .TOLKA_FIELD(sampling_topk)
      .TOLKA_FIELD(sampling_topp)
      .TOLKA_FIELD(sampling_temperature)
      .TOLKA_FIELD(gives_steps)
      .TOLKA_FIELD(use_vmap)
      .TOLKA_FIELD(replace_unknowns)
      .TOLKA_FIELD(static_prompt)
      .TOLKA_FIELD(cache_static_prompt)
      .TOLKA_FIELD(include_prompt_in_result)
      .TOLKA_FIELD(return_no_speech_prob)
      .TOLKA_FIELD(max_initial_timestamp_index)
      .TOLKA_FIELD(suppress_blank)
      .TOLKA_FIELD(suppress_tokens);
}

void bind_results(nb::module_& module) {
  nb::class_<Hypothesis>(module, "Hypothesis")
      .def_ro("ids", &Hypothesis::ids)
      .def_ro("tokens", &Hypothesis::tokens)
      .def_ro("score", &Hypothesis::score)
      .def_ro("token_scores", &Hypothesis::token_scores)
      .def_ro("attention", &Hypothesis::attention)
      .def("take_logits", [](Hypothesis& self) { return array_of(std::move(self.logits)); });
  nb::class_<Output>(module, "Output")
      .def_ro("hypotheses", &Output::hypotheses)
      .def_ro("pooled", &Output::pooled)
      .def_ro("path", &Output::path)
      .def("take_values", [](Output& self) { return array_of(std::move(self.values)); });
  nb::class_<Running>(module, "Call", nb::is_weak_referenceable())
      .def("__len__", &Running::size)
      .def("done", &Running::done)
      .def("wait", &Running::wait)
      .def("take", &Running::take)
      .def("next_step", &Running::next_step)
      .def("logits_of", &Running::logits_of)
      .def("stop", &Running::stop)
      .def("cancel", &Running::cancel);
}

void load(Held<Model>* self, api::ModelKind kind, const std::string& path,
          const std::vector<std::pair<std::string, nb::bytes>>& files, const std::string& device,
          const std::vector<int>& device_indices, const std::string& compute_type, int threads) {
  ModelOptions options{path, {}, device, device_indices, compute_type, threads};
  for (const auto& [name, bytes] : files) options.files[name].assign(bytes.c_str(), bytes.size());
  std::unique_ptr<Model> model;
  without_lock([&] { model = std::make_unique<Model>(std::move(options), kind); });
  new (self) Held<Model>(std::move(model));
}

}  // namespace

void bind_ct2(nb::module_& module) {
  module.def("count_gpus", &cuda::count_gpus)
      .def("resolve_device", &resolve_device)
      .def("supported_compute_types", &supported_compute_types)
      .def("set_random_seed", &set_random_seed);
  bind_decoding_options(module);
  bind_results(module);
  nb::enum_<api::ModelKind>(module, "Kind")
      .value("translator", api::ModelKind::kTranslator)
      .value("generator", api::ModelKind::kLanguageModel)
      .value("encoder", api::ModelKind::kEncoder)
      .value("whisper", api::ModelKind::kTranscriber);
  using Self = const Held<Model>&;
  nb::class_<Held<Model>>(module, "Model")
      .def("__init__", &load)
      .def("device", [](Self self) { return self.get().device(); })
      .def("compute_type", [](Self self) { return self.get().compute_type(); })
      .def("batch_size", [](Self self) { return self.get().batch_size(); })
      .def("width", [](Self self) { return self.get().config().width; })
      .def("mel_bins", [](Self self) { return self.get().config().mel_bins; })
      .def("vocabulary_size", [](Self self) { return self.get().config().decoder.vocabulary; })
      .def("find", [](Self self, const std::string& token) { return self.get().target().find(token); })
      .def("ids_of", [](Self self, const Tokens& tokens) { return self.get().target().ids_of(tokens); })
      .def("translate", starting(&translate))
      .def("score_pairs", starting(&score_pairs))
      .def("generate", starting(&generate))
      .def("score_sequences", starting(&score_sequences))
      .def("forward", starting(&compat::ct2::forward))
      .def("encode_tokens", starting(&encode_tokens))
      .def("encode_features", &encode_features)
      .def("transcribe", hearing(&transcribe))
      .def("detect_language", hearing(&detect_language))
      .def("align", hearing(&compat::ct2::align));
}

}  // namespace tolka::python
