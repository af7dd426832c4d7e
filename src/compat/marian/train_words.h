// What the values of training's options mean to the engine.
#pragma once

#include "compat/marian/settings.h"
#include "formats/size_limits.h"
#include "train/tally.h"

namespace tolka::compat::marian {

constexpr Index kMaxCount = Index{1} << 50;

template <typename T>
T choice(const Settings& settings, const std::string& key,
         const std::vector<std::pair<const char*, T>>& choices) {
  std::string names;
  for (const auto& [name, value] : choices) {
    if (settings.text(key) == name) return value;
    names += (names.empty() ? "" : ", ") + std::string(name);
  }
  settings.refuse(key, "must be one of " + names);
}

inline train::Amount amount_of(const Period& period) {
  return {period.count, period.unit == Period::Unit::kUpdates  ? train::Unit::kSteps
                        : period.unit == Period::Unit::kLabels ? train::Unit::kLabels
                                                               : train::Unit::kEpochs};
}

// From 1 to `most` of them, in updates or labels.
inline std::vector<train::Amount> intervals(const Settings& settings, const std::string& key,
                                            size_t most = 1) {
  std::vector<train::Amount> amounts;
  for (const Period& period : settings.periods(key)) {
    if (period.unit == Period::Unit::kEpochs) settings.refuse(key, "must be in updates (u) or labels (t)");
    amounts.push_back(amount_of(period));
  }
  if (amounts.empty() || amounts.size() > most)
    settings.refuse(key, most == 1 ? "must be one value" : "must be one or two values");
  return amounts;
}

// Of dim-vocabs: 0 for none.
inline int vocabulary_limit(const Settings& settings, size_t side) {
  const std::string key = "dim-vocabs";
  return side < settings.list(key).size()
             ? static_cast<int>(settings.integer(key, 0, formats::kMaxVocabulary, side))
             : 0;
}

inline int length_limit(const Settings& settings, const std::string& key) {
  return static_cast<int>(settings.integer(key, 2, formats::kMaxPositions));
}

}  // namespace tolka::compat::marian
