#include "tolka/translator.h"

#include <deque>
#include <utility>

#include "api/evaluation/learned_metric.h"
#include "api/speech/transcript_translation.h"
#include "api/translation/model_names.h"
#include "api/translation/pipeline.h"
#include "core/destination.h"
#include "core/error.h"
#include "core/job_queue.h"
#include "formats/shortlist_file.h"

namespace tolka {
namespace {

// Enough to keep the batch full while the oldest sentence runs to its length limit.
api::Pace pace_of(const api::Engine& engine) {
  return {[size = 32 * engine.replicas.batch_size()] { return size; }};
}

// A text that nobody waits for. It goes from model to model on their threads.
struct Request {
  api::Trip trip;
  TranslateOptions options;  // Only kept for a second leg.
  std::promise<Translation> promise = {};
};

}  // namespace

struct Translator::State : api::Translators {
  State(const std::string& first, LoadOptions options) {
    const ReadLog reads;
    std::vector<std::string> arguments = options.other_models;
    arguments.insert(arguments.begin(), first);
    for (const std::string& argument : arguments) {
      const api::NamedModel named = api::named_model(argument);
      formats::StoredModel& stored =
          engines
              .emplace_back(api::read_model(named.source, options, api::ModelKind::kTranslator), options,
                            named.source)
              .stored;
      require<OptionError>(stored.config.has_encoder() || !options.shortlist,
                           "a language model takes no shortlist");
      if (options.shortlist)
        stored.shortlist =
            options.shortlist->empty() ? nullptr : formats::read_shortlist(*options.shortlist, stored);
      names_.push_back(named.name);
      is_plain_ = arguments.size() == 1 && named.source == argument;
      require<OptionError>(is_plain_ || !api::pairs_of(stored, named.name).empty(),
                           "{} does not tell its languages; write them before it, as in en-de=MODEL",
                           named.source);
      options.ensemble.clear();
      options.weights.clear();
      options.shortlist.reset();
    }
    helpers.emplace(engines.front().replicas.tokenizing_threads());
    if (!options.rerank.empty()) metric.emplace(options.rerank, options);
    for (api::Engine& engine : engines) {
      engine.helpers = &*helpers;
      engine.metric = metric ? &*metric : nullptr;
    }
    files_read = ReadLog::files();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  // One model's thread may be about to hand a text to another.
  ~State() override {
    for (const api::Engine& engine : engines) engine.replicas.stop();
    if (metric) metric->replicas().stop();
  }

  // A plain model seldom needs them, and a start should be quick.
  const api::Routes& routes() const override {
    std::call_once(has_routes_, [this] {
      std::vector<api::Routes::Model> models;
      for (size_t i = 0; i < engines.size(); ++i) {
        // A folder that is called en-de only hints at its languages, and is never refused for that.
        models.push_back(
            {names_[i], api::pairs_of(engines[i].stored, (is_plain_ ? "model-" : "") + names_[i])});
      }
      routes_ = api::Routes(std::move(models));
    });
    return routes_;
  }
  void use(size_t model, const Work& work) override { work(engines[model], pace_of(engines[model])); }

  api::Wish wish_of(const TranslateOptions& options) const {
    if (engines.size() == 1) return {options.from, options.to, 0, is_plain_};
    require<OptionError>(!options.to.empty(), "with several models, name the target language (--to)");
    return {options.from, options.to};
  }
  api::Route route_of(const TranslateOptions& options, std::string_view text) const {
    const api::Wish wish = wish_of(options);
    if (is_plain_ && !wish.detects()) return api::Route{{{0, options.from, options.to}}};
    return routes().find(wish, text);
  }

  // Starts the next leg. While the model has work, a helper prepares the text, if they have threads.
  void go_on(const std::shared_ptr<Request>& request, const TranslateOptions& options) {
    const api::Leg* leg = request->trip.next_leg();
    if (leg == nullptr) return request->promise.set_value(std::move(request->trip).result());
    api::Engine& engine = engines[leg->model];
    auto start = [this, request,
                  searcher =
                      api::searcher_for(engine, api::Trip::options_for_leg({&request->trip}, options))] {
      const auto done = [this, request](std::vector<api::TranslatedPassage> results,
                                        const std::exception_ptr& error) {
        try {
          if (error) std::rethrow_exception(error);
          request->trip.arrive(std::move(results));
          go_on(request, request->options);
        } catch (...) {
          request->promise.set_exception(std::current_exception());
        }
      };
      api::start_batch(searcher, request->trip.take_passages(), pace_of(searcher->engine()), done);
    };
    const bool is_first = leg == &request->trip.route().legs.front();
    is_first&& engine.replicas.is_busy() ? helpers->add(std::move(start)) : start();
  }

  std::mutex files_mutex;
  FileSet files_read;  // Of the models and the glossaries.
  std::deque<api::Engine> engines;
  std::optional<api::LearnedMetric> metric;
  std::optional<JobQueue> helpers;

 private:
  std::vector<std::string> names_;
  bool is_plain_ = false;  // One model, with no name before it.
  mutable std::once_flag has_routes_;
  mutable api::Routes routes_;
};

Translator::Translator(const std::string& model, const LoadOptions& options)
    : state_(api::load<State>(model, options)) {}

Translator::Translator(Translator&& other) noexcept = default;
Translator& Translator::operator=(Translator&& other) noexcept = default;
Translator::~Translator() = default;

std::future<Translation> Translator::translate_async(std::string_view text,
                                                     const TranslateOptions& options) const {
  api::check_text(text);
  const auto request = std::make_shared<Request>(Request{{text, state_->route_of(options, text)}, {}});
  if (request->trip.route().legs.size() > 1) request->options = options;
  std::future<Translation> future = request->promise.get_future();
  state_->go_on(request, options);
  return future;
}

std::vector<Translation> Translator::translate(const std::vector<std::string>& texts,
                                               const TranslateOptions& options) const {
  return state_->engines.front().gather(texts.size(),
                                        [&](size_t i) { return translate_async(texts[i], options); });
}

TranslatedDocument Translator::translate_document(std::string_view contents, const DocumentOptions& document,
                                                  const TranslateOptions& options) const {
  require<OptionError>(!document.format.empty(), "a document's format must be named");
  require(static_cast<Index>(contents.size()) <= documents::kMaxDocumentBytes,
          "a document may have at most {} MiB", documents::kMaxDocumentBytes >> 20);
  documents::ReadOptions reading;
  reading.encoding = document.encoding;
  std::vector<api::Trip> trips;
  trips.push_back(api::document_trip(*state_, state_->wish_of(options),
                                     documents::find_format(document.format, ""), contents, reading,
                                     options));
  Translation result =
      std::move(api::translate(*state_, std::move(trips), options, document.on_progress).front());
  return {std::move(result.text), std::move(result.findings), result.language, result.token_count,
          std::move(result.ratings)};
}

TranslatedDocument Translator::translate_file(const std::string& input, const std::string& output,
                                              const TranslateOptions& options,
                                              const DocumentOptions& document) const {
  DocumentOptions own = document;
  own.format = documents::find_format(document.format, input).name;
  const std::string contents = read_file(input, documents::kMaxDocumentBytes);
  Destination file(output);
  file.refuse_if_among({std::filesystem::absolute(input)});
  {
    const std::lock_guard lock(state_->files_mutex);
    file.refuse_if_among(state_->files_read);
  }
  TranslatedDocument result;
  try {
    result = translate_document(contents, own, options);
  } catch (const OptionError&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", input, error.what());
  }
  file.write(result.contents);
  file.commit();
  return result;
}

TranslatedTranscript Translator::translate_transcript(const Transcript& transcript,
                                                      const TranslateOptions& options) const {
  return api::translate_transcript(*state_, state_->wish_of(options), transcript, options);
}

std::future<Score> Translator::score_async(std::string_view source, std::string_view target,
                                           const ScoreOptions& options) const {
  api::check_text(source);
  api::check_text(target);
  require<OptionError>(state_->engines.size() == 1,
                       "scoring takes one model, or an ensemble, but no other models");
  api::Engine& engine = state_->engines.front();
  const formats::StoredModel& stored = engine.stored;
  require<OptionError>(stored.config.has_encoder(),
                       "{} is a language model, which scores texts and not pairs; use `tolka score --text` "
                       "(in C++, a Generator)",
                       engine.name);
  api::Direction direction = engine.directions.find(options.from, options.to);
  engine.directions.take_own_tag(source, direction);
  decode::Request request;
  request.source = api::framed(stored, direction, stored.source_tokenizer->encode(source));
  // What a translation is made to start with counts as certain here too.
  request.prompt = direction.prompt;
  if (const text::Tokens& forced = direction.search.controls.prefix; !forced.empty()) {
    if (request.prompt.empty()) request.prompt = {stored.rules.start};
    request.prompt.insert(request.prompt.end(), forced.begin(), forced.end());
  }
  request.task = decode::ScoreTask{stored.target_tokenizer->encode(target)};
  request.scoring().target.push_back(stored.rules.end);
  return engine.score(std::move(request));
}

std::vector<Score> Translator::score(const std::vector<std::string>& sources,
                                     const std::vector<std::string>& targets,
                                     const ScoreOptions& options) const {
  require(sources.size() == targets.size(), "there are {} sources, but {} targets", sources.size(),
          targets.size());
  return state_->engines.front().gather(
      sources.size(), [&](size_t i) { return score_async(sources[i], targets[i], options); });
}

Glossary Translator::read_glossary(const std::string& path, const TranslateOptions& options) const {
  const api::Wish wish = state_->wish_of(options);
  const ReadLog reads;
  Glossary glossary =
      Glossary::read(path, state_->routes().source_of(wish), state_->routes().target_of(wish));
  const std::lock_guard lock(state_->files_mutex);
  state_->files_read.merge(ReadLog::files());
  return glossary;
}

std::string Translator::description() const {
  return state_->engines.front().description();
}

int Translator::batch_size() const {
  return static_cast<int>(state_->engines.front().replicas.batch_size());
}

}  // namespace tolka
