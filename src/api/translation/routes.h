// Chooses the models for a pair of languages.
#pragma once

#include <set>

#include "api/language_pairs.h"
#include "api/translation/detect.h"

namespace tolka::api {

// One model's part in a translation, with the codes that the model knows. They may be empty.
struct Leg {
  size_t model;
  std::string from;
  std::string to;
};

struct Route {
  std::vector<Leg>
      legs;  // None for a text that is in the target language already, or that no model can read.
  Detection detected = {};  // Its language is empty unless the source was to be detected.
  bool is_missing = false;  // No model translates from that language.
};

// What a caller asks for.
struct Wish {
  std::string from;  // Or "auto".
  std::string to;
  std::optional<size_t> model = {};  // The one to use. Then either code may be empty.
  bool is_direct = false;            // That model judges the codes by itself.

  bool detects() const;
};

class Routes {
 public:
  struct Model {
    std::string name;
    std::vector<Pairs> pairs;  // None if it does not tell its languages, or is no translator.
  };

  explicit Routes(std::vector<Model> models = {});

  // For each language, those that it can be translated into, directly or through English.
  const std::map<std::string, std::set<std::string>>& targets() const { return targets_; }
  // The code under which targets() would list this one.
  std::string listed_code(const std::string& code) const;
  // Each is the wish's, or else the only one that its model has, or else empty.
  std::string source_of(const Wish& wish) const;
  std::string target_of(const Wish& wish) const;

  // The first model that has the pair, or else two that meet in English. Throws an OptionError if there is
  // none. A language that is to be detected is chosen among those that can reach the target, unless `text` is
  // plainly in another.
  Route find(const Wish& wish, std::string_view text) const;

 private:
  std::optional<Leg> leg(const std::string& from, const std::string& to, std::optional<size_t> only) const;
  std::optional<std::vector<Leg>> legs(const std::string& from, const std::string& to,
                                       std::optional<size_t> only) const;
  Route detect(const Wish& wish, std::string_view text) const;

  std::vector<Model> models_;
  std::map<std::string, std::set<std::string>> targets_;
  std::vector<std::string> codes_;  // Its keys.
};

}  // namespace tolka::api
