#include "serve/catalog.h"

#include <algorithm>

#include "api/chat/chat_template.h"
#include "api/translation/model_names.h"
#include "api/translation/prompts.h"
#include "serve/exchange.h"

namespace tolka::serve {

Catalog::Catalog(const Settings& settings) {
  api::check_load_options(settings.load);
  std::set<std::string> names;
  std::vector<api::Routes::Model> routed;
  std::vector<std::pair<size_t, std::vector<api::Pairs>>> reserves;
  for (const std::string& argument : settings.models) {
    const auto [name, source] = api::named_model(argument);
    const auto own = settings.poolings.find(name);
    const Pooling pooling = own == settings.poolings.end() ? settings.load.pooling : own->second;
    const formats::StoredModel model = api::read_with_pooling(source, settings.load, pooling);
    require<OptionError>(!name.empty(), "{} has no name; write -m NAME=MODEL", source);
    require<OptionError>(names.insert(name).second, "two models are called {}; write -m NAME=MODEL", name);
    models_.push_back(
        {models_.size(), name, source, api::use_of(model), model.config, pooling, api::stored_type(model)});
    const bool translates = models_.back().kind == api::ModelKind::kTranslator;
    std::vector<api::Pairs> pairs;
    if (translates) pairs = api::pairs_of(model, name);
    if (models_.back().kind == api::ModelKind::kLanguageModel) {
      const api::ChatTemplate chat(model);
      models_.back().chats = chat.exists();
      pairs = api::pairs_of(model, name);
      const bool is_named_for_a_pair = !pairs.front().takes_any_source;
      if (!is_named_for_a_pair && !api::is_known_translator(source, chat)) {
        if (chat.works() && chat.is_instruct()) reserves.emplace_back(routed.size(), pairs);
        pairs.clear();
      }
    }
    routed.push_back({name, std::move(pairs)});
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
  // Any instruct model translates, but one that was made for it does better.
  if (std::all_of(routed.begin(), routed.end(), [](const auto& model) { return model.pairs.empty(); })) {
    for (auto& [index, pairs] : reserves) routed[index].pairs = std::move(pairs);
  }
  for (Listing& model : models_) model.has_languages = !routed[model.index].pairs.empty();
  routes_ = api::Routes(std::move(routed));
}

const Listing& Catalog::find(const std::string& name) const {
  for (const Listing& model : models_) {
    if (model.name == name) return model;
  }
  refuse(kNotFound, "there is no model called '{}'; /v1/models lists them", printable(name));
}

const Listing& Catalog::find_translator(const std::string& name) const {
  for (const Listing& model : models_) {
    if (name.empty() ? model.kind == api::ModelKind::kTranslator || model.has_languages
                     : model.kind == api::ModelKind::kLanguageModel && model.name == name)
      return model;
  }
  return find(name, api::ModelKind::kTranslator);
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
