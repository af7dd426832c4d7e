#include "compat/marian/quantmult.h"

#include <unistd.h>

#include <cmath>
#include <utility>

#include "core/files.h"
#include "formats/marian/tensor_file.h"

namespace tolka::compat::marian {
namespace {

std::string line_of(const std::string& name, const Tensor& inputs) {
  double sum = 0;
  double sizes = 0;
  double squares = 0;
  double peak = 0;
  for (Index row = 0; row < inputs.rows; ++row) {
    for (Index i = 0; i < inputs.cols; ++i) {
      const double value = inputs.row<float>(row)[i];
      sum += value;
      sizes += std::fabs(value);
      squares += value * value;
      peak = std::max(peak, std::fabs(value));
    }
  }
  const auto count = static_cast<double>(inputs.rows * inputs.cols);
  const auto deviation = [&](double mean) { return std::sqrt(std::max(squares / count - mean * mean, 0.0)); };
  return fmt::format("Name: F0::{}{} MeanAbs: {:g} stddevAbs: {:g} Mean: {:g} stddev: {:g} MaxAbs: {:g}\n",
                     name, formats::marian::kAlphaSuffix, sizes / count, deviation(sizes / count),
                     sum / count, deviation(sum / count), peak);
}

}  // namespace

QuantMultDump::QuantMultDump(const formats::StoredModel& model, std::map<std::string, std::string> names,
                             int threads)
    : names_(std::move(names)),
      model_(model, threads, kBatchLines, [this](const std::string& matrix, const Tensor& inputs) {
        lines_ += line_of(names_.at(matrix), inputs);
      }) {}

void QuantMultDump::run_held() {
  const std::vector<decode::Request> requests = std::exchange(held_, {});
  std::vector<decode::Result> results = model_.run(requests);
  write_all(STDERR_FILENO, std::exchange(lines_, {}), "standard error");
  for (size_t i = 0; i < requests.size(); ++i) requests[i].finish(std::move(results[i]));
}

}  // namespace tolka::compat::marian
