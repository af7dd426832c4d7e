#include "corpus/shards.h"
#include "fuzz/fuzz.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  constexpr int kVocabulary = 1000;
  const corpus::Shard shard(as_file(input), kVocabulary);
  for (const int id : shard.read(0, shard.size())) expect(id >= 0 && id < kVocabulary);
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
