#include "api/speech/window_decoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "api/speech/token_times.h"
#include "audio/speech_windows.h"
#include "ops/search/logits_processors.h"
#include "text/unicode.h"

namespace tolka::api {
namespace {

constexpr int kLongestTask = 4;  // In tokens.
constexpr int kMostGuessedHeads = 40;
constexpr int kMedianWidth = 7;

// These are from section 4.5 of the Whisper paper.
constexpr double kUnlikely = -1;  // A mean log-probability.
constexpr double kNoSpeech = 0.6;
constexpr float kTemperatures[] = {0.2F, 0.4F, 0.6F, 0.8F, 1};

constexpr double kSureOfLanguage = 0.5;
constexpr double kSureOfSpeech = 0.8;
// The log of how many times as likely a text is for its sound as for silence. One clear word has 7 to 11.
constexpr double kLeastEvidence = 6;

// The seed is fixed, so that a file always gives the same text.
model::Sampling sampling_at(float temperature) {
  return {temperature, 0, 1, static_cast<uint64_t>(std::clamp(100 * temperature, 0.0F, 1e4F))};
}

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
// segment, and the rest becomes a window of its own.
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

SpeechTask::SpeechTask(LoadedModel& model, const TranscribeOptions& options)
    : model(model),
      prompts(model.stored, options),
      search(model.stored.search),
      timing_heads(model.stored.timing_heads),
      timestamps(options.timestamps || options.word_timestamps),
      word_timestamps(options.word_timestamps),
      is_cancelled(options.is_cancelled) {
  const model::Config& config = model.stored.config;
  search.beam = options.beam.value_or(search.beam);
  if (options.beam) search.sampling = {};
  if (options.temperature != 0) {
    search.beam = options.beam.value_or(1);
    search.sampling = sampling_at(options.temperature);
  }
  // The alignment's pass has the end token as one more input.
  const int room =
      config.max_positions - kLongestTask - std::max(static_cast<int>(prompts.context().size()), 1);
  search.max_length = std::min(search.max_length, room);
  search.min_length = std::min(search.min_length, search.max_length);
  decode::check_options(search, room);
  if (!timing_heads.empty()) return;
  // Whisper's own default is the upper half of the layers. Of a large model, that would take gigabytes.
  const int layers = config.decoder.layers;
  const int count = (layers - layers / 2) * config.decoder.heads;
  for (int i = 0; i < count; i += static_cast<int>(ceil_div(count, kMostGuessedHeads)))
    timing_heads.push_back({layers / 2 + i / config.decoder.heads, i % config.decoder.heads});
}

WindowDecoder::WindowDecoder(const SpeechTask& task, std::vector<float> features, Index frames,
                             bool timestamps)
    : task_(task), scheduler_(task.model.replicas.least_busy()), frames_(frames), timestamps_(timestamps) {
  decode::Request request;
  request.sound = std::make_shared<const std::vector<float>>(std::move(features));
  request.task = decode::EncodeTask{{}, /*keeps_states=*/true};
  encoded_ = run(std::move(request)).kept_states;
  guess_ = guess(next_probabilities({task.model.stored.rules.start}, {encoded_}).front());
}

WindowDecoder::Guess WindowDecoder::guess(const std::vector<float>& probabilities) const {
  const SpeechPrompts& prompts = task_.prompts;
  const double no_speech = probabilities.at(prompts.no_speech());
  if (!prompts.is_multilingual()) return {{}, 1 - no_speech, no_speech};
  const std::vector<int> languages = prompts.languages();
  int likeliest = languages.front();
  double total = 0;
  for (const int language : languages) {
    total += probabilities.at(language);
    if (probabilities[language] > probabilities[likeliest]) likeliest = language;
  }
  const double share = total > 0 ? probabilities[likeliest] / total : 0;
  return {prompts.given_language().value_or(likeliest), (1 - no_speech) * share, no_speech};
}

std::vector<WindowDecoder::Language> WindowDecoder::languages_in(const std::vector<FrameRange>& parts) {
  std::vector<std::shared_ptr<const Tensor>> sounds;
  sounds.reserve(parts.size());
  for (const FrameRange part : parts)
    sounds.push_back(
        std::make_shared<const Tensor>(encoded_->slice(part.start / 2, (part.end - part.start) / 2)));
  std::vector<Language> languages;
  for (const std::vector<float>& probabilities :
       next_probabilities({task_.model.stored.rules.start}, sounds)) {
    const Guess found = guess(probabilities);
    // With only a part to attend to, the model often expects no speech, but still knows the language.
    const bool is_sure = found.certainty > kSureOfSpeech * (1 - found.no_speech_probability);
    languages.push_back(is_sure ? found.language : std::nullopt);
  }
  return languages;
}

WindowDecoder::Answer WindowDecoder::decode(Language earlier,
                                            const std::function<void(Language)>& on_language) {
  const bool may_change = guess_.certainty > kSureOfLanguage && guess_.language != earlier;
  const bool is_speech = guess_.certainty > kSureOfSpeech;
  const bool is_settled = !may_change || (!earlier && is_speech);
  if (is_settled) on_language(may_change ? guess_.language : earlier);

  Answer best = search(earlier ? earlier : guess_.language);
  // An accent can fool the guess, so the other language must also give the likelier text.
  if (may_change && earlier) {
    if (Answer other = search(guess_.language); is_better(other, best)) {
      if (keep_first_segment(best, other, task_.prompts.first_timestamp())) {
        on_language(guess_.language);
        return best;
      }
      best = std::move(other);
    }
  }
  const bool is_rejected = !is_speech && is_invented(best);
  if (!is_settled) on_language(is_rejected ? earlier : best.language);
  if (is_rejected) return {};
  for (const float temperature : kTemperatures) {
    if (is_good(best)) break;
    if (temperature <= task_.search.sampling.temperature) continue;
    if (Answer other = search(best.language, temperature); is_better(other, best)) best = std::move(other);
  }
  return best;
}

// For music and clatter Whisper writes stock phrases, such as "Thank you for watching", which it finds about
// as likely in silence. Its no-speech probability cannot tell: that of large-v3-turbo is 0 for any sound.
bool WindowDecoder::is_invented(const Answer& answer) {
  std::vector<int> text;
  std::copy_if(answer.tokens.begin(), answer.tokens.end(), std::back_inserter(text),
               [&](int token) { return token < task_.prompts.first_timestamp(); });
  if (text.empty()) return false;
  decode::Request request;
  request.prompt = task_.prompts.task(answer.language, false);
  request.task = decode::ScoreTask{text};
  const double heard = run(request).log_probability;
  request.encoded = encoded_silence();
  const double evidence = heard - run(std::move(request)).log_probability;
  if (evidence < kLeastEvidence) return true;
  return evidence < 2 * kLeastEvidence &&
         guess_.no_speech_probability + annotation_probability(answer.language) > kNoSpeech;
}

// That the text would start as "[Music]" and "(applause)" do. Such tokens are banned from the search.
double WindowDecoder::annotation_probability(Language language) {
  const std::vector<float> probabilities =
      next_probabilities(task_.prompts.task(language, false), {encoded_}).front();
  double sum = 0;
  for (const int token : task_.model.stored.rules.banned) sum += probabilities.at(token);
  return sum;
}

std::shared_ptr<const std::vector<float>> WindowDecoder::encoded_silence() {
  SpeechTask::Silence& silence = *task_.silence;
  const std::lock_guard lock(silence.mutex);
  if (silence.encoded) return silence.encoded;
  decode::Request request;
  request.sound = std::make_shared<const std::vector<float>>(
      audio::log_mel({}, task_.model.stored.config.mel_bins, task_.window_frames()));
  request.task = decode::EncodeTask{};
  return silence.encoded = std::make_shared<const std::vector<float>>(run(std::move(request)).states);
}

// For each of the encoded sounds, in one pass.
std::vector<std::vector<float>> WindowDecoder::next_probabilities(
    const std::vector<int>& prompt, const std::vector<std::shared_ptr<const Tensor>>& sounds) {
  decode::Request request{
      {}, decode::ScoreTask{{task_.model.stored.rules.end}}, {}, task_.is_cancelled, prompt};
  request.scoring().gives_logits = true;
  std::vector<decode::Request> requests(sounds.size(), request);
  for (size_t i = 0; i < sounds.size(); ++i) requests[i].kept_states = sounds[i];
  std::vector<std::vector<float>> all;
  for (decode::Result& result : scheduler_.run_together(std::move(requests))) {
    std::vector<float>& values = all.emplace_back(std::move(result.logits));
    const float total = ops::OneThread::log_sum_exp(values.data(), static_cast<int>(values.size()));
    for (float& value : values) value = std::exp(value - total);
  }
  return all;
}

WindowDecoder::Answer WindowDecoder::search(Language language, std::optional<float> temperature) {
  const int first_timestamp = task_.prompts.first_timestamp();
  decode::Request request;
  request.prompt = task_.prompts.context();
  for (const int token : task_.prompts.task(language, timestamps_)) request.prompt.push_back(token);
  request.task = decode::SearchTask{task_.search};
  request.search().controls.timestamps.first = timestamps_ ? first_timestamp : 0;
  if (temperature) {
    request.search().beam = 1;
    request.search().sampling = sampling_at(*temperature);
  }
  Answer answer;
  answer.language = language;
  answer.temperature = request.search().sampling.temperature;
  decode::Result result = run(std::move(request));
  answer.reached_limit = result.reached_limit;
  answer.loops = loops(result.tokens, first_timestamp, seconds_of(frames_), result.reached_limit);
  answer.mean_log_probability = result.log_probability / static_cast<double>(result.tokens.size() + 1);
  const auto is_kept = [&](int token) { return timestamps_ || token < first_timestamp; };
  std::copy_if(result.tokens.begin(), result.tokens.end(), std::back_inserter(answer.tokens), is_kept);
  if (timestamps_) answer.token_scores = std::move(result.token_scores);
  return answer;
}

std::vector<TimedToken> WindowDecoder::align(const std::vector<int>& text, Language language) {
  if (text.empty()) return {};
  const std::vector<int> prompt = task_.prompts.task(language, false);
  const decode::Result result =
      run(alignment_request(prompt, text, task_.model.stored.rules.end, task_.timing_heads));
  const auto path = alignment_path(result, static_cast<Index>(task_.timing_heads.size()),
                                   static_cast<Index>(text.size()), frames_, kMedianWidth);
  std::vector<Index> starts(text.size() + 1);
  for (auto step = path.rbegin(); step != path.rend(); ++step) starts[step->first] = Index{2} * step->second;
  std::vector<TimedToken> tokens;
  tokens.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i)
    tokens.push_back(
        {text[i], starts[i], starts[i + 1], std::exp(result.token_scores[prompt.size() - 1 + i])});
  return tokens;
}

Segment WindowDecoder::segment_of(const Answer& answer, std::vector<int> tokens) const {
  Segment segment;
  segment.text = text::trim(on_one_line(task_.model.stored.target_tokenizer->decode(tokens)));
  segment.token_count = static_cast<Index>(tokens.size());
  segment.language = task_.prompts.translates() ? "en" : task_.prompts.code_of(answer.language);
  segment.tokens = std::move(tokens);
  segment.mean_log_probability = answer.mean_log_probability;
  segment.no_speech_probability = guess_.no_speech_probability;
  segment.temperature = answer.temperature;
  return segment;
}

decode::Result WindowDecoder::run(decode::Request request) {
  if (!request.sound && !request.encoded) request.kept_states = encoded_;
  request.is_cancelled = task_.is_cancelled;
  return std::move(scheduler_.run_together({std::move(request)}).front());
}

}  // namespace tolka::api
