#include <fcntl.h>

#include <algorithm>

#include "cli/commands.h"
#include "console/status.h"
#include "core/drafts.h"
#include "core/temporary_folder.h"
#include "formats/hf/writer.h"
#include "formats/llmc/folder.h"
#include "formats/marian/writer.h"
#include "formats/own/folder.h"

namespace tolka::cli {
namespace {

namespace fs = std::filesystem;

using Write = void (*)(const Path& folder, const formats::StoredModel& model);

// Its writers, of which the first rounds no value. The others are null where the format has no such form.
struct Format {
  Write exact;
  Write int8;
  Write bfloat16;
  Write int4 = nullptr;
  Write fp8 = nullptr;
};

constexpr const char* kDraftName = "model";
constexpr Format kTolka{formats::write_model, formats::write_int8_model, nullptr, formats::write_int4_model,
                        formats::write_fp8_model};

struct Arguments {
  std::string model;
  std::string output;
  Format format = kTolka;
  Write Format::*precision = &Format::exact;
  bool approximate = false;
  bool quiet = false;
};

void declare(const Command& command, Arguments& arguments) {
  command
      .add("-m,--model", "MODEL", arguments.model,
           "A model's folder or file, or its name on the Hugging Face hub")
      .required();
  command.add("-o,--output", "DIR", arguments.output, "A new or empty folder to write it to").required();
  command.add_choice<Format>(
      "--format", arguments.format,
      {{"tolka", kTolka},
       {"hf", {formats::hf::write_folder, nullptr, nullptr}},
       {"marian", {formats::marian::write_folder, formats::marian::write_int8_folder, nullptr}},
       {"llmc", {formats::llmc::write_folder, nullptr, formats::llmc::write_bfloat16_folder}}},
      "tolka (the default), hf for transformers, marian, or llmc for llm.c");
  command.add_choice<Write Format::*>(
      "--precision", arguments.precision,
      {{"int4", &Format::int4},
       {"int8", &Format::int8},
       {"fp8", &Format::fp8},
       {"bfloat16", &Format::bfloat16}},
      "Round the weights: to int4 or fp8 for tolka, to int8 for tolka and marian, to bfloat16 for llmc");
  command.add_switch(
      "--approximate", arguments.approximate,
      "For marian: take Marian's sinusoids, norm epsilon and start token, if the model's differ");
  command.add_switch("-q,--quiet", arguments.quiet, "Show no notes and no progress");
}

// The draft that a killed conversion left does not count.
void require_empty(const Path& folder) {
  const auto is_draft = [](const fs::directory_entry& entry) { return drafted_name(entry) == kDraftName; };
  require(!fs::exists(folder) ||
              (fs::is_directory(folder) && std::all_of(fs::directory_iterator(folder), {}, is_draft)),
          "{} is there already, and converting overwrites nothing; give a new or empty folder",
          folder.string());
}

// Makes the folder, empty. It is this process's for as long as the descriptor is open.
Descriptor claim(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, "cannot create {}: {}", folder.string(), error.message());
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  require(try_lock(lock), "another conversion is writing to {}; wait for it, or give another folder",
          folder.string());
  require_empty(folder);
  remove_unfinished_files(folder, {kDraftName});
  return lock;
}

void run(const Arguments& arguments) {
  const Write write = arguments.format.*arguments.precision;
  require<OptionError>(
      write != nullptr,
      "--precision int8 is for the formats tolka and marian, int4 and fp8 for tolka, and bfloat16 for llmc");
  require<OptionError>(!arguments.approximate || arguments.format.exact == formats::marian::write_folder,
                       "--approximate is for the format marian");
  const Path folder = arguments.output;
  require_empty(folder);
  Status status(arguments.quiet);
  formats::StoredModel model = formats::read_model(arguments.model, status.on_download());
  if (arguments.approximate) model = formats::marian::approximate(std::move(model));
  const Descriptor lock = claim(folder);
  // A failure leaves the folder empty, for the next try.
  const TemporaryFolder draft(folder / kDraftName);
  write(draft.path(), model);
  for (const Path& file : std::vector<Path>(fs::directory_iterator(draft.path()), {})) {
    fs::rename(file, folder / file.filename());
  }
  if (model.shortlist && arguments.format.exact != kTolka.exact) {
    status.note("the model's shortlist is left behind; only the format tolka keeps it");
  }
  status.note("wrote " + folder.string());
}

}  // namespace

void add_convert(Program& program) {
  program.add("convert", "Write a model in another format", declare, run);
}

}  // namespace tolka::cli
