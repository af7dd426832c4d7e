// Tolka's own model folders: config.json, model.safetensors and the tokenizer's files.
#pragma once

#include "formats/stored_model.h"

namespace tolka::formats {

// Creates the folder if need be, and leaves other files in it alone. Each file appears whole, the weights
// last, so a crash leaves the earlier weights or the new ones. A folder with the weights of another
// architecture or vocabulary is refused. Parameters keep their types. Those that do not own their memory must
// all be valid at once.
void write_model(const Path& folder, const StoredModel& model);
// The same, with the layers' matrices and the tokens' tables as int8 with a scale for each row.
void write_int8_model(const Path& folder, const StoredModel& model);
// The same with the layers' matrices in blocks of Q4_0 or F8, and the tokens' tables in Q8_0.
void write_int4_model(const Path& folder, const StoredModel& model);
void write_fp8_model(const Path& folder, const StoredModel& model);

// The same without the weights, and its reverse, which leaves StoredModel::parameters empty.
void write_description(const Path& folder, const StoredModel& model);
StoredModel read_description(const Path& folder);

// The text of the model's config.json, and of the part of it that holds a Config.
std::string config_text(const StoredModel& model);
std::string architecture_text(const model::Config& config);

namespace own {

bool is_folder(const Path& folder);
// `weights_file` may be empty, for the folder's own.
StoredModel read_folder(const Path& folder, const Path& weights_file);

}  // namespace own
}  // namespace tolka::formats
