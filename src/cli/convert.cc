#include "cli/commands.h"
#include "cli/status.h"
#include "core/temporary_folder.h"
#include "formats/hf/writer.h"
#include "formats/own/folder.h"

namespace tolka::cli {
namespace {

namespace fs = std::filesystem;

using Write = void (*)(const Path& folder, const formats::StoredModel& model);

struct Arguments {
  std::string model;
  std::string output;
  Write write = formats::write_model;
  bool quiet = false;
};

void declare(const Command& command, Arguments& arguments) {
  command.add("-m,--model", "MODEL", arguments.model, "A model's folder, or its name on the Hugging Face hub")
      .required();
  command.add("-o,--output", "DIR", arguments.output, "A new or empty folder to write it to").required();
  command.add_choice<Write>("--format", arguments.write,
                            {{"tolka", formats::write_model}, {"hf", formats::hf::write_folder}},
                            "tolka (the default), or hf for transformers");
  command.add_switch("-q,--quiet", arguments.quiet, "Show no notes and no progress");
}

void run(const Arguments& arguments) {
  const Path folder = arguments.output;
  require(!fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder)),
          "{} is there already, and converting overwrites nothing; give a new or empty folder",
          folder.string());
  Status status(arguments.quiet);
  const formats::StoredModel model =
      formats::read_model(arguments.model, [&](const formats::DownloadProgress& progress) {
        status.download(progress.file, progress.received, progress.total);
      });
  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, "cannot create {}: {}", folder.string(), error.message());
  // A failure leaves the folder empty, for the next try.
  const TemporaryFolder draft(folder / "model");
  arguments.write(draft.path(), model);
  for (const Path& file : std::vector<Path>(fs::directory_iterator(draft.path()), {})) {
    fs::rename(file, folder / file.filename());
  }
  status.note("wrote " + folder.string());
}

}  // namespace

void add_convert(Program& program) {
  program.add("convert", "Write a model in another format", declare, run);
}

}  // namespace tolka::cli
