// Translation as every front end has it: from a text or a file to passages, along a route of models, and
// back.
#pragma once

#include "api/translation/batch.h"
#include "api/translation/routes.h"
#include "documents/formats.h"

namespace tolka::api {

// A text or a document on its way.
class Trip {
 public:
  Trip(std::string_view text, Route route);
  Trip(std::unique_ptr<documents::Document> document, Route route);

  const Route& route() const { return route_; }
  size_t count_sentences() const;
  // Null once it has arrived.
  const Leg* next_leg() const { return done_ < route_.legs.size() ? &route_.legs[done_] : nullptr; }
  // How the next model is to translate trips that have the same next leg. Options that shape the result are
  // for the last model.
  static TranslateOptions options_for_leg(const std::vector<Trip*>& group, const TranslateOptions& options);
  // What it is to translate.
  std::vector<documents::Passage> take_passages();
  void arrive(std::vector<TranslatedPassage> translations);

  // A document's `text` is its file.
  Translation result() &&;

 private:
  std::unique_ptr<documents::Document> document_;
  std::vector<documents::Passage> passages_;
  Route route_;
  size_t done_ = 0;  // Legs.
  // After the first of two models the text holds each term's translation, which the second has to keep.
  std::vector<Glossary::Term> carried_terms_;
  Translation result_;
};

// The models that a front end holds.
class Translators {
 public:
  // Returns the number of tokens that it has had written.
  using Work = std::function<Index(Engine& engine, const Pace& pace)>;

  virtual ~Translators() = default;
  virtual const Routes& routes() const = 0;
  // Keeps the model loaded while the work runs.
  virtual void use(size_t model, const Work& work) = 0;
};

// Reads a file, and finds its route. Throws an OptionError for options that a document cannot take.
Trip document_trip(Translators& translators, const Wish& wish, const documents::Format& format,
                   std::string_view contents, documents::ReadOptions reading,
                   const TranslateOptions& options);

// Waits for all. The options' languages are not read, as each trip has its route. `on_progress` gets a
// fraction.
std::vector<Translation> translate(Translators& translators, std::vector<Trip> trips,
                                   const TranslateOptions& options,
                                   const std::function<void(double)>& on_progress = {});

std::shared_ptr<const Searcher> searcher_for(Engine& engine, TranslateOptions options);

}  // namespace tolka::api
