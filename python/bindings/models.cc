// The public C++ classes. python/tolka gives them their signatures, and makes objects of the tuples from
// here.

#include <nanobind/stl/map.h>

#include <condition_variable>
#include <deque>

#include "bindings/models.h"
#include "core/gathering.h"
#include "tolka/embedder.h"
#include "tolka/generator.h"
#include "tolka/reranker.h"
#include "tolka/translator.h"

namespace tolka::python {

nb::list list_of(const std::vector<Finding>& findings) {
  nb::list list;
  for (const Finding& finding : findings)
    list.append(nb::make_tuple(finding.kind, finding.reason, finding.source, finding.translation,
                               finding.line, finding.part));
  return list;
}

namespace {

using Texts = std::vector<std::string>;
using Chat = std::vector<ChatMessage>;

nb::list python_of(const std::vector<Token>& tokens) {
  nb::list list;
  for (const Token& token : tokens)
    list.append(nb::make_tuple(token.piece, token.log_probability, token.alignment, token.first_source));
  return list;
}

nb::list python_of(const std::vector<Rating>& ratings) {
  nb::list list;
  for (const Rating& rating : ratings)
    list.append(nb::make_tuple(rating.score, rating.lower_is_better, rating.source, rating.translation,
                               rating.line, rating.part));
  return list;
}

nb::tuple python_of(const Translation& translation) {
  nb::list others;
  for (const Translation& other : translation.others) others.append(python_of(other));
  return nb::make_tuple(translation.text, translation.token_count, translation.log_probability,
                        translation.reached_limit, python_of(translation.tokens), translation.score,
                        translation.source_pieces, others, list_of(translation.findings),
                        translation.language, python_of(translation.ratings));
}

nb::tuple python_of(const ScoredToken& token, const nb::list& likeliest = {}) {
  return nb::make_tuple(token.id, nb::bytes(token.bytes.data(), token.bytes.size()), token.log_probability,
                        likeliest);
}

nb::tuple python_of(const Continuation& continuation) {
  nb::list logprobs;
  for (const ChosenToken& token : continuation.logprobs) {
    nb::list likeliest;
    for (const ScoredToken& other : token.likeliest) likeliest.append(python_of(other));
    logprobs.append(python_of(token, likeliest));
  }
  return nb::make_tuple(continuation.text, continuation.token_count, continuation.log_probability,
                        continuation.reached_limit, python_of(continuation.tokens),
                        continuation.cached_tokens, continuation.reasoning, logprobs);
}

nb::tuple python_of(const Score& score) {
  return nb::make_tuple(score.log_probability, score.token_count, score.token_scores);
}

nb::tuple python_of(const Embedding& embedding) {
  return nb::make_tuple(array_of(embedding.values), embedding.truncated);
}

nb::tuple python_of(const Relevance& relevance) {
  return nb::make_tuple(relevance.score, relevance.logit, relevance.truncated);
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

void bind_load_options(nb::module_& module) {
  nb::enum_<Precision>(module, "Precision")
      .value("auto", Precision::kAuto)
      .value("float32", Precision::kFloat32)
      .value("float16", Precision::kFloat16)
      .value("bfloat16", Precision::kBFloat16)
      .value("int8", Precision::kInt8)
      .value("fp8", Precision::kFp8);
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
      .TOLKA_FIELD(rerank)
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
  const TranslatedDocument result = interruptibly(std::move(options), run);
  return nb::make_tuple(nb::bytes(result.contents.data(), result.contents.size()), list_of(result.findings),
                        result.language, result.token_count, python_of(result.ratings));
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
      .TOLKA_FIELD(prompt)
      .TOLKA_FIELD(cache_key)
      .TOLKA_FIELD(n_best)
      .TOLKA_FIELD(candidates)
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
      .def("translate_transcript", translate_transcript)
      .def("score", [](const Held<Translator>& self, const Texts& sources, const Texts& targets,
                       const std::string& from, const std::string& to) {
        const Translator& translator = self.get();
        return gather(sources.size(), kOtherBatches * translator.batch_size(), [&](size_t i) {
          return translator.score_async(sources[i], targets.at(i), {from, to});
        });
      });
}

std::future<Continuation> start(const Generator& generator, const std::string& prompt,
                                const GenerateOptions& options) {
  return generator.generate_async(prompt, options);
}

std::future<Continuation> start(const Generator& generator, const Chat& messages,
                                const GenerateOptions& options) {
  return generator.chat_async(messages, options);
}

template <typename Prompt>
nb::list generate_all(const Held<Generator>& self, const std::vector<Prompt>& prompts,
                      GenerateOptions options) {
  const Generator& generator = self.get();
  const Canceller canceller;
  options.is_cancelled = canceller.question();
  return gather(prompts.size(), kSearchedBatches * generator.batch_size(), [&](size_t i) {
    std::future<Continuation> future = start(generator, prompts[i], options);
    if (options.seed) ++*options.seed;
    return future;
  });
}

// A continuation's pieces, which wait to be fetched. It ends the request when it goes.
class Stream {
 public:
  template <typename Prompt>
  Stream(const Held<Generator>& generator, const Prompt& prompt, GenerateOptions options)
      : generator_(generator) {
    options.is_cancelled = canceller_.question();
    options.on_text = [waiting = waiting_](std::string_view piece) {
      const std::lock_guard lock(waiting->mutex);
      waiting->pieces.emplace_back(piece);
      waiting->changed.notify_all();
      return true;
    };
    result_ = start(generator.get(), prompt, options);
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
  bind_search_options<Bound>(module, "GenerateOptions")
      .TOLKA_FIELD(shared_prompt)
      .TOLKA_FIELD(cache_key)
      .TOLKA_FIELD(raw)
      .TOLKA_FIELD(system)
      .TOLKA_FIELD(thinking)
      .TOLKA_FIELD(stop)
      .TOLKA_FIELD(min_p)
      .TOLKA_FIELD(presence_penalty)
      .TOLKA_FIELD(frequency_penalty)
      .TOLKA_FIELD(logit_bias)
      .TOLKA_FIELD(logprobs);
  nb::class_<ChatMessage>(module, "ChatMessage")
      .def(nb::init<std::string, std::string, std::string, std::string>());
  bind_model<Generator>(module, "Generator")
      .def("generate", generate_all<std::string>)
      .def("chat", generate_all<Chat>)
      .def("chat_tokens",
           [](const Held<Generator>& self, const Chat& messages, const GenerateOptions& options) {
             return self.get().chat_tokens(messages, options);
           })
      .def("max_tokens", [](const Held<Generator>& self) { return self.get().max_tokens(); })
      .def("score", [](const Held<Generator>& self, const Texts& texts) {
        const Generator& generator = self.get();
        return gather(texts.size(), kOtherBatches * generator.batch_size(),
                      [&](size_t i) { return generator.score_async(texts[i]); });
      });
  nb::class_<Stream>(module, "Stream")
      .def(nb::init<const Held<Generator>&, const std::string&, GenerateOptions>())
      .def(nb::init<const Held<Generator>&, const Chat&, GenerateOptions>())
      .def("next", &Stream::next);
}

void bind_reranker(nb::module_& module) {
  bind_model<Reranker>(module, "Reranker")
      .def("max_tokens", [](const Held<Reranker>& self) { return self.get().max_tokens(); })
      .def("score", [](const Held<Reranker>& self, const std::string& query, const Texts& passages) {
        const Reranker& reranker = self.get();
        return gather(passages.size(), kOtherBatches * reranker.batch_size(),
                      [&](size_t i) { return reranker.score_async(query, passages[i]); });
      });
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

}  // namespace

void bind_models(nb::module_& module) {
  bind_load_options(module);
  bind_translator(module);
  bind_generator(module);
  bind_embedder(module);
  bind_reranker(module);
}

}  // namespace tolka::python
