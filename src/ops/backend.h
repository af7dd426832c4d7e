#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

#include "ops/device_memory.h"
#include "ops/weights.h"

namespace tolka::ops {

struct AddNormalized;
struct AddPooled;
struct Align;
struct Attention;
struct BeginStep;
struct CopyRows;
struct Embed;
struct JoinVectors;
struct Linear;
struct Norm;
struct Normalize;
struct Pool;
struct SoftCap;
struct SsruScan;
struct Rope;
struct SearchStep;
struct ProcessedTopTokens;
struct TokenScores;
struct TopTokens;

struct Activate;
struct ActivateBackward;
struct AdamStep;
struct AlignBackward;
struct AttentionBackward;
struct CrossEntropy;
struct Drop;
struct EmbedBackward;
struct FusedGemm;
struct AddDropoutNorm;
struct AddDropoutNormBackward;
struct Gemm;
struct Nesterov;
struct Orthogonalize;
struct RopeBackward;
struct SoftCapBackward;
struct SsruScanBackward;
struct RoundToFloat8;
struct RoundWeights;
struct SumSquares;
class Tape;

// What callers need to know of a back end in order to feed it well.
struct BackendTraits {
  std::string description;                  // The device and the precision, for people.
  DType activation_type = DType::kFloat32;  // Of values between ops. The residual stream is always float32.
  DType kv_cache_type = DType::kFloat32;    // Of cached keys and values.
  bool asynchronous = false;      // Ops run after their calls return, and on row counts from padded_rows().
  Index batch_size = 8;           // Requests to decode at once, unless the user says otherwise.
  Index chunk_tokens = 512;       // Tokens to encode or score in one pass.
  Index step_tokens = 128;        // The fewest in a step that has chunks of prompts beside decoding rows,
  Index prefill_tokens = 256;     // and in one that has only such chunks.
  Index training_tokens = 2048;   // In one pass of training. More would be no faster.
  Index chunk_logits = 32 << 20;  // The most that training holds at once,
  Index chunk_rows = 1 << 20;     // and the most rows of them.
  double peak_flops = 0;          // Of GEMMs in training, if known.
  bool multiplies_bfloat16 = false;  // On tensor cores.
  bool trains_in_float8 = false;     // The layers' GEMMs round both factors to FP8.
  Index least_chunk_rows = 0;        // They overrule chunk_logits.

  Index chunk_logits_of(Index vocabulary) const {
    return std::max(chunk_logits, least_chunk_rows * vocabulary);
  }
};

// How a back end's work is queued, and recorded as CUDA graphs. The defaults suit one that runs each op at
// once.
class Graphs {
 public:
  using GraphKey = std::array<Index, 3>;

  virtual ~Graphs() = default;

  // The row count to round a batch up to, so that few distinct shapes occur.
  virtual Index padded_rows(Index rows) const { return rows; }
  // Does the work of `body`, which calls only ops. Bodies with equal keys must make the same calls, since a
  // back end may record them once and replay them. Its records last until clear_graphs().
  virtual void run_graph(const GraphKey& /*key*/, const std::function<void()>& body) { body(); }
  virtual void clear_graphs() {}
  // Gets ready for such a body, and does none of its work. A GPU compiles all its kernels at once.
  virtual void prepare(const std::function<void()>& /*body*/) {}
  // wait_event(n) returns when the work queued before record_event(n) is done. n is 0 or 1.
  virtual void record_event(int /*event*/) {}
  virtual void wait_event(int /*event*/) {}
};

// A back end's kernels, and the layout of weights that they need.
class Ops {
 public:
  virtual ~Ops() = default;

  virtual void load(const std::vector<WeightsSource>& sources) = 0;
  // Some of a layer's outputs as a layer of their own, on a back end where that beats masking the rest.
  virtual std::optional<Weights> gather(const Weights& /*layer*/, const std::vector<int>& /*outputs*/) {
    return {};
  }

  virtual void run(const AddNormalized& op) = 0;
  virtual void run(const AddPooled& op) = 0;
  virtual void run(const Align& op) = 0;
  virtual void run(const Attention& op) = 0;
  virtual void run(const BeginStep& op) = 0;
  virtual void run(const CopyRows& op) = 0;
  virtual void run(const Embed& op) = 0;
  virtual void run(const JoinVectors& op) = 0;
  virtual void run(const Linear& op) = 0;
  virtual void run(const Normalize& op) = 0;
  virtual void run(const Pool& op) = 0;
  virtual void run(const SoftCap& op) = 0;
  virtual void run(const SsruScan& op) = 0;
  virtual void run(const Rope& op) = 0;
  virtual void run(const SearchStep& op) = 0;
  virtual void run(const ProcessedTopTokens& op) = 0;
  virtual void run(const TokenScores& op) = 0;
  virtual void run(const TopTokens& op) = 0;
  // Both in one, with RoPE's values left undefined. False, with nothing done, if they are to be run one by
  // one.
  virtual bool try_run(const Rope& /*first*/, const Attention& /*second*/) { return false; }

  // The parts that a Tape makes ops and their gradients of, and the optimizer. They repeat bit for bit.
  virtual void run(const Activate& op) = 0;
  virtual void run(const ActivateBackward& op) = 0;
  virtual void run(const AdamStep& op) = 0;
  virtual void run(const AlignBackward& op) = 0;
  virtual void run(const AttentionBackward& op) = 0;
  virtual void run(const CrossEntropy& op) = 0;
  virtual void run(const Dequantize& op) = 0;
  virtual void run(const Drop& op) = 0;
  virtual void run(const EmbedBackward& op) = 0;
  virtual void run(const AddDropoutNorm& op) = 0;
  virtual void run(const AddDropoutNormBackward& op) = 0;
  virtual void run(const Gemm& op) = 0;
  virtual void run(const Nesterov& op) = 0;
  virtual void run(const Orthogonalize& op) = 0;
  virtual void run(const RopeBackward& op) = 0;
  virtual void run(const SoftCapBackward& op) = 0;
  virtual void run(const SsruScanBackward& op) = 0;
  virtual void run(const RoundWeights& op) = 0;
  virtual void run(const SumSquares& op) = 0;
  // Only for a back end that trains in FP8.
  virtual void round(const RoundToFloat8& /*op*/) { fail("this device has no fp8"); }
  // False, with nothing done, if the steps are to be run one by one.
  virtual bool try_run(const FusedGemm& /*op*/) { return false; }
  // Adds a matrix's gradient to its buffer. Several together may suit the device better, so this, like the
  // gradients of biases and norms, is certain to be done only after finish_gradients() or download(). Until
  // then the factors must not change.
  virtual void add_gradient(const Gemm& op) { run(op); }
  virtual void finish_gradients() {}
};

// A device at a precision. Work runs in the order of the calls, which come from one thread at a time.
class Backend : public DeviceMemory, public Graphs, public Ops {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  const BackendTraits& traits() const { return traits_; }
  // A thread other than the one that made the back end calls this before it uses it.
  virtual void attach_thread() {}

  // Optional, for calibration. It sees the input of each linear layer and decoding step's output layer, and
  // the norm, if any, that this is about to go through.
  std::function<void(const Weights&, const Tensor& input, const Norm*)> on_gemm_input;

 protected:
  BackendTraits traits_;

 private:
  friend class Tape;
  Tape* tape_ = nullptr;  // That records this back end's ops, if any.
};

}  // namespace tolka::ops
