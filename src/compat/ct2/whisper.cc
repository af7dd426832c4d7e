#include <algorithm>
#include <cmath>

#include "api/speech/token_times.h"
#include "compat/ct2/methods.h"
#include "ops/search/logits_processors.h"

namespace tolka::compat::ct2 {
namespace {

int special_id(const Model& model, const char* token, const char* older_name = "") {
  const std::optional<int> id =
      model.target().find(token) ? model.target().find(token) : model.target().find(older_name);
  require(id.has_value(), "the model's vocabulary has no {}", token);
  return *id;
}

decode::Request scoring(const Sound& sound, Ids prompt, Ids target) {
  decode::Request request;
  request.encoded = sound;
  request.prompt = std::move(prompt);
  request.task = decode::ScoreTask{std::move(target)};
  return request;
}

void check_count(const std::vector<Sound>& sounds, size_t count, const char* what) {
  require<OptionError>(count == sounds.size(), "there are {} sounds, but {} {}", sounds.size(), count, what);
}

void suppress(const Model& model, const DecodingOptions& options, model::Controls& controls) {
  const formats::ct2::WhisperLists& lists = model.files().whisper;
  for (const int token : options.suppress_tokens) {
    for (const int id : token == -1 ? lists.suppressed : Ids{token}) {
      if (id >= 0) controls.suppressed.push_back({id});
    }
  }
  if (options.suppress_blank) controls.suppressed_first = lists.suppressed_first;
}

}  // namespace

Call encode_sounds(const Model& model, const float* features, size_t count, Index frames) {
  const Index bins = model.config().mel_bins;
  Call call(model);
  for (size_t i = 0; i < count; ++i, features += bins * frames) {
    std::vector<float> sound(frames * bins);
    for (Index j = 0; j < bins * frames; ++j) sound[j % frames * bins + j / frames] = features[j];
    decode::Request request;
    request.sound = std::make_shared<const std::vector<float>>(std::move(sound));
    request.task = decode::EncodeTask{};
    call.submit(std::move(request));
    call.add_input([](std::vector<decode::Result> results) {
      return Output{{}, std::move(results[0].states), {}, {}};
    });
  }
  return call;
}

Call transcribe(const Model& model, const std::vector<Sound>& sounds, const std::vector<Ids>& prompts,
                const DecodingOptions& options) {
  check_count(sounds, prompts.size(), "prompts");
  const int start = special_id(model, "<|startoftranscript|>");
  const int untimed = special_id(model, "<|notimestamps|>");
  Search search(model, options);
  search.search.finish.counts_end = false;
  suppress(model, options, search.search.controls);
  Call call(model);
  for (size_t i = 0; i < sounds.size(); ++i) {
    const Ids& prompt = prompts[i];
    const auto task = std::find(prompt.begin(), prompt.end(), start);
    require<OptionError>(task != prompt.end(), "a prompt has no <|startoftranscript|>");
    const auto text = std::find_if(task, prompt.end(), [&](int id) { return id < start || id > untimed; });
    decode::Request request;
    request.encoded = sounds[i];
    request.prompt.assign(prompt.begin(), text);
    request.task = decode::SearchTask{search.search};
    model::SearchOptions& own = request.search();
    own.max_length =
        std::min(options.max_length / 2, options.max_length + 1 - static_cast<int>(request.prompt.size()));
    require<OptionError>(own.max_length > 0, "max_length is {}, which leaves no room after the prompt",
                         options.max_length);
    if (request.prompt.back() != untimed) {
      own.controls.timestamps = {
          untimed + 1, std::min(options.max_initial_timestamp_index, model.config().sound_positions),
          text == prompt.end()};
    }
    const Search::Reader read = search.start(call, std::move(request), {text, prompt.end()});
    if (options.return_no_speech_prob)
      call.submit(scoring(sounds[i], {prompt.begin(), task + 1},
                          {special_id(model, "<|nospeech|>", "<|nocaptions|>")}));
    call.add_input([read, asks = options.return_no_speech_prob](std::vector<decode::Result> results) {
      Output output;
      output.values = {asks ? std::exp(results.back().log_probability) : 0};
      if (asks) results.pop_back();
      output.hypotheses = read(std::move(results));
      return output;
    });
  }
  return call;
}

Call detect_language(const Model& model, const std::vector<Sound>& sounds) {
  const Ids& languages = model.files().whisper.languages;
  require(!languages.empty(), "the model's config.json lists no lang_ids");
  Call call(model);
  for (const Sound& sound : sounds) {
    decode::Request request = scoring(sound, {special_id(model, "<|startoftranscript|>")}, {0});
    request.scoring().gives_logits = true;
    call.submit(std::move(request));
    call.add_input([&model, &languages](const std::vector<decode::Result>& results) {
      std::vector<float> logits(languages.size());
      for (size_t i = 0; i < logits.size(); ++i) logits[i] = results[0].logits[languages[i]];
      const float total = ops::OneThread::log_sum_exp(logits.data(), static_cast<int>(logits.size()));
      Output output;
      for (size_t i = 0; i < logits.size(); ++i)
        output.hypotheses.push_back(
            {{}, {model.target().token_of(languages[i])}, std::exp(logits[i] - total), {}, {}});
      std::stable_sort(output.hypotheses.begin(), output.hypotheses.end(),
                       [](const Hypothesis& a, const Hypothesis& b) { return a.score > b.score; });
      return output;
    });
  }
  return call;
}

Call align(const Model& model, const std::vector<Sound>& sounds, const Ids& start,
           const std::vector<Ids>& texts, const std::vector<int>& frames, int median_width) {
  check_count(sounds, texts.size(), "texts");
  check_count(sounds, frames.size(), "numbers of frames");
  require<OptionError>(median_width > 0 && median_width % 2 == 1,
                       "median_filter_width is {}, but must be odd", median_width);
  const std::vector<model::Head>& heads = model.timing_heads();
  require(!heads.empty(), "the model's config.json lists no alignment_heads; convert it again");
  const int end = model.target().end;
  Call call(model);
  for (size_t i = 0; i < sounds.size(); ++i) {
    const Ids& text = texts[i];
    Ids prompt = start;
    prompt.push_back(special_id(model, "<|notimestamps|>"));
    decode::Request request = api::alignment_request(prompt, text, end, heads);
    request.encoded = sounds[i];
    request.scoring().gives_logits = true;
    call.submit(std::move(request));
    call.add_input([&model, text, end, median_width, first = static_cast<Index>(start.size()),
                    head_count = static_cast<Index>(heads.size()),
                    heard = frames[i]](const std::vector<decode::Result>& results) {
      const decode::Result& result = results[0];
      Output output;
      for (size_t j = 0; j < text.size(); ++j) {
        const float* logits = &result.logits[(first + j) * model.config().decoder.vocabulary];
        output.values.push_back(
            text[j] < end ? std::exp(logits[text[j]] - ops::OneThread::log_sum_exp(logits, end)) : 0);
      }
      output.path =
          api::alignment_path(result, head_count, static_cast<Index>(text.size()), heard, median_width);
      return output;
    });
  }
  return call;
}

}  // namespace tolka::compat::ct2
