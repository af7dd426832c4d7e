#include "cli/commands.h"
#include "console/output_file.h"
#include "console/status.h"
#include "core/error.h"
#include "distill/fingerprints.h"
#include "distill/runner.h"
#include "parallel/launch.h"

namespace tolka::cli {
namespace {

struct Arguments {
  std::string config;
  std::string folder;
  distill::Machine machine;
  bool dry_run = false;
};

void declare(const Command& command, Arguments& arguments) {
  distill::Machine& machine = arguments.machine;
  command.add("--config", "FILE", arguments.config, "The corpora and the settings, in YAML").required();
  command.add("-o,--output", "DIR", arguments.folder, "For the student, the report and the stages")
      .required();
  command.add("--device", "DEVICE", machine.device, "auto, cpu, cuda, cuda:N, or several as in cuda:0,1");
  command.add("--precision", "NAME", machine.precision,
              "Of training and decoding: auto, float32, float16 or bfloat16");
  command.add("--threads", "N", machine.threads, "Threads that compute on a CPU (default: the cores)");
  command.add_switch("--dry-run", arguments.dry_run, "Print each stage's command, and run nothing");
  command.add_switch("-q,--quiet", machine.quiet, "Show no notes and no progress");
}

// A mistake in the last stage's settings must not wait for days to be found.
void check(const distill::Stage& stage, const Arguments& arguments) {
  Program program("");
  add_train(program);
  add_stage(program);
  try {
    program.check(stage.command());
  } catch (const OptionError& error) {
    fail<OptionError>("{}: in the stage {}, {}", arguments.config, stage.name, error.what());
  }
}

void run(const Arguments& arguments) {
  require<OptionError>(
      parallel::launch_of_environment().size == 1,
      "start one process, with --device cuda:0,1 for several GPUs; or launch the stages yourself, "
      "which --dry-run prints");
  const distill::Config config(arguments.config);
  const std::vector<distill::Stage> stages =
      distill::plan_stages(config, arguments.folder, arguments.machine, distill::is_language_model);
  for (const distill::Stage& stage : stages) check(stage, arguments);
  if (arguments.dry_run) {
    OutputFile output("-");
    for (const distill::Stage& stage : stages) output.write_line(stage.shell_line());
    return output.close();
  }
  Status status(arguments.machine.quiet);
  distill::run_stages(
      stages, arguments.folder, [&](const std::string& text) { status.note(text); }, status.on_download());
}

}  // namespace

void add_distill(Program& program) {
  program.add("distill", "Make a small, fast translator from a parallel corpus", declare, run);
}

}  // namespace tolka::cli
