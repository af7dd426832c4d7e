#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace tolka {

/// The type of weights and arithmetic. A CPU takes float32 and int8; a GPU float32, float16 and bfloat16.
enum class Precision {
  /// On a CPU int8 for a translator and float32 for a language model. On a GPU float16, or bfloat16 for a
  /// model that was trained in it.
  kAuto,
  kFloat32,
  kFloat16,
  kBFloat16,
  kInt8,
};

/// Where and how a model runs. Set members by name: later releases add more.
struct LoadOptions {
  /// "auto" (a GPU if one is usable at the precision, else the CPU), "cpu", "cuda" or "cuda:N".
  std::string device = "auto";
  Precision precision = Precision::kAuto;
  /// Threads that compute on a CPU. 0 takes the cores that the process may use, up to 16.
  int threads = 0;
  /// The most sentences or prompts that are decoded at once. 0 suits the device.
  int batch_size = 0;
  /// Called as a file arrives from the hub. `total` is 0 if unknown.
  std::function<void(const std::string& file, std::int64_t received, std::int64_t total)> on_download;
};

}  // namespace tolka
