// The public C++ classes. python/tolka gives them their signatures, and makes objects of the tuples from
// here.

#include <atomic>
#include <condition_variable>
#include <deque>

#include "bindings/bindings.h"
#include "core/gathering.h"
#include "tolka/embedder.h"
#include "tolka/generator.h"
#include "tolka/transcriber.h"
#include "tolka/translator.h"

namespace tolka::python {
namespace {

using Texts = std::vector<std::string>;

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

nb::list python_of(const std::vector<Token>& tokens) {
  nb::list list;
  for (const Token& token : tokens)
    list.append(nb::make_tuple(token.piece, token.log_probability, token.alignment, token.first_source));
  return list;
}

nb::list python_of(const std::vector<Finding>& findings) {
  nb::list list;
  for (const Finding& finding : findings)
    list.append(nb::make_tuple(finding.kind, finding.reason, finding.source, finding.translation,
                               finding.line, finding.part));
  return list;
}

nb::tuple python_of(const Translation& translation) {
  nb::list others;
  for (const Translation& other : translation.others) others.append(python_of(other));
  return nb::make_tuple(translation.text, translation.token_count, translation.log_probability,
                        translation.reached_limit, python_of(translation.tokens), translation.score,
                        translation.source_pieces, others, python_of(translation.findings),
                        translation.language);
}

nb::tuple python_of(const Continuation& continuation) {
  return nb::make_tuple(continuation.text, continuation.token_count, continuation.log_probability,
                        continuation.reached_limit, python_of(continuation.tokens));
}

nb::tuple python_of(const Score& score) {
  return nb::make_tuple(score.log_probability, score.token_count, score.token_scores);
}

nb::tuple python_of(const Embedding& embedding) {
  return nb::make_tuple(array_of(embedding.values), embedding.truncated);
}

// Runs start(i) for each of `count` items, with at most `window` under way.
template <typename Start>
nb::list gather(size_t count, size_t window, const Start& start) {
  Gathering gathering(count, window, start);
  keep_trying([&](Deadline deadline) { return gathering.work_until(deadline); });
  nb::list list;
  for (const auto& result : gathering.results) list.append(python_of(result));
  return list;
}

// Searches can be cancelled, so many may wait. What else is under way at Ctrl-C runs to its end.
constexpr size_t kSearchedBatches = 32;
constexpr size_t kOtherBatches = 4;

template <typename Model>
nb::class_<Held<Model>> bind_model(nb::module_& module, const char* name) {
  const auto load = [](Held<Model>* self, const std::string& path, LoadOptions options) {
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

void bind_load_options(nb::module_& module) {
  nb::enum_<Precision>(module, "Precision")
      .value("auto", Precision::kAuto)
      .value("float32", Precision::kFloat32)
      .value("float16", Precision::kFloat16)
      .value("bfloat16", Precision::kBFloat16)
      .value("int8", Precision::kInt8);
  nb::enum_<Pooling>(module, "Pooling")
      .value("auto", Pooling::kAuto)
      .value("cls", Pooling::kCls)
      .value("mean", Pooling::kMean)
      .value("max", Pooling::kMax)
      .value("last", Pooling::kLast);
  using Bound = LoadOptions;
  nb::class_<Bound>(module, "LoadOptions")
      .def(nb::init<>())
      .TOLKA_FIELD(device)
      .TOLKA_FIELD(precision)
      .TOLKA_FIELD(threads)
      .TOLKA_FIELD(batch_size)
      .TOLKA_FIELD(ensemble)
      .TOLKA_FIELD(weights)
      .TOLKA_FIELD(shortlist)
      .TOLKA_FIELD(other_models)
      .TOLKA_FIELD(pooling);
}

template <typename Bound>
nb::class_<Bound> bind_search_options(nb::module_& module, const char* name) {
  return nb::class_<Bound>(module, name)
      .def(nb::init<>())
      .TOLKA_FIELD(min_length)
      .TOLKA_FIELD(max_length)
      .TOLKA_FIELD(repetition_penalty)
      .TOLKA_FIELD(no_repeat_ngram)
      .TOLKA_FIELD(suppress)
      .TOLKA_FIELD(temperature)
      .TOLKA_FIELD(top_k)
      .TOLKA_FIELD(top_p)
      .TOLKA_FIELD(seed)
      .TOLKA_FIELD(token_scores);
}

nb::tuple translate_document(TranslateOptions options,
                             const std::function<TranslatedDocument(const TranslateOptions&)>& run) {
  TranslatedDocument result;
  run_interruptibly([&](const std::function<bool()>& is_cancelled) {
    options.is_cancelled = is_cancelled;
    result = run(options);
  });
  return nb::make_tuple(nb::bytes(result.contents.data(), result.contents.size()), python_of(result.findings),
                        result.language, result.token_count);
}

void bind_translator(nb::module_& module) {
  nb::class_<Glossary>(module, "Glossary")
      .def("__init__",
           [](Glossary* self, const std::vector<std::pair<std::string, std::string>>& pairs) {
             std::vector<Glossary::Term> terms;
             terms.reserve(pairs.size());
             for (const auto& [source, target] : pairs) terms.push_back({source, target});
             new (self) Glossary(terms);
           })
      .def_static("read", &Glossary::read);
  using Bound = TranslateOptions;
  bind_search_options<Bound>(module, "TranslateOptions")
      .def_rw("source_language", &Bound::from)
      .def_rw("target_language", &Bound::to)
      .TOLKA_FIELD(beam)
      .TOLKA_FIELD(length_penalty)
      .TOLKA_FIELD(coverage_penalty)
      .TOLKA_FIELD(raw)
      .TOLKA_FIELD(split_sentences)
      .TOLKA_FIELD(glossary)
      .TOLKA_FIELD(n_best)
      .TOLKA_FIELD(alternatives)
      .TOLKA_FIELD(alignments);
  bind_model<Translator>(module, "Translator")
      .def("translate",
           [](const Held<Translator>& self, const Texts& texts, const Texts& prefixes,
              TranslateOptions options) {
             const Translator& translator = self.get();
             const Canceller canceller;
             options.is_cancelled = canceller.question();
             return gather(texts.size(), kSearchedBatches * translator.batch_size(), [&](size_t i) {
               options.prefix = prefixes.at(i);
               std::future<Translation> future = translator.translate_async(texts[i], options);
               if (options.seed) *options.seed += options.n_best;
               return future;
             });
           })
      .def("read_glossary",
           [](const Held<Translator>& self, const std::string& path, const TranslateOptions& options) {
             return self.get().read_glossary(path, options);
           })
      .def("translate_document",
           [](const Held<Translator>& self, const nb::bytes& bytes, const std::string& format,
              const std::string& encoding, const TranslateOptions& options) {
             const std::string_view contents(bytes.c_str(), bytes.size());
             return translate_document(options, [&](const auto& own) {
               return self.get().translate_document(contents, {format, encoding, {}}, own);
             });
           })
      .def("translate_file",
           [](const Held<Translator>& self, const std::string& input, const std::string& output,
              const std::string& format, const std::string& encoding, const TranslateOptions& options) {
             return translate_document(options, [&](const auto& own) {
               return self.get().translate_file(input, output, own, {format, encoding, {}});
             });
           })
      .def("score", [](const Held<Translator>& self, const Texts& sources, const Texts& targets,
                       const std::string& from, const std::string& to) {
        const Translator& translator = self.get();
        return gather(sources.size(), kOtherBatches * translator.batch_size(), [&](size_t i) {
          return translator.score_async(sources[i], targets.at(i), {from, to});
        });
      });
}

// A continuation's pieces, which wait to be fetched. It ends the request when it goes.
class Stream {
 public:
  Stream(const Held<Generator>& generator, const std::string& prompt, GenerateOptions options)
      : generator_(generator) {
    options.is_cancelled = canceller_.question();
    options.on_text = [waiting = waiting_](std::string_view piece) {
      const std::lock_guard lock(waiting->mutex);
      waiting->pieces.emplace_back(piece);
      waiting->changed.notify_all();
      return true;
    };
    result_ = generator.get().generate_async(prompt, options);
  }

  // Nothing at the end.
  std::optional<std::string> next() {
    generator_.get();
    std::optional<std::string> piece;
    keep_trying([&](Deadline /*deadline*/) {
      // The end gives no sign, so it is looked for often.
      const bool is_over = result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      std::unique_lock lock(waiting_->mutex);
      if (!waiting_->changed.wait_for(lock, std::chrono::milliseconds(is_over ? 0 : 5),
                                      [&] { return !waiting_->pieces.empty(); }))
        return is_over;
      piece = std::move(waiting_->pieces.front());
      waiting_->pieces.pop_front();
      return true;
    });
    if (!piece) result_.get();
    return piece;
  }

 private:
  struct Waiting {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::string> pieces;
  };

  Held<Generator> generator_;
  std::shared_ptr<Waiting> waiting_ = std::make_shared<Waiting>();
  std::shared_future<Continuation> result_;
  Canceller canceller_;
};

void bind_generator(nb::module_& module) {
  using Bound = GenerateOptions;
  bind_search_options<Bound>(module, "GenerateOptions").TOLKA_FIELD(shared_prompt);
  bind_model<Generator>(module, "Generator")
      .def("generate",
           [](const Held<Generator>& self, const Texts& prompts, GenerateOptions options) {
             const Generator& generator = self.get();
             const Canceller canceller;
             options.is_cancelled = canceller.question();
             return gather(prompts.size(), kSearchedBatches * generator.batch_size(), [&](size_t i) {
               std::future<Continuation> future = generator.generate_async(prompts[i], options);
               if (options.seed) ++*options.seed;
               return future;
             });
           })
      .def("score", [](const Held<Generator>& self, const Texts& texts) {
        const Generator& generator = self.get();
        return gather(texts.size(), kOtherBatches * generator.batch_size(),
                      [&](size_t i) { return generator.score_async(texts[i]); });
      });
  nb::class_<Stream>(module, "Stream")
      .def(nb::init<const Held<Generator>&, const std::string&, GenerateOptions>())
      .def("next", &Stream::next);
}

void bind_embedder(nb::module_& module) {
  bind_model<Embedder>(module, "Embedder")
      .def("dimensions", [](const Held<Embedder>& self) { return self.get().dimensions(); })
      .def("max_tokens", [](const Held<Embedder>& self) { return self.get().max_tokens(); })
      .def("embed", [](const Held<Embedder>& self, const Texts& texts) {
        const Embedder& embedder = self.get();
        return gather(texts.size(), kOtherBatches * embedder.batch_size(),
                      [&](size_t i) { return embedder.embed_async(texts[i]); });
      });
}

nb::tuple transcribe(TranscribeOptions options,
                     const std::function<Transcript(const TranscribeOptions&)>& run) {
  Transcript transcript;
  run_interruptibly([&](const std::function<bool()>& is_cancelled) {
    options.is_cancelled = is_cancelled;
    transcript = run(options);
  });
  nb::list segments;
  for (const Segment& segment : transcript.segments)
    segments.append(nb::make_tuple(segment.start, segment.end, segment.text));
  nb::list missed;
  for (const TimeRange& range : transcript.missed) missed.append(nb::make_tuple(range.start, range.end));
  return nb::make_tuple(segments, transcript.language, transcript.reached_limit, missed);
}

void bind_transcriber(nb::module_& module) {
  using Bound = TranscribeOptions;
  using Samples = nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<Bound>(module, "TranscribeOptions")
      .def(nb::init<>())
      .def_rw("source_language", &Bound::from)
      .def_rw("target_language", &Bound::to)
      .TOLKA_FIELD(beam)
      .TOLKA_FIELD(timestamps)
      .TOLKA_FIELD(raw);
  bind_model<Transcriber>(module, "Transcriber")
      .def("transcribe_file",
           [](const Held<Transcriber>& self, const std::string& path, const TranscribeOptions& options) {
             return transcribe(options,
                               [&](const auto& own) { return self.get().transcribe_file(path, own); });
           })
      .def("transcribe", [](const Held<Transcriber>& self, const Samples& array, int rate,
                            const TranscribeOptions& options) {
        const std::vector<float> samples(array.data(), array.data() + array.size());
        return transcribe(options,
                          [&](const auto& own) { return self.get().transcribe(samples, rate, own); });
      });
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_load_options(module);
  bind_translator(module);
  bind_generator(module);
  bind_embedder(module);
  bind_transcriber(module);
}

}  // namespace tolka::python
