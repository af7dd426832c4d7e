// The published files of COMET and MetricX. Neither has its tokenizer, which comes from the pretrained model
// that it was made from, unless the folder has been given one.
#pragma once

#include "formats/stored_model.h"

namespace tolka::formats {

namespace comet {

constexpr const char* kSettingsFile = "hparams.yaml";
constexpr const char* kCheckpointFile = "checkpoints/model.ckpt";

// A Lightning checkpoint, or a folder with one.
bool is_model(const Path& path);
StoredModel read(const Path& path, const hub::Progress& progress);

}  // namespace comet

namespace metricx {

constexpr int kScoreToken = 250089;  // mT5's <extra_id_10>, whose first logit is the score.
constexpr int kMaxTokens = 1536;

bool is_folder(const Path& folder);
StoredModel read_folder(const Path& folder, const hub::Progress& progress);

// Whether a model that was saved as a plain mT5 could be one.
bool could_be(const model::Config& config);
void mark(model::Config& config);

}  // namespace metricx

}  // namespace tolka::formats
