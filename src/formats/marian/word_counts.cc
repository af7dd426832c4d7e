#include "formats/marian/word_counts.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace tolka::formats::marian {

void WordCounts::add(std::string_view line) {
  for (size_t start = 0, end = 0; start < line.size(); start = end + 1) {
    end = std::min(line.find(' ', start), line.size());
    const std::string word(line.substr(start, end - start));
    if (!word.empty() && word != "</s>" && word != "<unk>") ++counts_[word];
  }
}

Pieces WordCounts::pieces(size_t size) const {
  std::vector<std::pair<Index, std::string_view>> ranked;
  ranked.reserve(counts_.size());
  for (const auto& [word, count] : counts_) ranked.emplace_back(-count, word);
  std::sort(ranked.begin(), ranked.end());
  Pieces pieces{"</s>", "<unk>"};
  for (size_t i = 0; i < ranked.size() && (size == 0 || pieces.size() < size); ++i)
    pieces.emplace_back(ranked[i].second);
  return pieces;
}

std::string WordCounts::yaml(size_t size) const {
  std::string text;
  size_t id = 0;
  for (const std::string& piece : pieces(size)) {
    // yaml-cpp spells the rest as Marian does, but leaves some line ends of YAML 1.1 bare.
    if (has_yaml_hazard(piece)) {
      text += vocabulary_entry(piece, id++);
      continue;
    }
    YAML::Emitter entry;
    entry << YAML::BeginMap << YAML::Key << piece << YAML::Value << id++ << YAML::EndMap;
    text.append(entry.c_str(), entry.size()) += '\n';
  }
  return text;
}

}  // namespace tolka::formats::marian
