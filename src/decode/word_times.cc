#include "decode/word_times.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tolka::decode {
namespace {

// One head's [rows, positions]. Each row sums to 1 over these positions, and then each column gets a mean of
// 0 and a deviation of 1.
std::vector<float> standardized(const SpokenAttention& attention, Index head, Index positions) {
  const Index rows = attention.rows;
  std::vector<float> values(rows * positions);
  for (Index row = 0; row < rows; ++row) {
    const float* given = attention.values + (head * rows + row) * attention.positions;
    const double sum = std::accumulate(given, given + positions, 0.0);
    for (Index i = 0; i < positions && sum > 0; ++i)
      values[row * positions + i] = static_cast<float>(given[i] / sum);
  }
  for (Index i = 0; i < positions; ++i) {
    double mean = 0;
    double variance = 0;
    for (Index row = 0; row < rows; ++row) mean += values[row * positions + i] / static_cast<double>(rows);
    for (Index row = 0; row < rows; ++row)
      variance += std::pow(values[row * positions + i] - mean, 2) / static_cast<double>(rows);
    for (Index row = 0; row < rows; ++row) {
      float& value = values[row * positions + i];
      value = variance > 0 ? static_cast<float>((value - mean) / std::sqrt(variance)) : 0;
    }
  }
  return values;
}

// The row is mirrored at its ends. One that is too short for that is not filtered.
void add_medians(const float* row, Index count, int width, float* sums) {
  const Index reach = count > width / 2 ? width / 2 : 0;
  std::vector<float> window(2 * reach + 1);
  for (Index i = 0; i < count; ++i) {
    for (Index j = -reach; j <= reach; ++j) {
      const Index place = std::abs(i + j);
      window[j + reach] = row[place < count ? place : 2 * (count - 1) - place];
    }
    std::nth_element(window.begin(), window.begin() + reach, window.end());
    sums[i] += window[reach];
  }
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

std::vector<std::pair<int, int>> path_through_time(const SpokenAttention& attention, Index first_row,
                                                   Index rows, Index positions, int median_width) {
  std::vector<float> gains(rows * positions);
  for (Index head = 0; head < attention.heads; ++head) {
    const std::vector<float> values = standardized(attention, head, positions);
    for (Index row = 0; row < rows; ++row)
      add_medians(values.data() + (first_row + row) * positions, positions, median_width,
                  gains.data() + row * positions);
  }
  return warp(gains, rows, positions);
}

}  // namespace tolka::decode
