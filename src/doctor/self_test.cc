#include "doctor/self_test.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <random>

#include "core/error.h"
#include "cpu/open.h"
#include "cuda/open.h"
#include "decode/scheduler.h"
#include "ops/copy_rows.h"
#include "ops/reference_backend.h"

namespace tolka::doctor {
namespace {

constexpr int kVocabulary = 1000;
constexpr int kLength = 16;
constexpr int kCheckedSentences = 3;

model::Config small_config() {
  model::Config config;
  config.width = 128;
  config.encoder = config.decoder = {2, 2, 2, 64, 512, kVocabulary};
  config.max_positions = 2 * kLength;
  return config;
}

// Values of about the size that training leaves. The same name gives the same values.
class RandomParameters {
 public:
  StoredTensor operator()(const std::string& name, const std::vector<Index>& shape) {
    const bool is_matrix = shape.size() == 2;
    std::vector<float>& values = (*kept_)[name];
    values.resize(shape[0] * (is_matrix ? shape[1] : 1));
    std::seed_seq seed(name.begin(), name.end());
    std::minstd_rand random(seed);
    const float middle = name.find("norm.weight") != std::string::npos ? 1 : 0;
    const float reach = is_matrix ? std::sqrt(3 / static_cast<float>(shape[1])) : 0.1F;
    std::uniform_real_distribution<float> draw(middle - reach, middle + reach);
    for (float& value : values) value = draw(random);
    return {DType::kFloat32, shape, is_matrix ? std::vector<Index>{shape[1], 1} : std::vector<Index>{1},
            reinterpret_cast<const char*>(values.data()), nullptr};
  }

 private:
  using Values = std::map<std::string, std::vector<float>>;
  std::shared_ptr<Values> kept_ = std::make_shared<Values>();
};

struct Engine {
  explicit Engine(ops::Backend& backend)
      : model(backend, small_config(), RandomParameters()),
        scheduler(model, {1, 0, {}, false, false}, {backend.traits().batch_size, 0}) {}

  model::Transformer model;
  decode::Scheduler scheduler;
};

std::vector<decode::Request> made_up_requests(Index count) {
  std::minstd_rand random(1);
  std::vector<decode::Request> requests(count);
  for (decode::Request& request : requests) {
    request.source.resize(1 + random() % kLength);
    for (int& token : request.source) token = static_cast<int>(random() % kVocabulary);
    request.search().min_length = request.search().max_length = kLength;
  }
  return requests;
}

// After one run that is not timed.
template <typename Work>
double best_seconds(const Work& work) {
  using Clock = std::chrono::steady_clock;
  work();
  double best = HUGE_VAL;
  for (int i = 0; i < 3; ++i) {
    const Clock::time_point start = Clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

// A few times the rounding of each type, and far below a wrong result's error, which is about 1.
double allowed_error(DType type) {
  if (type == DType::kFloat32) return 1e-4;
  return type == DType::kFloat16 ? 0.01 : 0.1;
}

void translate(ops::Backend& backend, SelfTest& test) {
  std::vector<decode::Request> requests = made_up_requests(backend.traits().batch_size);
  std::vector<decode::Result> results;
  Engine engine(backend);
  const double seconds = best_seconds([&] { results = engine.scheduler.run_together(requests); });
  test.tokens_per_second = static_cast<double>(requests.size()) * kLength / seconds;

  requests.resize(kCheckedSentences);
  for (int i = 0; i < kCheckedSentences; ++i) requests[i].task = decode::ScoreTask{results[i].tokens};
  ops::ReferenceBackend reference;
  const std::vector<decode::Result> expected = Engine(reference).scheduler.run_together(requests);
  for (int i = 0; i < kCheckedSentences; ++i) {
    const double error = std::fabs(results[i].log_probability - expected[i].log_probability) / kLength;
    require(error <= allowed_error(test.type),
            "its scores are off by {:.2g} a token, where {:.2g} is allowed", error, allowed_error(test.type));
    test.error = std::max(test.error, error);
  }
}

double measure_flops(ops::Backend& backend) {
  const bool on_gpu = backend.traits().asynchronous;
  const Index width = on_gpu ? 2048 : 512;
  const int repeats = on_gpu ? 16 : 2;
  RandomParameters random;
  const StoredTensor values = random("values", {width, width});
  ops::Weights weights;
  backend.load({{{values}, {}, &weights}});
  const Tensor wide = backend.zeros(width, width, DType::kFloat32);
  backend.upload(wide.data, values.data, width * width * size_of(wide.dtype));
  const Tensor input = backend.zeros(width, width, backend.traits().activation_type);
  ops::copy_rows(backend, wide, input);
  const double seconds = best_seconds([&] {
    for (int i = 0; i < repeats; ++i) ops::linear(backend, input, weights);
    backend.record_event(0);
    backend.wait_event(0);
  });
  return 2 * std::pow(width, 3) * repeats / seconds;
}

}  // namespace

SelfTest run_self_test(std::optional<int> gpu, DType type) {
  SelfTest test;
  test.gpu = gpu;
  test.type = type;
  try {
    const std::unique_ptr<ops::Backend> backend =
        gpu ? cuda::open_backend(*gpu, type) : cpu::open_backend(type, 0);
    translate(*backend, test);
    test.flops = measure_flops(*backend);
  } catch (const std::exception& error) {
    test.failure = error.what();
  }
  return test;
}

}  // namespace tolka::doctor
