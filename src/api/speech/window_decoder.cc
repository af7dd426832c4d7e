#include "api/speech/window_decoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

namespace tolka::api {
namespace {

constexpr int kLongestPrompt = 4;

// These are from section 4.5 of the Whisper paper.
constexpr double kUnlikely = -1;  // A mean log-probability.
constexpr double kNoSpeech = 0.6;
constexpr float kTemperatures[] = {0.2F, 0.4F, 0.6F, 0.8F, 1};

constexpr double kSureOfLanguage = 0.5;

// People repeat themselves too, but not faster than they can speak.
bool loops(std::vector<int> tokens, int first_timestamp, double seconds, bool reached_limit) {
  constexpr double kMaxTokensPerSecond = 8;
  constexpr size_t kOrder = 4;
  const auto is_timestamp = [&](int token) { return token >= first_timestamp; };
  tokens.erase(std::remove_if(tokens.begin(), tokens.end(), is_timestamp), tokens.end());
  if (!reached_limit && static_cast<double>(tokens.size()) <= kMaxTokensPerSecond * seconds) return false;
  std::set<std::array<int, kOrder>> ngrams;
  size_t count = 0;
  for (; count + kOrder <= tokens.size(); ++count)
    ngrams.insert({tokens[count], tokens[count + 1], tokens[count + 2], tokens[count + 3]});
  return 2 * ngrams.size() < count;
}

bool is_better(const WindowDecoder::Answer& a, const WindowDecoder::Answer& b) {
  if (a.loops != b.loops) return b.loops;
  return a.mean_log_probability > b.mean_log_probability;
}

bool is_good(const WindowDecoder::Answer& answer) {
  return !answer.loops && answer.mean_log_probability >= kUnlikely;
}

struct FirstSegment {
  size_t length = 0;  // With both its timestamps. 0 if it is not closed.
  double mean_log_probability = 0;
};

FirstSegment first_segment(const WindowDecoder::Answer& answer, int first_timestamp) {
  if (answer.tokens.empty()) return {};
  const auto end = std::find_if(answer.tokens.begin() + 1, answer.tokens.end(),
                                [&](int token) { return token >= first_timestamp; });
  const auto closing = static_cast<size_t>(end - answer.tokens.begin());
  if (end == answer.tokens.end() || closing < 2 || closing >= answer.token_scores.size()) return {};
  const double sum = std::accumulate(&answer.token_scores[1], &answer.token_scores[closing], 0.0);
  return {closing + 1, sum / static_cast<double>(closing - 1)};
}

// A window in a new language may start with the end of a sentence in the old one. If so, `old` is cut to that
// segment, and the next window starts after it.
bool keep_first_segment(WindowDecoder::Answer& old, const WindowDecoder::Answer& other, int first_timestamp) {
  const FirstSegment ours = first_segment(old, first_timestamp);
  const FirstSegment theirs = first_segment(other, first_timestamp);
  if (ours.length == 0 || theirs.length == 0 || ours.mean_log_probability <= theirs.mean_log_probability)
    return false;
  const int end = old.tokens[ours.length - 1];
  // It must not cover the start of their second segment.
  if (theirs.length == other.tokens.size() || end > other.tokens[theirs.length]) return false;
  old.tokens.resize(ours.length);
  old.tokens.push_back(end);
  old.reached_limit = false;
  return true;
}

}  // namespace

WindowDecoder::WindowDecoder(LoadedModel& model, const TranscribeOptions& options)
    : model_(model),
      options_(options),
      prompts_(model.stored, options.from, options.to),
      detects_language_(prompts_.needs_language()),
      search_(model.stored.search) {
  search_.beam = options.beam.value_or(search_.beam);
  if (options.beam) search_.sampling = {};
  const int room = model.stored.config.max_positions - kLongestPrompt;
  search_.max_length = std::min(search_.max_length, room);
  search_.min_length = std::min(search_.min_length, search_.max_length);
  decode::check_options(search_, room);
}

WindowDecoder::Answer WindowDecoder::decode(Window window) {
  decode::Request features;
  features.sound = std::make_shared<const std::vector<float>>(std::move(window.features));
  if (options_.raw) return decode_raw(window, features);

  // The encoder is most of the work, so it runs once for all the searches.
  features.encodes_only = true;
  decode::Request sound;
  sound.encoded = std::make_shared<const std::vector<float>>(run(std::move(features)).states);
  const Guess guessed = guess(sound);
  const std::optional<int> earlier_language = prompts_.language_token();
  if (prompts_.needs_language()) prompts_.set_language(guessed.language);
  Answer best = search(window, sound);

  // An accent can fool the guess, so the other language must also give the likelier text.
  if (detects_language_ && earlier_language && guessed.language != earlier_language &&
      guessed.language_probability > kSureOfLanguage) {
    prompts_.set_language(guessed.language);
    if (Answer other = search(window, sound); is_better(other, best)) {
      if (keep_first_segment(best, other, first_timestamp())) {
        prompts_.set_language(earlier_language);
        return best;
      }
      best = std::move(other);
    } else {
      prompts_.set_language(earlier_language);
    }
  }

  if (!is_good(best) && guessed.no_speech_probability > kNoSpeech) {
    // What is not speech does not choose the language.
    prompts_.set_language(earlier_language);
    return {};
  }
  for (const float temperature : kTemperatures) {
    if (is_good(best)) break;
    if (Answer other = search(window, sound, temperature); is_better(other, best)) best = std::move(other);
  }
  return best;
}

WindowDecoder::Answer WindowDecoder::decode_raw(const Window& window, const decode::Request& sound) {
  if (prompts_.needs_language()) {
    decode::Request request = sound;
    request.prompt = {model_.stored.rules.start};
    request.search.beam = request.search.min_length = request.search.max_length = 1;
    request.search.controls.shortlist = prompts_.languages();
    const std::vector<int> tokens = run(std::move(request)).tokens;
    require(!tokens.empty(), "the model names no language for this sound; give the spoken language");
    prompts_.set_language(tokens.front());
  }
  return search(window, sound);
}

WindowDecoder::Guess WindowDecoder::guess(decode::Request sound) {
  sound.prompt = {model_.stored.rules.start};
  sound.target = {model_.stored.rules.end};
  sound.gives_logits = true;
  const std::vector<float> logits = run(std::move(sound)).logits;
  const double largest = *std::max_element(logits.begin(), logits.end());
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - largest);
  const auto probability = [&](int token) { return std::exp(logits.at(token) - largest) / total; };

  Guess result;
  result.no_speech_probability = probability(prompts_.no_speech());
  if (!detects_language_) return result;
  const std::vector<int> languages = prompts_.languages();
  result.language = *std::max_element(languages.begin(), languages.end(),
                                      [&](int a, int b) { return logits.at(a) < logits.at(b); });
  result.language_probability = probability(result.language);
  return result;
}

WindowDecoder::Answer WindowDecoder::search(const Window& window, decode::Request sound, float temperature) {
  sound.prompt = prompts_.prompt(window.timestamps);
  sound.search = search_;
  sound.search.controls.timestamps.first = window.timestamps ? first_timestamp() : 0;
  if (temperature > 0) {
    sound.search.beam = 1;
    // The seed is fixed, so that a file always gives the same text.
    sound.search.sampling = {temperature, 0, 1, static_cast<uint64_t>(100 * temperature)};
  }
  decode::Result result = run(std::move(sound));
  Answer answer;
  answer.reached_limit = result.reached_limit;
  answer.loops = loops(result.tokens, first_timestamp(), window.seconds, result.reached_limit);
  answer.mean_log_probability = result.log_probability / static_cast<double>(result.tokens.size() + 1);
  const auto is_kept = [&](int token) { return window.timestamps || token < first_timestamp(); };
  std::copy_if(result.tokens.begin(), result.tokens.end(), std::back_inserter(answer.tokens), is_kept);
  if (window.timestamps) answer.token_scores = std::move(result.token_scores);
  return answer;
}

decode::Result WindowDecoder::run(decode::Request request) {
  request.is_cancelled = options_.is_cancelled;
  return std::move(model_.replicas.least_busy().run_together({std::move(request)}).front());
}

}  // namespace tolka::api
