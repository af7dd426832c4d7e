#include "formats/own/shortlist_file.h"

namespace tolka::formats::own {

model::Shortlist read_shortlist(const Settings& settings, const model::Config& config) {
  const int targets = config.decoder.vocabulary;
  model::Shortlist shortlist;
  shortlist.always = settings.tokens("always", targets);
  shortlist.by_token = settings.token_lists("by_token", targets);
  for (const Settings& entry : settings.sections("by_sequence")) {
    std::vector<int> source = entry.tokens("source", config.encoder.vocabulary);
    if (source.size() < 2) entry.refuse("source", "must hold two tokens or more");
    shortlist.by_sequence[std::move(source)] = entry.tokens("targets", targets);
  }
  shortlist.copies_source = settings.flag("copies_source", false);
  shortlist.multiple = settings.integer("multiple", 1, 1024, 1);
  return shortlist;
}

std::string shortlist_text(const model::Shortlist& shortlist) {
  nlohmann::json all{{"always", shortlist.always},
                     {"by_token", shortlist.by_token},
                     {"copies_source", shortlist.copies_source},
                     {"multiple", shortlist.multiple}};
  for (const auto& [source, targets] : shortlist.by_sequence)
    all["by_sequence"].push_back({{"source", source}, {"targets", targets}});
  return all.dump() + "\n";
}

}  // namespace tolka::formats::own
