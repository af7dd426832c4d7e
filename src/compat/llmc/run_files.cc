#include "compat/llmc/run_files.h"

#include "core/ascii.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/llmc/checkpoint.h"
#include "train/initial_weights.h"

namespace tolka::compat::llmc {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDonePrefix = "DONE_";
constexpr uint32_t kSeed = 42;

struct Names {
  Names(const Path& folder, Index step)
      : done(folder / fmt::format("{}{:08}", kDonePrefix, step)),
        model(folder / fmt::format("model_{:08}.bin", step)),
        own_state(folder / fmt::format("state_{:08}.safetensors", step)),
        peer_state(folder / fmt::format("state_{:08}_00000.bin", step)) {}

  void remove() const {
    std::error_code ignored;
    for (const Path* file : {&done, &model, &own_state, &peer_state}) fs::remove(*file, ignored);
  }

  Path done;
  Path model;
  Path own_state;
  Path peer_state;
};

// 0 if there is none.
Index last_done_step(const Path& folder) {
  Index last = 0;
  for (const Path& file : formats::files_in(folder)) {
    const std::string name = file.filename();
    if (starts_with(name, kDonePrefix) && name.size() == kDonePrefix.size() + 8)
      last = std::max(last, parse_count(name.substr(kDonePrefix.size())).value_or(0));
  }
  return last;
}

formats::StoredModel read_model(const Path& path) {
  const formats::FileBytes file = formats::FileBytes::open(path);
  formats::StoredModel model = file.read([&] { return formats::llmc::parse_checkpoint(file); });
  model.trained_in_bfloat16 = false;  // From here on, that is the device's to say.
  return model;
}

}  // namespace

train::Start find_start(const Flags& flags) {
  using Buffer = train::FlatParameters::Buffer;
  train::Start start;
  const Index step = flags.resumes && !flags.folder.empty() ? last_done_step(flags.folder) : 0;
  if (step == 0) {
    if (ends_with(flags.model, ".bin")) {
      start.model = read_model(flags.model);
    } else {
      start.model.config = config_of_descriptor(flags.model);
      // They are drawn only once the device is known to have room for them.
      start.model.parameters = [config = start.model.config, drawn = model::ParameterSource()](
                                   const std::string& name, const std::vector<Index>& shape) mutable {
        if (!drawn) drawn = train::twister_weights(config, kSeed);
        return drawn(name, shape);
      };
    }
    return start;
  }
  const Names names(flags.folder, step);
  start.model = read_model(names.model);
  if (fs::exists(names.own_state) || !fs::exists(names.peer_state)) {
    start.checkpoint = names.own_state;
    start.state = train::read_run_state(names.own_state);
    return start;
  }
  const formats::FileBytes file = formats::FileBytes::open(names.peer_state);
  const formats::llmc::TrainingState state =
      file.read([&] { return formats::llmc::parse_state(file, start.model.config); });
  if (state.weights) start.model.parameters = state.weights;
  start.buffers = {{Buffer::kFirstMoments, state.first_moments},
                   {Buffer::kSecondMoments, state.second_moments}};
  start.state.step = step;
  start.state.position.example = step * (flags.step_tokens / (flags.sequences * flags.length));
  return start;
}

void write_checkpoint(const Flags& flags, const train::Loop& loop) {
  const Index step = loop.state().step;
  const Names names(flags.folder, step);
  names.remove();
  const formats::StoredModel model = loop.judged_model();
  formats::llmc::write_checkpoint(names.model, model,
                                  model.trained_in_bfloat16 ? DType::kBFloat16 : DType::kFloat32);
  loop.write_checkpoint(names.own_state);
  formats::write_whole_file(names.done, "");
  const Index old = step - flags.kept_checkpoints * flags.save_every;
  if (old > 0 && old < step && (flags.major_every == 0 || old % flags.major_every != 0))
    Names(flags.folder, old).remove();
}

}  // namespace tolka::compat::llmc
