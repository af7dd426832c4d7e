#include "api/speech/token_times.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tolka::api {
namespace {

// Of one head's [rows, stride], the first `positions` columns. Each row is scaled to sum to 1, and then each
// column gets a mean of 0 and a deviation of 1.
std::vector<float> standardized(const float* attention, Index rows, Index stride, Index positions) {
  std::vector<float> values(rows * positions);
  std::vector<double> means(positions);
  for (Index row = 0; row < rows; ++row) {
    const float* given = attention + row * stride;
    const double sum = std::accumulate(given, given + positions, 0.0);
    const double scale = sum > 0 ? 1 / sum : 0;
    for (Index i = 0; i < positions; ++i)
      means[i] += values[row * positions + i] = static_cast<float>(given[i] * scale);
  }
  for (double& mean : means) mean /= static_cast<double>(rows);
  std::vector<double> scales(positions);
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0; i < positions; ++i) scales[i] += std::pow(values[row * positions + i] - means[i], 2);
  }
  for (double& scale : scales) scale = scale > 0 ? std::sqrt(static_cast<double>(rows) / scale) : 0;
  for (Index row = 0; row < rows; ++row) {
    float* value = &values[row * positions];
    for (Index i = 0; i < positions; ++i) value[i] = static_cast<float>((value[i] - means[i]) * scales[i]);
  }
  return values;
}

// A median filter. The row is mirrored at its ends, and one that is too short for that is not filtered. All
// the neighbourhoods are sorted at once, by odd-even transposition of shifted copies, which vectorizes.
void add_medians(const float* row, Index count, int width, std::vector<float>& copies, float* sums) {
  const Index reach = count > width / 2 ? width / 2 : 0;
  const Index size = 2 * reach + 1;
  copies.resize(size * count + 2 * reach + count);
  float* padded = &copies[size * count];
  std::copy_n(row, count, padded + reach);
  std::reverse_copy(row + 1, row + 1 + reach, padded);
  std::reverse_copy(row + count - 1 - reach, row + count - 1, padded + reach + count);
  for (Index shift = 0; shift < size; ++shift) std::copy_n(padded + shift, count, &copies[shift * count]);
  for (Index round = 0; round < size; ++round) {
    for (Index shift = round % 2; shift + 1 < size; shift += 2) {
      float* low = &copies[shift * count];
      float* high = low + count;
      for (Index i = 0; i < count; ++i) {
        const float a = low[i];
        const float b = high[i];
        low[i] = a < b ? a : b;
        high[i] = b < a ? a : b;
      }
    }
  }
  for (Index i = 0; i < count; ++i) sums[i] += copies[reach * count + i];
}

// The path of the greatest sum. At a tie, time moves on alone.
std::vector<std::pair<int, int>> warp(const std::vector<float>& gains, Index rows, Index positions) {
  const Index stride = positions + 1;
  std::vector<float> best((rows + 1) * stride, -INFINITY);
  best[0] = 0;
  const auto before = [&](Index cell) {
    const float both = best[cell - stride - 1];
    const float row = best[cell - stride];
    const float time = best[cell - 1];
    if (both > row && both > time) return cell - stride - 1;
    return row > both && row > time ? cell - stride : cell - 1;
  };
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0, cell = (row + 1) * stride + 1; i < positions; ++i, ++cell)
      best[cell] = gains[row * positions + i] + best[before(cell)];
  }
  std::vector<std::pair<int, int>> path;
  for (Index cell = rows * stride + positions; cell >= stride && cell % stride > 0; cell = before(cell))
    path.emplace_back(cell / stride - 1, cell % stride - 1);
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace

decode::Request alignment_request(const std::vector<int>& prompt, const std::vector<int>& text, int end_token,
                                  const std::vector<model::Head>& heads) {
  decode::Request request;
  request.prompt = {prompt.front()};
  request.task = decode::ScoreTask{{prompt.begin() + 1, prompt.end()}};
  request.scoring().target.insert(request.scoring().target.end(), text.begin(), text.end());
  // The end token is an input too, so something must follow it.
  request.scoring().target.insert(request.scoring().target.end(), {end_token, end_token});
  request.scoring().watched = heads;
  return request;
}

std::vector<std::pair<int, int>> alignment_path(const decode::Result& result, Index heads, Index text_length,
                                                Index frames, int median_width) {
  const auto all_rows = static_cast<Index>(result.token_scores.size());
  const Index stride = static_cast<Index>(result.alignments.size()) / heads / all_rows;
  const Index positions = std::clamp<Index>(frames / 2, 0, stride);
  if (positions == 0) return {};
  const Index rows = text_length + 1;
  const Index first_row = all_rows - 1 - rows;
  std::vector<float> gains(rows * positions);
  std::vector<float> scratch;
  for (Index head = 0; head < heads; ++head) {
    const std::vector<float> values =
        standardized(&result.alignments[head * all_rows * stride], all_rows, stride, positions);
    for (Index row = 0; row < rows; ++row)
      add_medians(&values[(first_row + row) * positions], positions, median_width, scratch,
                  &gains[row * positions]);
  }
  return warp(gains, rows, positions);
}

}  // namespace tolka::api
