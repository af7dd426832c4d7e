#include "decode/admission_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

namespace tolka::decode {
namespace {

constexpr Index kBatch = 64;

// The indices of sources with these lengths, in the order of their admission.
std::vector<int> admitted(const std::vector<int>& lengths) {
  AdmissionQueue arrivals(kBatch);
  for (size_t i = 0; i < lengths.size(); ++i)
    arrivals.push({std::vector<int>(lengths[i], static_cast<int>(i))});
  std::vector<int> order;
  for (Queue queue; arrivals.size() > 0 || !queue.empty(); queue.pop_front()) {
    arrivals.fill(queue, 3);
    EXPECT_LE(queue.size(), 3);
    order.push_back(queue.front().source.front());
  }
  return order;
}

// If each search takes a step for each token of its source.
int count_steps(const std::vector<int>& lengths, const std::vector<int>& order) {
  std::multiset<int> ends;
  for (const int index : order) {
    const int start = ends.size() < kBatch ? 0 : ends.extract(ends.begin()).value();
    ends.insert(start + lengths[index]);
  }
  return *ends.rbegin();
}

std::vector<int> in_order(size_t count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

TEST(AdmissionQueue, KeepsTheOrderOfEqualLengths) {
  EXPECT_EQ(admitted(std::vector<int>(200, 30)), in_order(200));
}

TEST(AdmissionQueue, LetsNoShortSourceWaitForEver) {
  std::vector<int> lengths(2000, 5000);
  lengths.front() = 1;
  const std::vector<int> order = admitted(lengths);
  EXPECT_LT(std::find(order.begin(), order.end(), 0) - order.begin(), AdmissionQueue::kMostLead * kBatch);
  EXPECT_TRUE(std::is_permutation(order.begin(), order.end(), in_order(lengths.size()).begin()));
}

TEST(AdmissionQueue, HalvesTheTailOfAFile) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<int> lengths(6 * kBatch);
  for (int& length : lengths) length = static_cast<int>(3 + random() % 20 + (random() % 8 == 0 ? 60 : 0));
  const Index least = std::accumulate(lengths.begin(), lengths.end(), 0) / kBatch;
  EXPECT_LT(count_steps(lengths, admitted(lengths)) - least,
            (count_steps(lengths, in_order(lengths.size())) - least) / 2);
}

}  // namespace
}  // namespace tolka::decode
