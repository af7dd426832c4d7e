#include "corpus/clips.h"

#include "audio/log_mel.h"
#include "audio/resample.h"
#include "audio/sound_file.h"
#include "core/ascii.h"
#include "core/error.h"
#include "corpus/hashing.h"
#include "corpus/ordered_workers.h"
#include "corpus/pair_batches.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

using audio::LogMelWindows;

std::optional<std::pair<size_t, size_t>> read_header(const std::vector<std::string>& row) {
  const auto column = [&](std::initializer_list<const char*> titles) {
    for (const char* title : titles) {
      for (size_t i = 0; i < row.size(); ++i) {
        if (lower_case(row[i]) == title) return i;
      }
    }
    return row.size();
  };
  const size_t file = column({"path", "file", "file_name", "filename", "audio", "audio_filepath", "wav"});
  const size_t text = column({"text", "sentence", "transcription", "transcript"});
  return file < row.size() && text < row.size() ? std::optional(std::pair(file, text)) : std::nullopt;
}

// Common Voice keeps its files in clips/.
Path find_sound(const std::string& cell, const Path& table) {
  const Path name(std::string(text::trim(cell)));
  std::error_code ignored;
  for (const Path& path : {table.parent_path() / name, table.parent_path() / "clips" / name, name}) {
    if (std::filesystem::is_regular_file(path, ignored)) return std::filesystem::absolute(path);
  }
  fail("there is no sound file '{}', beside the table or here; a line is a file's name, a tab and its text",
       printable(cell));
}

struct Clip {
  std::vector<float> features;  // None if it is too long.
  std::vector<std::vector<int>> targets;
};

Clip read_clip(const TextPair& pair, const Path& table, const SpeechFormat& format) {
  require(pair.weights.empty(), "clips take no weights");
  audio::SoundFile file = audio::SoundFile::open(find_sound(pair.source, table).string());
  const audio::SampleSource samples = [&](std::vector<float>& more) { return file.read(more); };
  LogMelWindows windows(audio::resample(samples, file.sample_rate(), LogMelWindows::kSampleRate),
                        format.mel_bins, format.frames);
  Clip clip{{}, format.targets(pair.target, windows.frames_with_sound(0))};
  const auto fits = [&](const std::vector<int>& target) {
    return target.size() <= static_cast<size_t>(format.max_length) + 1;
  };
  if (!windows.ends_in(0) || !std::all_of(clip.targets.begin(), clip.targets.end(), fits)) return {};
  clip.features = windows.window(0);
  const Index bins = format.mel_bins;
  auto end = clip.features.end();
  while (end - clip.features.begin() > bins && std::equal(end - bins, end, end - 2 * bins)) end -= bins;
  clip.features.erase(end, clip.features.end());
  return clip;
}

class ClipBatches : public Batches {
 public:
  ClipBatches(std::shared_ptr<const Clips> clips, std::unique_ptr<Batches> numbered)
      : clips_(std::move(clips)), numbered_(std::move(numbered)) {}

  std::optional<Batch> next() override {
    std::optional<Batch> batch = numbered_->next();
    for (size_t i = 0; batch && i < batch->examples.size(); ++i) clips_->load_sound(batch->examples[i]);
    return batch;
  }

 private:
  std::shared_ptr<const Clips> clips_;
  std::unique_ptr<Batches> numbered_;
};

}  // namespace

Clips::Clips(ParallelFiles files, const SpeechFormat& format, const Path& work_folder, int threads,
             const Progress& progress)
    : ExampleStore(sizeof(int32_t), work_folder),
      window_values_(format.frames * format.mel_bins),
      mel_bins_(format.mel_bins),
      features_(work_folder) {
  files.read_header = read_header;
  PairReader reader(files);
  Fingerprint fingerprint;
  const auto take = [&](const Clip& clip, const std::string& text) {
    Share share{"", 0, clip.features.empty() ? 1 : 0};
    if (!clip.features.empty()) {
      for (const std::vector<int>& target : clip.targets)
        add({{static_cast<int>(clips())}, target, {}}, share);
      const std::string_view bytes(reinterpret_cast<const char*>(clip.features.data()),
                                   clip.features.size() * sizeof(float));
      features_.append(bytes);
      starts_.push_back(features_.size());
      // The features themselves may differ in their last bits from machine to machine.
      fingerprint.add(text);
    }
    store(share);
    if (progress) progress(clips(), reader.fraction_read());
  };
  OrderedWorkers workers(threads);
  for (TextPair pair; reader.next(pair);) {
    if (text::is_blank(pair.source) || text::is_blank(pair.target)) {
      if (!text::is_blank(pair.source + pair.target)) store({"", 1, 0});
      continue;
    }
    workers.submit([&, pair]() -> OrderedWorkers::LastStep {
      try {
        return [&take, clip = read_clip(pair, files.tsv.empty() ? files.source : files.tsv, format),
                text = Path(pair.source).filename().string() + '\t' + pair.target] { take(clip, text); };
      } catch (const Error& error) {
        fail("{}, line {}: {}", files.name(), pair.line, error.what());
      }
    });
  }
  workers.finish();
  require(clips() > 0,
          "no clip in {} is usable: {} have no file or no text, and {} are longer than {} s or {} tokens",
          files.name(), counts().empty, counts().too_long,
          format.frames * LogMelWindows::kHop / LogMelWindows::kSampleRate, format.max_length);
  fingerprint_ = fingerprint.text();
  features_.flush();
  finish();
}

double Clips::hours() const {
  const Index frames = starts_.back() / size_of(DType::kFloat32) / mel_bins_;
  return static_cast<double>(frames) * LogMelWindows::kHop / LogMelWindows::kSampleRate / 3600;
}

void Clips::load_sound(Example& example) const {
  const Index start = starts_[example.source.front()];
  const Index bytes = starts_[example.source.front() + 1] - start;
  std::vector<float> values(window_values_);
  features_.read(start, bytes, reinterpret_cast<char*>(values.data()));
  for (Index i = bytes / size_of(DType::kFloat32); i < window_values_; ++i) values[i] = values[i - mel_bins_];
  example.source.clear();
  example.sound = std::make_shared<const std::vector<float>>(std::move(values));
}

std::unique_ptr<Batches> clip_batches(std::shared_ptr<const Clips> clips, uint64_t seed, Index labels,
                                      Position start) {
  std::unique_ptr<Batches> numbered = pair_batches(clips, seed, labels, start);
  return std::make_unique<ClipBatches>(std::move(clips), std::move(numbered));
}

}  // namespace tolka::corpus
