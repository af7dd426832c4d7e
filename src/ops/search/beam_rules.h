// The rules of search, for one request and one step. Every back end runs this very code: NVRTC compiles it
// too, so it keeps to C++14.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

#include "ops/records.h"

namespace tolka {
namespace ops {

inline float minus_infinity() {
#ifdef __CUDACC_RTC__
  return __int_as_float(0xff800000);
#else
  return -INFINITY;
#endif
}

struct Extension {
  int parent;  // kNone when there are no more.
  int token;
  float score;
};

// Yields the extensions of a request's hypotheses, best first, by merging each row's sorted candidates.
class Extensions {
 public:
  Extensions(const BeamSlot* beam_slots, int rows, const Candidate* candidates, int stride, int per_row)
      : candidates_(candidates), rows_(rows), stride_(stride), per_row_(per_row) {
    for (int row = 0; row < rows; ++row) {
      scores_[row] = beam_slots[row].score;
      taken_[row] = 0;
    }
  }

  Extension next() {
    Extension best{kNone, 0, minus_infinity()};
    for (int row = 0; row < rows_; ++row) {
      if (taken_[row] == per_row_) continue;
      const Candidate candidate = candidates_[row * stride_ + taken_[row]];
      const float score = scores_[row] + candidate.log_probability;
      if (candidate.token != kNone && score > best.score) best = {row, candidate.token, score};
    }
    if (best.parent != kNone) ++taken_[best.parent];
    return best;
  }

 private:
  const Candidate* candidates_;
  int rows_;
  int stride_;
  int per_row_;
  float scores_[kMaxBeam];
  int taken_[kMaxBeam];
};

// The same for a request with required phrases, by dynamic beam allocation (Post and Vilar, 2018). Extensions
// are sorted into banks by how many of the phrases' tokens they have. The banks take turns, the fullest
// first, to give their best. So a phrase is tried at every position, and no hypothesis has to take it too
// early.
class BankedExtensions {
 public:
  struct Offer {
    Extension extension;
    int bank;
  };
  // For each row a plain offer, and then its advances. It is not a member, since a GPU would then reserve
  // that much stack for every thread that it can hold.
  using Room = Offer[kMaxBeam * (1 + kMaxAdvances)];

  BankedExtensions(const BeamSlot* beam_slots, int rows, const Candidate* candidates, int stride, int per_row,
                   const PhraseProgress* progress, Room& room)
      : candidates_(candidates), stride_(stride), per_row_(per_row), progress_(progress), offers_(room) {
    for (int row = 0; row < rows; ++row) {
      scores_[row] = beam_slots[row].score;
      taken_[row] = 0;
      offers_[count_++] = next_plain(row);
      for (const Advance& advance : progress[row].advances) {
        if (advance.candidate.token != kNone)
          offers_[count_++] = offer_of(row, advance.candidate, advance.met);
      }
    }
  }

  Extension next() {
    constexpr int kRound = 1 << 30;  // The banks that have yet to take this round's turn go first.
    int best = kNone;
    int best_turn = -1;
    float best_score = minus_infinity();
    for (int i = 0; i < count_; ++i) {
      const float score = offers_[i].extension.score;
      const int turn = offers_[i].bank + (offers_[i].bank < bank_ ? kRound : 0);
      if (turn < best_turn || !(score > (turn > best_turn ? minus_infinity() : best_score))) continue;
      best = i;
      best_turn = turn;
      best_score = score;
    }
    if (best == kNone) return {kNone, 0, minus_infinity()};
    const Extension found = offers_[best].extension;
    bank_ = offers_[best].bank;
    const bool is_plain = best == 0 || offers_[best - 1].extension.parent != found.parent;
    offers_[best] = is_plain ? next_plain(found.parent) : no_offer(found.parent);
    return found;
  }

 private:
  static Offer no_offer(int row) { return {{row, kNone, minus_infinity()}, 0}; }
  Offer offer_of(int row, const Candidate& candidate, int bank) const {
    if (candidate.token == kNone) return no_offer(row);
    return {{row, candidate.token, scores_[row] + candidate.log_probability}, bank};
  }

  // Takes a row's best candidate that is left and is no advance.
  Offer next_plain(int row) {
    while (taken_[row] < per_row_) {
      const Candidate candidate = candidates_[row * stride_ + taken_[row]++];
      bool advances = false;
      for (const Advance& advance : progress_[row].advances)
        advances |= advance.candidate.token == candidate.token;
      if (!advances) return offer_of(row, candidate, progress_[row].met);
    }
    return no_offer(row);
  }

  const Candidate* candidates_;
  int stride_;
  int per_row_;
  const PhraseProgress* progress_;
  Offer* offers_;
  int bank_ = 0;  // That had the last turn.
  int count_ = 0;
  float scores_[kMaxBeam];
  int taken_[kMaxBeam];
};

inline float normalized_score(const StepRequest& request, float score, int length) {
  if (request.length_penalty == 1) return score / static_cast<float>(length);
  return score / powf(static_cast<float>(length), request.length_penalty);
}

inline void record_ended_score(BeamSlot* beam_slots, int beam, float score) {
  for (int i = 0; i < beam; ++i) {
    const float held = beam_slots[i].ended_score;
    if (score <= held) continue;
    beam_slots[i].ended_score = score;
    score = held;
  }
}

inline bool search_is_over(const StepRequest& request, const BeamSlot* beam_slots) {
  // Hypotheses that shun their phrases cannot end, so few may ever do so: only the best one is the bar.
  const bool constrained = request.constrained != 0;
  if (request.stop_rule == StopRule::kWhenFull && !constrained)
    return beam_slots[0].ended_count >= request.enough_ended;
  if (request.stop_rule == StopRule::kWhenBestEnded && !constrained && request.beam > 1)
    return beam_slots[1].ended_count > 0 && beam_slots[0].ended_count >= request.enough_ended;
  const float bar = beam_slots[constrained ? 0 : request.beam - 1].ended_score;
  if (bar == minus_infinity()) return false;
  if (request.beam == 1) return true;
  const bool gains_by_growing = request.stop_rule == StopRule::kWhenHopeless && request.length_penalty > 0;
  const int length = gains_by_growing ? request.max_length + request.appends_end : request.position + 1;
  return normalized_score(request, beam_slots[0].score, length) <= bar;
}

// Of the first `beam` extensions, those by an end token end, and at the length limit all do. The first `beam`
// that do not end live on, in falling order; their number is returned.
template <typename Source>
inline int take_extensions(const StepRequest& request, Source&& extensions, BeamSlot* beam_slots,
                           Choice* choices) {
  const bool shrinks = request.stop_rule == StopRule::kShrinking && request.constrained == 0;
  const int beam = request.beam - (shrinks ? beam_slots[0].ended_count : 0);
  const bool at_limit = request.position + 1 == request.max_length;
  int live = 0;
  int ended = 0;
  for (int rank = 0; at_limit || shrinks ? rank < beam : live < beam; ++rank) {
    const Extension next = extensions.next();
    if (next.parent == kNone) break;
    const bool ends_text = request.ends.has(next.token);
    if (!ends_text && !at_limit) {
      int place = live++;
      for (; place > 0 && choices[place - 1].log_probability < next.score; --place) {
        choices[place].parent = choices[place - 1].parent;
        choices[place].token = choices[place - 1].token;
        choices[place].log_probability = choices[place - 1].log_probability;
      }
      choices[place].parent = next.parent;
      choices[place].token = next.token;
      choices[place].log_probability = next.score;
    } else if (rank < beam) {
      Choice& choice = choices[ended++];
      choice.ended_parent = next.parent;
      choice.ended_token = next.token;
      choice.ended_log_probability = next.score;
      const int length = request.position + 1 + (ends_text ? 0 : request.appends_end);
      record_ended_score(beam_slots, request.beam, normalized_score(request, next.score, length));
      if (rank == 0 && request.beam > 1) ++beam_slots[1].ended_count;
    }
  }
  beam_slots[0].ended_count += ended;
  return live;
}

// Each row needs beam + 1 candidates; one will do for a beam of 1. The pointers are at the request's own
// records.
inline void advance_beam(const StepRequest& request, const Candidate* candidates, int per_row,
                         const PhraseProgress* progress, BeamSlot* beam_slots, Choice* choices,
                         BankedExtensions::Room& room) {
  const int beam = request.beam;
  for (int i = 0; i < beam; ++i) {
    if (request.position == 0)
      beam_slots[i] = {i == 0 ? request.first_score : minus_infinity(), 0, minus_infinity(), 0};
    choices[i] = {kNone, 0, 0, kNone, 0, 0};
  }
  // A wider neighbour's further candidates must make no difference.
  const int own = per_row < beam + 1 ? per_row : beam + 1;
  int live =
      progress != nullptr && request.constrained != 0
          ? take_extensions(
                request, BankedExtensions(beam_slots, request.rows, candidates, per_row, own, progress, room),
                beam_slots, choices)
          : take_extensions(request, Extensions(beam_slots, request.rows, candidates, per_row, own),
                            beam_slots, choices);
  for (int i = 0; i < live; ++i) {
    beam_slots[i].score = choices[i].log_probability;
    beam_slots[i].token = choices[i].token;
  }
  if (live > 0 && search_is_over(request, beam_slots)) live = 0;
  for (int i = live; i < beam; ++i) {
    beam_slots[i].score = minus_infinity();
    choices[i].parent = kNone;
  }
}

// The positions [first, end) in which the beam slots' slot tables must follow their hypotheses after a step.
// Prefilled slots start in the first beam slot alone, and from then on are the same in all.
struct HistoryRange {
  int first;
  int end;
};

inline HistoryRange moving_slot_table(const StepRequest& request) {
  if (request.beam == 1) return {0, 0};
  return {request.position == 0 ? 0 : request.prefilled, request.prefilled + request.position + 1};
}

// Makes one position of the beam slots' slot tables follow their hypotheses. `slots` points at the first beam
// slot's entry, and beam slots are `stride` apart.
inline void follow_parents(const Choice* choices, int beam, int* slots, long long stride) {
  int inherited[kMaxBeam];
  int live = 0;
  for (; live < beam && choices[live].parent != kNone; ++live) {
    inherited[live] = slots[choices[live].parent * stride];
  }
  // An empty beam slot may fill later, and must then have the prefilled slots too.
  for (int i = 0; i < beam && live > 0; ++i) slots[i * stride] = inherited[i < live ? i : 0];
}

}  // namespace ops
}  // namespace tolka
