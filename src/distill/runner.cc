#include "distill/runner.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "api/chat/chat_template.h"
#include "api/translation/prompts.h"
#include "core/ascii.h"
#include "corpus/hashing.h"
#include "distill/child.h"
#include "distill/fingerprints.h"
#include "distill/stage_files.h"
#include "formats/containers/file_bytes.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/peer_model.h"
#include "formats/settings.h"

namespace tolka::distill {
namespace {

namespace fs = std::filesystem;
using Bearing = Stage::Bearing;
using Clock = std::chrono::steady_clock;

constexpr const char* kLockFile = "distill.lock";

// The stages inherit it, so that it is free only when the last of them is gone.
Descriptor lock_folder(const Path& folder) {
  const Path file = folder / kStagesFolder / kLockFile;
  for (const char* name : {"config.json", "model.safetensors", "source.spm", "target.spm", "vocab.json",
                           "shortlist.json", kFirefoxFolder, kReportFile}) {
    require(fs::exists(file) || !fs::exists(folder / name),
            "{} has a {}, which distilling would overwrite; choose another folder", folder.string(), name);
  }
  if (!fs::exists(file)) formats::refuse_to_hide_peer_model(folder);
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  require(!error, "cannot create {}: {}", folder.string(), error.message());
  Descriptor lock(open(file.c_str(), O_RDWR | O_CREAT, 0666));
  if (lock.get() < 0) fail("cannot write to {}: {}", folder.string(), system_message(errno));
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(3);
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    require(Clock::now() < deadline, "another process is distilling in {}; end it, or choose another folder",
            folder.string());
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return lock;
}

class Signer {
 public:
  explicit Signer(hub::Progress download) : download_(std::move(download)) {}

  // No stage may write it afterwards.
  const std::string& of(const Stage::Argument& argument) {
    std::string& known = known_[{argument.bearing, argument.value}];
    if (!known.empty()) return known;
    switch (argument.bearing) {
      case Bearing::kFileContents: return known = fingerprint_of_file(argument.value);
      case Bearing::kModel: return known = fingerprint_of_model(argument.value, Role::kTranslator, download_);
      case Bearing::kTeacher: return known = fingerprint_of_model(argument.value, Role::kTeacher, download_);
      case Bearing::kMetric: return known = fingerprint_of_model(argument.value, Role::kMetric, download_);
      case Bearing::kFilteringMetric:
        return known = fingerprint_of_model(argument.value, Role::kMetricWithoutReference, download_);
      case Bearing::kStageFigures: return known = fingerprint_of_file(Path(argument.value) / kStampFile);
      default: return known = argument.value;
    }
  }

  std::string of(const Stage& stage) {
    corpus::Fingerprint signature;
    signature.add(stage.program);
    for (const Stage::Argument& argument : stage.arguments) {
      if (argument.bearing == Bearing::kNothing) continue;
      signature.add(argument.flag);
      signature.add(of(argument));
    }
    return signature.text();
  }

 private:
  hub::Progress download_;
  std::map<std::pair<Bearing, std::string>, std::string> known_;
};

void check_task(const Stage::Task& task) {
  const formats::StoredModel model = formats::read_model(task.model);
  const api::Direction direction = api::Directions(model).find(task.from, task.to);
  if (model.config.has_encoder()) return;
  const api::ChatTemplate chat(model);
  api::TranslationPrompt(model, chat, task.model, direction, task.prompt).for_text("", {});
}

// So that a missing file, or a model that cannot do its task, is found before any work is done.
void check_users_inputs(const std::vector<Stage>& stages, Signer& signer) {
  const std::string own = stages.front().folder.parent_path() / "";
  for (const Stage& stage : stages) {
    for (const Stage::Argument& argument : stage.arguments) {
      if (!starts_with(argument.value, own)) signer.of(argument);
    }
    try {
      if (stage.task && !starts_with(stage.task->model, own)) check_task(*stage.task);
    } catch (const OptionError& error) {
      fail<OptionError>("in the stage {}, {}", stage.name, error.what());
    }
  }
}

void write_stamp(const Stage& stage, const std::string& signature, std::optional<double> seconds) {
  nlohmann::ordered_json stamp{{"signature", signature}, {"command", stage.shell_line()}};
  if (seconds) stamp["seconds"] = *seconds;
  fs::create_directories(stage.folder);
  formats::write_whole_file(stage.folder / kStampFile,
                            stamp.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

Path set_aside(const Stage& stage) {
  const Path shelf = stage.folder.parent_path() / "replaced";
  fs::create_directories(shelf);
  for (int number = 1;; ++number) {
    Path place = shelf / fmt::format("{}.{}", stage.name, number);
    if (fs::exists(place)) continue;
    fs::rename(stage.folder, place);
    return place;
  }
}

void run(const Stage& stage, const std::string& signature) {
  write_stamp(stage, signature, std::nullopt);
  const Clock::time_point start = Clock::now();
  const int status = run_child(stage.command());
  require(status == 0, "the stage {} {}; the same command goes on from there", stage.name,
          WIFSIGNALED(status)
              ? fmt::format("was ended by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
              : "has failed");
  write_stamp(stage, signature, std::chrono::duration<double>(Clock::now() - start).count());
}

bool has_copy_in(const Path& folder, const Path& file) {
  const Path copy = folder / file.filename();
  return fs::exists(copy) && MappedFile(copy).bytes() == MappedFile(file).bytes();
}

void publish(const std::vector<Path>& files, const Path& folder) {
  fs::create_directories(folder);
  for (const Path& file : files) {
    remove_unfinished_files(folder, {file.filename()});
    if (!has_copy_in(folder, file))
      formats::write_whole_file(folder / file.filename(), MappedFile(file).bytes());
  }
}

// The settings of a student that is there already may have been edited.
std::vector<Path> files_to_publish(const Path& student, const Path& folder) {
  std::vector<Path> files = formats::files_in(student);
  if (fs::exists(folder / "config.json") && has_copy_in(folder, student / "model.safetensors"))
    files.erase(std::remove(files.begin(), files.end(), student / "config.json"), files.end());
  return files;
}

// Firefox's files are named by the settings, so new ones need not replace the old.
void withdraw(const Path& old, const Path& folder) {
  if (!fs::is_directory(old)) return;
  for (const Path& file : formats::files_in(old)) {
    if (has_copy_in(folder, file)) fs::remove(folder / file.filename());
  }
}

}  // namespace

void run_stages(const std::vector<Stage>& stages, const Path& folder,
                const std::function<void(const std::string&)>& note, const hub::Progress& download) {
  Signer signer(download);
  check_users_inputs(stages, signer);
  const Descriptor lock = lock_folder(folder);
  for (const Stage& stage : stages) {
    const std::string heading =
        fmt::format("stage {}/{}, {}", &stage - stages.data() + 1, stages.size(), stage.name);
    const std::string signature = signer.of(stage);
    const formats::Settings stamp = formats::Settings::read_optional(stage.folder / kStampFile);
    const bool is_same = stamp.text("signature", "") == signature;
    const auto is_there = [&](const std::string& name) { return fs::exists(stage.folder / name); };
    if (is_same && stamp.has("seconds") &&
        std::all_of(stage.outputs.begin(), stage.outputs.end(), is_there)) {
      note(heading + ": finished already");
      continue;
    }
    if (is_same && !stamp.has("seconds")) {
      note(heading + ": resuming");
    } else if (fs::exists(stage.folder)) {
      withdraw(stage.folder / kFirefoxFolder, folder / kFirefoxFolder);
      note(fmt::format("{}: {}; the old files are now in {}", heading,
                       is_same ? "a file is missing" : "an input or a setting has changed",
                       set_aside(stage).string()));
    } else {
      note(heading);
    }
    run(stage, signature);
  }
  const Path exported = folder / kStagesFolder / "export";
  publish(files_to_publish(exported / kTolkaFolder, folder), folder);
  publish(formats::files_in(exported / kFirefoxFolder), folder / kFirefoxFolder);
  publish({stages.back().folder / kReportFile}, folder);
  note(fmt::format("done; {} is the student, and {} the report", folder.string(),
                   (folder / kReportFile).string()));
}

}  // namespace tolka::distill
