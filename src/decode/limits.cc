#include "decode/limits.h"

#include <algorithm>

#include "core/error.h"
#include "decode/page_pool.h"

namespace tolka::decode {
namespace {

// Each beam slot has room for a slot table of all the model's positions, which some models have in great
// number.
Index affordable_beam_slots(const model::Config& config) {
  return std::max<Index>((Index{1} << 26) / config.max_positions, ops::kMaxBeam);
}

Index usual_beam_slots(Index requests, const model::Config& config) {
  constexpr Index kUsualBeam = 4;
  return std::max<Index>(
      {std::min(requests * kUsualBeam, affordable_beam_slots(config)), requests, ops::kMaxBeam});
}

Index wanted_slots(Index requests, const model::Config& config) {
  const Index positions = config.max_positions;
  // A language model's slots are larger and its positions more, but it is seldom searched with a wide beam.
  if (!config.has_encoder()) {
    return round_up(std::max({requests * std::min(positions, kUsualContinuation),
                              positions + PagePool::kPageSlots, 8 * std::min<Index>(positions, 4096)}),
                    PagePool::kPageSlots);
  }
  // Room for sentences of about 60 tokens in every beam slot, or for one request of the greatest possible
  // size.
  return std::max(usual_beam_slots(requests, config) * 80 + requests * config.sound_positions,
                  (ops::kMaxBeam + 1) * positions + config.source_positions());
}

}  // namespace

// A beam takes beam slots that lie side by side. Without spare ones, a wide beam among narrow ones holds up
// the queue until the batch has all but drained.
Index beam_slots_for(Index requests, const model::Config& config) {
  return usual_beam_slots(requests, config) + (config.has_encoder() ? ops::kMaxBeam : 0);
}

BatchLimits with_defaults(BatchLimits limits, const Ensemble& models) {
  ops::Backend& backend = models.backend();
  const model::Config& config = models.config();
  // Each window of sound has a large KV cache of its own, so on a CPU a wider batch saves little.
  const Index usual_sounds = backend.traits().asynchronous ? 32 : 8;
  if (limits.requests == 0)
    limits.requests = std::min(backend.traits().batch_size,
                               config.mel_bins > 0 ? usual_sounds : affordable_beam_slots(config));
  if (!config.has_decoder()) return limits;
  const Index positions = std::max(config.max_positions, config.source_positions());
  require<OptionError>(beam_slots_for(limits.requests, config) * positions <= INT32_MAX,
                       "a batch size of {} is too large for a model of {} positions", limits.requests,
                       positions);
  if (limits.kv_slots == 0) {
    limits.kv_slots =
        std::min(wanted_slots(limits.requests, config), backend.available_bytes() / 2 / models.slot_bytes());
  }
  return limits;
}

}  // namespace tolka::decode
