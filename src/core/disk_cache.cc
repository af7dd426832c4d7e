#include "core/disk_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <tuple>
#include <vector>

#include "core/ascii.h"
#include "core/drafts.h"
#include "core/error.h"

namespace tolka {
namespace {

namespace fs = std::filesystem;

constexpr size_t kHeaderBytes = 64;

constexpr size_t kLargeBytes = 16 << 20;  // A checksum of less takes a millisecond or two.
constexpr size_t kSpareBytes = size_t{8} << 30;

std::string start_of_header(std::string_view version) {
  return fmt::format("tolka cache {:016x} ", checksum(version));
}

std::string header_of(std::string_view version, std::string_view bytes) {
  std::string header = fmt::format("{}{:016x}\n", start_of_header(version), checksum(bytes));
  header.resize(kHeaderBytes);
  return header;
}

uint64_t mix(uint64_t state, uint64_t word) {
  state = (state ^ word) * 0x9e3779b97f4a7c15ULL;
  return state << 29 | state >> 35;
}

Path path_of(const Path& folder, std::string_view name) {
  return folder / fmt::format("{:016x}.entry", checksum(name));
}

// Anyone can create a name in the temporary folder, and entries may be code.
bool is_private(const Path& folder) {
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

// Where locks do not reach other machines, a live writer's draft may go too. That only drops its entry.
void remove_drafts(const Path& folder) {
  remove_abandoned_drafts(folder, [](const Path& name) { return name.extension() == ".entry"; });
}

std::string first_line(const Path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// Beside a large entry lies a stamp, which says that the file was found whole in this state since the system
// last started. Any write to the file voids it, and so does a crash of the system. A torn stamp matches
// nothing.
Path stamp_path(Path entry) {
  return entry.replace_extension(".checked");
}

// Empty if the file gets none.
std::string stamp_of(const MappedFile& file) {
  if (file.bytes().size() < kLargeBytes) return {};
  const std::string boot = first_line("/proc/sys/kernel/random/boot_id");
  return boot.empty() ? boot : boot + " " + file.identity();
}

void write_stamp(const MappedFile& file) {
  if (const std::string stamp = stamp_of(file); !stamp.empty())
    std::ofstream(stamp_path(file.path())) << stamp;
}

std::optional<DiskCache::Entry> read_entry(const Path& path, std::string_view version) {
  if (std::error_code error; !fs::exists(path, error)) return std::nullopt;
  try {
    auto file = std::make_shared<const MappedFile>(path);
    if (file->bytes().size() < kHeaderBytes) return std::nullopt;
    const std::string_view bytes = file->bytes().substr(kHeaderBytes);
    const std::string_view header = file->bytes().substr(0, kHeaderBytes);
    if (!starts_with(header, start_of_header(version))) return std::nullopt;
    if (const std::string stamp = stamp_of(*file); stamp.empty() || stamp != first_line(stamp_path(path))) {
      if (header != header_of(version, bytes)) return std::nullopt;
      write_stamp(*file);
    }
    return DiskCache::Entry{std::move(file), bytes};
  } catch (const Error&) {
    return std::nullopt;
  }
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

DiskCache::DiskCache(const std::string& folder, Index max_bytes, Fallback fallback) : max_bytes_(max_bytes) {
  if (const std::string root = environment("TOLKA_CACHE"); !root.empty()) {
    folder_ = Path(root) / folder;
  } else if (const Path cache = user_cache_folder(); !cache.empty()) {
    folder_ = cache / "tolka" / folder;
  }
  remove_drafts(folder_);
  if (fallback == Fallback::kNone) return;
  std::error_code error;
  const Path temporary = fs::temp_directory_path(error);
  if (!error) temporary_folder_ = temporary / fmt::format("tolka-{}-{}", folder, geteuid());
  if (is_private(temporary_folder_)) remove_drafts(temporary_folder_);
}

std::optional<DiskCache::Entry> DiskCache::find(std::string_view name, std::string_view version) const {
  std::optional<Entry> entry;
  if (!folder_.empty()) entry = read_entry(path_of(folder_, name), version);
  if (!entry && is_private(temporary_folder_)) entry = read_entry(path_of(temporary_folder_, name), version);
  return entry;
}

Path DiskCache::writable_folder() const {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error && access(folder_.c_str(), W_OK | X_OK) == 0) return folder_;
  mkdir(temporary_folder_.c_str(), S_IRWXU);
  return is_private(temporary_folder_) ? temporary_folder_ : Path();
}

void DiskCache::store(std::string_view name, std::string_view version, std::string_view bytes) const {
  const auto size = static_cast<Index>(bytes.size());
  if (size > max_bytes_) return;
  const Path folder = writable_folder();
  if (folder.empty()) return;
  try {
    // The user's own output must not be what finds the disk full.
    if (!make_room(folder, size, static_cast<Index>(std::min(3 * bytes.size(), kSpareBytes)))) return;
    AtomicFile file(path_of(folder, name));
    file.write(header_of(version, bytes));
    file.write(bytes);
    file.commit();
  } catch (const std::runtime_error&) {
    return;
  }
}

bool DiskCache::make_room(const Path& folder, Index bytes, Index spare) const {
  Index held = 0;
  std::vector<std::tuple<fs::file_time_type, Index, Path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    // Entries, and their drafts. Other files are not ours to remove.
    if (entry.path().filename().string().find(".entry") != 16) continue;
    std::error_code gone;  // Another process may rename or remove it at any time.
    const auto size = static_cast<Index>(entry.file_size(gone));
    if (gone) continue;
    entries.emplace_back(entry.last_write_time(gone), size, entry.path());
    held += size;
  }
  const Index limit = std::min(max_bytes_, held + static_cast<Index>(fs::space(folder).available) - spare);
  if (bytes > limit) return false;
  std::sort(entries.begin(), entries.end());
  for (const auto& [time, size, path] : entries) {
    if (held + bytes <= limit) break;
    fs::remove(path);
    fs::remove(stamp_path(path));
    held -= size;
  }
  return true;
}

}  // namespace tolka
