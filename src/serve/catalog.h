#pragma once

#include <set>

#include "api/language_pairs.h"
#include "api/loaded_model.h"
#include "serve/settings.h"

namespace tolka::serve {

// What is known of a model without loading it.
struct Listing {
  size_t index = 0;  // In the catalog.
  std::string name;
  std::string source;  // As -m takes it.
  api::ModelKind kind = api::ModelKind::kTranslator;
  model::Config config;
  std::vector<api::Pairs> pairs;
};

// One model's part in a translation, with the codes that the model knows. They may be empty.
struct Leg {
  const Listing* model;
  std::string from;
  std::string to;
};

// The models that are served. It never changes.
class Catalog {
 public:
  // Reads each model's description, so that a bad one is refused at the start.
  explicit Catalog(const Settings& settings);

  const std::vector<Listing>& models() const { return models_; }
  // Refuses an unknown name, and a model of another kind. An empty name stands for the first of the kind.
  const Listing& find(const std::string& name, api::ModelKind kind) const;
  const Listing& find(const std::string& name) const;

  // For each language, those that it can be translated into, directly or through English.
  const std::map<std::string, std::set<std::string>>& targets() const { return targets_; }
  // The code under which targets() would list this one.
  std::string listed_code(const std::string& code) const;
  // The first model that has the pair, or else two that meet in English. `name`, if not empty, is the one
  // model to use; then either code may be empty.
  std::vector<Leg> route(const std::string& from, const std::string& to, const std::string& name) const;

 private:
  std::optional<Leg> leg(const std::string& from, const std::string& to) const;
  void list_targets();

  std::vector<Listing> models_;
  std::map<std::string, std::set<std::string>> targets_;
};

formats::StoredModel read_model(const std::string& source, const LoadOptions& options);

}  // namespace tolka::serve
