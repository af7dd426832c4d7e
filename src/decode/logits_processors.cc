#include "decode/logits_processors.h"

#include <algorithm>
#include <climits>
#include <cstring>

namespace tolka::decode {
namespace {

class ProgramWriter {
 public:
  ops::List add(const std::vector<int>& tokens) {
    const ops::List list{static_cast<int>(ints_.size()), static_cast<int>(tokens.size())};
    ints_.insert(ints_.end(), tokens.begin(), tokens.end());
    return list;
  }
  ops::List add(const std::vector<std::vector<int>>& sequences) {
    std::vector<int> pairs;
    for (const std::vector<int>& sequence : sequences) {
      const ops::List list = add(sequence);
      pairs.insert(pairs.end(), {list.first, list.count});
    }
    return {add(pairs).first, static_cast<int>(sequences.size())};
  }
  const std::vector<int>& finish(const ops::LogitsProgram& program) {
    std::memcpy(ints_.data(), &program, sizeof program);
    return ints_;
  }

 private:
  std::vector<int> ints_ = std::vector<int>(sizeof(ops::LogitsProgram) / sizeof(int));
};

// With all that the search may be made to choose.
std::vector<int> whole_shortlist(const model::Controls& controls) {
  std::vector<int> tokens = controls.shortlist;
  if (tokens.empty()) return tokens;
  tokens.insert(tokens.end(), controls.prefix.begin(), controls.prefix.end());
  for (const std::vector<int>& phrase : controls.required)
    tokens.insert(tokens.end(), phrase.begin(), phrase.end());
  for (const model::Hint& hint : controls.hints)
    tokens.insert(tokens.end(), hint.phrase.begin(), hint.phrase.end());
  if (tokens.size() > controls.shortlist.size()) {
    std::sort(tokens.begin(), tokens.end());
    tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  }
  return tokens;
}

int steps_under(const model::SearchOptions& search, const model::TokenRules& rules) {
  const model::Controls& controls = search.controls;
  if (controls.repetition_penalty != 1 || controls.no_repeat_ngram > 0 || !controls.suppressed.empty() ||
      !controls.shortlist.empty() || !controls.required.empty() || !controls.hints.empty() ||
      controls.timestamps.first > 0 || controls.presence_penalty != 0 || controls.frequency_penalty != 0 ||
      !controls.biases.empty() || search.lists_likeliest) {
    return INT_MAX;
  }
  // The fused layer can bar a row from one end only.
  const bool has_several_ends = ends_of(rules, search).tokens[1] != ops::kNone;
  return std::max({static_cast<int>(controls.prefix.size()) + (controls.shuns_weak_end ? 1 : 0),
                   controls.suppressed_first.empty() ? 0 : 1, has_several_ends ? search.min_length : 0});
}

}  // namespace

ops::Ends ends_of(const model::TokenRules& rules, const model::SearchOptions& search) {
  ops::Ends ends = kNoEnds;
  if (search.ends) {
    std::copy(search.ends->begin(), search.ends->end(), ends.tokens);
  } else {
    ends.tokens[0] = rules.end;
    std::copy(rules.other_ends.begin(), rules.other_ends.end(), ends.tokens + 1);
  }
  return ends;
}

Memory LogitsProcessors::upload(ops::Backend& backend, const model::Controls& controls,
                                const std::vector<int>& shortlist, Arena& programs) {
  std::vector<std::vector<int>> hints;
  for (const model::Hint& hint : controls.hints) {
    std::vector<int>& ints = hints.emplace_back(hint.phrase);
    ints.insert(ints.begin(), {hint.first_source, hint.source_length, hint.times});
  }
  std::vector<int> biased;
  std::vector<int> bias_bits;
  for (const auto& [token, bias] : controls.biases) {
    biased.push_back(token);
    std::memcpy(&bias_bits.emplace_back(), &bias, sizeof bias);
  }
  ProgramWriter writer;
  const std::vector<int>& ints = writer.finish(
      {controls.repetition_penalty, controls.presence_penalty, controls.frequency_penalty,
       controls.no_repeat_ngram, controls.prefix_bias, controls.forgotten, controls.scores_prefix ? 1 : 0,
       controls.shuns_weak_end ? 1 : 0, controls.timestamps.first,
       controls.timestamps.starts_with_one ? 1 : 0, controls.timestamps.latest_start,
       writer.add(controls.prefix), writer.add(controls.suppressed_first), writer.add(shortlist),
       writer.add(controls.suppressed), writer.add(controls.required), writer.add(hints), writer.add(biased),
       writer.add(bias_bits)});
  const auto bytes = static_cast<Index>(ints.size() * sizeof(int));
  Memory program = programs.lease(bytes);
  backend.upload(program.get(), ints.data(), bytes);
  return program;
}

LogitsProcessors::LogitsProcessors(const Ensemble& models, const model::TokenRules& rules,
                                   const model::SearchOptions& search, Arena& programs)
    : steps_(steps_under(search, rules)) {
  if (steps_ == 0) return;
  const std::vector<int> shortlist = whole_shortlist(search.controls);
  program_ = upload(models.backend(), search.controls, shortlist, programs);
  if (shortlist.empty()) return;
  for (const Ensemble::Member& member : models.members()) {
    if (auto part = models.backend().gather(*member.model->output_layer().weights, shortlist))
      gathered_.push_back(std::move(*part));
  }
}

}  // namespace tolka::decode
