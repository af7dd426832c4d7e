// Usage: log_metrics FOLDER RESUMED_STEP LAST_STEP LOSS
// Logs the steps after the resumed one as a trainer would.

#include <cmath>

#include "report/metrics_log.h"

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const int resumed = std::stoi(argv[2]);
  tolka::report::MetricsLog log(argv[1], resumed);
  for (int step = resumed + 1; step <= std::stoi(argv[3]); ++step) {
    log.scalars(step, {{"train/loss", std::stod(argv[4])}, {"norm", NAN}});
    if (step % 100 == 0) log.text(step, "sample", std::string(200, 'a') + "\n\"ü\"");
  }
}
