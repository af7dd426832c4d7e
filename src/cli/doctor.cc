#include "cli/commands.h"
#include "console/output_file.h"
#include "console/status.h"
#include "core/error.h"
#include "doctor/report.h"

namespace tolka::cli {
namespace {

struct Arguments {
  bool json = false;
  bool quiet = false;
};

void declare(const Command& command, Arguments& arguments) {
  command.add_switch("--json", arguments.json, "Print one JSON object, for a bug report");
  command.add_switch("-q,--quiet", arguments.quiet, "Show no progress");
}

void run(const Arguments& arguments) {
  Status status(arguments.quiet);
  doctor::Report report = doctor::examine({});
  doctor::add_self_tests(report, [&](const std::string& step) {
    if (status.wants_progress()) status.progress(std::nullopt, step);
  });
  status.clear();
  OutputFile output("-");
  output.write(arguments.json ? as_json(report) : as_text(report));
  output.close();
  require(!report.working_devices().empty(), "no device passes its self-test");
}

}  // namespace

void add_doctor(Program& program) {
  program.add("doctor", "Tell what this machine can run, and how to mend what it cannot", declare, run);
}

}  // namespace tolka::cli
