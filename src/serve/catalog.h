#pragma once

#include "api/loaded_model.h"
#include "api/translation/routes.h"
#include "serve/settings.h"

namespace tolka::serve {

// What is known of a model without loading it.
struct Listing {
  size_t index = 0;  // In the catalog.
  std::string name;
  std::string source;  // As -m takes it.
  api::ModelKind kind = api::ModelKind::kTranslator;
  model::Config config;
  Pooling pooling = Pooling::kAuto;
  api::StoredType stored_type = {};
  bool chats = false;  // It has a chat template.
  bool has_languages = false;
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
  // A language model will do, if it is named or has languages.
  const Listing& find_translator(const std::string& name) const;

  // Its models are the catalog's, in their order.
  const api::Routes& routes() const { return routes_; }

 private:
  std::vector<Listing> models_;
  api::Routes routes_;
};

}  // namespace tolka::serve
