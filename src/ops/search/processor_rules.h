// What a request's controls do to one row of logits. Every back end runs this very code: NVRTC compiles it
// too, so it keeps to C++14.
//
// Threads are those that share the row. They have kInFlight, rank(), size() and sync(); and count_if(), and
// largest() and log_sum_exp() of a settled array, which all of them call together. A hypothesis has no
// state here but its tokens, so nothing has to follow it from beam slot to beam slot.
#pragma once

#include "ops/search/beam_rules.h"

namespace tolka {
namespace ops {

// A row's scores are values[i] + shift, so that normalizing or scaling them writes nothing.
struct ShiftedScores {
  float* values;
  float shift;
  bool is_normalized;

  float operator[](int column) const { return values[column] + shift; }
};

template <typename Threads>
class RowProcessors {
 public:
  RowProcessors(const Threads& threads, const LogitsContext& context, const ProcessedRow& row)
      : threads_(threads),
        context_(context),
        row_(row),
        program_(*reinterpret_cast<const LogitsProgram*>(row.program)),
        slot_table_(context.slot_table + row.beam_slot * context.slot_table_stride) {}

  // Applies the shortlist, penalties and biases to a model's logits, in place or in `room`.
  float* penalized(float* logits, float* room) const {
    float* own = room;
    const List shortlist = program_.shortlist;
    if (shortlist.count > 0 && context_.gathered == 0) {
      for_each(context_.count, [&](int i) { own[i] = minus_infinity(); });
      for_each(shortlist.count, [&](int i) { own[at(shortlist, i)] = logits[at(shortlist, i)]; });
    } else if (program_.repetition_penalty != 1 || program_.presence_penalty != 0) {
      set_all(own, [&](int i) { return logits[i]; });
    } else {
      own = logits;
    }
    penalize(logits, own);
    return own;
  }

  // The weighted sum of the models' log-probabilities. It overwrites their logits, and `room`.
  template <typename Logits, typename Weight>
  ShiftedScores combine(int members, const Logits& logits_of, const Weight& weight_of, float* room) const {
    if (members == 1 && weight_of(0) == 1) return {penalized(logits_of(0), room), 0, false};
    for (int member = 0; member < members; ++member) {
      // The first member's logits are free by the time that the second needs room.
      const ShiftedScores own = normalized(penalized(logits_of(member), member == 0 ? room : logits_of(0)));
      const float weight = weight_of(member);
      set_all(room, [&](int i) { return (member == 0 ? 0 : room[i]) + weight * own[i]; });
    }
    return {room, 0, true};
  }

  // Turns that sum into the scores that the search ranks by. `output` may be its values.
  void finish(ShiftedScores scores, bool bans_ends, float* output, PhraseProgress& progress) const {
    const bool in_prefix = row_.chosen < program_.prefix.count;
    const bool forces_prefix = in_prefix && program_.prefix_bias == 0;
    const Demands demands = demands_of_phrases();
    const bool forces = forces_prefix || demands.length >= row_.steps_left;
    if (!scores.is_normalized && (forces || context_.renormalize == 0)) scores = normalized(scores.values);
    if (forces) {
      const int column = column_of(forces_prefix ? at(program_.prefix, row_.chosen) : demands.next_token);
      const float score = forces_prefix && program_.scores_prefix == 0 ? 0 : scores[column];
      threads_.sync();
      for_each(context_.count, [&](int i) { output[i] = i == column ? score : minus_infinity(); });
    } else {
      ban(scores.values, bans_ends || demands.length > 0);
      if (context_.renormalize != 0) scores = normalized(scores.values);
      if (in_prefix && follows(program_.prefix, row_.chosen))
        lean_to(scores, at(program_.prefix, row_.chosen), program_.prefix_bias);
      for (int i = 0; i < program_.hints.count; ++i) take_hint(scores, list_at(program_.hints, i));
      if (program_.shuns_weak_end != 0 && row_.chosen == program_.prefix.count) ban_weak_ends(scores.values);
      set_all(output, [&](int i) { return scores[i]; });
    }
    const PhraseProgress offers = offer_advances(output, demands);
    if (threads_.rank() == 0) progress = offers;
  }

  int token_of(int column) const { return context_.gathered != 0 ? at(program_.shortlist, column) : column; }

 private:
  // What the required phrases still ask of a hypothesis.
  struct Demands {
    int met;         // The tokens of the phrases that it has.
    int length;      // Those of the others.
    int next_token;  // Of the one that it is furthest into.
  };

  template <typename Body>
  void for_each(int count, const Body& body) const {
    for (int i = threads_.rank(); i < count; i += threads_.size()) body(i);
    threads_.sync();
  }

  // A store would hold up the loads behind it, so each thread first finds kInFlight values.
  template <typename Value>
  void set_all(float* row, const Value& value) const {
    const int count = context_.count;
    const int size = threads_.size();
    for (int first = threads_.rank(); first < count; first += Threads::kInFlight * size) {
      float values[Threads::kInFlight];
      for (int k = 0; k < Threads::kInFlight; ++k)
        values[k] = first + k * size < count ? value(first + k * size) : 0;
      for (int k = 0; k < Threads::kInFlight; ++k) {
        if (first + k * size < count) row[first + k * size] = values[k];
      }
    }
    threads_.sync();
  }

  ShiftedScores normalized(float* values) const {
    return {values, -threads_.log_sum_exp(values, context_.count), true};
  }

  int at(List list, int index) const { return row_.program[list.first + index]; }
  List list_at(List lists, int index) const { return {at(lists, 2 * index), at(lists, 2 * index + 1)}; }
  // Of the decoder's whole input, which ends with the chosen tokens.
  int length() const { return row_.position + 1; }
  int remembered() const { return length() > program_.forgotten ? length() - program_.forgotten : 0; }
  int token_at(int position) const { return context_.slot_tokens[slot_table_[position]]; }

  int first_column_from(int token) const {
    if (context_.gathered == 0) return token < context_.count ? token : context_.count;
    int low = 0;
    for (int high = context_.count; low < high;) {
      const int middle = (low + high) / 2;
      token_of(middle) < token ? low = middle + 1 : high = middle;
    }
    return low;
  }
  int column_of(int token) const {
    const int column = first_column_from(token);
    return token >= 0 && column < context_.count && token_of(column) == token ? column : kNone;
  }

  void penalize(const float* logits, float* own) const {
    // These write what follows from the logit alone, so a token that occurs twice is penalized once.
    const float penalty = program_.repetition_penalty;
    const auto rewrite = [&](int position, float less) {
      const int i = column_of(token_at(position));
      if (i != kNone && own[i] != minus_infinity())
        own[i] = (logits[i] < 0 ? logits[i] * penalty : logits[i] / penalty) - less;
    };
    const int first = length() - row_.chosen;
    for_each(penalty != 1 ? remembered() : 0, [&](int index) { rewrite(program_.forgotten + index, 0); });
    if (program_.presence_penalty != 0)
      for_each(row_.chosen, [&](int index) { rewrite(first + index, program_.presence_penalty); });
    if (program_.frequency_penalty != 0) {
      // Each column belongs to one thread, so no atomics are needed.
      for (int position = first; position < length(); ++position) {
        const int i = column_of(token_at(position));
        if (i != kNone && i % threads_.size() == threads_.rank()) own[i] -= program_.frequency_penalty;
      }
      threads_.sync();
    }
    const auto* biases = reinterpret_cast<const float*>(row_.program + program_.biases.first);
    for_each(program_.biased.count, [&](int index) {
      const int i = column_of(at(program_.biased, index));
      if (i != kNone) own[i] += biases[index];
    });
  }

  bool matches(List tokens, int count, int position) const {
    for (int i = 0; i < count; ++i) {
      if (token_at(position + i) != at(tokens, i)) return false;
    }
    return true;
  }
  // Whether the input ends with the first `count` of the tokens.
  bool follows(List tokens, int count) const {
    return count <= remembered() && matches(tokens, count, length() - count);
  }

  // In the result.
  int occurrences(List phrase) const {
    return threads_.count_if(row_.chosen - phrase.count + 1, [&](int index) {
      return matches(phrase, phrase.count, length() - row_.chosen + index);
    });
  }
  // How far the result's end is into it.
  int begun_of(List phrase) const {
    int count = phrase.count - 1 < row_.chosen ? phrase.count - 1 : row_.chosen;
    while (!follows(phrase, count)) --count;
    return count;
  }
  int progress_in(List phrase) const { return occurrences(phrase) > 0 ? phrase.count : begun_of(phrase); }

  Demands demands_of_phrases() const {
    Demands demands{0, 0, kNone};
    for (int i = 0, furthest = -1; i < program_.required.count; ++i) {
      const List phrase = list_at(program_.required, i);
      const int done = progress_in(phrase);
      (done == phrase.count ? demands.met : demands.length) += phrase.count;
      if (done == phrase.count || done <= furthest) continue;
      furthest = done;
      demands.next_token = at(phrase, done);
    }
    return demands;
  }

  // Keeps the advances that go furthest, and among those the likeliest.
  PhraseProgress offer_advances(const float* scores, const Demands& demands) const {
    PhraseProgress progress{};
    progress.met = demands.met;
    for (Advance& advance : progress.advances) advance = {{minus_infinity(), kNone}, 0};
    for (int i = 0; i < program_.required.count; ++i) {
      const List phrase = list_at(program_.required, i);
      const int done = progress_in(phrase);
      if (done == phrase.count) continue;
      Advance offer{{scores[column_of(at(phrase, done))], at(phrase, done)}, demands.met + done + 1};
      if (!(offer.candidate.log_probability > minus_infinity())) continue;
      const int token = offer.candidate.token;
      for (Advance& held : progress.advances) {
        const Advance old = held;
        if (offer.met > old.met ||
            (offer.met == old.met && offer.candidate.log_probability > old.candidate.log_probability)) {
          held = offer;
          offer = old;
        }
        if (old.candidate.token == token) break;
      }
    }
    return progress;
  }

  // A weak glance at the source tokens, as from the word before, should count for next to nothing.
  void take_hint(ShiftedScores& scores, List hint) const {
    const List phrase{hint.first + 3, hint.count - 3};
    float attention = 0;
    for (int i = 0; i < at(hint, 1); ++i) attention += row_.alignment[at(hint, 0) + i];
    if (attention < 0.05F || occurrences(phrase) >= at(hint, 2) || follows(phrase, phrase.count)) return;
    const int begun = begun_of(phrase);
    if (scores[column_of(at(phrase, begun))] == minus_infinity()) return;
    const float share = attention < 1 ? attention : 1;
    lean_to(scores, at(phrase, begun), 0.99F * (begun > 0 ? share : share * share * share * share));
  }

  // Gives a token a share of all probability.
  void lean_to(ShiftedScores& scores, int token, float bias) const {
    const int column = column_of(token);
    const float score = logf(bias + (1 - bias) * expf(scores[column]));
    scores.shift += logf(1 - bias);
    threads_.sync();
    for_each(1, [&](int /*only*/) { scores.values[column] = score - scores.shift; });
  }

  void ban_token(float* scores, int token) const {
    const int column = column_of(token);
    if (column != kNone) scores[column] = minus_infinity();
  }
  void ban_range(float* scores, int first_token, int end_token) const {
    const int first = first_column_from(first_token);
    for_each(first_column_from(end_token) - first, [&](int i) { scores[first + i] = minus_infinity(); });
  }

  void ban(float* scores, bool bans_ends) const {
    for_each(context_.banned_count, [&](int i) { ban_token(scores, context_.banned[i]); });
    for_each(bans_ends ? kMaxEnds : 0, [&](int i) { ban_token(scores, row_.ends.tokens[i]); });
    for_each(row_.chosen == 0 ? program_.suppressed_first.count : 0,
             [&](int i) { ban_token(scores, at(program_.suppressed_first, i)); });
    for_each(program_.suppressed.count, [&](int i) {
      const List sequence = list_at(program_.suppressed, i);
      if (follows(sequence, sequence.count - 1)) ban_token(scores, at(sequence, sequence.count - 1));
    });
    const int lead = program_.no_repeat_ngram - 1;
    for_each(lead >= 0 ? remembered() - lead : 0, [&](int index) {
      const int position = program_.forgotten + index;
      int same = 0;
      while (same < lead && token_at(position + same) == token_at(length() - lead + same)) ++same;
      if (same == lead) ban_token(scores, token_at(position + lead));
    });
    if (program_.first_timestamp > 0) ban_by_timestamps(scores);
  }

  void ban_weak_ends(float* scores) const {
    const float best = threads_.largest(scores, context_.count);
    for_each(kMaxEnds, [&](int i) {
      const int column = column_of(row_.ends.tokens[i]);
      if (column != kNone && scores[column] < best) scores[column] = minus_infinity();
    });
  }

  void ban_by_timestamps(float* scores) const {
    constexpr int kBeyond = 1 << 30;
    const int first = program_.first_timestamp;
    const auto was_timestamp = [&](int back) { return token_at(length() - back) >= first; };
    ban_range(scores, first - 1, first);  // It asks for no timestamps.
    if (row_.chosen == 0) {
      if (program_.starts_with_timestamp == 0) return;
      ban_range(scores, 0, first);
      if (program_.latest_start >= 0) ban_range(scores, first + program_.latest_start + 1, kBeyond);
    }
    int back = 1;
    while (back <= row_.chosen && !was_timestamp(back)) ++back;
    if (back <= row_.chosen) {
      const bool closes_text = back == 1 && row_.chosen >= 2 && !was_timestamp(2);
      if (closes_text) ban_range(scores, 0, row_.ends.tokens[0]);
      const int earliest = token_at(length() - back) + (closes_text ? 0 : 1);
      ban_range(scores, first, back == 1 && !closes_text ? kBeyond : earliest);
    }
    const int others = first_column_from(first);
    const float timestamps = threads_.log_sum_exp(scores + others, context_.count - others);
    if (timestamps > threads_.largest(scores, others)) ban_range(scores, 0, first);
  }

  const Threads& threads_;
  const LogitsContext& context_;
  const ProcessedRow& row_;
  const LogitsProgram& program_;
  const int* slot_table_;
};

}  // namespace ops
}  // namespace tolka
