#include "core/disk_cache.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>
#include <vector>

#include "core/error.h"

namespace tolka {
namespace {

namespace fs = std::filesystem;

constexpr size_t kHeaderBytes = 64;

std::string header_of(std::string_view version, std::string_view bytes) {
  std::string header = fmt::format("tolka cache {:016x} {:016x}\n", checksum(version), checksum(bytes));
  header.resize(kHeaderBytes);
  return header;
}

uint64_t mix(uint64_t state, uint64_t word) {
  state = (state ^ word) * 0x9e3779b97f4a7c15ULL;
  return state << 29 | state >> 35;
}

}  // namespace

uint64_t checksum(std::string_view bytes) {
  uint64_t result = bytes.size();
  std::array<uint64_t, 4> lanes{1, 2, 3, 4};  // Independent chains, to keep up with memory.
  for (; bytes.size() >= sizeof lanes; bytes.remove_prefix(sizeof lanes)) {
#pragma GCC unroll 4
    for (size_t i = 0; i < lanes.size(); ++i) {
      uint64_t word = 0;
      std::memcpy(&word, bytes.data() + i * sizeof word, sizeof word);
      lanes[i] = mix(lanes[i], word);
    }
  }
  for (const uint64_t lane : lanes) result = mix(result, lane);
  for (const char byte : bytes) result = mix(result, static_cast<unsigned char>(byte));
  return result;
}

DiskCache::DiskCache(const std::string& folder, Index max_bytes) : max_bytes_(max_bytes) {
  if (const std::string root = environment("TOLKA_CACHE"); !root.empty()) {
    folder_ = Path(root) / folder;
  } else if (const Path cache = user_cache_folder(); !cache.empty()) {
    folder_ = cache / "tolka" / folder;
  }
}

Path DiskCache::path_of(std::string_view name) const {
  return folder_ / fmt::format("{:016x}.entry", checksum(name));
}

std::optional<DiskCache::Entry> DiskCache::find(std::string_view name, std::string_view version) const {
  std::error_code error;
  if (folder_.empty() || !fs::exists(path_of(name), error)) return std::nullopt;
  try {
    auto file = std::make_shared<const MappedFile>(path_of(name));
    if (file->bytes().size() < kHeaderBytes) return std::nullopt;
    const std::string_view bytes = file->bytes().substr(kHeaderBytes);
    if (file->bytes().substr(0, kHeaderBytes) != header_of(version, bytes)) return std::nullopt;
    return Entry{std::move(file), bytes};
  } catch (const Error&) {
    return std::nullopt;
  }
}

void DiskCache::store(std::string_view name, std::string_view version, std::string_view bytes) const {
  const auto size = static_cast<Index>(bytes.size());
  if (folder_.empty() || size > max_bytes_) return;
  try {
    fs::create_directories(folder_);
    make_room(size);
    // The user's own output must not be what finds the disk full.
    if (fs::space(folder_).available < 4 * bytes.size()) return;
    AtomicFile file(path_of(name));
    file.write(header_of(version, bytes));
    file.write(bytes);
    file.commit();
  } catch (const std::runtime_error&) {
    return;
  }
}

void DiskCache::make_room(Index bytes) const {
  std::vector<std::tuple<fs::file_time_type, Index, Path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    // Entries, and what a killed writer left of one. Other files are not ours to remove.
    if (entry.path().filename().string().find(".entry") != 16) continue;
    entries.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
    bytes += std::get<1>(entries.back());
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [time, size, path] : entries) {
    if (bytes <= max_bytes_) break;
    fs::remove(path);
    bytes -= size;
  }
}

}  // namespace tolka
