#include "serve/catalog.h"

#include <algorithm>

#include "api/chat/chat_template.h"
#include "api/translation/model_names.h"
#include "serve/exchange.h"

namespace tolka::serve {

Catalog::Catalog(const Settings& settings) {
  api::check_load_options(settings.load);
  std::set<std::string> names;
  std::vector<api::Routes::Model> routed;
  for (const std::string& argument : settings.models) {
    const auto [name, source] = api::named_model(argument);
    const auto own = settings.poolings.find(name);
    const Pooling pooling = own == settings.poolings.end() ? settings.load.pooling : own->second;
    const formats::StoredModel model = api::read_with_pooling(source, settings.load, pooling);
    require<OptionError>(!name.empty(), "{} has no name; write -m NAME=MODEL", source);
    require<OptionError>(names.insert(name).second, "two models are called {}; write -m NAME=MODEL", name);
    models_.push_back({models_.size(), name, source, api::kind_of(model.config), model.config, pooling,
                       api::stored_type(model)});
    models_.back().chats =
        models_.back().kind == api::ModelKind::kLanguageModel && api::ChatTemplate(model).exists();
    const bool translates = models_.back().kind == api::ModelKind::kTranslator;
    routed.push_back({name, translates ? api::pairs_of(model, name) : std::vector<api::Pairs>()});
    if (translates && routed.back().pairs.empty())
      settings.note(fmt::format(
          "{} does not tell its languages, and is found only by name; -m en-de=MODEL gives them", name));
  }
  const auto has_encoder = [&](const std::string& name) {
    return std::any_of(models_.begin(), models_.end(), [&](const Listing& model) {
      return model.kind == api::ModelKind::kEncoder && (name.empty() || model.name == name);
    });
  };
  require<OptionError>(settings.load.pooling == Pooling::kAuto || has_encoder(""),
                       "--pooling is for encoders, and none of the models is one");
  for (const auto& named : settings.poolings)
    require<OptionError>(has_encoder(named.first), "--pooling names {}, but no encoder is called so",
                         named.first);
  routes_ = api::Routes(std::move(routed));
}

const Listing& Catalog::find(const std::string& name) const {
  for (const Listing& model : models_) {
    if (model.name == name) return model;
  }
  refuse(kNotFound, "there is no model called '{}'; /v1/models lists them", printable(name));
}

const Listing& Catalog::find(const std::string& name, api::ModelKind kind) const {
  if (name.empty()) {
    for (const Listing& model : models_) {
      if (model.kind == kind) return model;
    }
    refuse(kNotFound, "none of this server's models is {}", api::noun_of(kind));
  }
  const Listing& model = find(name);
  require(model.kind == kind, "{} is {}, not {}", name, api::noun_of(model.kind), api::noun_of(kind));
  return model;
}

}  // namespace tolka::serve
