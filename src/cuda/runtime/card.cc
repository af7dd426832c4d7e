#include "cuda/runtime/card.h"

#include <array>

#include "core/error.h"
#include "cuda/runtime/target.h"

namespace tolka::cuda {

int Card::count(const Driver& driver) {
  int count = 0;
  driver.check(driver.device_count(&count), "be counted");
  return count;
}

Card Card::describe(const Driver& driver, int number) {
  const int present = count(driver);
  require(number < present, "there is no cuda:{}; this machine has {} GPU{}", number, present,
          present == 1 ? "" : "s");
  Card card;
  driver.check(driver.device_get(&card.device, number), "open");
  const auto attribute = [&](int which) {
    int value = 0;
    driver.check(driver.device_attribute(&value, which, card.device), "describe itself");
    return value;
  };
  std::array<char, 256> name{};
  size_t bytes = 0;
  driver.check(driver.device_name(name.data(), name.size() - 1, card.device), "give its name");
  driver.check(driver.device_memory(&bytes, card.device), "report its memory");
  card.name = name.data();
  card.capability = 10 * attribute(kAttributeCapabilityMajor) + attribute(kAttributeCapabilityMinor);
  card.multiprocessors = attribute(kAttributeMultiprocessors);
  card.memory_bytes = static_cast<Index>(bytes);
  return card;
}

Owned<Context> Card::enter(const Driver& driver) const {
  require(capability >= kOldestArchitecture, "the {} is sm_{}, but Tolka needs sm_{} or later", name,
          capability, kOldestArchitecture);
  Context context = nullptr;
  driver.check(driver.context_retain(&context, device), "create a context");
  Owned<Context> owned(context, [&driver, held = device](Context) { driver.context_release(held); });
  driver.check(driver.context_set(context), "attach a thread");
  return owned;
}

}  // namespace tolka::cuda
