#include "compat/ct2/logits.h"

#include <limits>
#include <numeric>

#include "decode/logits_processors.h"
#include "decode/sources.h"
#include "ops/reference_backend.h"
#include "ops/search/logits_processors.h"

namespace tolka::compat::ct2 {
namespace {

std::vector<float> raw_logits(const Model& model, decode::Request request, const Ids& tokens) {
  request.task = decode::ScoreTask{tokens};
  request.scoring().gives_logits = true;
  return std::move(model.scheduler().run_together({std::move(request)}).front().logits);
}

}  // namespace

std::vector<float> logits_of_steps(const Model& model, const decode::Request& searched, const Ids& tokens,
                                   size_t forced) {
  if (tokens.empty()) return {};
  std::vector<float> logits = raw_logits(model, searched, tokens);

  // A prefix decides the choice and leaves the logits alone. The rules for a text's start hold after it.
  model::Controls controls = searched.search().controls;
  controls.prefix_bias = 0;
  controls.shuns_weak_end = false;
  ops::ReferenceBackend host;
  Arena programs(1 << 16, [&](Index bytes) { return host.allocate(bytes); });
  const Memory after_prefix = decode::LogitsProcessors::upload(host, controls, controls.shortlist, programs);
  controls.suppressed_first.clear();
  controls.timestamps = {};
  const Memory in_prefix = decode::LogitsProcessors::upload(host, controls, controls.shortlist, programs);

  const model::TokenRules& rules = model.rules();
  Ids inputs = decode::prompt_of(searched, model.config(), rules.start);
  const auto first_position = static_cast<int>(inputs.size()) - 1;
  inputs.insert(inputs.end(), tokens.begin(), tokens.end());
  Ids slot_table(inputs.size());
  std::iota(slot_table.begin(), slot_table.end(), 0);
  ops::LogitsContext context{};
  context.slot_table = slot_table.data();
  context.slot_tokens = inputs.data();
  context.banned = rules.banned.data();
  context.banned_count = static_cast<int>(rules.banned.size());
  context.count = model.config().decoder.vocabulary;

  std::vector<float> scores(context.count);
  for (int step = 0; step < static_cast<int>(tokens.size()); ++step) {
    const int chosen = step - static_cast<int>(forced);
    ops::ProcessedRow row{};
    row.program = static_cast<const int*>((chosen < 0 ? in_prefix : after_prefix).get());
    row.position = first_position + step;
    row.chosen = std::max(chosen, 0);
    row.steps_left = 1;
    row.ends = decode::ends_of(rules, searched.search());
    float* own = logits.data() + step * scores.size();
    ops::PhraseProgress progress{};
    const ops::OneThread thread;
    const ops::RowProcessors processors(thread, context, row);
    // They stay on their own scale.
    processors.finish({processors.penalized(own, scores.data()), 0, /*is_normalized=*/true},
                      /*bans_ends=*/step < searched.search().min_length, scores.data(), progress);
    for (const float score : scores) *own++ = std::max(score, std::numeric_limits<float>::lowest());
  }
  return logits;
}

}  // namespace tolka::compat::ct2
