#include "serve/catalog.h"

#include "formats/ascii.h"
#include "serve/exchange.h"

namespace tolka::serve {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPivot = "en";

// A hub's name is kept whole. A file goes by its folder's name if its own tells nothing.
std::string name_of(const std::string& source) {
  std::error_code ignored;
  if (!fs::exists(source, ignored)) return source;
  Path path = fs::absolute(source).lexically_normal();
  if (fs::is_directory(path)) return (path.has_filename() ? path : path.parent_path()).filename();
  for (const char* plain : {"model", "config", "decoder"}) {
    if (formats::starts_with(path.filename().string(), plain)) return path.parent_path().filename();
  }
  return path.stem();
}

Listing listing_of(const std::string& argument, const Settings& settings) {
  std::error_code ignored;
  const size_t equals = fs::exists(argument, ignored) ? std::string::npos : argument.find('=');
  Listing listing;
  listing.source = equals == std::string::npos ? argument : argument.substr(equals + 1);
  const formats::StoredModel model = read_model(listing.source, settings.load);
  listing.name = equals == std::string::npos ? name_of(argument) : argument.substr(0, equals);
  require<OptionError>(!listing.name.empty(), "{} has no name; write -m NAME=MODEL", listing.source);
  listing.kind = api::kind_of(model.config);
  listing.config = model.config;
  if (listing.kind != api::ModelKind::kTranslator) return listing;
  listing.pairs = api::pairs_of(model, listing.name);
  if (listing.pairs.empty())
    settings.note(
        fmt::format("{} does not tell its languages, and is found only by name; -m en-de=MODEL gives them",
                    listing.name));
  return listing;
}

std::optional<Leg> leg_of(const Listing& model, const std::string& from, const std::string& to) {
  for (const api::Pairs& pairs : model.pairs) {
    const auto source =
        from.empty() && pairs.sources.size() == 1 ? pairs.sources.begin() : pairs.sources.find(from);
    const auto target = pairs.targets.find(to);
    if (target == pairs.targets.end()) continue;
    if (source != pairs.sources.end()) return Leg{&model, source->second, target->second};
    if (pairs.takes_any_source) return Leg{&model, "", target->second};
  }
  return std::nullopt;
}

}  // namespace

formats::StoredModel read_model(const std::string& source, const LoadOptions& options) {
  return formats::read_model(source, options.on_download);
}

Catalog::Catalog(const Settings& settings) {
  api::check_load_options(settings.load);
  std::set<std::string> names;
  for (const std::string& argument : settings.models) {
    Listing& listing = models_.emplace_back(listing_of(argument, settings));
    listing.index = models_.size() - 1;
    require<OptionError>(names.insert(listing.name).second, "two models are called {}; write -m NAME=MODEL",
                         listing.name);
  }
  list_targets();
}

void Catalog::list_targets() {
  for (const Listing& model : models_) {
    for (const api::Pairs& pairs : model.pairs) {
      for (const auto& target : pairs.targets) {
        targets_[target.first];
        for (const auto& source : pairs.sources) targets_[source.first].insert(target.first);
      }
    }
  }
  const auto pivot = targets_.find(kPivot);
  const std::set<std::string> beyond = pivot == targets_.end() ? std::set<std::string>() : pivot->second;
  for (auto& [source, targets] : targets_) {
    if (targets.count(kPivot) > 0) targets.insert(beyond.begin(), beyond.end());
    targets.erase(source);
  }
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

std::string Catalog::listed_code(const std::string& code) const {
  if (targets_.count(code) > 0) return code;
  std::vector<std::string> listed;
  listed.reserve(targets_.size());
  for (const auto& language : targets_) listed.push_back(language.first);
  return api::listed_code(code, listed);
}

std::optional<Leg> Catalog::leg(const std::string& from, const std::string& to) const {
  for (const Listing& model : models_) {
    if (std::optional<Leg> found = leg_of(model, from, to)) return found;
  }
  return std::nullopt;
}

std::vector<Leg> Catalog::route(const std::string& from, const std::string& to,
                                const std::string& name) const {
  const std::string source = listed_code(from);
  const std::string target = listed_code(to);
  if (!name.empty() || (from.empty() && to.empty())) {
    const Listing& model = find(name, api::ModelKind::kTranslator);
    if (model.pairs.empty() || to.empty()) return {{&model, from, to}};
    const std::optional<Leg> own = leg_of(model, source, target);
    require(own.has_value(), "{} does not translate from '{}' to '{}'", name, printable(from), printable(to));
    return {*own};
  }
  if (source == target && targets_.count(source) > 0) return {};
  if (const std::optional<Leg> direct = leg(source, target)) return {*direct};
  const std::optional<Leg> first = leg(source, kPivot);
  const std::optional<Leg> second = leg(kPivot, target);
  if (!first || !second)
    fail("no model translates from '{}' to '{}'; /languages lists the pairs", printable(from), printable(to));
  return {*first, *second};
}

}  // namespace tolka::serve
